/* The watchdog, the drain and reloads, on a backend that finishes jobs only when it is told to. */
#include <fcntl.h>

#include "test/integration/service/manager.h"
#include "test/integration/service/mock_gpu.h"
#include "test/support/recording.h"

#define ENDLESS_DRAIN "[daemon]\ndrain_ms = 3600000\n"
#define WATCHDOG_US "200000"

enum {
    JOBS = 8,
    WATCHDOG_MS = 200,
};

static void start_holding(struct manager *manager, const char *ini)
{
    test_daemon_configure(phyd, ini);
    mock_gpu_use(MOCK_GPU_HOLDS_JOBS);
    manager_start(manager, OPTIONS("--backend", "cuda"));
}

/* Returns once `job` is on the backend. An invalid job is answered in the turn that reads it, so
 * the turn that answers the second comes after the one that started `job`. */
static void submit_and_see_started(struct rig *rig, struct phyd_job job)
{
    rig_send(rig, job);
    for (unsigned i = 0; i < 2; i++)
        assert_int_equal(rig_call(rig, (struct phyd_job){0}).status, PHYD_INVALID);
}

/* The first job runs, and the others wait. */
static struct rig *open_with_held_jobs(void)
{
    struct rig *rig = rig_open_small(phyd, NULL, 2 * JOBS);
    submit_and_see_started(rig, workload_encode(0));
    for (unsigned i = 1; i < JOBS; i++)
        rig_send(rig, workload_encode(i));
    return rig;
}

static void expect_results(struct rig *rig, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        rig_check_next(rig);
}

/* The watchdog */

static bool is_unfed_for_a_timeout(struct manager *manager)
{
    while (manager_poll(manager))
        continue;
    usleep(WATCHDOG_MS * 1000);
    return !manager_poll(manager);
}

static void the_watchdog_is_fed_only_while_jobs_can_move(void **state)
{
    struct manager *manager = *state;
    manager->watchdog_us = WATCHDOG_US;
    start_holding(manager, NULL);
    for (unsigned i = 0; i < 3; i++)
        manager_await(manager, "WATCHDOG=1");

    struct rig *rig = open_with_held_jobs();
    assert_eventually(is_unfed_for_a_timeout(manager) &&
                      log_count(phyd, "no progress for 0.05 s, so the watchdog is not"));

    manager_signal(MOCK_GPU_RELEASE);
    expect_results(rig, JOBS);
    manager_await(manager, "WATCHDOG=1");
    assert_eventually(log_count(phyd, "makes progress again") > 0);
    rig_close(rig);
}

static void a_blocked_log_stops_neither_clients_nor_the_watchdog(void **state)
{
    struct manager *manager = *state;
    int ends[2];
    assert_return_code(pipe2(ends, O_CLOEXEC), errno);
    int capacity = fcntl(ends[1], F_SETPIPE_SZ, 1);
    assert_true(capacity > 0);
    char *filling = zeroed((size_t)capacity);
    assert_int_equal(write(ends[1], filling, (size_t)capacity), capacity);
    free(filling);
    manager->stderr_fd = ends[1];
    manager->watchdog_us = WATCHDOG_US;
    manager_start(manager, NULL);

    struct rig *rig = rig_open_small(phyd, NULL, 1);
    rig_check_service(rig);
    rig_close(rig);
    while (manager_poll(manager))
        continue;
    manager_await(manager, "WATCHDOG=1");
    manager_signal(SIGTERM);
    manager_await(manager, "STOPPING=1");
    assert_int_equal(test_daemon_await_end(phyd), 0);
    close(ends[0]);
    close(ends[1]);
}

/* The drain */

static void a_drain_finishes_submitted_jobs_and_cancels_later_ones(void **state)
{
    struct manager *manager = *state;
    start_holding(manager, ENDLESS_DRAIN);
    struct rig *rig = open_with_held_jobs();
    manager_signal(SIGTERM);
    assert_eventually(log_count(phyd, "accepted jobs have 3600000 ms to finish") > 0);
    /* The dispatcher hears of it a moment later. */
    assert_eventually(rig_call(rig, (struct phyd_job){0}).status == PHYD_CANCELLED);
    assert_int_equal(rig_call(rig, workload_encode(JOBS)).status, PHYD_CANCELLED);

    manager_signal(SIGHUP);
    manager_signal(MOCK_GPU_RELEASE);
    expect_results(rig, JOBS);
    manager_expect_exit(EXIT_SUCCESS, "left after");
    assert_int_equal(log_count(phyd, "cut short"), 0);
    assert_int_equal(log_count(phyd, "reloaded"), 0);
    rig_close(rig);
}

static void expect_only_the_running_job_to_finish(struct rig *rig, const char *logged)
{
    for (unsigned i = 1; i < JOBS; i++)
        assert_int_equal(rig_wait(rig).status, PHYD_CANCELLED);
    manager_signal(MOCK_GPU_RELEASE);
    expect_results(rig, 1);
    manager_expect_exit(EXIT_SUCCESS, logged);
    rig_close(rig);
}

static void a_drain_ends_at_its_limit(void **state)
{
    struct manager *manager = *state;
    start_holding(manager, "[daemon]\ndrain_ms = 20\n");
    struct rig *rig = open_with_held_jobs();
    manager_signal(SIGTERM);
    expect_only_the_running_job_to_finish(rig, "cut short ([daemon] drain_ms is over)");
}

static void a_second_signal_cuts_the_drain_short(void **state)
{
    struct manager *manager = *state;
    start_holding(manager, ENDLESS_DRAIN);
    struct rig *rig = open_with_held_jobs();
    manager_signal(SIGTERM);
    manager_await(manager, "STOPPING=1");
    manager_signal(SIGINT);
    expect_only_the_running_job_to_finish(rig, "cut short (Interrupt)");
}

/* A reload */

static void a_running_job_is_captured_with_the_iterations_that_it_had(void **state)
{
    struct manager *manager = *state;
    start_holding(manager, "[ldpc]\ndefault_iterations = 3\n[recorder]\nmode = all\n");
    struct rig *rig = rig_open_small(phyd, NULL, JOBS);
    submit_and_see_started(rig, workload_noise(1, 1));
    assert_true(
        test_daemon_reload(phyd, "[ldpc]\ndefault_iterations = 5\n[recorder]\nmode = all\n"));
    manager_signal(MOCK_GPU_RELEASE);
    assert_int_equal(rig_wait(rig).ldpc.iterations, 3);

    const struct capture *capture = recording_take_one(rig, phyd->captures);
    assert_int_equal(capture->rounds[0].default_iterations, 3);
    assert_rerun(capture, "A");
    rig_close(rig);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return mock_gpu_main(argc, argv);
    const struct CMUnitTest tests[] = {
        MANAGED_TEST(the_watchdog_is_fed_only_while_jobs_can_move),
        MANAGED_TEST(a_blocked_log_stops_neither_clients_nor_the_watchdog),
        MANAGED_TEST(a_drain_finishes_submitted_jobs_and_cancels_later_ones),
        MANAGED_TEST(a_drain_ends_at_its_limit),
        MANAGED_TEST(a_second_signal_cuts_the_drain_short),
        MANAGED_TEST(a_running_job_is_captured_with_the_iterations_that_it_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
