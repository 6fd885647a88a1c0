/* The dispatcher's work, a turn at a time, on a mock backend. */
#include "daemon/pipeline/ticket.h"
#include "test/unit/daemon/pipeline_rig.h"

static void one_flush_serves_every_queue(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    submit_encodes(&first, 20);
    submit_encodes(&neighbours, 20);
    finish(MOCK_UNLIMITED);
    assert_int_equal(mock.flushes, 1);
    for (unsigned i = 0; i < 20; i++) {
        struct phyd_completion completion = expect(&first, i, PHYD_OK);
        assert_true(workload_verify(tenant.arena, &completion));
    }
    assert_int_equal(count_all(&neighbours, PHYD_OK), 20);
    assert_int_equal(counters->jobs[PHYD_OK], 40);
}

static void a_slow_backend_lets_an_urgent_job_into_the_midst_of_a_slot(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    mock.base.starting_ns = 1;
    submit_encodes(&first, 5);
    for (unsigned turn = 1; turn <= 2; turn++) {
        assert_int_equal(pipeline_turn(pipeline, clock_now_ns()), PIPELINE_MOVED);
        assert_int_equal(mock.started, turn);
    }
    submit(&neighbours, in_class(workload_encode(9), PHYD_CLASS_URGENT));
    pipeline_turn(pipeline, clock_now_ns());
    assert_int_equal(mock.running[2]->request.cookie, 9);
    assert_int_equal(mock.flushed, 3);
    finish(MOCK_UNLIMITED);
    assert_int_equal(count_all(&first, PHYD_OK) + count_all(&neighbours, PHYD_OK), 6);
}

static void runs_its_own_copy_of_a_job(void **state)
{
    (void)state;
    submit_encodes(&first, 2);
    settle();
    first.client.view.memory->submissions[1].job.output.offset = UINT64_C(1) << 40;
    finish(2);
    expect(&first, 0, PHYD_OK);
    struct phyd_completion completion = expect(&first, 1, PHYD_OK);
    assert_true(workload_verify(tenant.arena, &completion));
}

static void an_urgent_job_passes_those_that_a_full_backend_refused(void **state)
{
    (void)state;
    submit(&first, workload_encode(0));
    submit(&first, workload_noise(2, 7));
    submit(&first, in_class(workload_encode(3), PHYD_CLASS_BACKGROUND));
    settle();
    assert_int_equal(mock.started, 1);
    submit(&first, in_class(workload_encode(1), PHYD_CLASS_URGENT));
    settle();
    finish(4);
    for (unsigned i = 0; i < 4; i++)
        expect(&first, i, i == 2 ? PHYD_CRC_FAILED : PHYD_OK);
    assert_int_equal(counters->harq_entries, 1);
}

static void a_sequence_holds_across_queues(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    submit(&first, in_class(workload_noise(0, 7), PHYD_CLASS_BACKGROUND));
    settle();
    submit(&second, in_class(retransmission(1, 7), PHYD_CLASS_URGENT));
    submit(&neighbours, workload_noise(2, 7));
    settle();
    assert_int_equal(mock.started, 2);
    finish(4);
    assert_int_equal(expect(&second, 1, PHYD_CRC_FAILED).flags, PHYD_DONE_DEEP);
}

static void a_waiting_job_expires_and_loses_its_soft_bits(void **state)
{
    (void)state;
    submit(&first, workload_noise(0, 7));
    finish(1);
    expect(&first, 0, PHYD_CRC_FAILED);

    uint64_t deadline_ns = clock_now_ns() + AN_HOUR_NS / 2;
    submit(&first, workload_encode(1));
    settle();
    submit(&first, due_at(retransmission(2, 7), deadline_ns));
    settle();
    assert_int_equal(pipeline_next_due(pipeline), deadline_ns);
    settle_at(deadline_ns + 1);
    assert_int_equal(expect(&first, 2, PHYD_EXPIRED).backend, PHYD_BACKEND_NONE);
    assert_int_equal(counters->harq_entries, 0);

    submit(&first, retransmission(3, 7));
    finish(2);
    expect(&first, 1, PHYD_OK);
    assert_int_equal(expect(&first, 3, PHYD_CRC_FAILED).flags, PHYD_DONE_HARQ_LOST);
}

static void a_running_job_is_late_instead(void **state)
{
    (void)state;
    uint64_t deadline_ns = 0;
    /* On a busy machine the deadline can pass before the job starts. */
    for (uint64_t margin_ns = NS_PER_MS; !mock.started; margin_ns *= 2) {
        count_all(&first, PHYD_EXPIRED);
        deadline_ns = clock_now_ns() + margin_ns;
        submit(&first, due_at(workload_encode(0), deadline_ns));
        settle();
    }
    while (clock_now_ns() <= deadline_ns)
        continue;
    submit(&first, due_at(workload_encode(1), deadline_ns + AN_HOUR_NS));
    finish(2);
    assert_int_equal(expect(&first, 0, PHYD_OK).flags, PHYD_DONE_LATE);
    assert_int_equal(expect(&first, 1, PHYD_OK).flags, 0);
    assert_int_equal(counters->late, 1);
    assert_int_equal(tenant.tenant.counters.late, 1);
}

