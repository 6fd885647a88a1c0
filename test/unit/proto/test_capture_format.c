/* The capture's and the index's files: their layouts, and their parsers on anything at all. */
#include "kernels/job/rerun.h"
#include "kernels/ldpc/arithmetic.h"
#include "proto/capture/layout.h"
#include "test/support/recording.h"

enum {
    LLRS = 96,
    MUTATIONS = 20000,
    FIRST_ROUND_AT = 24 + 16 + 368 + 16,
};

static struct capture parsed;
static char error[CAPTURE_ERROR_BYTES];
static uint8_t file[4096];
static size_t file_bytes;
static uint32_t seed;

static uint32_t random_below(size_t limit)
{
    seed = seed * 1664525 + 1013904223;
    return (seed >> 8) % (uint32_t)limit;
}

/* Two rounds of erased input, and a third that expired with its input lost. */
static struct capture sample(void)
{
    static const uint8_t zeros[LLRS];
    struct capture capture = {
        .header = {.chain = 7, .arithmetic_version = LDPC_ARITHMETIC_VERSION, .client = "gnb"},
        .round_count = 3};
    for (unsigned i = 0; i < capture.round_count; i++) {
        capture.rounds[i] = (struct capture_round){
            .job = {.kind = PHYD_LDPC_DECODE,
                    .ldpc = {.flags = PHYD_LDPC_HARQ | (i ? 0 : PHYD_LDPC_NEW_DATA),
                             .tbs = 24,
                             .coded_bits = LLRS,
                             .base_graph = 2,
                             .qm = 2,
                             .layers = 1}},
            .completion = {.status = i < 2 ? PHYD_NO_SIGNAL : PHYD_EXPIRED, .ldpc.blocks = 1},
            .number = i,
            .default_iterations = 2};
        if (i < 2) {
            capture.rounds[i].sections[JOB_INPUT] = (struct capture_section){zeros, LLRS};
            capture.rounds[i].sections[JOB_OUTPUT] = (struct capture_section){zeros, 3};
        }
    }
    return capture;
}

static void serialise(const struct capture *capture)
{
    file_bytes = capture_file_bytes(capture);
    capture_serialise(capture, file);
}

static void reseal(void)
{
    memcpy(file + offsetof(struct capture_preamble, file_bytes), &(uint64_t){file_bytes}, 8);
    memcpy(file + offsetof(struct capture_preamble, crc),
           &(uint32_t){capture_crc(file, file_bytes)}, 4);
}

static void expect_flaw(size_t bytes, enum capture_flaw flaw, const char *words)
{
    assert_int_equal(capture_parse(file, bytes, &parsed, error), flaw);
    assert_contains(error, words);
}

static void a_capture_comes_back_as_it_was(void **state)
{
    (void)state;
    struct capture capture = sample();
    serialise(&capture);
    assert_int_equal(file_bytes, 24 + 16 + 368 + 3 * (16 + 344) + 2 * (16 + LLRS + 16 + 8));
    assert_memory_equal(file, "\x89PHYCP\r\n\1\0\0\0", 12);
    assert_int_equal(capture_parse(file, file_bytes, &parsed, error), CAPTURE_SOUND);
    assert_memory_equal(&parsed.header, &capture.header, sizeof capture.header);
    uint8_t again[sizeof file];
    capture_serialise(&parsed, again);
    assert_memory_equal(again, file, file_bytes);
    assert_rerun(&parsed, "AAI");

    parsed.rounds[1].completion.ldpc.iterations++;
    assert_rerun(&parsed, "ADI");
    parsed.header.arithmetic_version++;
    assert_rerun(&parsed, "VVI");
}

static void each_refusal_names_its_cause(void **state)
{
    (void)state;
    struct capture capture = sample();
    serialise(&capture);
    for (size_t bytes = 0; bytes < file_bytes; bytes++)
        expect_flaw(bytes, CAPTURE_TRUNCATED, "is truncated: it has");
    expect_flaw(file_bytes + 1, CAPTURE_CORRUPT, "should end after");
    expect_flaw(CAPTURE_MAX_BYTES + 1UL, CAPTURE_TOO_LARGE, "at most 536870912");
    for (size_t bit = 0; bit < 8 * file_bytes; bit++) {
        file[bit / 8] ^= 1 << bit % 8;
        assert_int_not_equal(capture_parse(file, file_bytes, &parsed, error), CAPTURE_SOUND);
        file[bit / 8] ^= 1 << bit % 8;
    }
    file[offsetof(struct capture_preamble, version)] = 2;
    expect_flaw(file_bytes, CAPTURE_NEWER, "format version 2");
    file[1] = 'Q';
    expect_flaw(file_bytes, CAPTURE_NOT_A_CAPTURE, "is not a capture");

    capture.rounds[1].sections[JOB_INPUT].bytes--;
    serialise(&capture);
    expect_flaw(file_bytes, CAPTURE_CORRUPT, "the data of round 2 does not fit");
    capture.rounds[0].job.ldpc.qm = 3;
    serialise(&capture);
    expect_flaw(file_bytes, CAPTURE_CORRUPT, "round 1 has an invalid qm");
    capture.rounds[0].job.kind = 1000;
    serialise(&capture);
    expect_flaw(file_bytes, CAPTURE_NEWER, "unknown kind 1000");
}

