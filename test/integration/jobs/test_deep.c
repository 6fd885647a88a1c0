/* Effort deep as a client sees it, checked against what was sent and not against the model. */
#include "kernels/awgn/awgn.h"
#include "kernels/ldpc/arithmetic_deep.h"
#include "test/support/rig.h"

enum {
    FAST_ITERATIONS = 2,
};

static const struct phyd_ldpc msg3 = {.tbs = 56,
                                      .base_graph = 2,
                                      .qm = 2,
                                      .layers = 1,
                                      .coded_bits = 864,
                                      .llr_format = PHYD_LLR_I16};

static struct phyd_job noise(struct rig *rig, enum phyd_class job_class, enum phyd_effort effort)
{
    struct phyd_job job = rig_decode(rig, msg3);
    awgn_random_bytes(&rig->random, rig_at(rig, job.input), job.input.bytes);
    job.job_class = job_class;
    job.ldpc.effort = effort;
    return job;
}

static void only_urgent_jobs_that_may_stop_early_default_to_deep(void **state)
{
    static const struct {
        enum phyd_class job_class;
        enum phyd_effort effort;
        uint32_t flags;
        bool deep;
    } cases[] = {
        {PHYD_CLASS_URGENT, PHYD_EFFORT_DEFAULT, 0, true},
        {PHYD_CLASS_URGENT, PHYD_EFFORT_DEFAULT, PHYD_LDPC_NO_EARLY_STOP, false},
        {PHYD_CLASS_URGENT, PHYD_EFFORT_FAST, 0, false},
        {PHYD_CLASS_SLOT, PHYD_EFFORT_DEFAULT, 0, false},
        {PHYD_CLASS_SLOT, PHYD_EFFORT_DEEP, PHYD_LDPC_NO_EARLY_STOP, true},
        {PHYD_CLASS_BACKGROUND, PHYD_EFFORT_DEFAULT, 0, false},
        {PHYD_CLASS_BACKGROUND, PHYD_EFFORT_DEEP, 0, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct phyd_job job = noise(*state, cases[i].job_class, cases[i].effort);
        job.ldpc.flags = cases[i].flags;
        struct phyd_completion done = rig_expect(*state, &job, PHYD_CRC_FAILED);
        assert_int_equal(done.flags, cases[i].deep ? PHYD_DONE_DEEP : 0);
        assert_int_equal(done.ldpc.iterations,
                         LDPC_DEFAULT_ITERATIONS + (cases[i].deep ? LDPC_DEEP_ITERATIONS : 0));
    }
}

static void a_clean_or_a_silent_block_has_no_deep_pass(void **state)
{
    struct rig *rig = *state;
    const uint8_t *payload = rig_payload(rig, msg3);
    struct phyd_job job = rig_decode_clean(rig, msg3, payload);
    job.ldpc.effort = PHYD_EFFORT_DEEP;
    assert_int_equal(rig_expect_output(rig, &job, payload).flags, 0);
    memset(rig_at(rig, job.input), 0, job.input.bytes);
    assert_int_equal(rig_expect(rig, &job, PHYD_NO_SIGNAL).flags, 0);
}

/* At this Es/N0 the fast pass loses about 9% of Msg3s, and both passes 2.5%. */
static void deep_halves_the_lost_msg3s(void **state)
{
    enum {
        BLOCKS = 1000
    };
    struct rig *rig = *state;
    static struct phyd_job jobs[BLOCKS];
    static struct phyd_completion done[BLOCKS];
    const uint8_t *payload = rig_payload(rig, msg3);
    for (unsigned i = 0; i < BLOCKS; i++) {
        jobs[i] = rig_decode_noisy(rig, msg3, payload, -6.5);
        jobs[i].job_class = PHYD_CLASS_URGENT;
    }
    rig_call_all(rig, jobs, BLOCKS, done);

    unsigned fast_losses = 0;
    unsigned losses = 0;
    for (unsigned i = 0; i < BLOCKS; i++) {
        fast_losses += done[i].flags == PHYD_DONE_DEEP;
        losses += done[i].status != PHYD_OK;
        if (done[i].status == PHYD_OK)
            assert_memory_equal(rig_at(rig, jobs[i].output), payload, msg3.tbs / 8);
    }
    assert_true(2 * losses < fast_losses);
}

/* The damaged blocks lie on both sides of 64 clean ones, and the segments don't start on bytes. */
static void only_the_blocks_that_failed_run_again(void **state)
{
    enum {
        BLOCKS = 136,
        BLOCK_BITS = 6000
    };
    struct rig *rig = *state;
    struct phyd_ldpc coding = qpsk_block(BLOCKS * 3811 - 24, 2, BLOCKS * BLOCK_BITS);
    coding.effort = PHYD_EFFORT_DEEP;
    coding.max_iterations = FAST_ITERATIONS;
    assert_int_equal(layout_of(coding).blocks, BLOCKS);
    const uint8_t *payload = rig_payload(rig, coding);
    struct phyd_job job = rig_decode_clean(rig, coding, payload);
    int8_t *llrs = rig_at(rig, job.input);
    bool damaged[BLOCKS] = {0};
    for (size_t block = 0; block < BLOCKS; block++) {
        damaged[block] = block / 64 != 1 && (block % 64 == 63 || block % 5 == 3);
        for (size_t i = 0; damaged[block] && i < BLOCK_BITS; i++)
            if (rig_between(rig, 1, 32) == 1)
                llrs[block * BLOCK_BITS + i] *= -1;
    }

    assert_int_equal(rig_expect_output(rig, &job, payload).flags, PHYD_DONE_DEEP);
    const struct phyd_block_result *results = rig_at(rig, job.ldpc.block_results);
    for (unsigned block = 0; block < BLOCKS; block++)
        assert_int_equal(results[block].iterations > FAST_ITERATIONS, damaged[block]);
}

static void a_limit_of_zero_skips_every_deep_pass(void **state)
{
    (void)state;
    struct test_daemon *daemon = test_daemon_start("[ldpc]\ndeep_limit_bits = 0\n");
    struct rig *rig = rig_open(daemon);
    for (unsigned harq = 0; harq < 2; harq++) {
        struct phyd_job job = noise(rig, PHYD_CLASS_URGENT, PHYD_EFFORT_DEFAULT);
        job.ldpc.flags = harq ? PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA : 0;
        struct phyd_completion done = rig_expect(rig, &job, PHYD_CRC_FAILED);
        assert_int_equal(done.flags, PHYD_DONE_DEEP_SKIPPED);
        assert_int_equal(done.ldpc.iterations, LDPC_DEFAULT_ITERATIONS);
    }
    assert_int_equal(rig_count(rig, "deep/ran"), 0);
    assert_int_equal(rig_count(rig, "deep/skipped"), 2);
    rig_close(rig);
    test_daemon_stop(daemon);
}

static void slot_work_that_fills_the_harq_memory_leaves_room_for_a_msg3(void **state)
{
    (void)state;
    struct test_daemon *daemon = test_daemon_start(RIG_LONG_EXPIRY "memory_mib = 4\n");
    struct rig *rig = rig_open(daemon);
    struct phyd_job job = noise(rig, PHYD_CLASS_SLOT, PHYD_EFFORT_DEFAULT);
    job.ldpc.flags = PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA;
    while (rig_run(rig, &job).status == PHYD_CRC_FAILED)
        job.ldpc.harq_id++;
    rig_expect(rig, &job, PHYD_OUT_OF_RESOURCES);

    job.job_class = PHYD_CLASS_URGENT;
    assert_int_equal(rig_expect(rig, &job, PHYD_CRC_FAILED).flags, PHYD_DONE_DEEP);
    job = noise(rig, PHYD_CLASS_URGENT, PHYD_EFFORT_DEFAULT);
    assert_int_equal(rig_expect(rig, &job, PHYD_CRC_FAILED).flags, PHYD_DONE_DEEP);
    rig_close(rig);
    test_daemon_stop(daemon);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(only_urgent_jobs_that_may_stop_early_default_to_deep),
        RIG_TEST(a_clean_or_a_silent_block_has_no_deep_pass),
        RIG_TEST(deep_halves_the_lost_msg3s),
        RIG_TEST(only_the_blocks_that_failed_run_again),
        cmocka_unit_test(a_limit_of_zero_skips_every_deep_pass),
        cmocka_unit_test(slot_work_that_fills_the_harq_memory_leaves_room_for_a_msg3),
    };
    phyd = test_daemon_start(RIG_UNLIMITED_DEEP);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