static void idle_soft_bits_expire(void **state)
{
    (void)state;
    assert_int_equal(pipeline_next_due(pipeline), UINT64_MAX);
    submit(&first, workload_noise(0, 7));
    finish(1);
    assert_int_equal(counters->harq_entries, 1);
    assert_int_equal(tenant.tenant.harq_bytes, LDPC_PAGE_BYTES);
    settle_at(pipeline_next_due(pipeline));
    assert_int_equal(tenant.tenant.harq_bytes, 0);
    assert_int_equal(counters->harq_bytes, 0);
    assert_int_equal(counters->harq_expired, 1);
    assert_int_equal(pipeline_next_due(pipeline), UINT64_MAX);
}

static void counts_jobs_by_class_and_by_client(void **state)
{
    (void)state;
    submit(&first, in_class(workload_noise(0, 7), PHYD_CLASS_URGENT));
    submit(&neighbours, workload_encode(1));
    submit(&neighbours, (struct phyd_job){.cookie = 2, .job_class = 200});
    finish(MOCK_UNLIMITED);
    struct phyd_completion completion = expect(&first, 0, PHYD_CRC_FAILED);
    uint64_t latency_ns = completion.completed_ns - completion.accepted_ns;
    const struct job_counters *urgent = &counters->classes[PHYD_CLASS_URGENT];
    assert_memory_equal(urgent, &tenant.tenant.counters, sizeof *urgent);
    assert_int_equal(urgent->jobs[PHYD_CRC_FAILED], 1);
    assert_in_range(urgent->latency_sum_ns, latency_ns, latency_ns + NS_PER_SECOND);
    assert_int_equal(urgent->latencies[latency_bucket(urgent->latency_sum_ns)], 1);

    const struct job_counters *slot = &counters->classes[PHYD_CLASS_SLOT];
    assert_memory_equal(slot, &neighbour.tenant.counters, sizeof *slot);
    assert_int_equal(slot->jobs[PHYD_OK], 1);
    assert_int_equal(slot->jobs[PHYD_INVALID], 1);
}

static void latency_buckets_adjoin(void **state)
{
    (void)state;
    assert_int_equal(latency_bucket(0), 0);
    for (unsigned bucket = 0; bucket < LATENCY_BUCKETS - 1; bucket++) {
        uint64_t end_ns = latency_bucket_end_us(bucket) * NS_PER_US;
        assert_int_equal(latency_bucket(end_ns - 1), bucket);
        assert_int_equal(latency_bucket(end_ns), bucket + 1);
    }
    assert_int_equal(latency_bucket_end_us(LATENCY_BUCKETS - 2), 14680064);
    assert_int_equal(latency_bucket(UINT64_MAX), LATENCY_BUCKETS - 1);
}

static void new_settings_hold_from_the_next_job(void **state)
{
    (void)state;
    submit(&first, workload_noise(0, 7));
    finish(1);
    expect(&first, 0, PHYD_CRC_FAILED);

    struct phyd_job job = workload_noise(1, 8);
    struct phyd_sizes sizes;
    phyd_job_sizes(&job, &sizes);
    struct pipeline_settings settings = rig_options.settings;
    settings.default_iterations = 3;
    settings.harq.expiry_ns = AN_HOUR_NS / 2;
    settings.most_job_bytes = sizes.input_bytes + sizes.output_bytes;
    pipeline_retune(pipeline, &settings);
    assert_true(pipeline_next_due(pipeline) <= clock_now_ns() + AN_HOUR_NS / 2);
    submit(&first, job);
    finish(1);
    assert_int_equal(expect(&first, 1, PHYD_CRC_FAILED).ldpc.iterations, 3);

    settings.most_job_bytes--;
    pipeline_retune(pipeline, &settings);
    submit(&first, job);
    settle();
    assert_int_equal(expect(&first, 1, PHYD_INVALID).field, PHYD_FIELD_SIZE);
}

static void a_drain_finishes_what_was_submitted_and_cancels_the_rest(void **state)
{
    (void)state;
    submit_encodes(&first, 3 * PIPELINE_BURST);
    pipeline_drain(pipeline);
    submit(&second, workload_encode(0));
    settle();
    expect(&second, 0, PHYD_CANCELLED);
    assert_false(pipeline_is_empty(pipeline));
    finish(MOCK_UNLIMITED);
    assert_true(pipeline_is_empty(pipeline));
    assert_int_equal(count_all(&first, PHYD_OK), 3 * PIPELINE_BURST);
}

