/* What a flooding client can and can't do to its neighbour, on a mock backend. */
#include "daemon/pipeline/ticket.h"
#include "test/unit/daemon/pipeline_rig.h"

static struct pipeline_settings settings;

static void flood(enum phyd_class job_class, uint64_t deadline_ns)
{
    pipeline_retune(pipeline, &settings);
    for (unsigned i = 0; i < QUEUE_MAX_DEPTH; i++)
        submit(&first, due_at(in_class(workload_encode(i), job_class), deadline_ns));
    settle();
}

/* How many of the flood's jobs finish before this one of the neighbour's. */
static unsigned wait_of(struct phyd_job job)
{
    submit(&neighbours, job);
    settle();
    struct phyd_completion completion;
    unsigned passed = 0;
    for (; !raw_poll(&neighbours.client, &completion); passed += count_all(&first, PHYD_OK))
        finish(1);
    assert_true(workload_verify(neighbour.arena, &completion));
    assert_int_equal(completion.flags, 0);
    return passed;
}

static void a_flood_leaves_tickets_for_others(void **state)
{
    (void)state;
    settings = rig_options.settings;
    flood(PHYD_CLASS_SLOT, 0);
    assert_int_equal(tenant.tenant.tickets, TICKETS_SHARED / 2 + TICKETS_RESERVED);
    assert_true(pipeline_begin_sleep(pipeline));
    pipeline_end_sleep(pipeline);

    submit_encodes(&neighbours, QUEUE_MIN_CAPACITY);
    settle();
    assert_int_equal(neighbour.tenant.tickets, QUEUE_MIN_CAPACITY);
    finish(MOCK_UNLIMITED);
    assert_int_equal(count_all(&first, PHYD_OK), QUEUE_MAX_DEPTH);
    assert_int_equal(tenant.tenant.tickets, 0);
}

static void a_flood_of_earlier_deadlines_starves_nobody(void **state)
{
    (void)state;
    settings = rig_options.settings;
    settings.scheduler.lead_bytes = 160 << 10; /* ten small jobs */
    flood(PHYD_CLASS_SLOT, clock_now_ns() + AN_HOUR_NS);
    for (unsigned i = 0; i < 5; i++)
        assert_in_range(wait_of(workload_encode(i)), 9, 12);
}

static void a_background_job_passes_a_flood_when_it_has_waited(void **state)
{
    (void)state;
    settings = rig_options.settings;
    settings.scheduler.patience_ns = AN_HOUR_NS;
    flood(PHYD_CLASS_SLOT, 0);
    submit(&neighbours, in_class(workload_encode(0), PHYD_CLASS_BACKGROUND));
    finish(20);
    assert_int_equal(count_all(&neighbours, PHYD_OK), 0);
    settings.scheduler.patience_ns = 1;
    pipeline_retune(pipeline, &settings);
    finish(2);
    expect(&neighbours, 0, PHYD_OK);
}

/* Alone, a client is never demoted. Its flood also holds all the tickets that it may have. */
static void pass_own_flood(enum phyd_class flood_class, enum phyd_class job_class)
{
    pipeline_remove_queue(pipeline, &neighbours.queue);
    settings = rig_options.settings;
    settings.scheduler.patience_ns = AN_HOUR_NS;
    flood(flood_class, 0);
    submit(&second, in_class(workload_encode(0), job_class));
    finish(20);
    assert_int_equal(count_all(&second, PHYD_OK), 0);
    settings.scheduler.patience_ns = 1;
    pipeline_retune(pipeline, &settings);
    finish(3);
    expect(&second, 0, PHYD_OK);
    assert_int_equal(count_all(&first, PHYD_OK), 22);
}

static void a_background_job_passes_its_own_clients_urgent_flood(void **state)
{
    (void)state;
    pass_own_flood(PHYD_CLASS_URGENT, PHYD_CLASS_BACKGROUND);
}

static void a_slot_job_passes_its_own_clients_urgent_flood(void **state)
{
    (void)state;
    pass_own_flood(PHYD_CLASS_URGENT, PHYD_CLASS_SLOT);
}

static void a_background_job_passes_its_own_clients_slot_flood(void **state)
{
    (void)state;
    pass_own_flood(PHYD_CLASS_SLOT, PHYD_CLASS_BACKGROUND);
}

