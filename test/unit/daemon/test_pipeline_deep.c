/* Deep decodes, which take a second pass, on a mock backend. */
#include "daemon/pipeline/ticket.h"
#include "kernels/ldpc/arithmetic_deep.h"
#include "test/unit/daemon/pipeline_rig.h"

static struct phyd_job deep(struct phyd_job job)
{
    job.ldpc.effort = PHYD_EFFORT_DEEP;
    return job;
}

static struct phyd_job without_harq(struct phyd_job job)
{
    job.ldpc.flags = 0;
    job.ldpc.harq_id = 0;
    return job;
}

static struct phyd_completion expect_failure(struct rig_queue *queue, uint64_t cookie,
                                             unsigned flags)
{
    struct phyd_completion completion = expect(queue, cookie, PHYD_CRC_FAILED);
    assert_int_equal(completion.flags, flags);
    assert_int_equal(completion.ldpc.iterations,
                     rig_options.settings.default_iterations +
                         (flags & PHYD_DONE_DEEP ? LDPC_DEEP_ITERATIONS : 0));
    return completion;
}

static void a_sequence_waits_for_both_passes(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    submit(&first, deep(workload_noise(0, 7)));
    submit(&first, retransmission(1, 7));
    settle();
    uint64_t between_ns = clock_now_ns();
    finish(1);
    assert_int_equal(mock.started, 2);
    assert_true(mock.running[1] == mock.running[0] && mock.running[1]->second_pass);
    assert_int_equal(count_all(&first, PHYD_CRC_FAILED), 0);

    finish(2);
    assert_in_range(expect_failure(&first, 0, PHYD_DONE_DEEP).launched_ns, 1, between_ns);
    expect_failure(&first, 1, 0);
}

static void a_fault_in_the_second_pass_keeps_the_first_launch(void **state)
{
    (void)state;
    submit(&first, deep(workload_noise(0, 7)));
    settle();
    uint64_t launched_ns = mock.running[0]->completion.launched_ns;
    finish(1);
    mock_break(&mock);
    settle();
    assert_int_equal(expect(&first, 0, PHYD_DEVICE_FAULT).launched_ns, launched_ns);
}

static void deep_work_over_the_limit_is_skipped(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    for (unsigned round = 1; round <= 2; round++) {
        for (unsigned i = 0; i < 3; i++)
            submit(&first, deep(without_harq(workload_noise(i, i))));
        finish(5);
        expect_failure(&first, 2, PHYD_DONE_DEEP_SKIPPED);
        expect_failure(&first, 0, PHYD_DONE_DEEP);
        expect_failure(&first, 1, PHYD_DONE_DEEP);
        assert_int_equal(counters->deep_ran, 2 * round);
        assert_int_equal(counters->deep_skipped, round);
        assert_int_equal(counters->harq_bytes, 0);
    }
}

static void a_deep_pass_larger_than_the_limit_runs_only_alone(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    struct phyd_job jobs[] = {deep(workload_noise(0, 0)), deep(workload_slow_noise(1, 1))};
    jobs[1].ldpc.max_iterations = 0;
    for (unsigned leader = 0; leader < 2; leader++) {
        submit(&first, jobs[leader]);
        submit(&first, jobs[!leader]);
        finish(3);
        expect_failure(&first, !leader, PHYD_DONE_DEEP_SKIPPED);
        expect_failure(&first, leader, PHYD_DONE_DEEP);
    }
}

static void each_class_has_the_deep_limit_to_itself(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    struct phyd_job large = deep(workload_slow_noise(0, 0));
    large.ldpc.max_iterations = 0;
    for (unsigned job_class = 0; job_class <= PHYD_CLASS_BACKGROUND; job_class++) {
        if (job_class == PHYD_CLASS_URGENT)
            continue;
        submit(&neighbours, in_class(large, job_class));
        settle();
        for (unsigned i = 0; i < 3; i++)
            submit(&first, in_class(workload_noise(i, i), PHYD_CLASS_URGENT));
        settle();
        finish(7);
        expect_failure(&neighbours, 0, PHYD_DONE_DEEP);
        expect_failure(&first, 2, PHYD_DONE_DEEP_SKIPPED);
        expect_failure(&first, 0, PHYD_DONE_DEEP);
        expect_failure(&first, 1, PHYD_DONE_DEEP);
    }
}

