/* Validation: it names the field at fault, and what it lets through stays inside its spans. */
#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"
#include "kernels/ldpc/work.h"
#include "proto/span.h"
#include "test/support/check.h"
#include "test/support/coding.h"

enum {
    ARENA_BYTES = 16384
};

enum example {
    ENCODE,
    DECODE,
    ENCODE_BLOCK,
    DECODE_BLOCK,
    RELEASE,
};

#define CODE_BLOCK .base_graph = 2, .lifting = 10, .filler_bits = 20, .qm = 2, .coded_bits = 300
#define TWO_BLOCKS .base_graph = 2, .tbs = 3840, .qm = 2, .layers = 2, .coded_bits = 1000

/* Each span is exactly as long as its job needs. */
static const struct phyd_job samples[] = {
    [ENCODE] = {.kind = PHYD_LDPC_ENCODE,
                .input = {1001, 480},
                .output = {4001, 125},
                .ldpc = {TWO_BLOCKS, .flags = PHYD_LDPC_SCRAMBLED}},
    [DECODE] = {.kind = PHYD_LDPC_DECODE,
                .input = {1000, 2000},
                .output = {4001, 480},
                .ldpc = {TWO_BLOCKS, .flags = PHYD_LDPC_HARQ, .llr_format = PHYD_LLR_I16,
                         .max_iterations = 1, .block_results = {6001, 8}}},
    [ENCODE_BLOCK] = {.kind = PHYD_LDPC_ENCODE_BLOCK,
                      .input = {1001, 10},
                      .output = {4001, 38},
                      .ldpc = {CODE_BLOCK}},
    [DECODE_BLOCK] = {.kind = PHYD_LDPC_DECODE_BLOCK,
                      .input = {1001, 300},
                      .output = {4001, 8},
                      .ldpc = {CODE_BLOCK, .crc = PHYD_CRC_16, .max_iterations = 1,
                               .block_results = {6001, 4}, .soft_in = {8000, 600},
                               .soft_out = {10000, 1000}}},
    [RELEASE] = {.kind = PHYD_HARQ_RELEASE, .ldpc.harq_id = UINT64_MAX},
};

/* Makes the changes to `job`, a copy of the sample, and requires the field's name. */
#define EXPECT(name, sample, ...)                                                                  \
    do {                                                                                           \
        struct phyd_job job = samples[sample];                                                     \
        __VA_ARGS__;                                                                               \
        assert_string_equal(phyd_field_name(phyd_job_check(&job, ARENA_BYTES)), name);             \
    } while (0)

static void sizes_are_what_the_samples_hold(void **state)
{
    (void)state;
    for (const struct phyd_job *job = samples; job < samples + COUNT_OF(samples); job++) {
        struct phyd_sizes sizes = sizes_of(job);
        assert_int_equal(phyd_job_check(job, ARENA_BYTES), PHYD_FIELD_NONE);
        assert_int_equal(sizes.input_bytes, job->input.bytes);
        assert_int_equal(sizes.output_bytes, job->output.bytes);
        assert_int_equal(sizes.soft_bytes, job->ldpc.soft_out.bytes);
    }
    struct phyd_job job = samples[DECODE];
    job.ldpc.flags |= PHYD_LDPC_WITH_CRC;
    assert_int_equal(sizes_of(&job).blocks, 2);
    assert_int_equal(sizes_of(&job).output_bytes, 2 * 245); /* 1956 bits each */
}

static void fields_of_every_job(void **state)
{
    (void)state;
    EXPECT("kind", ENCODE, job.kind = 0);
    EXPECT("kind", ENCODE, job.kind = PHYD_PRACH + 1);
    EXPECT("job_class", ENCODE, job.job_class = 3);
    EXPECT("flags", ENCODE, job.flags = 8);
    EXPECT("none", ENCODE, job.flags = PHYD_JOB_UNRECORDED);
    EXPECT("flags", ENCODE, job.rnti = 1, job.flags = PHYD_JOB_HAS_SLOT);
    EXPECT("flags", ENCODE, job.slot = 1, job.flags = PHYD_JOB_HAS_RNTI);
    EXPECT("none", ENCODE, job.rnti = job.frame = 1, job.flags = 3);
    for (size_t i = 0; i < 3; i++) {
        EXPECT("reserved", RELEASE, job.reserved[i] = 1);
        EXPECT("reserved", DECODE, job.ldpc.reserved[i] = UINT64_C(1) << 63);
    }
}

