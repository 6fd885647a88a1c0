#include "kernels/ldpc/cpu/chain.h"

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cpu/crc.h"
#include "kernels/ldpc/cpu/decoder.h"
#include "kernels/ldpc/cpu/encoder.h"
#include "kernels/ldpc/cpu/priors.h"
#include "kernels/ldpc/cpu/rate_matching.h"
#include "kernels/ldpc/cpu/rate_recovery.h"

struct chain {
    struct lifting_tables liftings;
    struct scrambling_jumps jumps;
    struct rate_matching_tables matching_tables;
    struct crc crcs[PHYD_CRC_24B];

    _Alignas(VECTOR_BYTES) uint8_t packed[BITS_ROOM(NR_MAX_BLOCK_BITS + 8)];
    uint8_t bits[BITS_ROOM(ENCODER_CODEWORD_BITS)];
    int16_t priors[PRIORS_ROOM];
    struct output output;
    /* One stage runs at a time, and finds the cache warm from the last. */
    union {
        struct encoder encoder;
        struct rate_matcher matcher;
        struct rate_recovery recovery;
        struct decoder decoder;
    };
};

static const struct crc *crc_of(const struct chain *chain, unsigned kind)
{
    return &chain->crcs[kind - 1];
}

static void init(void *memory)
{
    struct chain *chain = memory;
    lifting_init(&chain->liftings);
    scrambling_init(&chain->jumps);
    rate_matching_init(&chain->matching_tables);
    for (unsigned kind = PHYD_CRC_16; kind <= PHYD_CRC_24B; kind++)
        crc_init(&chain->crcs[kind - 1], kind);
}

/* Returns `scrambler`, or NULL if the block is not scrambled. */
static struct scrambler *start_scrambler(const struct chain *chain, const struct ldpc_block *block,
                                         struct scrambler *scrambler)
{
    if (!(block->flags & LDPC_SCRAMBLED))
        return NULL;
    *scrambler = scrambling_start(&chain->jumps, block->scrambling_seed, block->first_coded_bit);
    return scrambler;
}

/* TS 38.212 7.2.1 and 5.2.2 */
static void gather_data(struct chain *chain, const struct ldpc_encode_task *task)
{
    const struct nr_code *code = &task->block.code;
    unsigned length = task->input_bits;
    unsigned skipped = task->input_first_bit % 8;
    if (length) {
        bits_import(chain->packed, task->input + task->input_first_bit / 8,
                    divide_up(skipped + length, 8));
        bits_append(chain->bits, 0, chain->packed, skipped, length);
    }
    if (task->transport_bytes) {
        const struct crc *crc = crc_of(chain, PHYD_CRC_24A);
        length = crc_append(crc, chain->bits, length,
                            crc_of_packed(crc, task->input, task->transport_bytes));
    }
    if (length < nr_data_bits(code)) {
        const struct crc *crc = crc_of(chain, code->crc);
        crc_append(crc, chain->bits, length, crc_of_bits(crc, chain->bits, length));
    }
}

static struct ldpc_result encode(void *memory, const struct ldpc_encode_task *task)
{
    struct chain *chain = memory;
    const struct ldpc_block *block = &task->block;
    struct lifted_graph graph = lifting_graph_of(&chain->liftings, &block->code);
    unsigned reach = nr_selection_reach(&block->selection, block->coded_bits);

    gather_data(chain, task);
    encoder_add_parity(&chain->encoder, &graph, nr_rows_reached(&block->code, reach), chain->bits,
                       nr_data_bits(&block->code));

    struct ldpc_result result = {.outcome = LDPC_PASSED};
    struct scrambler scrambler;
    output_open(&chain->output, task->output, block->first_coded_bit,
                block->flags & LDPC_LSB_FIRST);
    rate_matching_send(&chain->matcher, &chain->matching_tables, block, chain->bits,
                       start_scrambler(chain, block, &scrambler), &chain->output);
    output_close(&chain->output, result.edges);
    return result;
}

