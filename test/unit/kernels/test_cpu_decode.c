/* The fast decoders against the model: every byte that a task can write, passed or failed. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "kernels/ldpc/arithmetic_deep.h"
#include "test/unit/kernels/cpu_paths.h"
#include "test/unit/kernels/random_task.h"

enum {
    BLOCKS_A_CODE = 6,
    ROUNDS = 3,
};

enum signal {
    NOISY,
    CLEAN,
    EXTREME, /* clean, but at the ends of the type's range */
    SPARSE,  /* clean, with runs erased */
    UNEVEN,  /* clean, but fading, and with some large and wrong */
    GARBAGE,
    ERASED,
    SIGNALS,
};

/* Where a round leaves its soft bits, and so where the next finds them. */
enum storage {
    IN_SOFT,
    IN_SOFT_OUT,
    APART,
    NOT_KEPT,
    STORAGES,
};

/* All that a task may write; but for `soft`, each of exactly the size that it may. */
struct buffers {
    uint16_t unsatisfied[PHYD_MAX_ITERATIONS];
    struct ldpc_soft *soft;
    int16_t *soft_out;
    uint8_t *kept_bits;
    uint8_t *output;
};

struct tally {
    unsigned outcomes[LDPC_SILENT + 1];
    unsigned late_passes; /* after more than one iteration */
    unsigned deep_outcomes[LDPC_SILENT + 1];
};

static struct ldpc_cpu *model;

/* The block's E coded bits, from bit 0. */
static uint8_t *transmit(uint64_t *random, const struct ldpc_block *block, const uint8_t *payload,
                         bool good_crc)
{
    unsigned first = block->first_coded_bit;
    unsigned end = first + block->coded_bits;
    uint8_t *codeword = calloc(end / 8 + 2, 1);
    assert_non_null(codeword);
    unsigned crc_bits = good_crc ? nr_crc_bits(block->code.crc) : 0;
    struct ldpc_encode_task task = {.block = *block,
                                    .input = payload,
                                    .output = codeword,
                                    .input_bits = nr_data_bits(&block->code) - crc_bits};
    struct ldpc_result result = ldpc_cpu_encode(model, &task);
    codeword[first / 8] |= result.edges[0];
    codeword[(end - 1) / 8] |= result.edges[1];

    uint8_t *bits = random_buffer(random, divide_up(block->coded_bits, 8));
    for (unsigned i = 0; i < divide_up(block->coded_bits, 8); i++)
        bits[i] = (codeword[first / 8 + i] << 8 | codeword[first / 8 + i + 1]) >> (8 - first % 8);
    free(codeword);
    return bits;
}

static void *receive(uint64_t *random, const struct ldpc_block *block, const uint8_t *bits,
                     enum signal signal)
{
    bool wide = block->flags & LDPC_LLR_I16;
    size_t width = wide ? sizeof(int16_t) : sizeof(int8_t);
    size_t count = block->coded_bits;
    uint8_t *llrs = random_buffer(random, count * width);
    if (signal == GARBAGE)
        return llrs;

    double esn0_db = 3.0 * block->qm + (signal == NOISY ? -8.0 + random_below(random, 8) : 6);
    double scale = (1 << random_below(random, wide ? 12 : 5)) / 2.0;
    struct awgn channel = {.random = awgn_random(random),
                           .esn0_db = esn0_db,
                           .scale = signal == EXTREME ? 1e6 : scale,
                           .qm = block->qm,
                           .fade_symbols = signal == UNEVEN ? 8 : 0,
                           .wrong_llrs = signal == UNEVEN ? count / 100 : 0};
    if (wide)
        awgn_send_i16(&channel, bits, count, (int16_t *)llrs);
    else
        awgn_send_i8(&channel, bits, count, (int8_t *)llrs);

    for (size_t i = 0; signal == EXTREME && i < count; i++) {
        if (wide && ((int16_t *)llrs)[i] < 0)
            ((int16_t *)llrs)[i] = INT16_MIN;
        else if (!wide && ((int8_t *)llrs)[i] < 0)
            ((int8_t *)llrs)[i] = INT8_MIN;
    }
    if (signal == SPARSE || signal == ERASED) {
        size_t first = signal == SPARSE ? random_below(random, count) : 0;
        size_t erased = signal == SPARSE ? random_below(random, count - first) : count;
        memset(llrs + first * width, 0, erased * width);
    }
    return llrs;
}