static void values_out_of_range(void **state)
{
    (void)state;
    EXPECT("ldpc.flags", DECODE, job.ldpc.flags |= 1 << 6);
    EXPECT("tbs", ENCODE, job.ldpc.tbs = 0);
    EXPECT("tbs", ENCODE, job.ldpc.tbs = 60);
    EXPECT("tbs", ENCODE, job.ldpc.tbs = PHYD_MAX_TBS + 8);
    EXPECT("tbs", ENCODE, job.ldpc.tbs = 7616); /* 7640 bits in three blocks */
    EXPECT("coded_bits", ENCODE, job.ldpc.coded_bits = 0);
    EXPECT("coded_bits", ENCODE, job.ldpc.coded_bits = 998);
    EXPECT("coded_bits", ENCODE, job.ldpc.coded_bits = 4);
    EXPECT("none", ENCODE, job.ldpc.coded_bits = 8);
    EXPECT("coded_bits", ENCODE, job.ldpc.coded_bits = PHYD_MAX_CODED_BITS + 4);
    EXPECT("coded_bits", ENCODE_BLOCK, job.ldpc.buffer_bits = 1, job.ldpc.coded_bits = 32770);
    EXPECT("scrambling_seed", ENCODE, job.ldpc.scrambling_seed = UINT32_C(1) << 31);
    EXPECT("base_graph", ENCODE, job.ldpc.base_graph = 0);
    EXPECT("base_graph", ENCODE_BLOCK, job.ldpc.base_graph = 3);
    EXPECT("qm", ENCODE, job.ldpc.qm = 0);
    EXPECT("qm", ENCODE, job.ldpc.qm = 5);
    EXPECT("qm", ENCODE_BLOCK, job.ldpc.qm = 12);
    EXPECT("layers", ENCODE, job.ldpc.layers = 0);
    EXPECT("layers", ENCODE, job.ldpc.layers = 5);
    EXPECT("rv", ENCODE, job.ldpc.rv = 4);
    EXPECT("llr_format", DECODE, job.ldpc.llr_format = 2);
    EXPECT("effort", DECODE, job.ldpc.effort = 3);
    EXPECT("max_iterations", DECODE, job.ldpc.max_iterations = PHYD_MAX_ITERATIONS + 1);
    EXPECT("crc", DECODE_BLOCK, job.ldpc.crc = 4);
    EXPECT("crc", DECODE_BLOCK, job.ldpc.crc = PHYD_CRC_24A, job.ldpc.filler_bits = 76);
    EXPECT("lifting", ENCODE_BLOCK, job.ldpc.lifting = 0);
    EXPECT("lifting", ENCODE_BLOCK, job.ldpc.lifting = 17);
    EXPECT("lifting", ENCODE_BLOCK, job.ldpc.lifting = 416);
    EXPECT("filler_bits", ENCODE_BLOCK, job.ldpc.filler_bits = 81);
    EXPECT("buffer_bits", ENCODE_BLOCK, job.ldpc.buffer_bits = 501);
    EXPECT("buffer_bits", ENCODE_BLOCK, job.ldpc.filler_bits = job.ldpc.buffer_bits = 80);
    EXPECT("none", ENCODE_BLOCK, job.ldpc.filler_bits = 80, job.ldpc.buffer_bits = 81);
}

static void fields_that_do_not_apply(void **state)
{
    (void)state;
    EXPECT("ldpc.flags", ENCODE, job.ldpc.flags |= PHYD_LDPC_HARQ);
    EXPECT("ldpc.flags", ENCODE, job.ldpc.flags |= PHYD_LDPC_NO_EARLY_STOP);
    EXPECT("ldpc.flags", DECODE, job.ldpc.flags |= PHYD_LDPC_LSB_FIRST);
    EXPECT("ldpc.flags", DECODE, job.ldpc.flags = PHYD_LDPC_NEW_DATA);
    EXPECT("ldpc.flags", DECODE_BLOCK, job.ldpc.flags = PHYD_LDPC_SCRAMBLED);
    EXPECT("tbs", ENCODE_BLOCK, job.ldpc.tbs = 56);
    EXPECT("nref", ENCODE_BLOCK, job.ldpc.nref = 400);
    EXPECT("layers", DECODE_BLOCK, job.ldpc.layers = 1);
    EXPECT("scrambling_seed", DECODE, job.ldpc.scrambling_seed = 1);
    EXPECT("harq_generation", DECODE_BLOCK, job.ldpc.harq_generation = 1);
    EXPECT("harq_id", DECODE_BLOCK, job.ldpc.harq_id = 1);
    EXPECT("llr_format", ENCODE, job.ldpc.llr_format = PHYD_LLR_I16);
    EXPECT("effort", ENCODE, job.ldpc.effort = PHYD_EFFORT_FAST);
    EXPECT("max_iterations", ENCODE, job.ldpc.max_iterations = 1);
    EXPECT("gain", ENCODE, job.ldpc.gain = 1);
    EXPECT("crc", DECODE, job.ldpc.crc = PHYD_CRC_16);
    EXPECT("lifting", DECODE, job.ldpc.lifting = 208);
    EXPECT("filler_bits", DECODE, job.ldpc.filler_bits = 1);
    EXPECT("buffer_bits", DECODE, job.ldpc.buffer_bits = 1);
    EXPECT("block_results", ENCODE, job.ldpc.block_results = samples[DECODE].ldpc.block_results);
    EXPECT("soft_in", DECODE, job.ldpc.soft_in.bytes = 2);
    EXPECT("soft_in", DECODE_BLOCK, job.ldpc.flags = PHYD_LDPC_HARQ);
    EXPECT("soft_out", ENCODE_BLOCK, job.ldpc.soft_out = samples[DECODE_BLOCK].ldpc.soft_out);
}

