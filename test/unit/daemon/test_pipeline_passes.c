/* Long jobs, which run in passes, and cancelling, on a mock backend. */
#include "test/unit/daemon/pipeline_rig.h"

static unsigned passes_left, abandoned;

static void run_nothing(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    (void)job, (void)part, (void)workspace;
}

static bool count_pass(struct job *job, struct job_services *services)
{
    (void)job, (void)services;
    return --passes_left > 0;
}

static void succeed(struct job *job, struct job_services *services)
{
    (void)services;
    job->completion.status = PHYD_OK;
}

static void count_abandoned(struct job *job, struct job_services *services)
{
    (void)job, (void)services;
    abandoned++;
}

/* Starts job 0 on the idle backend, and makes it a long one. */
static void start_long_job(unsigned passes, uint64_t deadline_ns)
{
    static const struct job_kind long_kind = {.run_part = run_nothing,
                                              .is_long = true,
                                              .next_pass = count_pass,
                                              .end = succeed,
                                              .abandon = count_abandoned};
    submit(&first, due_at(in_class(workload_encode(0), PHYD_CLASS_BACKGROUND), deadline_ns));
    settle();
    mock.running[0]->kind = &long_kind;
    passes_left = passes;
    abandoned = 0;
}

/* Returns how many jobs were answered as cancelled before the cancel itself. */
static unsigned cancel(struct rig_queue *queue, uint64_t cookie, unsigned expected_jobs)
{
    submit(queue, (struct phyd_job){.cookie = 99, .kind = PHYD_CANCEL, .cancel.cookie = cookie});
    settle();
    unsigned answered = 0;
    for (struct phyd_completion completion; raw_poll(&queue->client, &completion); answered++) {
        if (completion.kind == PHYD_CANCEL) {
            assert_int_equal(completion.status, PHYD_OK);
            assert_int_equal(completion.cancel.jobs, expected_jobs);
            return answered;
        }
        assert_int_equal(completion.cookie, cookie);
        assert_int_equal(completion.status, PHYD_CANCELLED);
    }
    fail_msg("the cancel was not answered");
    return 0;
}

static void other_jobs_run_between_passes(void **state)
{
    (void)state;
    start_long_job(3, 0);
    uint64_t launched_ns = mock.running[0]->completion.launched_ns;
    submit(&first, workload_encode(1));
    submit(&first, in_class(workload_encode(2), PHYD_CLASS_BACKGROUND));
    finish(3);
    assert_int_equal(passes_left, 2);
    expect(&first, 1, PHYD_OK);
    expect(&first, 2, PHYD_OK);
    finish(2);
    assert_int_equal(expect(&first, 0, PHYD_OK).launched_ns, launched_ns);
    assert_int_equal(abandoned, 0);
}

static void a_long_job_that_has_started_does_not_expire(void **state)
{
    (void)state;
    uint64_t deadline_ns = clock_now_ns() + AN_HOUR_NS;
    start_long_job(2, deadline_ns);
    submit(&first, workload_encode(1));
    finish(1);
    settle_at(deadline_ns + 1);
    finish(2);
    expect(&first, 1, PHYD_OK);
    expect(&first, 0, PHYD_OK);
}

static void a_cancelled_job_keeps_its_buffers_until_its_pass_ends(void **state)
{
    (void)state;
    start_long_job(100, 0);
    cancel(&first, 0, 1);
    assert_int_equal(abandoned, 0);
    finish(1);
    expect(&first, 0, PHYD_CANCELLED);
    assert_int_equal(abandoned, 1);
    assert_int_equal(mock.started, 1);
}

static void a_cancel_in_the_last_pass_is_too_late(void **state)
{
    (void)state;
    start_long_job(1, 0);
    cancel(&first, 0, 1);
    finish(1);
    expect(&first, 0, PHYD_OK);
}

static void a_job_is_cancelled_between_passes_and_on_a_full_route(void **state)
{
    (void)state;
    start_long_job(100, 0);
    submit(&neighbours, workload_encode(1));
    finish(1);
    cancel(&first, 0, 1);
    assert_int_equal(abandoned, 1);

    finish(1);
    mock.refused_kind = PHYD_LDPC_DECODE;
    submit(&first, workload_noise(2, 7));
    settle();
    assert_int_equal(cancel(&first, 2, 1), 1);
    assert_int_equal(counters->harq_bytes, 0);
}

static void closing_its_queue_stops_a_long_job(void **state)
{
    (void)state;
    start_long_job(100, 0);
    pipeline_remove_queue(pipeline, &first.queue);
    settle();
    assert_false(first.removed);
    finish(1);
    assert_true(first.removed);
    expect(&first, 0, PHYD_CANCELLED);
}

static void a_cancel_reaches_only_earlier_jobs_of_its_queue(void **state)
{
    (void)state;
    submit(&first, workload_encode(0));
    settle();
    submit(&first, workload_encode(1));
    submit(&first, workload_encode(1));
    submit(&second, workload_encode(1));
    submit(&neighbours, workload_encode(1));
    cancel(&first, 1, 2);
    cancel(&first, 1, 0);
    submit(&first, workload_encode(1));
    finish(MOCK_UNLIMITED);
    assert_int_equal(count_all(&first, PHYD_OK), 2);
    expect(&second, 1, PHYD_OK);
    expect(&neighbours, 1, PHYD_OK);
}

static void a_cancel_has_no_data(void **state)
{
    (void)state;
    submit(&first, (struct phyd_job){.kind = PHYD_CANCEL, .input = {0, 1}});
    submit(&first, (struct phyd_job){.kind = PHYD_CANCEL, .output = {0, 1}});
    submit(&first, (struct phyd_job){.kind = PHYD_CANCEL, .cancel.reserved[13] = 1});
    settle();
    assert_int_equal(expect(&first, 0, PHYD_INVALID).field, PHYD_FIELD_INPUT);
    assert_int_equal(expect(&first, 0, PHYD_INVALID).field, PHYD_FIELD_OUTPUT);
    assert_int_equal(expect(&first, 0, PHYD_INVALID).field, PHYD_FIELD_RESERVED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PIPELINE_TEST(other_jobs_run_between_passes),
        PIPELINE_TEST(a_long_job_that_has_started_does_not_expire),
        PIPELINE_TEST(a_cancelled_job_keeps_its_buffers_until_its_pass_ends),
        PIPELINE_TEST(a_cancel_in_the_last_pass_is_too_late),
        PIPELINE_TEST(a_job_is_cancelled_between_passes_and_on_a_full_route),
        PIPELINE_TEST(closing_its_queue_stops_a_long_job),
        PIPELINE_TEST(a_cancel_reaches_only_earlier_jobs_of_its_queue),
        PIPELINE_TEST(a_cancel_has_no_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