static void *unwritten(size_t bytes)
{
    void *soft = memalign(CACHE_LINE_BYTES, bytes);
    if (!soft)
        abort();
    return memset(soft, 0x5a, bytes);
}

static size_t output_bytes(const struct ldpc_decode_task *task)
{
    return (task->output_first_bit + task->output_bits) / 8;
}

static size_t kept_bytes(const struct ldpc_decode_task *task)
{
    return divide_up(nr_data_bits(&task->block.code), 8);
}

static void free_buffers(struct buffers *buffers)
{
    free(buffers->soft);
    free(buffers->soft_out);
    free(buffers->kept_bits);
    free(buffers->output);
}

/* Runs a task in new buffers, which take over its soft_in, halvings and kept_bits. Those of two
 * runs start out equal. */
static struct ldpc_result run(struct ldpc_cpu *cpu, struct ldpc_decode_task task,
                              enum storage storage, struct buffers *buffers)
{
    uint64_t random = 0;
    *buffers =
        (struct buffers){.soft = unwritten(sizeof *buffers->soft),
                         .soft_out = unwritten(task.block.code.buffer_bits * sizeof(int16_t)),
                         .kept_bits = random_buffer(&random, kept_bytes(&task)),
                         .output = random_buffer(&random, output_bytes(&task))};
    buffers->soft->halvings = task.soft_in ? ldpc_earlier_halvings(&task) : 7;
    if (task.kept_bits)
        memcpy(buffers->kept_bits, task.kept_bits, kept_bytes(&task));
    task.soft = storage == IN_SOFT || storage == APART ? buffers->soft : NULL;
    task.soft_out = storage == IN_SOFT_OUT || storage == APART ? buffers->soft_out : NULL;
    task.kept_bits = storage != NOT_KEPT ? buffers->kept_bits : NULL;
    task.output = buffers->output;
    if (task.soft_in && (storage == IN_SOFT || storage == IN_SOFT_OUT))
        task.soft_in = memcpy(task.soft ? task.soft->bits : task.soft_out, task.soft_in,
                              task.soft_in_count * sizeof *task.soft_in);
    return ldpc_cpu_trace(cpu, &task, buffers->unsatisfied);
}

static void require_same(const struct ldpc_decode_task *task, const char *what, const void *got,
                         const void *wanted, size_t bytes)
{
    const struct ldpc_block *block = &task->block;
    if (memcmp(got, wanted, bytes) != 0)
        fail_msg("%s differs: BG%u Zc %u F %u Ncb %u qm %u E %u flags %#x gain %u", what,
                 block->code.base_graph, block->code.lifting, block->code.filler_bits,
                 block->code.buffer_bits, block->qm, block->coded_bits, block->flags, task->gain);
}

/* Leaves the model's buffers in `wanted`. */
static struct ldpc_result compare_with_model(struct ldpc_cpu *cpu,
                                             const struct ldpc_decode_task *task,
                                             enum storage storage, struct buffers *wanted)
{
    struct buffers got;
    struct ldpc_result wanted_result = run(model, *task, storage, wanted);
    struct ldpc_result result = run(cpu, *task, storage, &got);
    require_same(task, "soft", got.soft, wanted->soft, sizeof *got.soft);
    require_same(task, "soft_out", got.soft_out, wanted->soft_out,
                 task->block.code.buffer_bits * sizeof(int16_t));
    require_same(task, "the output", got.output, wanted->output, output_bytes(task));
    require_same(task, "kept_bits", got.kept_bits, wanted->kept_bits, kept_bytes(task));
    require_same(task, "the trace", got.unsatisfied, wanted->unsatisfied, sizeof got.unsatisfied);
    require_same(task, "the result", &result, &wanted_result, sizeof result);
    free_buffers(&got);
    return result;
}

