/* Real CPU workers beside a mock device, as the CUDA backend has them. */
#include <unistd.h>

#include "test/support/probe.h"
#include "test/unit/daemon/pipeline_rig.h"

static const struct backend_ops *worker_ops;
static struct job_kind endless_kind;
static atomic_bool may_end;
static _Atomic uint64_t writes;

static void write_until_told(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    (void)job, (void)part, (void)workspace;
    while (!may_end)
        writes++;
}

static enum route route(struct backend *backend, const struct job *job)
{
    (void)backend;
    bool is_small = job->served_class == PHYD_CLASS_URGENT || job->request.kind == PHYD_FFT;
    return is_small ? ROUTE_CPU : ROUTE_GPU;
}

/* An FFT never ends. */
static bool start_on_workers(struct backend *backend, struct job *job)
{
    if (job->request.kind == PHYD_FFT) {
        endless_kind = *job->kind;
        endless_kind.run_part = write_until_told;
        job->kind = &endless_kind;
    }
    return worker_ops->start(backend, job);
}

static int set_up_workers(void **state)
{
    (void)state;
    static struct backend_ops device, workers;
    char error[BACKEND_ERROR_BYTES];
    mock_open(&mock, 1);
    mock.base.id = PHYD_BACKEND_CUDA;
    device = *mock.base.ops;
    device.route = route;
    mock.base.ops = &device;
    mock.base.cpu = backend_open_cpu(
        &(struct backend_options){.cpu_workers = 2, .harq_bytes = 2 * (size_t)LDPC_PAGE_BYTES},
        error);
    worker_ops = mock.base.cpu->ops;
    workers = *worker_ops;
    workers.start = start_on_workers;
    mock.base.cpu->ops = &workers;
    may_end = false;
    writes = 0;
    open_pipeline();
    return 0;
}

static int tear_down_workers(void **state)
{
    may_end = true;
    mock.base.cpu->ops->close(mock.base.cpu);
    return tear_down(state);
}

static void start_endless_job(void)
{
    submit(&first, (struct phyd_job){.kind = PHYD_FFT,
                                     .input = {0, 32},
                                     .output = {32, 32},
                                     .fft = {.points = 8, .transforms = 1}});
    settle();
    assert_eventually(writes > 0);
}

static void the_workers_have_stopped_before_a_fault_is_published(void **state)
{
    (void)state;
    start_endless_job();
    submit(&second, workload_encode(1));
    mock_break(&mock);
    settle();
    expect(&first, 0, PHYD_DEVICE_FAULT);
    uint64_t at_fault = writes;
    usleep(50000);
    assert_int_equal(writes, at_fault);
}

static void a_busy_device_hides_no_stuck_worker(void **state)
{
    (void)state;
    start_endless_job();
    assert_false(pipeline_is_stuck(pipeline));
    submit(&first, workload_encode(1));
    finish(1);
    expect(&first, 1, PHYD_OK);
    assert_true(pipeline_is_stuck(pipeline));
}

static void idle_workers_beside_a_busy_device_are_not_stuck(void **state)
{
    (void)state;
    submit(&first, workload_encode(1));
    settle();
    assert_false(pipeline_is_stuck(pipeline));
    assert_false(pipeline_is_stuck(pipeline));
}

/* Of a job on the workers. */
static struct phyd_completion await(struct rig_queue *queue, uint64_t cookie)
{
    struct phyd_completion completion;
    assert_eventually((settle(), raw_poll(&queue->client, &completion)));
    assert_int_equal(completion.cookie, cookie);
    assert_int_equal(completion.backend, PHYD_BACKEND_CPU);
    return completion;
}

static void a_small_urgent_job_runs_on_the_cpu_beside_a_full_gpu(void **state)
{
    (void)state;
    submit_encodes(&neighbours, 2);
    settle();
    submit(&first, in_class(workload_noise(0, 7), PHYD_CLASS_URGENT));
    struct phyd_completion completion = await(&first, 0);
    assert_int_equal(completion.status, PHYD_CRC_FAILED);
    assert_true(completion.flags & PHYD_DONE_DEEP);
    assert_int_equal(mock.started, 1);
    assert_int_equal(counters->harq_bytes, LDPC_PAGE_BYTES);
}

static void a_job_takes_soft_bits_from_its_own_processors_memory(void **state)
{
    (void)state;
    for (unsigned id = 0; id < 3; id++) {
        submit(&first, in_class(workload_noise(id, id), PHYD_CLASS_URGENT));
        if (id < 2)
            await(&first, id);
    }
    settle();
    expect(&first, 2, PHYD_OUT_OF_RESOURCES);
    submit(&first, workload_noise(3, 3));
    finish(1);
    assert_int_equal(expect(&first, 3, PHYD_CRC_FAILED).backend, PHYD_BACKEND_CUDA);
}

static void a_chain_stays_where_its_first_round_ran(void **state)
{
    (void)state;
    submit(&first, in_class(workload_noise(0, 7), PHYD_CLASS_URGENT));
    submit(&first, retransmission(1, 7));
    await(&first, 0);
    assert_false(await(&first, 1).flags & PHYD_DONE_HARQ_LOST);

    submit(&first, workload_noise(2, 7));
    submit(&first, in_class(retransmission(3, 7), PHYD_CLASS_URGENT));
    finish(MOCK_UNLIMITED);
    assert_int_equal(expect(&first, 2, PHYD_CRC_FAILED).backend, PHYD_BACKEND_CUDA);
    struct phyd_completion last = expect(&first, 3, PHYD_CRC_FAILED);
    assert_int_equal(last.backend, PHYD_BACKEND_CUDA);
    assert_int_equal(last.flags, PHYD_DONE_DEEP);
    assert_int_equal(counters->harq_entries, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up_workers, tear_down_workers)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_small_urgent_job_runs_on_the_cpu_beside_a_full_gpu),
        TEST(a_job_takes_soft_bits_from_its_own_processors_memory),
        TEST(a_chain_stays_where_its_first_round_ran),
        TEST(the_workers_have_stopped_before_a_fault_is_published),
        TEST(a_busy_device_hides_no_stuck_worker),
        TEST(idle_workers_beside_a_busy_device_are_not_stuck),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