static void a_release_has_nothing_but_its_id(void **state)
{
    (void)state;
    for (size_t at = offsetof(struct phyd_job, input); at < sizeof(struct phyd_job); at++) {
        struct phyd_job job = samples[RELEASE];
        ((uint8_t *)&job)[at] ^= 1;
        bool valid = phyd_job_check(&job, ARENA_BYTES) == PHYD_FIELD_NONE;
        assert_int_equal(valid, job.ldpc.harq_id != UINT64_MAX);
    }
}

static void spans_lie_in_the_arena_and_are_aligned(void **state)
{
    (void)state;
    EXPECT("input", DECODE, job.input.bytes--);
    EXPECT("input", DECODE, job.input.offset++);
    EXPECT("input", DECODE, job.input.offset = UINT64_MAX - 1);
    EXPECT("input", DECODE, job.input.bytes = UINT64_MAX);
    EXPECT("output", DECODE, job.output.bytes--);
    EXPECT("output", DECODE, job.output.offset = ARENA_BYTES - 479);
    EXPECT("none", DECODE, job.output.offset = ARENA_BYTES - 480);
    EXPECT("block_results", DECODE, job.ldpc.block_results.bytes--);
    EXPECT("block_results", DECODE, job.ldpc.block_results.bytes = 0);
    EXPECT("block_results", DECODE, job.ldpc.block_results.offset = UINT64_MAX - 3);
    EXPECT("soft_in", DECODE_BLOCK, job.ldpc.soft_in.offset++);
    EXPECT("soft_in", DECODE_BLOCK, job.ldpc.soft_in.bytes++);
    EXPECT("soft_in", DECODE_BLOCK, job.ldpc.soft_in.bytes = 1002);
    EXPECT("soft_in", DECODE_BLOCK, job.ldpc.soft_in.offset = ARENA_BYTES - 2);
    EXPECT("none", DECODE_BLOCK, job.ldpc.soft_in.bytes = 0);
    EXPECT("soft_out", DECODE_BLOCK, job.ldpc.soft_out.offset++);
    EXPECT("soft_out", DECODE_BLOCK, job.ldpc.soft_out.bytes = 998);
    EXPECT("soft_out", DECODE_BLOCK, job.ldpc.soft_out.offset = ARENA_BYTES - 998);
}

static void what_is_written_overlaps_nothing(void **state)
{
    (void)state;
    EXPECT("output", DECODE, job.output.offset = 2999);
    EXPECT("output", DECODE, job.output.offset = 521);
    EXPECT("none", DECODE, job.output.offset = 3000);
    EXPECT("none", DECODE, job.output.offset = 520);
    EXPECT("none", DECODE, job.input.bytes = job.output.bytes = 10000);
    EXPECT("block_results", DECODE, job.ldpc.block_results.offset = 993);
    EXPECT("block_results", DECODE, job.ldpc.block_results.offset = 4480);
    EXPECT("soft_in", DECODE_BLOCK, job.ldpc.soft_in.offset = 4008);
    EXPECT("soft_in", DECODE_BLOCK, job.ldpc.soft_in.offset = 6004);
    EXPECT("none", DECODE_BLOCK, job.ldpc.soft_in.offset = 1000);
    EXPECT("soft_out", DECODE_BLOCK, job.ldpc.soft_out.offset = 1300);
    EXPECT("soft_out", DECODE_BLOCK, job.ldpc.soft_out.offset = 3002);
    EXPECT("soft_out", DECODE_BLOCK, job.ldpc.soft_out.offset = 5002);
    EXPECT("soft_out", DECODE_BLOCK, job.ldpc.soft_out.offset = 8002);
    EXPECT("none", DECODE_BLOCK, job.ldpc.soft_out.offset = 8000);
}