static void a_device_fault_fails_every_job(void **state)
{
    (void)state;
    mock.capacity = 4;
    submit(&second, workload_noise(0, 7));
    submit(&second, retransmission(1, 7));
    submit_encodes(&neighbours, 10);
    settle();
    submit_encodes(&first, 3 * PIPELINE_BURST);
    mock_allow(&mock, MOCK_UNLIMITED);
    mock_break(&mock);
    assert_int_equal(pipeline_turn(pipeline, clock_now_ns()), PIPELINE_FAULTED);
    assert_int_equal(count_all(&second, PHYD_DEVICE_FAULT), 2);
    assert_int_equal(count_all(&neighbours, PHYD_DEVICE_FAULT), 10);
    assert_int_equal(count_all(&first, PHYD_DEVICE_FAULT), 3 * PIPELINE_BURST);
}

static void a_job_is_not_read_until_its_completion_has_room(void **state)
{
    (void)state;
    submit_encodes(&second, QUEUE_MIN_CAPACITY);
    finish(MOCK_UNLIMITED);
    submit_encodes(&second, 2);
    settle();
    assert_int_equal(mock.started, QUEUE_MIN_CAPACITY);
    assert_true(pipeline_begin_sleep(pipeline));
    pipeline_end_sleep(pipeline);

    expect(&second, 0, PHYD_OK);
    settle();
    assert_int_equal(mock.started, QUEUE_MIN_CAPACITY + 1);
}

static void does_not_sleep_on_a_submission(void **state)
{
    (void)state;
    struct phyd_job job = workload_encode(0);
    assert_false(raw_submit(&first.client, &job));
    assert_false(pipeline_begin_sleep(pipeline));
    settle();
    assert_true(pipeline_begin_sleep(pipeline));
    assert_true(raw_submit(&second.client, &job));
    pipeline_end_sleep(pipeline);
    assert_false(raw_submit(&first.client, &job));
}

static void removing_a_queue_waits_only_for_its_running_jobs(void **state)
{
    (void)state;
    submit(&first, workload_noise(0, 7));
    settle();
    submit(&second, retransmission(1, 7));
    settle();
    submit(&second, workload_encode(2));
    pipeline_remove_queue(pipeline, &second.queue);
    settle();
    assert_true(second.removed);
    assert_int_equal(count_all(&second, PHYD_CANCELLED), 2);

    pipeline_remove_queue(pipeline, &first.queue);
    settle();
    assert_false(first.removed);
    finish(1);
    assert_true(first.removed);
    expect(&first, 0, PHYD_CRC_FAILED);
    assert_int_equal(mock.started, 1);
}

static void removing_a_tenant_frees_its_tickets_and_soft_bits(void **state)
{
    (void)state;
    submit(&first, workload_noise(0, 1));
    submit(&neighbours, workload_noise(0, 1));
    finish(2);
    submit(&neighbours, workload_encode(1));
    settle();
    submit(&first, workload_noise(1, 2));
    submit(&first, retransmission(2, 2));
    settle();
    assert_int_equal(tenant.tenant.tickets, 2);

    pipeline_remove_queue(pipeline, &first.queue);
    pipeline_remove_queue(pipeline, &second.queue);
    settle();
    pipeline_remove_tenant(pipeline, &tenant.tenant);
    settle();
    assert_true(tenant.removed);
    assert_int_equal(tenant.tenant.tickets, 0);
    assert_int_equal(counters->harq_entries, 1);
}

static void a_corrupt_queue_is_reported_once_and_read_no_more(void **state)
{
    (void)state;
    second.client.view.memory->submission_ring.tail = QUEUE_MIN_CAPACITY + 1;
    settle();
    assert_true(second.corrupt);
    submit(&second, workload_encode(0));
    submit(&first, workload_encode(1));
    finish(MOCK_UNLIMITED);
    expect(&first, 1, PHYD_OK);
    assert_int_equal(mock.started, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PIPELINE_TEST(one_flush_serves_every_queue),
        PIPELINE_TEST(a_slow_backend_lets_an_urgent_job_into_the_midst_of_a_slot),
        PIPELINE_TEST(runs_its_own_copy_of_a_job),
        PIPELINE_TEST(an_urgent_job_passes_those_that_a_full_backend_refused),
        PIPELINE_TEST(a_sequence_holds_across_queues),
        PIPELINE_TEST(a_waiting_job_expires_and_loses_its_soft_bits),
        PIPELINE_TEST(a_running_job_is_late_instead),
        PIPELINE_TEST(idle_soft_bits_expire),
        PIPELINE_TEST(counts_jobs_by_class_and_by_client),
        cmocka_unit_test(latency_buckets_adjoin),
        PIPELINE_TEST(new_settings_hold_from_the_next_job),
        PIPELINE_TEST(a_drain_finishes_what_was_submitted_and_cancels_the_rest),
        PIPELINE_TEST(a_device_fault_fails_every_job),
        PIPELINE_TEST(a_job_is_not_read_until_its_completion_has_room),
        PIPELINE_TEST(does_not_sleep_on_a_submission),
        PIPELINE_TEST(removing_a_queue_waits_only_for_its_running_jobs),
        PIPELINE_TEST(removing_a_tenant_frees_its_tickets_and_soft_bits),
        PIPELINE_TEST(a_corrupt_queue_is_reported_once_and_read_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
