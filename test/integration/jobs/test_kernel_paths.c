/* Over a hundred short jobs that between them take every path through the kernels: the load to
 * run under a tool that is too slow for test_bit_exact, such as compute-sanitizer's racecheck. */
#include "test/support/random_jobs.h"

enum {
    MOST_ITERATIONS = 4
};

static const unsigned liftings[] = {2, 15, 32, 52, 72, 208, 352, NR_MAX_LIFTING};
static struct exact_batch batch;

/* Three decodes of each code, so that blocks run both in pairs and alone. */
static void add_code_blocks(struct rig *rig, unsigned graph, unsigned lifting)
{
    const unsigned rows[] = {NR_CORE_ROWS, 13, nr_rows(graph)};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct phyd_ldpc coding = random_code_block(rig, graph, lifting, rows[i]);
        const uint8_t *payload = rig_payload(rig, coding);
        exact_add(&batch, random_encode(rig, coding));

        coding = with_random_decoding(rig, coding);
        double esn0_db = batch.count % 8 == 1 ? -10 : 6 + 3 * coding.qm;
        struct phyd_job job = rig_decode_noisy(rig, coding, payload, esn0_db);
        if (i != 1)
            add_soft_buffers(rig, &job, i ? lifting : 0, graph == 1);
        exact_add(&batch, job);
    }
}

/* Of two blocks, the first passes while the second is silent, and is then recalled. */
static void add_recall(struct rig *rig, struct phyd_ldpc coding, uint64_t harq_id)
{
    const uint8_t *payload = rig_payload(rig, coding);
    coding.flags |= PHYD_LDPC_HARQ;
    coding.harq_id = harq_id;
    struct phyd_job first = rig_decode_clean(rig, coding, payload);
    first.ldpc.flags |= PHYD_LDPC_NEW_DATA;
    uint32_t heard = layout_of(coding).short_bits;
    memset((int8_t *)rig_at(rig, first.input) + heard, 0, coding.coded_bits - heard);
    exact_add(&batch, first);
    exact_add(&batch, rig_decode_clean(rig, coding, payload));
}

static void add_transport_blocks(struct rig *rig, unsigned graph)
{
    /* On base graph 2, the segments of 3840 bits do not start on bytes. */
    struct phyd_ldpc coding = random_transport_block(rig, graph, graph == 1 ? 8456 : 3840, 50);
    coding.flags = PHYD_LDPC_SCRAMBLED;
    const uint8_t *payload = rig_payload(rig, coding);
    exact_add(&batch, rig_encode(rig, coding, payload));
    exact_add(&batch, random_encode(rig, coding));
    add_recall(rig, coding, graph);
    add_harq_rounds(&batch, random_transport_block(rig, graph, 56, graph == 1 ? 50 : 5), 2 + graph);
}

/* Of two blocks, the deep pass decodes the first while the second is silent. The first is then
 * recalled, while the deep pass decodes the second. */
static void add_deep_recall(struct rig *rig)
{
    struct phyd_ldpc coding = qpsk_block(3840, 2, 6400);
    coding.llr_format = PHYD_LLR_I16;
    coding.effort = PHYD_EFFORT_DEEP;
    coding.max_iterations = 1;
    coding.flags = PHYD_LDPC_HARQ;
    coding.harq_id = 5;
    const uint8_t *payload = rig_payload(rig, coding);
    struct phyd_job first = rig_decode_noisy(rig, coding, payload, 4);
    first.ldpc.flags |= PHYD_LDPC_NEW_DATA;
    memset((int8_t *)rig_at(rig, first.input) + first.input.bytes / 2, 0, first.input.bytes / 2);
    exact_add(&batch, first);
    exact_add(&batch, rig_decode_noisy(rig, coding, payload, 4));
}