static void insert(size_t at, const void *bytes, size_t count)
{
    memmove(file + at + count, file + at, file_bytes - at);
    memcpy(file + at, bytes, count);
    file_bytes += count;
}

static void what_a_later_version_adds_is_passed_over(void **state)
{
    (void)state;
    struct capture capture = sample();
    serialise(&capture);
    const struct capture_part parts[] = {{.type = 99}, {CAPTURE_PART_SECTION, 99, 0}};
    insert(file_bytes, parts, sizeof parts);
    insert(FIRST_ROUND_AT + CAPTURE_ROUND_BYTES, "a field", 8);
    file[FIRST_ROUND_AT - sizeof(uint64_t)] += 8;
    reseal();
    assert_int_equal(capture_parse(file, file_bytes, &parsed, error), CAPTURE_SOUND);
    assert_rerun(&parsed, "AAI");
}

static void mutate(uint8_t *bytes, size_t count)
{
    static const uint8_t values[] = {0, 1, 2, 3, 4, 8, 0x7f, 0x80, 0xff};
    for (unsigned left = 1 + random_below(4); left; left--)
        bytes[random_below(count)] = values[random_below(sizeof values)];
}

/* The checksum is mended, so that the changes reach what lies behind it. */
static void whatever_parses_can_be_rerun(void **state)
{
    (void)state;
    struct capture capture = sample();
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    unsigned accepted = 0;
    for (unsigned i = 0; i < MUTATIONS; i++) {
        serialise(&capture);
        mutate(file, file_bytes);
        file_bytes -= i % 8 ? 0 : random_below(file_bytes - sizeof(struct capture_preamble));
        reseal();
        uint8_t *exact = memcpy(zeroed(file_bytes), file, file_bytes);
        if (capture_parse(exact, file_bytes, &parsed, error) == CAPTURE_SOUND &&
            accepted++ % 4 == 0) {
            struct rerun_round results[CAPTURE_MAX_ROUNDS];
            void *scratch = malloc(job_rerun_scratch_bytes(&parsed));
            job_rerun(&(struct cpu_workspace){.ldpc = cpu}, &parsed, scratch, results);
            assert_int_equal(results[0].cpu.completion.status != 0,
                             capture_round_has_input(&parsed.rounds[0]));
            free(scratch);
        }
        free(exact);
    }
    ldpc_cpu_destroy(cpu);
    assert_in_range(accepted, MUTATIONS / 20, MUTATIONS - MUTATIONS / 20);
}

/* Two ports onto three antennas, with a weight for each pair of four subcarriers. */
static struct capture weighted_sample(void)
{
    static const uint8_t zeros[3 * 2 * 2 * 4];
    static const struct phyd_weights upload = {
        .ports = 2, .antennas = 3, .groups = 2, .group_subcarriers = 2};
    return (struct capture){
        .round_count = 1,
        .rounds[0] = {
            .job = {.kind = PHYD_BEAMFORM,
                    .beamform = {.ports = 2, .antennas = 3, .subcarriers = 4, .symbols = 1}},
            .completion.status = PHYD_OK,
            .default_iterations = 2,
            .sections = {[JOB_INPUT] = {zeros, 32},
                         [JOB_OUTPUT] = {zeros, 48},
                         [JOB_WEIGHTS_UPLOAD] = {(const uint8_t *)&upload, sizeof upload},
                         [JOB_WEIGHTS] = {zeros, 48}}}};
}

static void expect_corrupt(const struct capture *capture, const char *words)
{
    serialise(capture);
    expect_flaw(file_bytes, CAPTURE_CORRUPT, words);
}

static void weights_must_fit_their_job(void **state)
{
    (void)state;
    struct capture capture = weighted_sample();
    struct capture_round *round = &capture.rounds[0];
    round->sections[JOB_WEIGHTS].bytes -= 4;
    expect_corrupt(&capture, "does not fit");
    round->sections[JOB_WEIGHTS] = (struct capture_section){0};
    expect_corrupt(&capture, "does not fit");
    round->sections[JOB_WEIGHTS_UPLOAD] = (struct capture_section){0};
    expect_corrupt(&capture, "does not fit");

    capture = weighted_sample();
    round->job.beamform.antennas = 2;
    round->sections[JOB_OUTPUT].bytes = 32;
    expect_corrupt(&capture, "does not fit");
    round->job =
        (struct phyd_job){.kind = PHYD_WEIGHTS_UPLOAD, .weights = capture_round_upload(round)};
    expect_corrupt(&capture, "invalid kind");
    round->job = (struct phyd_job){.kind = PHYD_CONVOLVE,
                                   .job_class = PHYD_CLASS_BACKGROUND,
                                   .convolve = {.filter.bytes = 4,
                                                .signal_shape = {1, 1, 1, 8},
                                                .filter_shape = {1, 1, 1, 1},
                                                .rank = 1}};
    serialise(&capture);
    expect_flaw(file_bytes, CAPTURE_NEWER, "unknown kind 13");

    capture = sample();
    capture.rounds[2] = weighted_sample().rounds[0];
    expect_corrupt(&capture, "round 3 is a job that has no chain");
}