/* All of a task but its buffers. */
static struct ldpc_decode_task random_round(uint64_t *random, const struct nr_code *code,
                                            unsigned soft_in_count)
{
    unsigned data_bits = nr_data_bits(code);
    struct ldpc_decode_task task = {
        .block = random_block(random, code), .soft_in_count = soft_in_count, .gain = PHYD_GAIN_ONE};
    if (one_in(random, 2))
        task.block.flags |= LDPC_LLR_I16;
    if (one_in(random, 6))
        task.block.flags |= LDPC_NO_EARLY_STOP;
    if (one_in(random, 3))
        task.gain = 1 + random_below(random, one_in(random, 2) ? 1024 : UINT16_MAX);
    task.soft_count = max_unsigned(
        soft_in_count, nr_selection_reach(&task.block.selection, task.block.coded_bits));
    task.max_iterations = 1 + random_below(random, code->lifting < 32 ? PHYD_MAX_ITERATIONS : 5);
    task.output_first_bit = random_below(random, one_in(random, 2) ? 8 : 1000);
    task.output_bits = one_in(random, 2) ? data_bits : random_below(random, data_bits + 1);
    task.transport_bits = random_below(random, data_bits + 1);
    return task;
}

static void compare_recall(struct ldpc_cpu *cpu, struct ldpc_decode_task task, uint8_t *kept_bits)
{
    struct buffers recalled;
    task.block.flags |= LDPC_RECALL;
    task.kept_bits = kept_bits;
    task.llrs = NULL;
    assert_int_equal(compare_with_model(cpu, &task, IN_SOFT, &recalled).outcome, LDPC_PASSED);
    free_buffers(&recalled);
}

/* On the soft bits that `task` left, whatever it made of them. */
static unsigned compare_deep(struct ldpc_cpu *cpu, uint64_t *random, struct ldpc_decode_task task,
                             const int16_t *left)
{
    size_t bytes = task.soft_count * sizeof *left;
    int16_t *soft = memcpy(unwritten(bytes), left, bytes);
    const struct nr_selection *selection = &task.block.selection;
    for (unsigned at = selection->filler_start;
         at < min_unsigned(selection->filler_start + selection->filler_count, task.soft_count);
         at++)
        soft[at] = (int16_t)awgn_random(random);

    task.block.flags |= LDPC_DEEP;
    task.llrs = NULL;
    task.soft_in = soft;
    task.soft_in_count = task.soft_count;
    task.max_iterations =
        1 + random_below(random, task.block.code.lifting < 32 ? LDPC_DEEP_ITERATIONS : 8);

    struct buffers buffers;
    enum storage storage = one_in(random, 2) ? APART : NOT_KEPT;
    unsigned outcome = compare_with_model(cpu, &task, storage, &buffers).outcome;
    free_buffers(&buffers);
    free(soft);
    return outcome;
}

/* Sends one block over a few HARQ rounds. */
static void compare_rounds(struct ldpc_cpu *cpu, uint64_t *random, const struct nr_code *code,
                           struct tally *tally)
{
    uint8_t *payload = random_buffer(random, divide_up(nr_data_bits(code), 8));
    bool good_crc = !one_in(random, 8);
    /* A client's own soft bits may be anything, in the filler too. */
    unsigned soft_count = one_in(random, 8) ? 1 + random_below(random, code->buffer_bits) : 0;
    int16_t *soft = soft_count ? random_buffer(random, soft_count * sizeof *soft) : NULL;
    if (soft)
        soft[random_below(random, soft_count)] = INT16_MIN;

    for (unsigned round = 0; round < ROUNDS; round++) {
        struct ldpc_decode_task task = random_round(random, code, soft_count);
        enum storage storage = random_below(random, STORAGES);
        uint8_t *bits = transmit(random, &task.block, payload, good_crc);
        void *llrs = receive(random, &task.block, bits,
                             one_in(random, 2) ? NOISY : random_below(random, SIGNALS));
        task.llrs = llrs;
        task.soft_in = soft;

        struct buffers buffers;
        struct ldpc_result result = compare_with_model(cpu, &task, storage, &buffers);
        tally->outcomes[result.outcome]++;
        if (result.outcome == LDPC_PASSED) {
            tally->late_passes += result.iterations > 1;
            compare_recall(cpu, task, buffers.kept_bits);
        }
        if (storage != NOT_KEPT) {
            free(soft);
            soft_count = task.soft_count;
            soft = copy_buffer(storage == IN_SOFT ? buffers.soft->bits : buffers.soft_out,
                               soft_count * sizeof *soft);
            tally->deep_outcomes[compare_deep(cpu, random, task, soft)]++;
        }
        free_buffers(&buffers);
        free(llrs);
        free(bits);
    }
    free(soft);
    free(payload);
}

