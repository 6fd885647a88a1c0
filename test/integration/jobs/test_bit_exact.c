/* The daemon's backend against the scalar model, on passes and failures alike. */
#include "kernels/ldpc/task.h"
#include "test/support/random_jobs.h"

enum {
    LARGEST_BG2_TBS = 1572680, /* 413 blocks */
};

static struct exact_batch batch;
static struct rig *portable;

static struct rig *begin(void **state)
{
    batch = (struct exact_batch){.rig = *state, .twin = portable};
    return batch.rig;
}

static void assert_passes_and_failures(void)
{
    const struct exact_tally *tally = &batch.tally;
    print_message("blocks: %u passed, %u failed, %u silent, %u recalled\n", tally->passed,
                  tally->failed, tally->silent, tally->recalled);
    unsigned decoded = tally->passed + tally->failed;
    assert_in_range(tally->passed, decoded / 20 + 1, decoded * 19 / 20);
}

static unsigned any_rows(struct rig *rig, unsigned base_graph)
{
    return rig_between(rig, NR_CORE_ROWS, nr_rows(base_graph));
}

static struct phyd_ldpc any_code_block(struct rig *rig, unsigned most_liftings, bool decodable)
{
    unsigned base_graph = rig_between(rig, 1, 2);
    unsigned lifting = nr_liftings[rig_between(rig, 0, most_liftings - 1)];
    return random_code_block(rig, base_graph, lifting, decodable ? any_rows(rig, base_graph) : 0);
}

static void add_decode(struct rig *rig, struct phyd_ldpc coding)
{
    struct phyd_job job = random_decode(rig, with_random_decoding(rig, coding));
    if (!coding.tbs && rig_between(rig, 0, 1))
        add_soft_buffers(rig, &job, 0, false);
    exact_add(&batch, job);
}

/* One block that must pass and one that must fail, so that each code is seen to do both. */
static void add_certain_pair(struct rig *rig, unsigned base_graph, unsigned lifting)
{
    struct phyd_ldpc coding = {.base_graph = (uint8_t)base_graph,
                               .lifting = (uint16_t)lifting,
                               .qm = 2,
                               .crc = PHYD_CRC_16,
                               .max_iterations = 4,
                               .coded_bits = 2 * nr_info_columns(base_graph) * lifting};
    const uint8_t *payload = rig_payload(rig, coding);
    exact_add(&batch, rig_decode_noisy(rig, coding, payload, 10));
    exact_add(&batch, rig_decode_noisy(rig, coding, payload, -20));
}

static void assert_every_code_passed_and_failed(uint8_t outcomes[2][NR_MAX_LIFTING + 1])
{
    const unsigned both = 1 << LDPC_PASSED | 1 << LDPC_FAILED;
    for (unsigned code = 0; code < 2 * NR_LIFTINGS; code++)
        assert_int_equal(outcomes[code / NR_LIFTINGS][nr_liftings[code % NR_LIFTINGS]] & both,
                         both);
}

/* Each batch has small and large codes of both graphs, with an odd number of decodes of each. */
static void every_code_in_mixed_batches(void **state)
{
    struct rig *rig = begin(state);
    const unsigned batches = 5;
    for (unsigned first = 0; first < batches; first++) {
        for (unsigned code = first; code < 2 * NR_LIFTINGS; code += batches) {
            unsigned graph = 1 + code / NR_LIFTINGS;
            unsigned lifting = nr_liftings[code % NR_LIFTINGS];
            const unsigned rows[] = {NR_CORE_ROWS,
                                     rig_between(rig, 5, 12),
                                     any_rows(rig, graph),
                                     any_rows(rig, graph),
                                     nr_rows(graph),
                                     0,
                                     0};
            for (size_t i = 0; i < COUNT_OF(rows); i++)
                add_decode(rig, random_code_block(rig, graph, lifting, rows[i]));
            for (size_t i = 3; i < COUNT_OF(rows); i++)
                exact_add(&batch,
                          random_encode(rig, random_code_block(rig, graph, lifting, rows[i])));
            add_certain_pair(rig, graph, lifting);
        }
        exact_compare(&batch);
    }
    assert_passes_and_failures();
    assert_every_code_passed_and_failed(batch.tally.outcomes);
}

