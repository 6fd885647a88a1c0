/* The last round of each code block as a vector for DPDK's test-bbdev, with the earlier rounds as
 * its HARQ input. It expects what the CPU kernels make of those 8-bit values. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/bbdev/check.h"
#include "client/cli/export/export.h"
#include "client/cli/file.h"
#include "client/cli/local.h"
#include "client/cli/report.h"
#include "kernels/ldpc/work.h"

enum {
    /* At three characters an LLR, a file stays within what replay reads. */
    MAX_LLRS = BBDEV_MAX_DATA_BYTES / 2,
    /* The scale lets one value in this many saturate. */
    VALUES_PER_SATURATED = 100,
    WORDS_PER_LINE = 8,
};

/* One code block at full precision: its last round's LLRs, and then the earlier soft bits by slot.
 */
struct block {
    struct ldpc_block sent;
    uint8_t rv, max_iterations;
    double *values;
    size_t count;
};

struct loss {
    int shift;
    size_t saturated, values;
};

static struct ldpc_decode_task task_of(const struct capture_round *round, unsigned block)
{
    struct phyd_job job = round->job;
    struct job_spans spans = {.of[JOB_INPUT].bytes = round->sections[JOB_INPUT].bytes};
    job_set_spans(&job, &spans);
    struct ldpc_work work;
    ldpc_work_init(&work, &job, (uint8_t *)round->sections[JOB_INPUT].data,
                   round->default_iterations);
    return ldpc_work_decode_task(&work, block);
}

/* With the daemon's own halving, since a job's soft_out saturates. False if nothing came before the
 * last round. */
static bool combine_earlier(const struct export_rounds *rounds, unsigned block,
                            struct ldpc_soft *soft)
{
    struct capture_section given = rounds->of[0]->sections[JOB_SOFT_IN];
    if (given.data)
        memcpy(soft->bits, given.data, given.bytes);
    struct ldpc_cpu *cpu = local_cpu();
    for (unsigned i = 0; i + 1 < rounds->count; i++) {
        struct ldpc_decode_task task = task_of(rounds->of[i], block);
        task.soft = soft;
        task.soft_in = soft->bits;
        task.soft_in_count = task.soft_count = task.block.code.buffer_bits;
        ldpc_cpu_combine(cpu, &task);
    }
    ldpc_cpu_destroy(cpu);
    return given.data || rounds->count > 1;
}

/* `sequence` is the last round's scrambling sequence, or NULL. */
static struct block gather(const struct export_rounds *rounds, unsigned index,
                           const uint8_t *sequence)
{
    const struct capture_round *last = rounds->of[rounds->count - 1];
    struct ldpc_decode_task task = task_of(last, index);
    const struct ldpc_block *sent = &task.block;
    struct block block = {.sent = *sent,
                          .rv = last->job.ldpc.rv,
                          .max_iterations = task.max_iterations,
                          .values =
                              allocate(sent->coded_bits + sent->selection.slots, sizeof(double))};
    for (uint32_t i = 0; i < sent->coded_bits; i++) {
        double llr = sent->flags & LDPC_LLR_I16 ? ((const int16_t *)task.llrs)[i]
                                                : ((const int8_t *)task.llrs)[i];
        uint32_t bit = sent->first_coded_bit + i;
        bool flipped = sequence && sequence[bit / 8] & 0x80 >> bit % 8;
        block.values[block.count++] = (flipped ? -llr : llr) * task.gain / PHYD_GAIN_ONE;
    }
    struct ldpc_soft soft = {0};
    if (combine_earlier(rounds, index, &soft))
        for (unsigned slot = 0; slot < sent->selection.slots; slot++)
            block.values[block.count++] =
                ldexp(soft.bits[nr_slot_position(&sent->selection, slot)], soft.halvings);
    return block;
}

/* False if too many saturate. */
static bool narrow(const double *values, size_t count, int8_t *result, struct loss *loss)
{
    size_t saturated = 0;
    for (size_t i = 0; i < count; i++) {
        double value = rint(ldexp(values[i], -loss->shift));
        result[i] = (int8_t)fmin(fmax(value, INT8_MIN), INT8_MAX);
        saturated += result[i] != value;
    }
    loss->saturated += saturated;
    return saturated <= count / VALUES_PER_SATURATED;
}

/* The caller frees vector.input.bytes, which harq_input shares. */
static struct bbdev_vector vector_of(const struct block *block, struct loss *loss)
{
    const struct ldpc_block *sent = &block->sent;
    size_t llrs = sent->coded_bits, soft_bits = block->count - llrs;
    int8_t *values = allocate(block->count, 1);
    /* Each part counts alone: with many repeats, all the sums are few beside the LLRs. */
    *loss = (struct loss){.values = block->count};
    while (!narrow(block->values, llrs, values, loss) ||
           !narrow(block->values + llrs, soft_bits, values + llrs, loss))
        *loss = (struct loss){.shift = loss->shift + 1, .values = block->count};

