/* How the daemon starts, idles, stops and dies. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "daemon/exit_status.h"
#include "test/support/phyctl.h"

enum {
    JOBS = 40,
    COOKIES = 7,
};

static char output[4096];

/* Runs a program to its end, or until it says that it is ready. Returns its exit status, and leaves
 * what it printed in `output`. */
static int run(const char *name, const char *const arguments[])
{
    char *program = test_program(name);
    char *argv[8] = {program};
    for (size_t i = 0; arguments[i]; i++)
        argv[i + 1] = (char *)arguments[i];
    int ends[2];
    assert_return_code(pipe2(ends, O_CLOEXEC), errno);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t pid;
    assert_int_equal(posix_spawn(&pid, program, &actions, NULL, argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    free(program);
    close(ends[1]);

    size_t length = 0;
    output[0] = '\0';
    for (ssize_t got; (got = read(ends[0], output + length, sizeof output - 1 - length)) > 0;) {
        length += (size_t)got;
        output[length] = '\0';
        if (strstr(output, "is ready"))
            kill(pid, SIGINT);
    }
    close(ends[0]);
    int status = child_wait(pid);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

#define RUN(name, ...) run(name, (const char *const[]){__VA_ARGS__, NULL})

static void the_example_decodes_its_msg3(void **state)
{
    (void)state;
    setenv("PHYD_SOCKET", phyd->socket, 1);
    assert_int_equal(RUN("example_msg3", NULL), 0);
    assert_contains(output, "Msg3 decoded on ");
    assert_contains(output, phyd_backend_name(test_backend()));

    setenv("PHYD_SOCKET", folder_path("absent.sock"), 1);
    assert_int_equal(RUN("example_msg3", NULL), EXIT_FAILURE);
    assert_contains(output,
                    "absent.sock: No such file or directory (start phyd, or set PHYD_SOCKET");
}

static void the_slot_loop_sends_its_slots(void **state)
{
    (void)state;
    setenv("PHYD_SOCKET", phyd->socket, 1);
    assert_int_equal(RUN("example_slot_loop", NULL), 0);
    assert_contains(output, "40 slots sent on ");
    assert_contains(output, phyd_backend_name(test_backend()));
    /* Each antenna has an amplitude of 4096 on 1272 of 1536 subcarriers. */
    assert_contains(output, "-18.9 dBFS, 0 samples clipped");
}

static void bad_usage_is_explained(void **state)
{
    (void)state;
    assert_int_equal(RUN("phyd", "--version"), 0);
    assert_string_equal(output, "phyd " PHYD_VERSION "\n");
    assert_int_equal(RUN("phyd", "--help"), 0);
    assert_contains(output, "--backend auto|cuda|cpu");
    assert_int_equal(RUN("phyd", "--socket", phyd->socket, "--backend", "gpu"), EXIT_USAGE);
    assert_contains(output, "--backend is 'gpu', but must be auto or cuda or cpu");
    assert_int_equal(RUN("phyd", "--socket", phyd->socket, "--verbose"), EXIT_USAGE);
    assert_int_equal(RUN("phyd", "--socket", phyd->socket, "phyd.conf"), EXIT_USAGE);
    assert_int_equal(RUN("phyd", "--socket", phyd->socket, "--config", phyd->log_path), EXIT_USAGE);
    assert_contains(output, "phyd.log:1: ");
}

static void without_a_gpu_auto_takes_the_cpu_and_cuda_refuses(void **state)
{
    (void)state;
    char config[128];
    snprintf(config, sizeof config, "%s", folder_path("no-gpu.conf"));
    put_text("no-gpu.conf", "[cuda]\ndevice = 255\n");

    const char *socket = folder_path("second.sock");
    assert_int_equal(RUN("phyd", "--config", config, "--socket", socket, "--backend", "cuda"),
                     EXIT_NO_BACKEND);
    assert_contains(output, "can't open the cuda backend: ");
    assert_int_equal(RUN("phyd", "--config", config, "--socket", socket), 0);
    assert_contains(output, "backend auto takes cpu, since cuda is unavailable: ");
    assert_contains(output, "passed its self-test");
    assert_contains(strstr(output, "passed its self-test"), "is ready");
}

static void a_live_socket_or_another_file_is_left_alone(void **state)
{
    (void)state;
    assert_int_equal(RUN("phyd", "--socket", phyd->socket), EXIT_FAILURE);
    assert_contains(output, "another process is listening");
    assert_int_equal(RUN("phyd", "--socket", phyd->log_path), EXIT_FAILURE);
    assert_contains(output, "is not a socket");
    assert_int_equal(RUN("phyd", "--socket", folder_path("absent/0.sock")), EXIT_FAILURE);
    assert_contains(output, "can't make a socket in");

    assert_int_equal(log_count(phyd, "is ready"), 1);
    struct stat socket;
    assert_return_code(stat(phyd->socket, &socket), errno);
    assert_int_equal(socket.st_mode, S_IFSOCK | 0660);
}

static void only_a_named_capture_folder_must_be_usable(void **state)
{
    (void)state;
    char socket[128];
    snprintf(socket, sizeof socket, "%s", folder_path("second.sock"));
    assert_int_equal(RUN("phyd", "--socket", socket, "--capture-dir", phyd->captures),
                     EXIT_FAILURE);
    assert_contains(output, "captures: another phyd is using it (name another folder");
    assert_int_equal(RUN("phyd", "--socket", socket, "--capture-dir", phyd->log_path),
                     EXIT_FAILURE);
    assert_contains(output, "phyd.log: Not a directory");

    setenv("STATE_DIRECTORY", phyd->folder, 1);
    assert_int_equal(RUN("phyd", "--socket", socket, "--backend", "cpu"), 0);
    assert_contains(output, folder_path("captures-2, in mode urgent"));
    setenv("STATE_DIRECTORY", phyd->log_path, 1);
    assert_int_equal(RUN("phyd", "--socket", socket, "--backend", "cpu"), 0);
    assert_contains(output, "Not a directory; trying the next place");
    assert_contains(output, folder_path("phyd/captures, in mode urgent"));
    unsetenv("STATE_DIRECTORY");
    assert_int_equal(RUN("phyd", "--socket", socket, "--backend", "cpu"), 0);
    assert_contains(output, folder_path("phyd/captures, in mode urgent"));
}

static unsigned long ticks(void)
{
    return thread_ticks(phyd->pid, "(phyd-dispatch)") + thread_ticks(phyd->pid, "(phyd-recorder)") +
           thread_ticks(phyd->pid, "(phyd-writer)");
}

static bool uses_no_processor_time(void)
{
    unsigned long before = ticks();
    usleep(300 * 1000);
    return ticks() == before;
}

static void an_idle_daemon_sleeps_and_a_job_wakes_it(void **state)
{
    (void)state;
    struct rig *rig = rig_open_small(phyd, NULL, 1);
    rig_check_service(rig);
    assert_eventually(uses_no_processor_time());
    rig_check_service(rig);
    rig_close(rig);
}

enum style {
    POLLING,
    WAITING,
    WATCHING_THE_DESCRIPTOR,
    STYLES,
};

struct mourner {
    struct rig *rig;
    enum style style;
    pthread_t thread;
    struct phyd_completion completions[JOBS + 3];
    unsigned count;
    int last_result;
};

static int collect(struct mourner *mourner, struct phyd_completion *completions, unsigned capacity)
{
    struct phyd_queue *queue = mourner->rig->queue;
    if (mourner->style == WAITING)
        return phyd_wait(queue, completions, capacity, -1);
    if (mourner->style == WATCHING_THE_DESCRIPTOR && phyd_queue_arm(queue) == 0)
        poll(&(struct pollfd){.fd = phyd_queue_fd(queue), .events = POLLIN}, 1, -1);
    return phyd_poll(queue, completions, capacity);
}

static void *collect_to_the_end(void *argument)
{
    struct mourner *mourner = argument;
    while (mourner->count <= JOBS &&
           (mourner->last_result = collect(mourner, mourner->completions + mourner->count, 3)) >= 0)
        mourner->count += (unsigned)mourner->last_result;
    return NULL;
}

/* Cookies repeat, with and without a different kind. */
static struct phyd_job doomed_job(unsigned index)
{
    return index % 2 ? workload_encode(index % COOKIES) : workload_noise(index % COOKIES, 1);
}

static void check_mourner(struct mourner *mourner)
{
    assert_int_equal(mourner->last_result, -ENOTCONN);
    assert_int_equal(mourner->count, JOBS);
    assert_int_equal(mourner->completions[0].status, PHYD_CRC_FAILED);
    int balance[COOKIES][PHYD_LDPC_DECODE + 1] = {{0}};
    for (unsigned i = 0; i < JOBS; i++) {
        const struct phyd_completion *done = &mourner->completions[i];
        assert_true(i == 0 || done->status == PHYD_DISCONNECTED);
        assert_true(done->cookie < COOKIES && done->kind <= PHYD_LDPC_DECODE);
        balance[done->cookie][done->kind]++;
        balance[doomed_job(i).cookie][doomed_job(i).kind]--;
    }
    static const int even[COOKIES][PHYD_LDPC_DECODE + 1];
    assert_memory_equal(balance, even, sizeof even);

    struct phyd_job job = doomed_job(0);
    struct phyd_queue *queue;
    assert_int_equal(phyd_submit(mourner->rig->queue, &job, 1), -ENOTCONN);
    assert_int_equal(phyd_queue_arm(mourner->rig->queue), 1);
    assert_int_equal(phyd_queue_open(mourner->rig->connection, 1, &queue), -ENOTCONN);
    assert_int_equal(phyd_queue_close(mourner->rig->queue), 0);
}

/* Each client has one result that it has not collected, and the rest of its jobs waiting. */
static void a_killed_daemon_disconnects_each_waiting_job_once(void **state)
{
    (void)state;
    struct phyd_job jobs[JOBS];
    for (unsigned i = 0; i < JOBS; i++)
        jobs[i] = doomed_job(i);
    static struct mourner mourners[STYLES];
    for (enum style style = 0; style < STYLES; style++) {
        mourners[style].style = style;
        mourners[style].rig = rig_open_small(phyd, NULL, JOBS);
        assert_int_equal(phyd_submit(mourners[style].rig->queue, jobs, 1), 0);
        assert_eventually(phyd_queue_arm(mourners[style].rig->queue) == 1);
    }
    freeze_process(phyd->pid);
    for (struct mourner *each = mourners; each < mourners + STYLES; each++) {
        assert_int_equal(phyd_submit(each->rig->queue, jobs + 1, JOBS - 1), 0);
        assert_int_equal(pthread_create(&each->thread, NULL, collect_to_the_end, each), 0);
    }
    usleep(50 * 1000);
    test_daemon_kill(phyd);

    for (struct mourner *each = mourners; each < mourners + STYLES; each++) {
        struct timespec limit = {.tv_sec = time(NULL) + TEST_PATIENCE_MS / 1000};
        assert_int_equal(pthread_timedjoin_np(each->thread, NULL, &limit), 0);
        check_mourner(each);
        rig_close(each->rig);
    }
}

static void a_stale_socket_is_replaced(void **state)
{
    (void)state;
    if (phyd->pid)
        test_daemon_kill(phyd);
    struct phyd *connection;
    assert_int_equal(phyd_connect(&(struct phyd_options){.socket = phyd->socket}, &connection),
                     -ECONNREFUSED);
    test_daemon_restart(phyd);
    struct rig *rig = rig_open_small(phyd, NULL, 1);
    rig_check_service(rig);
    rig_close(rig);
}

/* One sequence, so that all but one of its jobs are waiting at any time. */
static void with_no_drain_sigterm_cancels_what_has_not_started(void **state)
{
    (void)state;
    assert_true(test_daemon_reload(phyd, "[daemon]\ndrain_ms = 0\n"));
    const unsigned count = 4096;
    struct rig *rig = rig_open_small(phyd, NULL, count);
    for (unsigned i = 0; i < count; i++)
        rig_send(rig, workload_slow_noise(i, 1));
    assert_int_equal(rig_wait(rig).status, PHYD_CRC_FAILED);
    test_daemon_terminate(phyd);
    assert_int_equal(access(phyd->socket, F_OK), -1);

    uint64_t last_finished = 0, first_cancelled = count;
    for (unsigned i = 1; i < count; i++) {
        struct phyd_completion done = rig_wait(rig);
        assert_int_equal(done.status, done.launched_ns ? PHYD_CRC_FAILED : PHYD_CANCELLED);
        if (done.launched_ns)
            last_finished = done.cookie;
        else if (done.cookie < first_cancelled)
            first_cancelled = done.cookie;
    }
    assert_int_equal(first_cancelled, last_finished + 1);
    assert_true(first_cancelled < count);
    struct phyd_completion none;
    assert_int_equal(phyd_wait(rig->queue, &none, 1, -1), -ENOTCONN);
    rig_close(rig);
}

static void close_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
}

static void assert_standard_descriptors_lead_nowhere(pid_t pid)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        char link[64], target[64] = "";
        snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)pid, fd);
        assert_return_code(readlink(link, target, sizeof target - 1), errno);
        assert_string_equal(target, "/dev/null");
    }
}