/* The flood has the higher priority, and the backend has room for any job but the neighbour's. */
static void starve_a_refused_job(enum phyd_class job_class)
{
    settings = rig_options.settings;
    settings.scheduler.order = SCHEDULER_BY_PRIORITY;
    tenant.tenant.priority = 1;
    mock.refused_cookie = QUEUE_MAX_DEPTH;
    flood(PHYD_CLASS_SLOT, 0);
    submit(&neighbours, in_class(workload_encode(mock.refused_cookie), job_class));
    finish(1);
    assert_int_equal(count_all(&first, PHYD_OK), 1);
    settings.scheduler.patience_ns = 1;
    pipeline_retune(pipeline, &settings);
}

static void a_flood_takes_no_room_that_a_starved_job_of_its_class_waits_for(void **state)
{
    (void)state;
    starve_a_refused_job(PHYD_CLASS_SLOT);
    finish(MOCK_UNLIMITED);
    assert_int_equal(count_all(&first, PHYD_OK), 1);
    mock.refused_cookie = 0;
    settle();
    expect(&neighbours, QUEUE_MAX_DEPTH, PHYD_OK);
    assert_int_equal(count_all(&first, PHYD_OK), QUEUE_MAX_DEPTH - 2);
}

static void a_starved_job_with_no_room_hides_none_of_another_class(void **state)
{
    (void)state;
    starve_a_refused_job(PHYD_CLASS_BACKGROUND);
    submit(&neighbours, workload_encode(0));
    settle();
    finish(3);
    expect(&neighbours, 0, PHYD_OK);
}

static void an_urgent_flood_is_demoted_and_still_served(void **state)
{
    (void)state;
    settings = rig_options.settings;
    settings.classes.urgent_jobs = 8;
    flood(PHYD_CLASS_URGENT, 0);
    assert_int_equal(wait_of(in_class(workload_encode(0), PHYD_CLASS_URGENT)), 8);
    finish(MOCK_UNLIMITED);
    unsigned demoted = 0;
    for (struct phyd_completion completion; raw_poll(&first.client, &completion);) {
        assert_int_equal(completion.status, PHYD_OK);
        demoted += completion.flags == PHYD_DONE_DEMOTED;
    }
    assert_true(demoted >= TICKETS_SHARED / 2);
    assert_int_equal(counters->classes[PHYD_CLASS_URGENT].demoted, demoted);
    assert_int_equal(tenant.tenant.classes.urgent_jobs + tenant.tenant.classes.lesser_jobs, 0);
}

static void a_higher_priority_passes_a_flood_on_another_route_too(void **state)
{
    (void)state;
    settings = rig_options.settings;
    settings.scheduler.order = SCHEDULER_BY_PRIORITY;
    neighbour.tenant.priority = 1;
    mock.refused_kind = PHYD_LDPC_ENCODE;
    flood(PHYD_CLASS_SLOT, 0);
    submit(&neighbours, workload_encode(0));
    settle();
    mock.refused_kind = 0;
    finish(1);
    expect(&neighbours, 0, PHYD_OK);
    assert_int_equal(count_all(&first, PHYD_OK), 0);
}

static void overload_expires_jobs_and_answers_each(void **state)
{
    (void)state;
    settings = rig_options.settings;
    flood(PHYD_CLASS_SLOT, 1);
    assert_int_equal(count_all(&first, PHYD_EXPIRED), QUEUE_MAX_DEPTH);
    assert_int_equal(tenant.tenant.counters.jobs[PHYD_EXPIRED], QUEUE_MAX_DEPTH);
    assert_int_equal(mock.started, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PIPELINE_TEST(a_flood_leaves_tickets_for_others),
        PIPELINE_TEST(a_flood_of_earlier_deadlines_starves_nobody),
        PIPELINE_TEST(a_background_job_passes_a_flood_when_it_has_waited),
        PIPELINE_TEST(a_background_job_passes_its_own_clients_urgent_flood),
        PIPELINE_TEST(a_slot_job_passes_its_own_clients_urgent_flood),
        PIPELINE_TEST(a_background_job_passes_its_own_clients_slot_flood),
        PIPELINE_TEST(a_flood_takes_no_room_that_a_starved_job_of_its_class_waits_for),
        PIPELINE_TEST(a_starved_job_with_no_room_hides_none_of_another_class),
        PIPELINE_TEST(an_urgent_flood_is_demoted_and_still_served),
        PIPELINE_TEST(a_higher_priority_passes_a_flood_on_another_route_too),
        PIPELINE_TEST(overload_expires_jobs_and_answers_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