/* A failure takes all 50 iterations, so those blocks are small or have few rows. */
static void the_deep_paths_match_the_model(void **state)
{
    struct rig *rig = *state;
    batch = (struct exact_batch){.rig = rig, .skip_alone = true};
    for (unsigned graph = 1; graph <= 2; graph++) {
        for (size_t i = 0; i < COUNT_OF(liftings); i++)
            add_deep_outcome(&batch, graph, liftings[i], i % 2 ? 13 : nr_rows(graph), true);
        add_deep_outcome(&batch, graph, 12, graph == 1 ? 13 : nr_rows(graph), false);
        add_deep_outcome(&batch, graph, 72, NR_CORE_ROWS, false);
    }
    struct phyd_ldpc msg3 = random_transport_block(rig, 2, 56, 10);
    msg3.effort = PHYD_EFFORT_DEEP;
    add_harq_rounds(&batch, msg3, 0);
    add_deep_recall(rig);

    exact_compare(&batch);
    struct exact_tally tally = batch.tally;
    assert_true(tally.deep_passed >= 2 * COUNT_OF(liftings) + 2 && tally.deep_failed &&
                tally.recalled);
}

static void every_path_matches_the_model(void **state)
{
    struct rig *rig = *state;
    batch = (struct exact_batch){.rig = rig, .skip_alone = true};
    for (unsigned graph = 1; graph <= 2; graph++) {
        for (size_t i = 0; i < COUNT_OF(liftings); i++)
            add_code_blocks(rig, graph, liftings[i]);
        add_transport_blocks(rig, graph);
    }

    uint32_t flags = 0;
    for (struct phyd_job *job = batch.jobs; job < batch.jobs + batch.count; job++) {
        flags |= job->ldpc.flags;
        if (ldpc_is_decode(job))
            job->ldpc.max_iterations = (uint8_t)rig_between(rig, 2, MOST_ITERATIONS);
    }
    assert_int_equal(flags, 2 * PHYD_LDPC_NO_EARLY_STOP - 1);

    exact_compare(&batch);
    struct exact_tally tally = batch.tally;
    assert_true(tally.passed && tally.failed && tally.silent && tally.recalled);
}

/* A third of the LLRs are sound and the others faint, but for one in 64 that is large and wrong. */
static void make_uneven(struct rig *rig, const struct phyd_job *job)
{
    void *llrs = rig_at(rig, job->input);
    for (uint32_t i = 0; i < job->ldpc.coded_bits; i++) {
        int sign = llr_at(&job->ldpc, llrs, i) < 0 ? -1 : 1;
        int llr = sign * (int)(i % 3 ? 1 : rig_between(rig, 20, 60));
        llr = rig_between(rig, 0, 63) ? llr : -sign * INT8_MAX;
        set_llr(&job->ldpc, llrs, i, job->ldpc.llr_format == PHYD_LLR_I16 ? 256 * llr : llr);
    }
}

/* The last two of each code repeat their bits, and the sums of int16 then pass 16 bits. */
static void uneven_llrs_match_the_model(void **state)
{
    struct rig *rig = *state;
    batch = (struct exact_batch){.rig = rig, .skip_alone = true};
    for (unsigned i = 0; i < 4 * COUNT_OF(liftings); i++) {
        struct phyd_ldpc coding = {.base_graph = 2,
                                   .lifting = (uint16_t)liftings[i / 4],
                                   .crc = PHYD_CRC_16,
                                   .qm = 2,
                                   .coded_bits = (i / 2 % 2 ? 3 * 48 : 48) * liftings[i / 4],
                                   .buffer_bits = (uint16_t)(48 * liftings[i / 4]),
                                   .llr_format = i % 2,
                                   .max_iterations = MOST_ITERATIONS};
        const uint8_t *payload = rig_payload(rig, coding);
        struct phyd_job job = rig_decode_clean(rig, coding, payload);
        make_uneven(rig, &job);
        exact_add(&batch, job);
    }
    exact_compare(&batch);
    assert_true(batch.tally.passed > 0 && batch.tally.failed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_path_matches_the_model),
        RIG_TEST(uneven_llrs_match_the_model),
        RIG_TEST(the_deep_paths_match_the_model),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY RIG_UNLIMITED_DEEP "[cuda]\nwatchdog_ms = 3600000\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
