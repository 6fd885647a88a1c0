/* Real CPU workers beside a mock device, as the CUDA backend has them. */
#include <unistd.h>

#include "test/support/probe.h"
#include "test/unit/daemon/pipeline_rig.h"

static const struct backend_ops *device_ops;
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
    return job->request.kind == PHYD_FFT ? ROUTE_CPU : ROUTE_GPU;
}

static bool start(struct backend *backend, struct job *job)
{
    if (route(backend, job) != ROUTE_CPU)
        return device_ops->start(backend, job);
    endless_kind = *job->kind;
    endless_kind.run_part = write_until_told;
    job->kind = &endless_kind;
    bool has_started = backend->cpu->ops->start(backend->cpu, job);
    backend->cpu->ops->flush(backend->cpu, false);
    return has_started;
}

static int set_up_workers(void **state)
{
    static struct backend_ops ops;
    char error[BACKEND_ERROR_BYTES];
    set_up(state);
    device_ops = mock.base.ops;
    ops = *device_ops;
    ops.route = route;
    ops.start = start;
    mock.base.ops = &ops;
    mock.base.cpu = backend_open_cpu(&(struct backend_options){.cpu_workers = 2}, error);
    may_end = false;
    writes = 0;
    return !mock.base.cpu;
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

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up_workers, tear_down_workers)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_workers_have_stopped_before_a_fault_is_published),
        TEST(a_busy_device_hides_no_stuck_worker),
        TEST(idle_workers_beside_a_busy_device_are_not_stuck),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
