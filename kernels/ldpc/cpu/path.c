#include "kernels/ldpc/cpu/path.h"

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cpu/crc.h"
#include "kernels/ldpc/cpu/decoder.h"
#include "kernels/ldpc/cpu/encoder.h"
#include "kernels/ldpc/cpu/priors.h"
#include "kernels/ldpc/cpu/rate_matching.h"
#include "kernels/ldpc/cpu/rate_recovery.h"

struct memory {
    struct lifting_tables liftings;
    struct scrambling_jumps jumps;
    struct rate_matching_tables matching_tables;
    struct crc crcs[PHYD_CRC_24B];

    _Alignas(VECTOR_BYTES) uint8_t packed[BITS_ROOM(NR_MAX_BLOCK_BITS + 8)];
    uint8_t bits[BITS_ROOM(ENCODER_CODEWORD_BITS)];
    _Alignas(VECTOR_BYTES) int16_t priors[PRIORS_ROOM];
    struct output output;
    /* One stage runs at a time, and finds the cache warm from the last. */
    union {
        struct encoder encoder;
        struct rate_matcher matcher;
        struct rate_recovery recovery;
        struct decoder decoder;
    };
};

#define SPARES_PLAN(type) (sizeof(type) <= offsetof(struct decoder, reads))
_Static_assert(SPARES_PLAN(struct encoder) && SPARES_PLAN(struct rate_matcher) &&
                   SPARES_PLAN(struct rate_recovery),
               "the decoder keeps its plan");

static const struct crc *crc_of(const struct memory *self, unsigned kind)
{
    return &self->crcs[kind - 1];
}

static void init(void *memory)
{
    struct memory *self = memory;
    lifting_init(&self->liftings);
    scrambling_init(&self->jumps);
    rate_matching_init(&self->matching_tables);
    for (unsigned kind = PHYD_CRC_16; kind <= PHYD_CRC_24B; kind++)
        crc_init(&self->crcs[kind - 1], kind);
}

/* Returns `scrambler`, or NULL if the block is not scrambled. */
static struct scrambler *start_scrambler(const struct memory *self, const struct ldpc_block *block,
                                         struct scrambler *scrambler)
{
    if (!(block->flags & LDPC_SCRAMBLED))
        return NULL;
    *scrambler = scrambling_start(&self->jumps, block->scrambling_seed, block->first_coded_bit);
    return scrambler;
}

/* TS 38.212 7.2.1 and 5.2.2 */
static void gather_data(struct memory *self, const struct ldpc_encode_task *task)
{
    const struct nr_code *code = &task->block.code;
    unsigned length = task->input_bits;
    unsigned skipped = task->input_first_bit % 8;
    if (length) {
        bits_import(self->packed, task->input + task->input_first_bit / 8,
                    divide_up(skipped + length, 8));
        bits_append(self->bits, 0, self->packed, skipped, length);
    }
    if (task->transport_bytes) {
        const struct crc *crc = crc_of(self, PHYD_CRC_24A);
        length = crc_append(crc, self->bits, length,
                            crc_of_packed(crc, task->input, task->transport_bytes));
    }
    if (length < nr_data_bits(code)) {
        const struct crc *crc = crc_of(self, code->crc);
        crc_append(crc, self->bits, length, crc_of_bits(crc, self->bits, length));
    }
}

static struct ldpc_result encode(void *memory, const struct ldpc_encode_task *task)
{
    struct memory *self = memory;
    const struct ldpc_block *block = &task->block;
    struct lifted_graph graph = lifting_graph_of(&self->liftings, &block->code);
    unsigned reach = nr_selection_reach(&block->selection, block->coded_bits);

    gather_data(self, task);
    encoder_add_parity(&self->encoder, &graph, nr_rows_reached(&block->code, reach), self->bits,
                       nr_data_bits(&block->code));

    struct ldpc_result result = {.outcome = LDPC_PASSED};
    struct scrambler scrambler;
    output_open(&self->output, task->output, block->first_coded_bit, block->flags & LDPC_LSB_FIRST);
    rate_matching_send(&self->matcher, &self->matching_tables, block, self->bits,
                       start_scrambler(self, block, &scrambler), &self->output);
    output_close(&self->output, result.edges);
    return result;
}

/* Leaves the hard decisions in self->bits if the block passes, or if they are its last. */
static bool passes(struct memory *self, const struct nr_code *code, bool last)
{
    bool lenient = last && !self->decoder.deep && ldpc_ends_leniently(code);
    bool holds = decoder_core_holds(&self->decoder, lenient);
    if (!holds && !last)
        return false;
    return decoder_decide(&self->decoder, self->bits) && holds &&
           (code->crc == PHYD_CRC_NONE ||
            crc_of_bits(crc_of(self, code->crc), self->bits, nr_data_bits(code)) == 0);
}