/* Leaves the hard decisions in chain->bits if the block passes, or if they are its last. */
static bool passes(struct chain *chain, const struct nr_code *code, bool last)
{
    bool lenient = last && !chain->decoder.deep && ldpc_ends_leniently(code);
    bool holds = decoder_core_holds(&chain->decoder, lenient);
    if (!holds && !last)
        return false;
    return decoder_decide(&chain->decoder, chain->bits) && holds &&
           (code->crc == PHYD_CRC_NONE ||
            crc_of_bits(crc_of(chain, code->crc), chain->bits, nr_data_bits(code)) == 0);
}

static bool iterate(struct chain *chain, const struct ldpc_decode_task *task, uint8_t *iterations,
                    uint16_t *unsatisfied)
{
    const struct nr_code *code = &task->block.code;
    struct lifted_graph graph = lifting_graph_of(&chain->liftings, code);
    bool early_stop = !(task->block.flags & LDPC_NO_EARLY_STOP);

    decoder_start(&chain->decoder, &graph, &task->block, nr_rows_reached(code, task->soft_count),
                  chain->priors);
    while (*iterations < task->max_iterations) {
        decoder_iterate(&chain->decoder);
        if (unsatisfied)
            unsatisfied[*iterations] = (uint16_t)decoder_core_unsatisfied(&chain->decoder);
        bool last = ++*iterations == task->max_iterations;
        if ((early_stop || last) && passes(chain, code, last))
            return true;
    }
    return false;
}

static void keep_bits(struct chain *chain, uint8_t *kept, unsigned count)
{
    bits_append_word(chain->bits, count, 0);
    bits_reverse_bytes(chain->packed, chain->bits, divide_up(count, 8));
    memcpy(kept, chain->packed, divide_up(count, 8));
}

/* Puts the block's soft bits where its priors will be. Returns false if the task is silent. */
static bool gather_soft(struct chain *chain, const struct ldpc_decode_task *task)
{
    const struct ldpc_block *block = &task->block;
    int16_t *soft = chain->priors + NR_PUNCTURED_COLUMNS * block->code.lifting;
    if (block->flags & LDPC_DEEP) {
        memcpy(soft, task->soft_in, task->soft_count * sizeof *soft);
        memset(soft + block->selection.filler_start, 0,
               block->selection.filler_count * sizeof *soft);
        return true;
    }
    struct scrambler scrambler;
    return rate_recovery_combine(&chain->recovery, task, start_scrambler(chain, block, &scrambler),
                                 soft);
}

/* Leaves the block's data bits in chain->bits. */
static struct ldpc_result decode_bits(struct chain *chain, const struct ldpc_decode_task *task,
                                      uint16_t *unsatisfied)
{
    const struct nr_code *code = &task->block.code;
    struct ldpc_result result = {.outcome = gather_soft(chain, task) ? LDPC_FAILED : LDPC_SILENT};

    if (!priors_from_soft(chain->priors, &task->block, task->soft_count)) {
        memset(chain->bits, 0, divide_up(nr_data_bits(code), 8));
    } else if (iterate(chain, task, &result.iterations, unsatisfied)) {
        const struct crc *crc = crc_of(chain, PHYD_CRC_24A);
        result.outcome = LDPC_PASSED;
        result.transport_crc = crc_value(crc, crc_of_bits(crc, chain->bits, task->transport_bits));
        if (task->kept_bits)
            keep_bits(chain, task->kept_bits, nr_data_bits(code));
    }
    return result;
}

static struct ldpc_result decode(void *memory, const struct ldpc_decode_task *task,
                                 uint16_t *unsatisfied)
{
    struct chain *chain = memory;
    struct ldpc_result result = {.outcome = LDPC_PASSED};
    if (task->block.flags & LDPC_RECALL)
        bits_import(chain->bits, task->kept_bits, divide_up(task->output_bits, 8));
    else
        result = decode_bits(chain, task, unsatisfied);

    output_open(&chain->output, task->output, task->output_first_bit, false);
    output_add(&chain->output, chain->bits, task->output_bits);
    output_close(&chain->output, result.edges);
    return result;
}

static void combine(void *memory, const struct ldpc_decode_task *task)
{
    gather_soft(memory, task);
}

const struct ldpc_chain PATH_SYMBOL(chain) = {.name = PATH_NAME,
                                              .memory_bytes = sizeof(struct chain),
                                              .init = init,
                                              .encode = encode,
                                              .decode = decode,
                                              .combine = combine};