static void with_no_pages_to_borrow_the_fast_result_stands(void **state)
{
    (void)state;
    unsigned pages = rig_options.settings.harq.client_bytes / LDPC_PAGE_BYTES;
    for (unsigned id = 0; id < pages; id++)
        submit(&first, workload_noise(id, id));
    finish(MOCK_UNLIMITED);
    submit(&second, deep(without_harq(workload_noise(0, 0))));
    settle();
    expect_failure(&second, 0, PHYD_DONE_DEEP_SKIPPED);
    assert_int_equal(counters->harq_entries, pages);
}

/* Leaves job 0 between its passes, as job 1 has taken the backend's one place from it. */
static void hold_between_passes(struct phyd_job job)
{
    submit(&first, deep(job));
    submit(&neighbours, in_class(workload_encode(1), PHYD_CLASS_BACKGROUND));
    finish(1);
    assert_int_equal(mock.started, 2);
    assert_false(mock.running[1]->second_pass);
}

static void a_second_pass_waits_for_room_behind_first_passes(void **state)
{
    (void)state;
    hold_between_passes(workload_noise(0, 7));
    finish(2);
    expect_failure(&first, 0, PHYD_DONE_DEEP);
}

static void a_deadline_between_the_passes_keeps_the_fast_result(void **state)
{
    (void)state;
    uint64_t deadline_ns = clock_now_ns() + AN_HOUR_NS / 2;
    hold_between_passes(due_at(workload_noise(0, 7), deadline_ns));
    assert_int_equal(pipeline_next_due(pipeline), deadline_ns);
    settle_at(deadline_ns + 1);
    expect_failure(&first, 0, PHYD_DONE_DEEP_SKIPPED);

    /* The round's soft bits are kept, and its share of the limit is free. */
    struct phyd_job large = deep(workload_slow_noise(3, 8));
    large.ldpc.max_iterations = 0;
    submit(&first, retransmission(2, 7));
    submit(&first, large);
    finish(4);
    expect_failure(&first, 2, 0);
    expect_failure(&first, 3, PHYD_DONE_DEEP);
}

static void removing_a_queue_skips_a_waiting_second_pass(void **state)
{
    (void)state;
    hold_between_passes(without_harq(workload_noise(0, 0)));
    pipeline_remove_queue(pipeline, &first.queue);
    settle();
    assert_true(first.removed);
    expect_failure(&first, 0, PHYD_DONE_DEEP_SKIPPED);
    assert_int_equal(counters->harq_bytes, 0);
}

static void a_job_that_expires_returns_its_borrowed_pages(void **state)
{
    (void)state;
    uint64_t deadline_ns = clock_now_ns() + AN_HOUR_NS;
    submit(&first, workload_encode(0));
    settle();
    submit(&first, due_at(deep(without_harq(workload_noise(1, 0))), deadline_ns));
    settle();
    submit(&first, (struct phyd_job){.cookie = 2}); /* an answer brings the counters up to date */
    settle();
    assert_int_equal(counters->harq_bytes, LDPC_PAGE_BYTES);
    settle_at(deadline_ns + 1);
    expect(&first, 2, PHYD_INVALID);
    expect(&first, 1, PHYD_EXPIRED);
    assert_int_equal(counters->harq_bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PIPELINE_TEST(a_sequence_waits_for_both_passes),
        PIPELINE_TEST(a_fault_in_the_second_pass_keeps_the_first_launch),
        PIPELINE_TEST(deep_work_over_the_limit_is_skipped),
        PIPELINE_TEST(a_deep_pass_larger_than_the_limit_runs_only_alone),
        PIPELINE_TEST(each_class_has_the_deep_limit_to_itself),
        PIPELINE_TEST(with_no_pages_to_borrow_the_fast_result_stands),
        PIPELINE_TEST(a_second_pass_waits_for_room_behind_first_passes),
        PIPELINE_TEST(a_deadline_between_the_passes_keeps_the_fast_result),
        PIPELINE_TEST(removing_a_queue_skips_a_waiting_second_pass),
        PIPELINE_TEST(a_job_that_expires_returns_its_borrowed_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