static bool iterate(struct memory *self, const struct ldpc_decode_task *task, uint8_t *iterations,
                    uint16_t *unsatisfied)
{
    const struct nr_code *code = &task->block.code;
    struct lifted_graph graph = lifting_graph_of(&self->liftings, code);
    bool early_stop = !(task->block.flags & LDPC_NO_EARLY_STOP);

    decoder_start(&self->decoder, &graph, &task->block, nr_rows_reached(code, task->soft_count),
                  self->priors);
    while (*iterations < task->max_iterations) {
        decoder_iterate(&self->decoder);
        if (unsatisfied)
            unsatisfied[*iterations] = (uint16_t)decoder_core_unsatisfied(&self->decoder);
        bool last = ++*iterations == task->max_iterations;
        if ((early_stop || last) && passes(self, code, last))
            return true;
    }
    return false;
}

static void keep_bits(struct memory *self, uint8_t *kept, unsigned count)
{
    bits_append_word(self->bits, count, 0);
    bits_reverse_bytes(self->packed, self->bits, divide_up(count, 8));
    memcpy(kept, self->packed, divide_up(count, 8));
}

/* Puts the block's soft bits where its priors will be. Returns false if the task is silent. */
static bool gather_soft(struct memory *self, const struct ldpc_decode_task *task)
{
    const struct ldpc_block *block = &task->block;
    int16_t *soft = self->priors + NR_PUNCTURED_COLUMNS * block->code.lifting;
    if (block->flags & LDPC_DEEP) {
        memcpy(soft, task->soft_in, task->soft_count * sizeof *soft);
        memset(soft + block->selection.filler_start, 0,
               block->selection.filler_count * sizeof *soft);
        return true;
    }
    struct scrambler scrambler;
    return rate_recovery_combine(&self->recovery, task, start_scrambler(self, block, &scrambler),
                                 soft);
}

/* Leaves the block's data bits in self->bits. */
static struct ldpc_result decode_bits(struct memory *self, const struct ldpc_decode_task *task,
                                      uint16_t *unsatisfied)
{
    const struct nr_code *code = &task->block.code;
    struct ldpc_result result = {.outcome = gather_soft(self, task) ? LDPC_FAILED : LDPC_SILENT};

    if (!priors_from_soft(self->priors, &task->block, task->soft_count)) {
        memset(self->bits, 0, divide_up(nr_data_bits(code), 8));
    } else if (iterate(self, task, &result.iterations, unsatisfied)) {
        const struct crc *crc = crc_of(self, PHYD_CRC_24A);
        result.outcome = LDPC_PASSED;
        result.transport_crc = crc_value(crc, crc_of_bits(crc, self->bits, task->transport_bits));
        if (task->kept_bits)
            keep_bits(self, task->kept_bits, nr_data_bits(code));
    }
    return result;
}

static struct ldpc_result decode(void *memory, const struct ldpc_decode_task *task,
                                 uint16_t *unsatisfied)
{
    struct memory *self = memory;
    struct ldpc_result result = {.outcome = LDPC_PASSED};
    if (task->block.flags & LDPC_RECALL)
        bits_import(self->bits, task->kept_bits, divide_up(task->output_bits, 8));
    else
        result = decode_bits(self, task, unsatisfied);

    output_open(&self->output, task->output, task->output_first_bit, false);
    output_add(&self->output, self->bits, task->output_bits);
    output_close(&self->output, result.edges);
    return result;
}

static void combine(void *memory, const struct ldpc_decode_task *task)
{
    gather_soft(memory, task);
}

static void give_posteriors(const void *memory, unsigned count, int16_t *posteriors)
{
    const struct decoder *decoder = &((const struct memory *)memory)->decoder;
    size_t lifting = decoder->lifting;
    for (size_t column = 0; column * lifting < count; column++, posteriors += lifting) {
        const int16_t *rotated = decoder->posteriors + column * DECODER_COLUMN_ROOM;
        size_t rotation = decoder->rotations[column];
        memcpy(posteriors, rotated + lifting - rotation, rotation * sizeof *rotated);
        memcpy(posteriors + rotation, rotated, (lifting - rotation) * sizeof *rotated);
    }
}

const struct ldpc_path ISA_SYMBOL(ldpc_path) = {.memory_bytes = sizeof(struct memory),
                                                .init = init,
                                                .encode = encode,
                                                .decode = decode,
                                                .combine = combine,
                                                .posteriors = give_posteriors};
