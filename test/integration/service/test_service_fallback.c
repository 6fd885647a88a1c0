/* What becomes of the daemon when its GPU is missing or broken. */
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>

#include "daemon/exit_status.h"
#include "daemon/service/gpu_presence.h"
#include "test/integration/service/manager.h"
#include "test/integration/service/mock_gpu.h"
#include "test/support/phyctl.h"

static const struct failure {
    enum mock_gpu gpu;
    bool hangs;
    int exit_status; /* under --backend cuda */
    const char *reason;
} failures[] = {
    {MOCK_GPU_UNOPENABLE, false, EXIT_NO_BACKEND, "the mock will not open"},
    {MOCK_GPU_ANSWERS_WRONGLY, false, EXIT_FAILURE, "known answers are wrong"},
    {MOCK_GPU_FAULTS, false, EXIT_FAILURE, "failed its self-test: device fault: the mock was told"},
    {MOCK_GPU_HANGS_IN_OPEN, true, EXIT_FAILURE, "raise [cuda] start_timeout_ms"},
    {MOCK_GPU_HANGS_IN_SELFTEST, true, EXIT_FAILURE, "raise [cuda] start_timeout_ms"},
};

static void spawn_failing(struct manager *manager, const struct failure *failure,
                          const char *backend)
{
    test_daemon_configure(phyd, failure->hangs ? "[cuda]\nstart_timeout_ms = 100" : "");
    mock_gpu_use(failure->gpu);
    manager_spawn(manager, OPTIONS("--backend", backend, "--"));
}

static bool has_driver_open(pid_t pid)
{
    char pattern[sizeof "/proc/-2147483648/fd/*"];
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", (int)pid);
    glob_t links;
    assert_int_equal(glob(pattern, 0, NULL, &links), 0);
    bool found = false;
    for (size_t i = 0; i < links.gl_pathc; i++) {
        char target[PATH_MAX] = "";
        found |= readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 &&
                 strstr(target, MOCK_GPU_DRIVER_FILE);
    }
    globfree(&links);
    return found;
}

static void auto_serves_degraded_on_the_same_socket_and_pid(void **state)
{
    struct manager *manager = *state;
    for (const struct failure *each = failures; each < failures + COUNT_OF(failures); each++) {
        spawn_failing(manager, each, "auto");
        struct rig *rig = rig_open_small(phyd, NULL, 1);
        assert_int_equal(rig_call(rig, workload_encode(0)).backend, PHYD_BACKEND_CPU);
        rig_check_service(rig);
        assert_int_equal(rig_count(rig, "pid"), phyd->pid);
        assert_false(has_driver_open(phyd->pid));

        const char *ready = manager_await(manager, "READY=1");
        assert_contains(ready, "STATUS=Degraded: serving on cpu");
        assert_contains(ready, each->reason);
        assert_int_equal(log_count(phyd, "WARNING: degraded"), 1);
        assert_int_equal(log_count(phyd, "nothing will be captured"), 0);
        rig_close(rig);
        test_daemon_terminate(phyd);
    }
}

/* As a shell's <(...) gives it. */
static void settings_from_a_pipe_outlast_a_failed_gpu_and_a_reload(void **state)
{
    struct manager *manager = *state;
    static const char ini[] = "[harq]\nclient_quota_mib = 5\n";
    int ends[2];
    assert_return_code(pipe(ends), errno);
    assert_int_equal(write(ends[1], ini, strlen(ini)), strlen(ini));
    close(ends[1]);
    char path[sizeof "/dev/fd/-2147483648"];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    mock_gpu_use(MOCK_GPU_UNOPENABLE);
    assert_contains(manager_start(manager, OPTIONS("--backend", "auto", "--config", path)),
                    "STATUS=Degraded: serving on cpu");
    close(ends[0]);

    assert_false(test_daemon_reload(phyd, NULL));
    assert_int_equal(log_count(phyd, "is a pipe, which can be read only once"), 1);
    struct rig *rig = rig_open_small(phyd, NULL, 1);
    assert_int_equal(rig_count(rig, "harq/client_quota_bytes"), 5 << 20);
    rig_close(rig);
    test_daemon_kill(phyd); /* since the mock aborts an exit() */
}

static void cuda_exits_and_is_never_ready(void **state)
{
    struct manager *manager = *state;
    for (const struct failure *each = failures; each < failures + COUNT_OF(failures); each++) {
        spawn_failing(manager, each, "cuda");
        manager_expect_exit(each->exit_status, each->reason);
        assert_contains(manager_await(manager, "STATUS="), "EXTEND_TIMEOUT_USEC=");
        assert_null(manager_poll(manager));
    }
}