static void whatever_weighted_job_parses_can_be_compared(void **state)
{
    (void)state;
    struct capture capture = weighted_sample();
    unsigned compared = 0, differing = 0;
    for (unsigned i = 0; i < MUTATIONS; i++) {
        serialise(&capture);
        mutate(file + FIRST_ROUND_AT, file_bytes - FIRST_ROUND_AT);
        reseal();
        uint8_t *exact = memcpy(zeroed(file_bytes), file, file_bytes);
        if (capture_parse(exact, file_bytes, &parsed, error) == CAPTURE_SOUND &&
            capture_is_signal(&parsed) && capture_round_has_output(parsed.rounds)) {
            struct sample *rerun = rerun_samples(parsed.rounds);
            struct signal_comparison found = signal_compare(parsed.rounds, rerun);
            compared++;
            differing += signal_differs(&found);
            free(rerun);
        }
        free(exact);
    }
    assert_in_range(compared, MUTATIONS / 20, MUTATIONS - MUTATIONS / 20);
    assert_in_range(differing, 1, compared - 1);
}

/* Client 1 is there throughout, and client 2 leaves in the gap between the two stretches. */
static const struct capture_index_record story[] = {
    {.type = CAPTURE_INDEX_BEGIN, .time = {100, 0}},
    {.type = CAPTURE_INDEX_CONNECTED, .time = {5, 0}, .connection = 1},
    {.type = CAPTURE_INDEX_CONNECTED, .time = {110, 0}, .connection = 2},
    {.type = CAPTURE_INDEX_JOB, .time = {120, 0}, .connection = 2},
    {.type = CAPTURE_INDEX_TICK, .time = {130, 0}},
    {.type = CAPTURE_INDEX_BEGIN, .time = {200, 0}},
    {.type = CAPTURE_INDEX_CONNECTED, .time = {5, 0}, .connection = 1},
    {.type = CAPTURE_INDEX_LEFT, .time = {210, 0}, .connection = 1},
    {.type = CAPTURE_INDEX_TICK, .time = {220, 0}},
};

static struct capture_index read_story(bool mutated, int damaged, size_t cut_bytes)
{
    struct capture_index_record records[COUNT_OF(story)];
    memcpy(records, story, sizeof story);
    if (mutated)
        mutate((uint8_t *)records, sizeof records);
    for (int i = 0; i < (int)COUNT_OF(records); i++) {
        capture_index_seal(&records[i]);
        records[i].crc += i == damaged;
    }
    struct capture_index index = {0};
    assert_true(capture_index_add(&index, records, sizeof records - cut_bytes));
    return index;
}

static void the_index_claims_no_more_than_it_knows(void **state)
{
    (void)state;
    struct capture_index index = read_story(false, -1, 0);
    assert_true(index.covered_count == 2 && index.presence_count == 2 && index.job_count == 1);
    assert_true(index.covered[0].to.monotonic_ns == 130 && index.covered[1].to.monotonic_ns == 220);
    assert_true(index.presences[0].left && index.presences[0].to.monotonic_ns == 210);
    assert_true(!index.presences[1].left && index.presences[1].to.monotonic_ns == 130);
    capture_index_free(&index);

    /* The job is lost, so its time is not covered. */
    index = read_story(false, 3, 1);
    assert_true(index.damaged == 2 && index.job_count == 0);
    assert_true(index.covered[0].to.monotonic_ns == 110 && index.covered[1].to.monotonic_ns == 210);
    capture_index_free(&index);

    /* So is the second BEGIN, and the gap must not close. */
    index = read_story(false, 5, 0);
    assert_true(index.covered_count == 1 && index.covered[0].to.monotonic_ns == 130);
    capture_index_free(&index);
}

static void any_index_can_be_read(void **state)
{
    (void)state;
    for (unsigned i = 0; i < MUTATIONS; i++) {
        struct capture_index index =
            read_story(true, (int)random_below(2 * COUNT_OF(story)), random_below(256));
        assert_true(index.job_count + index.presence_count + index.covered_count <=
                    COUNT_OF(story));
        for (size_t k = 0; k < index.covered_count; k++)
            assert_true(index.covered[k].from.monotonic_ns <= index.covered[k].to.monotonic_ns);
        for (size_t k = 0; k < index.job_count; k++)
            assert_non_null(memchr(index.jobs[k].client.name, 0, CAPTURE_CLIENT_BYTES));
        capture_index_free(&index);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_comes_back_as_it_was),
        cmocka_unit_test(each_refusal_names_its_cause),
        cmocka_unit_test(what_a_later_version_adds_is_passed_over),
        cmocka_unit_test(whatever_parses_can_be_rerun),
        cmocka_unit_test(weights_must_fit_their_job),
        cmocka_unit_test(whatever_weighted_job_parses_can_be_compared),
        cmocka_unit_test(the_index_claims_no_more_than_it_knows),
        cmocka_unit_test(any_index_can_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
