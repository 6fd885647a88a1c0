/* Routing between two mock processors, with made-up costs. */
#include "test/support/uplink_slot.h"
#include "test/unit/daemon/pipeline_rig.h"

static struct mock_backend workers;
static unsigned alert;
static unsigned wakings;

static unsigned alert_workers(struct backend *backend, uint64_t now_ns)
{
    (void)backend, (void)now_ns;
    return alert;
}

static void poll_until(struct backend *backend, uint64_t until_ns)
{
    (void)backend, (void)until_ns;
    wakings++;
}

/* One worker ends two jobs before the GPU ends any. */
static int set_up_routing(void **state)
{
    (void)state;
    static struct backend_ops ops;
    mock_open(&workers, MOCK_MAX_JOBS);
    ops = *workers.base.ops;
    ops.alert_workers = alert_workers;
    ops.poll_until = poll_until;
    workers.base.ops = &ops;
    mock_open(&mock, MOCK_MAX_JOBS);
    mock.base.id = PHYD_BACKEND_CUDA;
    mock.base.cpu = &workers.base;
    mock.base.routes = true;
    for (enum load_sort sort = 0; sort < LOAD_SORTS; sort++) {
        mock.base.costs.cpu[sort].ns[COST_OF_JOB] = 4000;
        mock.base.costs.gpu[sort].ns[COST_OF_JOB] = 10000;
    }
    alert = 1;
    wakings = 0;
    open_pipeline();
    return 0;
}

static int tear_down_routing(void **state)
{
    workers.base.ops->close(&workers.base);
    return tear_down(state);
}

static struct phyd_completion run(struct phyd_job job, enum phyd_status status)
{
    mock.allowed = workers.allowed = MOCK_UNLIMITED;
    submit(&first, job);
    settle();
    return expect(&first, job.cookie, status);
}

static void a_pusch_stays_where_its_first_pass_ran(void **state)
{
    (void)state;
    static alignas(64) uint8_t arena[1 << 20];
    tenant.tenant.arena = arena;
    tenant.tenant.arena_bytes = sizeof arena;
    struct phyd_job job = slot_of_data(32, 4);
    job.pusch.max_iterations = 10;
    slot_lay_out(&job, 0);
    slot_receive(&job, (struct fading){0}, SLOT_CLEAN_DB, arena);
    for (unsigned at_first = 0; at_first < 2; at_first++) {
        alert = at_first;
        mock.allowed = workers.allowed = 0;
        submit(&first, job);
        settle();
        alert = !at_first;
        mock.allowed = workers.allowed = MOCK_UNLIMITED;
        settle();
        assert_int_equal(expect(&first, 0, PHYD_OK).backend,
                         at_first ? PHYD_BACKEND_CPU : PHYD_BACKEND_CUDA);
    }
    assert_int_equal(mock.started, workers.started);
}

static void a_burst_is_split_and_the_workers_are_free_again_after_it(void **state)
{
    (void)state;
    for (unsigned burst = 1; burst <= 2; burst++) {
        mock.allowed = workers.allowed = 0;
        submit_encodes(&first, 5);
        settle();
        assert_int_equal(workers.started, 2 * burst);
        assert_int_equal(mock.started, 3 * burst);
        mock_allow(&workers, 2);
        finish(3);
        for (unsigned i = 0; i < 5; i++) {
            struct phyd_completion done = expect(&first, i, PHYD_OK);
            assert_int_equal(done.backend, i < 2 ? PHYD_BACKEND_CPU : PHYD_BACKEND_CUDA);
            assert_int_equal(done.flags, 0);
            assert_true(workload_verify(tenant.arena, &done));
        }
    }
    assert_int_equal(counters->routed, 4);
    assert_int_equal(counters->unplanned, 0);
}

static void jobs_that_never_run_give_their_time_back(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 3; i++)
        run(due_at(workload_encode(i), 1), PHYD_EXPIRED);
    assert_int_equal(run(workload_encode(3), PHYD_OK).backend, PHYD_BACKEND_CPU);
    assert_int_equal(counters->routed, 1);
}