static void every_row_count(void **state)
{
    struct rig *rig = begin(state);
    for (unsigned graph = 1; graph <= 2; graph++) {
        for (unsigned rows = NR_CORE_ROWS; rows <= nr_rows(graph); rows++) {
            const unsigned liftings[] = {NR_MAX_LIFTING, 15, 32, 56,
                                         nr_liftings[rig_between(rig, 0, NR_LIFTINGS - 2)]};
            for (size_t i = 0; i < COUNT_OF(liftings); i++) {
                struct phyd_ldpc coding = random_code_block(rig, graph, liftings[i], rows);
                struct ldpc_layout layout = layout_of(coding);
                unsigned reach = nr_selection_reach(&layout.selection, coding.coded_bits);
                assert_int_equal(nr_rows_reached(&layout.code, reach), rows);
                add_decode(rig, coding);
                exact_add(&batch, random_encode(rig, coding));
            }
        }
        exact_compare(&batch);
    }
    assert_passes_and_failures();
}

enum distortion {
    EXTREME,   /* only the type's two ends */
    UNIT,      /* only 1 and -1 */
    ANY_VALUE, /* no codeword at all */
    WIDE,      /* from 1 to the type's end within one block */
    SPARSE,    /* nearly all zero */
    ALL_ZERO,
    ALL_LOWEST,
    DISTORTIONS,
};

static int distort(struct rig *rig, enum distortion distortion, int llr, int highest)
{
    int lowest = -highest - 1;
    switch (distortion) {
    case EXTREME:
        return llr < 0 ? lowest : highest;
    case UNIT:
        return llr < 0 ? -1 : 1;
    case ANY_VALUE:
        return lowest + (int)rig_between(rig, 0, (unsigned)(highest - lowest));
    case WIDE:
        return (llr < 0 ? lowest : highest) /
               (1 << rig_between(rig, 0, highest > INT8_MAX ? 14 : 6));
    case SPARSE:
        return rig_between(rig, 0, 200) ? 0 : llr;
    case ALL_LOWEST:
        return lowest;
    default:
        return 0;
    }
}

static void extreme_values_gains_and_repetition(void **state)
{
    static const uint16_t gains[] = {0, 1, 127, 128, 255, 257, 4096, UINT16_MAX};
    struct rig *rig = begin(state);
    for (unsigned i = 0; i < 2 * DISTORTIONS * COUNT_OF(gains) * 2; i++) {
        bool repeats = i / (DISTORTIONS * COUNT_OF(gains)) % 2;
        struct phyd_ldpc coding = any_code_block(rig, repeats ? 24 : NR_LIFTINGS, true);
        coding = with_random_decoding(rig, coding);
        coding.effort = repeats || i % 5 == 0 ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST;
        coding.gain = gains[i / DISTORTIONS % COUNT_OF(gains)];
        coding.llr_format = (uint8_t)(i / (2 * DISTORTIONS * COUNT_OF(gains)));
        coding.coded_bits *= repeats ? rig_between(rig, 2, 20) : 1;

        const uint8_t *payload = rig_payload(rig, coding);
        struct phyd_job job = rig_decode_noisy(rig, coding, payload, 3 + 3 * coding.qm);
        void *llrs = rig_at(rig, job.input);
        int highest = coding.llr_format == PHYD_LLR_I16 ? INT16_MAX : INT8_MAX;
        for (uint32_t k = 0; k < coding.coded_bits; k++)
            set_llr(&coding, llrs, k,
                    distort(rig, i % DISTORTIONS, llr_at(&coding, llrs, k), highest));
        add_soft_buffers(rig, &job, 0, false);
        exact_add(&batch, job);
        if (repeats)
            exact_add(&batch, random_encode(rig, coding));
    }
    exact_compare(&batch);
    assert_passes_and_failures();
    assert_true(batch.tally.silent > 0);
}

static void soft_buffers_in_the_arena(void **state)
{
    struct rig *rig = begin(state);
    for (unsigned i = 0; i < 160; i++) {
        struct phyd_ldpc coding = any_code_block(rig, NR_LIFTINGS, i % 5 != 0);
        struct phyd_job job = random_decode(rig, with_random_decoding(rig, coding));
        unsigned buffer_bits = layout_of(coding).code.buffer_bits;
        const unsigned counts[] = {1, rig_between(rig, 1, buffer_bits), buffer_bits - 1,
                                   buffer_bits};
        add_soft_buffers(rig, &job, counts[i % 4], i / 4 % 2);
        if (i % 3 == 0)
            job.ldpc.effort = PHYD_EFFORT_DEEP;
        if (i % 7 == 0)
            job.ldpc.soft_out = (struct phyd_span){0};
        if (i % 11 == 0)
            memset(rig_at(rig, job.input), 0, job.input.bytes);
        exact_add(&batch, job);
    }
    exact_compare(&batch);
    assert_passes_and_failures();
    assert_true(batch.tally.silent > 0);
}