static void every_code_equals_the_model(void **state)
{
    struct ldpc_cpu *cpu = cpu_under_test(state);
    uint64_t random = 1;
    struct tally tally = {0};
    unsigned blocks = 2 * NR_LIFTINGS * BLOCKS_A_CODE;
    for (unsigned i = 0; i < blocks; i++) {
        struct nr_code code = random_code(&random, 1 + i % 2, nr_liftings[i / 2 % NR_LIFTINGS]);
        compare_rounds(cpu, &random, &code, &tally);
    }
    /* The comparison means little unless it met each kind of end often. */
    assert_true(tally.late_passes > blocks / 4);
    assert_true(tally.outcomes[LDPC_FAILED] > blocks / 4);
    assert_true(tally.outcomes[LDPC_SILENT] > blocks / 16);
    assert_true(tally.deep_outcomes[LDPC_PASSED] > blocks / 4);
    assert_true(tally.deep_outcomes[LDPC_FAILED] > blocks / 4);
    assert_int_equal(tally.deep_outcomes[LDPC_SILENT], 0);
}

/* The most repetition of the largest LLR makes the largest sums that a task can. */
static void the_largest_sums_equal_the_model(void **state)
{
    static const uint16_t gains[] = {1, PHYD_GAIN_ONE - 1, PHYD_GAIN_ONE, UINT16_MAX};
    struct ldpc_cpu *cpu = cpu_under_test(state);
    uint64_t random = 2;
    struct nr_code code = {.lifting = 2, .buffer_bits = 5, .base_graph = 2};
    for (unsigned i = 0; i < 32; i++) {
        struct ldpc_decode_task task = random_round(&random, &code, 0);
        task.block.flags |= LDPC_LLR_I16;
        task.block.coded_bits = LDPC_MAX_REPETITION * code.buffer_bits / 120 * 120;
        task.soft_count = code.buffer_bits;
        task.gain = gains[i % 4];
        int16_t *llrs = random_buffer(&random, task.block.coded_bits * sizeof *llrs);
        for (unsigned bit = 0; bit < task.block.coded_bits; bit++)
            llrs[bit] = i / 4 % 2 ? INT16_MIN : INT16_MAX;
        task.llrs = llrs;

        struct buffers buffers;
        compare_with_model(cpu, &task, APART, &buffers);
        free_buffers(&buffers);
        free(llrs);
    }
}

/* In place and on top of the rounds before, as the OAI plugins call it. */
static void compare_combining(struct ldpc_cpu *cpu, uint64_t *random, const struct nr_code *code)
{
    struct ldpc_soft *soft = unwritten(sizeof *soft);
    unsigned soft_count = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct ldpc_decode_task task = random_round(random, code, soft_count);
        void *llrs = random_buffer(random, task.block.coded_bits * sizeof(int16_t));
        task.llrs = llrs;
        task.soft = soft;
        task.soft_in = soft->bits;
        task.max_iterations = 1;
        struct buffers decoded;
        run(model, task, IN_SOFT, &decoded);

        ldpc_cpu_combine(cpu, &task);
        soft_count = task.soft_count;
        require_same(&task, "soft", soft, decoded.soft, sizeof *soft);
        free_buffers(&decoded);
        free(llrs);
    }
    free(soft);
}

static void combining_gives_the_soft_bits_of_a_decode(void **state)
{
    struct ldpc_cpu *cpu = cpu_under_test(state);
    uint64_t random = 3;
    for (unsigned i = 0; i < 2 * NR_LIFTINGS; i++) {
        struct nr_code code = random_code(&random, 1 + i % 2, nr_liftings[i / 2]);
        compare_combining(cpu, &random, &code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_ON_FAST_PATHS(every_code_equals_the_model),
        TEST_ON_FAST_PATHS(the_largest_sums_equal_the_model),
        TEST_ON_ALL_PATHS(combining_gives_the_soft_bits_of_a_decode),
    };
    model = ldpc_cpu_create(ISA_MODEL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ldpc_cpu_destroy(model);
    return failures;
}