static void every_value_has_a_name(void **state)
{
    (void)state;
    for (unsigned field = 0; field < 200; field++) {
        bool exists = field <= PHYD_FIELD_SIZE ||
                      (field >= PHYD_FIELD_LDPC_FLAGS && field <= PHYD_FIELD_SOFT_OUT) ||
                      (field >= PHYD_FIELD_SIGNAL_FLAGS && field <= PHYD_FIELD_CARRIER_HZ) ||
                      (field >= PHYD_FIELD_PROGRESS && field <= PHYD_FIELD_RECEIVERS) ||
                      (field >= PHYD_FIELD_PUSCH_FLAGS && field <= PHYD_FIELD_EVIDENCE_BYTES) ||
                      (field >= PHYD_FIELD_PRACH_FORMAT && field <= PHYD_FIELD_FALSE_ALARMS);
        assert_int_equal(strcmp(phyd_field_name(field), "unknown") != 0, exists);
        assert_int_equal(strncmp(phyd_field_rule(field), "must ", 5) == 0, exists && field);
    }
    for (unsigned status = 0; status < 100; status++)
        assert_int_equal(strcmp(phyd_status_name(status), "unknown") != 0,
                         status >= PHYD_OK && status <= PHYD_DISCONNECTED);
    assert_string_equal(phyd_backend_name(PHYD_BACKEND_CUDA), "cuda");
    assert_string_equal(phyd_backend_name(UINT32_MAX), "unknown");
}

/* Changes a few bytes. Half the jobs first get longer spans, so that more changes are valid. */
static struct phyd_job mutated(uint64_t *random)
{
    struct phyd_job job = samples[awgn_random(random) % RELEASE];
    if (awgn_random(random) % 2)
        job.input.bytes = job.output.bytes = 6000;
    for (uint64_t changes = 1 + awgn_random(random) % 3; changes > 0; changes--) {
        uint64_t draw = awgn_random(random);
        size_t first = offsetof(struct phyd_job, input);
        uint8_t *byte =
            (uint8_t *)&job + first + draw % (offsetof(struct phyd_job, ldpc.reserved) - first);
        *byte = (uint8_t)(draw >> 63 ? draw >> 32 : *byte ^ 1U << (draw >> 32) % 8);
    }
    return job;
}

static void copy_span(uint8_t *to, const uint8_t *from, struct phyd_span span)
{
    memcpy(to + span.offset, from + span.offset, span.bytes);
}

/* The job runs in two arenas that agree only in what it may read. It must write the same to both,
 * and leave the rest of each alone. */
static void run_in_two_arenas(struct ldpc_cpu *cpu, const struct phyd_job *job,
                              const uint8_t *noise)
{
    struct phyd_sizes sizes = sizes_of(job);
    const struct phyd_span written[] = {span_head(job->output, sizes.output_bytes),
                                        span_head(job->ldpc.block_results, 4 * sizes.blocks),
                                        span_head(job->ldpc.soft_out, sizes.soft_bytes)};
    uint8_t *one = memcpy(zeroed(ARENA_BYTES), noise, ARENA_BYTES);
    uint8_t *other = zeroed(ARENA_BYTES);
    copy_span(other, noise, span_head(job->input, sizes.input_bytes));
    copy_span(other, noise, job->ldpc.soft_in);
    uint8_t *wanted = memcpy(zeroed(ARENA_BYTES), other, ARENA_BYTES);

    assert_in_range(
        job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, job, one, ARENA_BYTES).status, PHYD_OK,
        PHYD_NO_SIGNAL);
    job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, job, other, ARENA_BYTES);
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        copy_span(wanted, one, written[i]);
        copy_span(one, noise, written[i]);
    }
    assert_int_equal(first_difference(other, wanted, ARENA_BYTES), ARENA_BYTES);
    assert_int_equal(first_difference(one, noise, ARENA_BYTES), ARENA_BYTES);
    free(wanted);
    free(other);
    free(one);
}

static void a_mutated_job_is_refused_or_stays_in_its_spans(void **state)
{
    (void)state;
    const unsigned trials = 60000;
    uint64_t random = 1;
    static uint8_t noise[ARENA_BYTES];
    awgn_random_bytes(&random, noise, sizeof noise);
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);

    unsigned valid = 0;
    for (unsigned trial = 0; trial < trials; trial++) {
        struct phyd_job job = mutated(&random);
        if (phyd_job_check(&job, ARENA_BYTES) == PHYD_FIELD_NONE) {
            run_in_two_arenas(cpu, &job, noise);
            valid++;
        }
    }
    ldpc_cpu_destroy(cpu);
    assert_in_range(valid, trials / 50, trials / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_what_the_samples_hold),
        cmocka_unit_test(fields_of_every_job),
        cmocka_unit_test(values_out_of_range),
        cmocka_unit_test(fields_that_do_not_apply),
        cmocka_unit_test(a_release_has_nothing_but_its_id),
        cmocka_unit_test(spans_lie_in_the_arena_and_are_aligned),
        cmocka_unit_test(what_is_written_overlaps_nothing),
        cmocka_unit_test(every_value_has_a_name),
        cmocka_unit_test(a_mutated_job_is_refused_or_stays_in_its_spans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