static void transport_blocks(void **state)
{
    static const unsigned block_counts[] = {1, 1, 1, 1, 2, 2, 3, 4, 8};
    struct rig *rig = begin(state);
    unsigned unaligned = 0;
    for (unsigned i = 0; i < 8 * COUNT_OF(block_counts); i++) {
        unsigned graph = 1 + i % 2;
        uint32_t tbs = random_tbs(rig, graph, block_counts[i % COUNT_OF(block_counts)]);
        unsigned rate_percent = graph == 1 ? rig_between(rig, 30, 90) : rig_between(rig, 15, 70);
        struct phyd_ldpc coding = random_transport_block(rig, graph, tbs, rate_percent);
        struct ldpc_layout layout = layout_of(coding);
        unaligned += nr_data_bits(&layout.code) % 8 != 0;
        add_decode(rig, coding);
        coding.rv = (uint8_t)rig_between(rig, 0, 3);
        exact_add(&batch, random_encode(rig, coding));
    }
    exact_compare(&batch);
    assert_passes_and_failures();
    assert_true(unaligned > 0);
}

/* A few coded bits a block, so that many blocks share each byte of an encode's output. */
static void transport_blocks_with_hardly_any_coded_bits(void **state)
{
    struct rig *rig = begin(state);
    for (unsigned i = 0; i < 12; i++) {
        unsigned graph = 1 + i % 2;
        struct phyd_ldpc coding = random_transport_block(rig, graph, random_tbs(rig, graph, 8), 50);
        coding.qm = i % 3 ? 1 : 2;
        coding.layers = (uint8_t)(1 + i / 4);
        coding.coded_bits = coding.qm * coding.layers * rig_between(rig, 8, 40);
        coding.max_iterations = 1;
        exact_add(&batch, random_encode(rig, coding));
        if (i % 5 == 0)
            exact_add(&batch, random_decode(rig, coding));
    }
    exact_compare(&batch);
}

static void the_largest_jobs(void **state)
{
    const struct {
        struct phyd_ldpc coding;
        double esn0_db;
    } cases[] = {
        {{.tbs = PHYD_MAX_TBS,
          .base_graph = 1,
          .qm = 2,
          .layers = 4,
          .coded_bits = 1776800,
          .flags = PHYD_LDPC_SCRAMBLED,
          .scrambling_seed = INT32_MAX,
          .max_iterations = 6},
         7.5},
        {{.tbs = LARGEST_BG2_TBS,
          .base_graph = 2,
          .qm = 2,
          .layers = 3,
          .coded_bits = 2219106,
          .llr_format = PHYD_LLR_I16,
          .max_iterations = 3},
         5.8},
        {{.tbs = 3840,
          .base_graph = 2,
          .qm = 2,
          .layers = 1,
          .coded_bits = PHYD_MAX_CODED_BITS,
          .flags = PHYD_LDPC_SCRAMBLED,
          .scrambling_seed = 1},
         -25},
    };
    struct rig *rig = begin(state);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const uint8_t *payload = rig_payload(rig, cases[i].coding);
        exact_add(&batch, rig_encode(rig, cases[i].coding, payload));
        exact_add(&batch, rig_decode_noisy(rig, cases[i].coding, payload, cases[i].esn0_db));
    }
    exact_compare(&batch);
    assert_passes_and_failures();
}

static void harq_rounds(void **state)
{
    struct rig *rig = begin(state);
    for (unsigned id = 0; id < 48; id++) {
        unsigned graph = 1 + id % 2;
        if (id < 14) {
            uint32_t tbs = random_tbs(rig, graph, 1 + id / 2 % 4);
            add_harq_rounds(&batch, random_transport_block(rig, graph, tbs, graph == 1 ? 75 : 50),
                            id);
        } else {
            add_harq_rounds(&batch, any_code_block(rig, NR_LIFTINGS, true), id);
        }
        add_decode(rig, any_code_block(rig, NR_LIFTINGS, true));
    }
    exact_compare(&batch);
    assert_passes_and_failures();
    assert_true(batch.tally.recalled > 0);
    assert_true(batch.tally.silent > 0);
}

static void assert_deep_passes_and_failures(void)
{
    const struct exact_tally *tally = &batch.tally;
    print_message("deep blocks: %u passed, %u failed\n", tally->deep_passed, tally->deep_failed);
    assert_true(tally->deep_passed > 0 && tally->deep_failed > 0);
}