    struct bbdev_vector vector = {.job = {.kind = PHYD_LDPC_DECODE_BLOCK,
                                          .ldpc = {.flags = sent->code.crc ? PHYD_LDPC_WITH_CRC : 0,
                                                   .coded_bits = sent->coded_bits,
                                                   .base_graph = sent->code.base_graph,
                                                   .qm = sent->qm,
                                                   .rv = block->rv,
                                                   .max_iterations = block->max_iterations,
                                                   .crc = sent->code.crc,
                                                   .lifting = sent->code.lifting,
                                                   .filler_bits = sent->code.filler_bits,
                                                   .buffer_bits = sent->code.buffer_bits}},
                                  .input = {(uint8_t *)values, llrs}};
    if (soft_bits > 0)
        vector.harq_input = (struct bbdev_data){vector.input.bytes + llrs, soft_bits};
    return vector;
}

/* Points the vector's output at the result, in the arena. */
static struct phyd_completion run(struct bbdev_vector *vector, uint8_t *arena)
{
    struct phyd_job job = bbdev_prepare(vector, arena);
    vector->output = (struct bbdev_data){arena + job.output.offset, job.output.bytes};
    return local_run(&job, arena, BBDEV_ARENA_BYTES);
}

/* A file has no entry for the limit on iterations. Replay takes the bound for it where a failure is
 * expected, and otherwise has none. */
static void set_expectations(struct bbdev_vector *vector, uint8_t *arena)
{
    struct bbdev_vector unchecked = *vector;
    unchecked.job.ldpc.crc = PHYD_CRC_NONE;
    unchecked.job.ldpc.flags = 0;
    vector->output_is_defined = run(&unchecked, arena).status == PHYD_OK;

    struct phyd_completion done = run(vector, arena);
    vector->iteration_bound = vector->job.ldpc.max_iterations;
    /* The test after the last iteration is more lenient than the others. */
    if (done.status == PHYD_OK && done.ldpc.iterations == vector->iteration_bound) {
        vector->job.ldpc.max_iterations = PHYD_MAX_ITERATIONS;
        done = run(vector, arena);
        vector->iteration_bound = done.ldpc.iterations;
    }
    vector->expects_failure = done.status != PHYD_OK;
}

/* A device reports the parity checks and the CRC each for itself. */
static const char *expected_status(const struct bbdev_vector *vector)
{
    if (!vector->expects_failure)
        return "OK";
    if (!vector->job.ldpc.crc)
        return "SYN";
    return vector->output_is_defined ? "CRC" : "SYNCRC";
}

/* Words are little-endian, and the last may be short. */
static void print_data(FILE *stream, const char *key, struct bbdev_data data)
{
    fprintf(stream, "%s =", key);
    for (size_t word = 0; 4 * word < data.size; word++) {
        fprintf(stream, "%s%c0x", word ? "," : "", word % WORDS_PER_LINE ? ' ' : '\n');
        for (size_t i = 4 * word + 4; i-- > 4 * word;)
            if (i < data.size)
                fprintf(stream, "%02X", data.bytes[i]);
    }
    fputs("\n\n", stream);
}

static void print_vector(FILE *stream, const struct bbdev_vector *vector)
{
    static const char *const checks[] = {
        [PHYD_CRC_NONE] = "",
        [PHYD_CRC_16] = ", RTE_BBDEV_LDPC_CRC_TYPE_16_CHECK",
        [PHYD_CRC_24A] = ", RTE_BBDEV_LDPC_CRC_TYPE_24A_CHECK",
        [PHYD_CRC_24B] = ", RTE_BBDEV_LDPC_CRC_TYPE_24B_CHECK",
    };
    const struct phyd_ldpc *ldpc = &vector->job.ldpc;
    const struct {
        const char *key;
        unsigned value;
    } numbers[] = {
        {"basegraph", ldpc->base_graph},
        {"z_c", ldpc->lifting},
        {"n_cb", ldpc->buffer_bits},
        {"q_m", ldpc->qm},
        {"n_filler", ldpc->filler_bits},
        {"e", ldpc->coded_bits},
        {"rv_index", ldpc->rv},
        {"code_block_mode", 1},
        {"expected_iter_count", vector->iteration_bound},
    };
    fprintf(stream, "# Run dpdk-test-bbdev with -t %u, its limit on iterations.\n\n",
            vector->iteration_bound);
    fputs("op_type =\nRTE_BBDEV_OP_LDPC_DEC\n\n", stream);
    print_data(stream, "input0", vector->input);
    if (vector->harq_input.bytes)
        print_data(stream, "harq_input0", vector->harq_input);
    print_data(stream, "output0", vector->output);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        fprintf(stream, "%s =\n%u\n\n", numbers[i].key, numbers[i].value);
    fprintf(stream, "op_flags =\nRTE_BBDEV_LDPC_ITERATION_STOP_ENABLE%s%s\n\n", checks[ldpc->crc],
            vector->harq_input.bytes ? ", RTE_BBDEV_LDPC_HQ_COMBINE_IN_ENABLE" : "");
    fprintf(stream, "expected_status =\n%s\n", expected_status(vector));
}