static void sleeping_workers_get_no_job_and_are_woken_after_it(void **state)
{
    (void)state;
    alert = 0;
    submit(&first, workload_encode(0));
    settle();
    assert_int_equal(wakings, 0);
    finish(1);
    assert_int_equal(expect(&first, 0, PHYD_OK).backend, PHYD_BACKEND_CUDA);
    assert_int_equal(wakings, 1);
}

static void background_jobs_stay_on_the_gpu_and_wake_no_worker(void **state)
{
    (void)state;
    struct phyd_job job = in_class(workload_encode(0), PHYD_CLASS_BACKGROUND);
    assert_int_equal(run(job, PHYD_OK).backend, PHYD_BACKEND_CUDA);
    assert_int_equal(wakings, 0);
}

static void nothing_is_routed_to_workers_with_a_deep_pass(void **state)
{
    (void)state;
    alert = 2;
    mock_allow(&workers, 1);
    submit(&second, in_class(workload_noise(0, 7), PHYD_CLASS_URGENT));
    settle();
    assert_int_equal(workers.started, 2);
    submit(&first, in_class(workload_encode(1), PHYD_CLASS_URGENT));
    finish(1);
    assert_int_equal(expect(&first, 1, PHYD_OK).backend, PHYD_BACKEND_CUDA);

    mock_allow(&workers, 1);
    settle();
    assert_int_equal(expect(&second, 0, PHYD_CRC_FAILED).flags, PHYD_DONE_DEEP);
    assert_int_equal(run(workload_encode(2), PHYD_OK).backend, PHYD_BACKEND_CPU);
}

static void a_round_follows_its_soft_bits_only_if_it_can_use_them(void **state)
{
    (void)state;
    assert_int_equal(run(workload_noise(0, 7), PHYD_CRC_FAILED).backend, PHYD_BACKEND_CPU);
    alert = 0;
    struct phyd_completion done = run(retransmission(1, 7), PHYD_CRC_FAILED);
    assert_int_equal(done.backend, PHYD_BACKEND_CPU);
    assert_int_equal(done.flags, 0);

    struct phyd_job other_block = retransmission(2, 7);
    other_block.ldpc.harq_generation++;
    done = run(other_block, PHYD_CRC_FAILED);
    assert_int_equal(done.backend, PHYD_BACKEND_CUDA);
    assert_int_equal(done.flags, PHYD_DONE_HARQ_LOST);
    assert_int_equal(counters->harq_entries, 1);

    alert = 1;
    assert_int_equal(run(other_block, PHYD_CRC_FAILED).backend, PHYD_BACKEND_CUDA);
}

/* Of the 32 pages, one is for urgent jobs. */
static void the_processors_share_one_limit_on_soft_bits(void **state)
{
    (void)state;
    struct pipeline_settings settings = rig_options.settings;
    settings.harq.client_bytes = SIZE_MAX;
    pipeline_retune(pipeline, &settings);
    for (unsigned id = 0; id < 31; id++) {
        alert = id % 4 > 0;
        run(workload_noise(id, id), PHYD_CRC_FAILED);
    }
    for (alert = 0; alert < 2; alert++)
        run(workload_noise(31, 31), PHYD_OUT_OF_RESOURCES);
    run(in_class(workload_noise(31, 31), PHYD_CLASS_URGENT), PHYD_CRC_FAILED);
    assert_int_equal(counters->harq_bytes, mock.base.harq_bytes);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up_routing, tear_down_routing)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_pusch_stays_where_its_first_pass_ran),
        TEST(a_burst_is_split_and_the_workers_are_free_again_after_it),
        TEST(jobs_that_never_run_give_their_time_back),
        TEST(sleeping_workers_get_no_job_and_are_woken_after_it),
        TEST(background_jobs_stay_on_the_gpu_and_wake_no_worker),
        TEST(nothing_is_routed_to_workers_with_a_deep_pass),
        TEST(a_round_follows_its_soft_bits_only_if_it_can_use_them),
        TEST(the_processors_share_one_limit_on_soft_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