/* A short fast pass leaves the deep one blocks that it can decode. */
static void add_deep_decode(struct rig *rig, struct phyd_ldpc coding)
{
    coding = with_random_decoding(rig, coding);
    coding.effort = PHYD_EFFORT_DEEP;
    coding.max_iterations = (uint8_t)rig_between(rig, 1, 3);
    exact_add(&batch, random_decode(rig, coding));
}

static void deep_on_every_code_in_mixed_batches(void **state)
{
    struct rig *rig = begin(state);
    const unsigned batches = 3;
    for (unsigned first = 0; first < batches; first++) {
        for (unsigned code = first; code < 2 * NR_LIFTINGS; code += batches) {
            unsigned graph = 1 + code / NR_LIFTINGS;
            unsigned lifting = nr_liftings[code % NR_LIFTINGS];
            add_deep_decode(rig, random_code_block(rig, graph, lifting, any_rows(rig, graph)));
            add_deep_decode(rig,
                            random_code_block(rig, graph, lifting, code % 2 ? nr_rows(graph) : 0));
            add_deep_outcome(&batch, graph, lifting, rig_between(rig, 6, 12), true);
            add_deep_outcome(&batch, graph, lifting, rig_between(rig, 4, 12), false);
            add_decode(rig, random_code_block(rig, graph, lifting, NR_CORE_ROWS));
            exact_add(&batch, random_encode(rig, random_code_block(rig, graph, lifting, 0)));
        }
        exact_compare(&batch);
    }
    assert_deep_passes_and_failures();
    assert_every_code_passed_and_failed(batch.tally.deep_outcomes);
}

static void deep_on_every_row_count(void **state)
{
    struct rig *rig = begin(state);
    for (unsigned graph = 1; graph <= 2; graph++) {
        for (unsigned rows = NR_CORE_ROWS; rows <= nr_rows(graph); rows++) {
            add_deep_decode(rig, random_code_block(rig, graph, 12, rows));
            add_deep_decode(
                rig, random_code_block(rig, graph, rows % 8 == 2 ? NR_MAX_LIFTING : 40, rows));
        }
    }
    exact_compare(&batch);
    assert_deep_passes_and_failures();
}

static void deep_on_transport_blocks_and_harq_rounds(void **state)
{
    struct rig *rig = begin(state);
    for (unsigned id = 0; id < 24; id++) {
        unsigned graph = 1 + id % 2;
        uint32_t tbs = random_tbs(rig, graph, id < 8 ? 2 + id / 4 : 1);
        struct phyd_ldpc coding = random_transport_block(rig, graph, tbs, graph == 1 ? 75 : 50);
        add_deep_decode(rig, coding);
        if (id >= 12)
            coding = any_code_block(rig, NR_LIFTINGS, true);
        coding.effort = PHYD_EFFORT_DEEP;
        add_harq_rounds(&batch, coding, id);
    }
    exact_compare(&batch);
    assert_deep_passes_and_failures();
    assert_true(batch.tally.recalled > 0);
    assert_true(batch.tally.silent > 0);
}

/* On the CPU there are two daemons: the first has the fastest kernels, the second the portable. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_code_in_mixed_batches),
        RIG_TEST(every_row_count),
        RIG_TEST(extreme_values_gains_and_repetition),
        RIG_TEST(soft_buffers_in_the_arena),
        RIG_TEST(transport_blocks),
        RIG_TEST(transport_blocks_with_hardly_any_coded_bits),
        RIG_TEST(the_largest_jobs),
        RIG_TEST(harq_rounds),
        RIG_TEST(deep_on_every_code_in_mixed_batches),
        RIG_TEST(deep_on_every_row_count),
        RIG_TEST(deep_on_transport_blocks_and_harq_rounds),
    };
    /* test_cpu_decode and test_cpu_encode take every code through the sanitizers, in less time. */
    if (SANITIZED)
        cmocka_set_skip_filter("*every_*");
    phyd = test_daemon_start(RIG_LONG_EXPIRY RIG_UNLIMITED_DEEP "[cpu]\nworkers = 3\n");
    if (test_backend() == PHYD_BACKEND_CUDA)
        return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);

    struct test_daemon *daemon =
        test_daemon_start(RIG_LONG_EXPIRY RIG_UNLIMITED_DEEP "[cpu]\nkernels = portable\n");
    portable = rig_open(daemon);
    int failures = cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
    rig_close(portable);
    test_daemon_stop(daemon);
    return failures;
}