struct conversion {
    const struct export_rounds *rounds;
    uint8_t *sequences[CAPTURE_MAX_ROUNDS];
    uint8_t *arena;
    struct loss loss; /* of all files: the largest shift, and the sums */
    unsigned iteration_bound, failures;
};

/* Of the first `count` rounds. The caller frees vector.input.bytes. */
static struct bbdev_vector convert(const struct conversion *conversion, unsigned index,
                                   unsigned count, struct loss *loss)
{
    struct export_rounds rounds = *conversion->rounds;
    rounds.count = count;
    struct block block = gather(&rounds, index, conversion->sequences[count - 1]);
    struct bbdev_vector vector = vector_of(&block, loss);
    free(block.values);
    set_expectations(&vector, conversion->arena);
    return vector;
}

/* A receiver keeps a code block that has passed, so later rounds can't spoil it. */
static unsigned rounds_to_export(const struct conversion *conversion, unsigned index)
{
    for (unsigned count = conversion->rounds->count; count > 0; count--) {
        struct bbdev_vector vector = convert(conversion, index, count, &(struct loss){0});
        free(vector.input.bytes);
        if (!vector.expects_failure)
            return count;
    }
    return conversion->rounds->count;
}

static void print_block(FILE *stream, struct conversion *conversion, unsigned index)
{
    struct loss loss;
    struct bbdev_vector vector =
        convert(conversion, index, rounds_to_export(conversion, index), &loss);
    print_vector(stream, &vector);
    free(vector.input.bytes);
    conversion->loss.shift = MAX(conversion->loss.shift, loss.shift);
    conversion->loss.saturated += loss.saturated;
    conversion->loss.values += loss.values;
    conversion->iteration_bound = MAX(conversion->iteration_bound, vector.iteration_bound);
    conversion->failures += vector.expects_failure;
}

/* The code is linear, so the coded bits of a payload of zeros are the sequence itself. */
static uint8_t *scrambling_sequence(const struct phyd_ldpc *ldpc)
{
    if (!(ldpc->flags & PHYD_LDPC_SCRAMBLED))
        return NULL;
    uint8_t *zeros = allocate(ldpc->tbs / 8, 1);
    uint8_t *sequence = local_encode(ldpc, zeros);
    free(zeros);
    return sequence;
}

int export_bbdev(struct export *export, const struct export_rounds *rounds)
{
    struct ldpc_layout layout = {0};
    ldpc_layout_of(&rounds->of[rounds->count - 1]->job, &layout);
    for (unsigned i = 0; i < rounds->count; i++)
        if (rounds->of[i]->job.ldpc.coded_bits / layout.blocks > MAX_LLRS)
            return bad_input("--export: a code block has over %d LLRs, too many for a bbdev file "
                             "(export .npy)",
                             MAX_LLRS);

    struct conversion conversion = {.rounds = rounds, .arena = allocate(BBDEV_ARENA_BYTES, 1)};
    for (unsigned i = 0; i < rounds->count; i++)
        conversion.sequences[i] = scrambling_sequence(&rounds->of[i]->job.ldpc);
    int status = STATUS_OK;
    for (unsigned i = 0; status == STATUS_OK && i < layout.blocks; i++) {
        struct memory_file file;
        print_block(memory_file_open(&file), &conversion, i);
        memory_file_close(&file);
        status = export_piece(export, layout.blocks, file.bytes, file.size);
    }
    for (unsigned i = 0; i < rounds->count; i++)
        free(conversion.sequences[i]);
    free(conversion.arena);

    add_sentence(export->notes,
                 "A file is one code block's last round, or else the last in which it passes, "
                 "descrambled, with any earlier rounds summed as its HARQ input. It expects what "
                 "the CPU kernels give with effort fast: a failure for %u of %u.",
                 conversion.failures, layout.blocks);
    add_sentence(export->notes,
                 "For 8 bits, values were divided by up to %d, and %zu of %zu saturated.",
                 1 << conversion.loss.shift, conversion.loss.saturated, conversion.loss.values);
    add_sentence(export->notes, "Run dpdk-test-bbdev with -t %u, its limit on iterations.",
                 conversion.iteration_bound);
    return status;
}
