/* The last round of each code block as a vector for DPDK's test-bbdev, with the earlier rounds as
 * its HARQ input. It expects what the CPU kernels make of those 8-bit values. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bbdev/check.h"
#include "client/cli/export/export.h"
#include "client/cli/file.h"
#include "client/cli/local.h"
#include "client/cli/replay/findings.h"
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
    unsigned max_iterations;
    double *values;
    size_t count;
};

struct loss {
    int shift; /* the most of any block */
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

/* Into Ncb values, by position. False if nothing came before the last round. */
static bool combine_earlier(const struct export_rounds *rounds, unsigned block, int16_t *soft)
{
    struct capture_section given = rounds->of[0]->sections[JOB_SOFT_IN];
    if (given.data)
        memcpy(soft, given.data, given.bytes);
    struct ldpc_cpu *cpu = local_cpu();
    for (unsigned i = 0; i + 1 < rounds->count; i++) {
        struct ldpc_decode_task task = task_of(rounds->of[i], block);
        task.soft_in = task.soft_out = soft;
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
    struct ldpc_decode_task task = task_of(rounds->of[rounds->count - 1], index);
    const struct ldpc_block *sent = &task.block;
    struct block block = {.sent = *sent,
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
    int16_t soft[NR_MAX_BUFFER_BITS] = {0};
    if (combine_earlier(rounds, index, soft))
        for (unsigned slot = 0; slot < sent->selection.slots; slot++)
            block.values[block.count++] = soft[nr_slot_position(&sent->selection, slot)];
    return block;
}

/* Returns how many saturate. */
static size_t narrow(const struct block *block, int shift, int8_t *result)
{
    size_t saturated = 0;
    for (size_t i = 0; i < block->count; i++) {
        double value = rint(ldexp(block->values[i], -shift));
        result[i] = (int8_t)fmin(fmax(value, INT8_MIN), INT8_MAX);
        saturated += result[i] != value;
    }
    return saturated;
}

/* The caller frees vector.input.bytes, which harq_input shares. */
static struct bbdev_vector vector_of(const struct block *block, struct loss *loss)
{
    int8_t *values = allocate(block->count, 1);
    int shift = 0;
    size_t saturated;
    while ((saturated = narrow(block, shift, values)) > block->count / VALUES_PER_SATURATED)
        shift++;
    loss->shift = shift > loss->shift ? shift : loss->shift;
    loss->saturated += saturated;
    loss->values += block->count;

    const struct ldpc_block *sent = &block->sent;
    struct bbdev_vector vector = {.job = {.kind = PHYD_LDPC_DECODE_BLOCK,
                                          .ldpc = {.flags = sent->code.crc ? PHYD_LDPC_WITH_CRC : 0,
                                                   .coded_bits = sent->coded_bits,
                                                   .base_graph = sent->code.base_graph,
                                                   .qm = sent->qm,
                                                   .max_iterations = (uint8_t)block->max_iterations,
                                                   .crc = sent->code.crc,
                                                   .lifting = sent->code.lifting,
                                                   .filler_bits = sent->code.filler_bits,
                                                   .buffer_bits = sent->code.buffer_bits}},
                                  .input = {(uint8_t *)values, sent->coded_bits}};
    if (block->count > sent->coded_bits)
        vector.harq_input = (struct bbdev_data){vector.input.bytes + sent->coded_bits,
                                                block->count - sent->coded_bits};
    return vector;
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
        {"iter_max", ldpc->max_iterations},
    };
    fputs("op_type =\nRTE_BBDEV_OP_LDPC_DEC\n\n", stream);
    print_data(stream, "input0", vector->input);
    if (vector->harq_input.bytes)
        print_data(stream, "harq_input0", vector->harq_input);
    print_data(stream, "output0", vector->output);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        fprintf(stream, "%s =\n%u\n\n", numbers[i].key, numbers[i].value);
    fprintf(stream, "op_flags =\nRTE_BBDEV_LDPC_ITERATION_STOP_ENABLE%s%s\n\n", checks[ldpc->crc],
            vector->harq_input.bytes ? ", RTE_BBDEV_LDPC_HQ_COMBINE_IN_ENABLE" : "");
    fprintf(stream, "expected_status =\n%s\n", vector->expects_failure ? "SYN" : "OK");
}

static int write_vector(struct export *export, unsigned pieces, struct bbdev_vector vector)
{
    uint8_t *arena = allocate(BBDEV_ARENA_BYTES, 1);
    struct phyd_job job = bbdev_prepare(&vector, arena);
    vector.expects_failure = local_run(&job, arena, BBDEV_ARENA_BYTES).status != PHYD_OK;
    vector.output = (struct bbdev_data){arena + job.output.offset, job.output.bytes};

    struct memory_file file;
    memory_file_open(&file);
    print_vector(file.stream, &vector);
    int status = export_piece(export, pieces, &file);
    free(arena);
    return status;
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
    const struct phyd_job *last = &rounds->of[rounds->count - 1]->job;
    struct ldpc_layout layout = {0};
    ldpc_layout_of(last, &layout);
    if (last->ldpc.coded_bits / layout.blocks > MAX_LLRS)
        return bad_input("--export: a code block has over %d LLRs, too many for a bbdev file "
                         "(export .npy)",
                         MAX_LLRS);

    uint8_t *sequence = scrambling_sequence(&last->ldpc);
    struct loss loss = {0};
    int status = STATUS_OK;
    for (unsigned i = 0; status == STATUS_OK && i < layout.blocks; i++) {
        struct block block = gather(rounds, i, sequence);
        struct bbdev_vector vector = vector_of(&block, &loss);
        vector.job.ldpc.rv = last->ldpc.rv;
        status = write_vector(export, layout.blocks, vector);
        free(vector.input.bytes);
        free(block.values);
    }
    free(sequence);
    add_sentence(
        export->notes,
        "A file is one code block's last round, descrambled, with any earlier rounds summed "
        "as its HARQ input. It expects what the CPU kernels give with effort fast.");
    add_sentence(export->notes,
                 "For 8 bits, values were divided by up to %d, and %zu of %zu saturated.",
                 1 << loss.shift, loss.saturated, loss.values);
    return status;
}