static void closed_standard_descriptors_lead_nowhere(void **state)
{
    (void)state;
    if (getenv("PHYD_TEST_WRAPPER"))
        skip(); /* which would take the descriptors itself */
    struct test_daemon *mute = test_daemon_prepare(NULL);
    mute->before_exec = close_standard_descriptors;
    test_daemon_spawn(mute);
    mute->pid = mute->child;
    struct phyd *connection;
    assert_eventually(phyd_connect(&(struct phyd_options){.socket = mute->socket}, &connection) ==
                      0);
    assert_standard_descriptors_lead_nowhere(mute->pid);
    phyd_close(connection);
    test_daemon_stop(mute);
}

/* It is looked at while it waits for its input. */
static void phyctl_opens_no_file_as_a_standard_descriptor(void **state)
{
    (void)state;
    char *program = test_program("phyctl");
    const char *input = folder_path("pipe.data");
    assert_return_code(mkfifo(input, 0600), errno);
    pid_t pid = fork();
    if (pid == 0) {
        close_standard_descriptors();
        execl(program, program, "replay", "--socket", phyd->socket, input, NULL);
        _exit(EXIT_FAILURE);
    }
    free(program);
    int writer;
    assert_eventually((writer = open(input, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0);
    assert_standard_descriptors_lead_nowhere(pid);
    close(writer);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_example_decodes_its_msg3),
        cmocka_unit_test(the_slot_loop_sends_its_slots),
        cmocka_unit_test(bad_usage_is_explained),
        cmocka_unit_test(without_a_gpu_auto_takes_the_cpu_and_cuda_refuses),
        cmocka_unit_test(a_live_socket_or_another_file_is_left_alone),
        cmocka_unit_test(only_a_named_capture_folder_must_be_usable),
        cmocka_unit_test(an_idle_daemon_sleeps_and_a_job_wakes_it),
        cmocka_unit_test(a_killed_daemon_disconnects_each_waiting_job_once),
        cmocka_unit_test(a_stale_socket_is_replaced),
        cmocka_unit_test(closed_standard_descriptors_lead_nowhere),
        cmocka_unit_test(phyctl_opens_no_file_as_a_standard_descriptor),
        cmocka_unit_test(with_no_drain_sigterm_cancels_what_has_not_started),
    };
    /* It polls on any machine, so that it has a reason to be busy. */
    phyd = test_daemon_start("[daemon]\npoll_us = 1000\n[fft]\nsizes = 1536\n");
    /* Daemons with no --capture-dir must not find the user's own. */
    unsetenv("STATE_DIRECTORY");
    setenv("XDG_STATE_HOME", phyd->folder, 1);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