static void a_machine_with_no_gpu_is_not_degraded(void **state)
{
    struct manager *manager = *state;
    mock_gpu_use(MOCK_GPU_ABSENT);
    assert_contains(manager_start(manager, OPTIONS("--backend", "auto")), "STATUS=Serving on cpu");
    assert_int_equal(log_count(phyd, "backend auto takes cpu"), 1);
    assert_int_equal(log_count(phyd, "degraded"), 0);
}

static void auto_takes_the_working_gpu_that_is_named(void **state)
{
    struct manager *manager = *state;
    test_daemon_configure(phyd, "[cuda]\ndevice = 1\n");
    mock_gpu_use(MOCK_GPU_HOLDS_JOBS);
    assert_contains(manager_start(manager, OPTIONS("--backend", "auto", "--device", "3")),
                    "STATUS=Serving on cuda (mock 3)");
    assert_true(has_driver_open(phyd->pid));
}

/* Which routes on a host of any size. */
static const char routing_ini[] =
    "[daemon]\npoll_us = 1000\n[cpu]\nworkers = 1\nkernels = portable\n";

static void auto_times_both_processors_and_cuda_neither(void **state)
{
    struct manager *manager = *state;
    test_daemon_configure(phyd, routing_ini);
    mock_gpu_use(MOCK_GPU_WORKS);
    assert_contains(manager_start(manager, OPTIONS("--backend", "auto")), "Serving on cuda");
    assert_int_equal(log_count(phyd, "us on cpu (portable, 1 worker)/cuda"), 1);
    phyctl(0, "selftest");
    phyctl(0, "status --json");
    assert_int_at(phyctl_json(0, 1), "routed", 0);
    phyctl(0, "bench msg3 --count 100");
    test_daemon_terminate(phyd);

    assert_contains(manager_start(manager, OPTIONS("--backend", "cuda")), "Serving on cuda");
    assert_int_equal(log_count(phyd, "jobs go"), 0);
}

static void a_gpu_that_faults_while_it_is_timed_has_failed(void **state)
{
    struct manager *manager = *state;
    test_daemon_configure(phyd, routing_ini);
    mock_gpu_use(MOCK_GPU_FAULTS_AFTER_SELFTEST);
    const char *ready = manager_start(manager, OPTIONS("--backend", "auto"));
    assert_contains(ready, "STATUS=Degraded: serving on cpu");
    assert_contains(ready, "failed while it was timed: device fault");
}

static void write_attribute(const char *folder, const char *device, const char *name,
                            const char *value)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, device);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/%s/%s", folder, device, name);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "%s\n", value);
    fclose(file);
}

static void only_a_display_controller_of_nvidia_is_a_gpu(void **state)
{
    (void)state;
    const char *folder = phyd->folder;
    static const struct {
        const char *address, *vendor, *class;
    } devices[] = {
        {"0000:03:00.0", "0x1a03", "0x030000"}, /* a server's own VGA */
        {"0000:05:00.0", "0x10de", "0x068000"}, /* a bridge */
        {"0000:17:00.1", "0x10de", "0x040300"}, /* audio */
        {"0000:ca:00.0", "0x10de", "0x030200"},
    };
    assert_false(gpu_is_present("/nonexistent"));
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        assert_false(gpu_is_present(folder));
        write_attribute(folder, devices[i].address, "vendor", devices[i].vendor);
        write_attribute(folder, devices[i].address, "class", devices[i].class);
    }
    assert_true(gpu_is_present(folder));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return mock_gpu_main(argc, argv);
    const struct CMUnitTest tests[] = {
        MANAGED_TEST(auto_serves_degraded_on_the_same_socket_and_pid),
        MANAGED_TEST(settings_from_a_pipe_outlast_a_failed_gpu_and_a_reload),
        MANAGED_TEST(cuda_exits_and_is_never_ready),
        MANAGED_TEST(a_machine_with_no_gpu_is_not_degraded),
        MANAGED_TEST(auto_takes_the_working_gpu_that_is_named),
        MANAGED_TEST(auto_times_both_processors_and_cuda_neither),
        MANAGED_TEST(a_gpu_that_faults_while_it_is_timed_has_failed),
        MANAGED_TEST(only_a_display_controller_of_nvidia_is_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
