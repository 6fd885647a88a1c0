/* What a client of libphyd sees when its daemon restarts. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "client/lib/queue.h"
#include "proto/clock.h"
#include "test/support/rig.h"

#define RECONNECTOR "(phyd-reconnect)"

enum {
    DEPTH = 16,
    MAX_QUEUES = 3,
    QUIET_MS = 50,
};

static const char usual_config[] = "[harq]\nmemory_mib = 64\n[limits]\nclient_queues = 3\n";

static struct rig *rig;
static struct phyd_completion done;

static int set_up(void **state)
{
    (void)state;
    if (!phyd->pid)
        test_daemon_restart(phyd);
    rig = rig_open_small(phyd, "survivor", DEPTH);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rig_close(rig);
    assert_int_equal(shared_mappings(getpid()), 0);
    return 0;
}

static bool serves_generation(const struct phyd *connection, uint32_t wanted)
{
    uint32_t generation;
    return phyd_connection_state(connection, &generation) == 0 && generation == wanted;
}

static void restart_as_generation(uint32_t generation)
{
    if (phyd->pid)
        test_daemon_kill(phyd);
    test_daemon_restart(phyd);
    assert_eventually(serves_generation(rig->connection, generation));
}

static int submit(struct phyd_queue *queue, uint64_t cookie)
{
    struct phyd_job job = workload_encode(cookie);
    return phyd_submit(queue, &job, 1);
}

static void jobs_are_disconnected_and_the_loss_reported_though_the_daemon_is_back(void **state)
{
    (void)state;
    for (uint32_t generation = 2; generation <= 3; generation++) {
        freeze_process(phyd->pid);
        for (unsigned cookie = 0; cookie < DEPTH; cookie++)
            assert_int_equal(submit(rig->queue, cookie), 0);
        restart_as_generation(generation);

        unsigned cookies = 0;
        for (unsigned i = 0; i < DEPTH; i++) {
            assert_int_equal(submit(rig->queue, 0), -ENOTCONN);
            assert_int_equal(phyd_poll(rig->queue, &done, 1), 1);
            assert_int_equal(done.status, PHYD_DISCONNECTED);
            cookies |= 1U << done.cookie;
        }
        assert_int_equal(cookies, (1U << DEPTH) - 1);
        assert_int_equal(phyd_poll(rig->queue, &done, 1), -ENOTCONN);
        assert_ptr_equal(phyd_arena(rig->connection), rig->arena);
        rig_check_service(rig);
    }
    assert_true(log_count(phyd, "survivor") > 0);
}

static void each_idle_queue_reports_each_loss(void **state)
{
    (void)state;
    struct rig other = *rig;
    assert_int_equal(phyd_queue_open(rig->connection, 1, &other.queue), 0);
    restart_as_generation(2);
    assert_int_equal(submit(rig->queue, 0), -ENOTCONN);
    rig_check_service(rig);
    /* A caller may drain its queue once a submission has failed. */
    assert_int_equal(submit(other.queue, 0), -ENOTCONN);
    assert_int_equal(phyd_wait(other.queue, &done, 1, TEST_PATIENCE_NS), -ENOTCONN);

    /* It never used the second daemon, but may rely on weights that the other queue left there. */
    restart_as_generation(3);
    assert_int_equal(submit(other.queue, 0), -ENOTCONN);
    rig_check_service(&other);
}

static void the_descriptor_wakes_for_the_loss_and_the_return_and_not_between(void **state)
{
    (void)state;
    int fd = phyd_queue_fd(rig->queue);
    assert_int_equal(phyd_queue_arm(rig->queue), 0);
    test_daemon_kill(phyd);
    assert_true(is_readable(fd, TEST_PATIENCE_MS));
    assert_eventually(phyd_queue_arm(rig->queue) == 1);
    for (unsigned i = 0; i < 3; i++)
        assert_int_equal(phyd_queue_arm(rig->queue), 1);
    assert_int_equal(phyd_poll(rig->queue, &done, 1), -ENOTCONN);
    assert_int_equal(phyd_queue_arm(rig->queue), 1);

    unsigned wake_ups = 0;
    do {
        assert_int_equal(phyd_poll(rig->queue, &done, 1), -ENOTCONN);
        assert_int_equal(submit(rig->queue, 0), -ENOTCONN);
        assert_int_equal(phyd_queue_arm(rig->queue), 0);
        assert_in_range(wake_ups++, 0, 1);
    } while (is_readable(fd, QUIET_MS));

    test_daemon_restart(phyd);
    do
        assert_true(is_readable(fd, TEST_PATIENCE_MS));
    while (phyd_queue_arm(rig->queue) == 0);
    assert_int_equal(phyd_poll(rig->queue, &done, 1), 0);
    assert_int_equal(phyd_queue_fd(rig->queue), fd);
    assert_eventually(phyd_queue_arm(rig->queue) == 0 && !is_readable(fd, QUIET_MS));
    assert_int_equal(submit(rig->queue, 0), 0);
    assert_true(is_readable(fd, TEST_PATIENCE_MS));
}

static void queues_close_at_any_time_and_open_when_the_daemon_is_back(void **state)
{
    (void)state;
    struct phyd_queue *queues[MAX_QUEUES] = {rig->queue}, *refused;
    for (unsigned i = 1; i < MAX_QUEUES; i++)
        assert_int_equal(phyd_queue_open(rig->connection, 1, &queues[i]), 0);
    test_daemon_terminate(phyd);
    char *status;
    assert_int_equal(phyd_daemon_status(rig->connection, &status), -ENOTCONN);
    assert_int_equal(phyd_queue_open(rig->connection, 1, &refused), -ENOTCONN);
    assert_int_equal(phyd_queue_close(queues[0]), 0);
    assert_eventually(phyd_connection_wait(rig->connection, NS_PER_MS) == -ETIMEDOUT &&
                      strstr(phyd_error(), "phyd.sock: No such file or directory"));

    restart_as_generation(2);
    assert_int_equal(rig_count(rig, "pid"), phyd->pid);
    assert_int_equal(phyd_queue_close(queues[1]), 0);
    for (unsigned open = 1; open < MAX_QUEUES; open++) {
        assert_int_equal(phyd_queue_open(rig->connection, 1, &rig->queue), 0);
        rig_check_service(rig);
    }
    assert_int_equal(phyd_queue_open(rig->connection, 1, &refused), -EMFILE);
}

static void a_daemon_that_refuses_is_tried_again_and_its_reason_kept(void **state)
{
    (void)state;
    struct phyd_queue *surplus;
    assert_int_equal(phyd_queue_open(rig->connection, 1, &surplus), 0);
    test_daemon_kill(phyd);
    assert_int_equal(phyd_wait(rig->queue, &done, 1, TEST_PATIENCE_NS), -ENOTCONN);
    test_daemon_configure(phyd, "[limits]\nclient_queues = 1\n");
    test_daemon_restart(phyd);
    test_daemon_configure(phyd, usual_config);
    assert_eventually(phyd_connection_wait(rig->connection, 0) == -ETIMEDOUT &&
                      strstr(phyd_error(), "[limits] client_queues"));
    assert_int_equal(submit(rig->queue, 0), -ENOTCONN);

    assert_int_equal(phyd_queue_close(surplus), 0);
    assert_int_equal(phyd_connection_wait(rig->connection, TEST_PATIENCE_NS), 0);
    rig_check_service(rig);
    test_daemon_kill(phyd);
}

static void a_client_that_was_expelled_comes_back(void **state)
{
    (void)state;
    const struct rings *rings = rig->queue->rings;
    rings->view.memory->submission_ring.tail = UINT32_MAX / 2;
    eventfd_write(rings->doorbell_fd, 1);
    assert_int_equal(phyd_wait(rig->queue, &done, 1, TEST_PATIENCE_NS), -ENOTCONN);
    assert_int_equal(phyd_connection_wait(rig->connection, -1), 0);
    assert_true(serves_generation(rig->connection, 2));
    rig_check_service(rig);
}

static struct phyd *connect_from(const char *folder, const char *path)
{
    struct phyd *connection;
    assert_return_code(chdir(folder), errno);
    struct phyd_options options = {.socket = path, .timeout_ms = TEST_PATIENCE_MS};
    assert_int_equal(phyd_connect(&options, &connection), 0);
    return connection;
}

static void a_relative_path_keeps_its_meaning(void **state)
{
    (void)state;
    int home_fd = open(".", O_PATH | O_CLOEXEC);
    char deep[2 * CONTROL_PATH_BYTES];
    snprintf(deep, sizeof deep, "%s/%0*d", phyd->folder, CONTROL_PATH_BYTES, 0);
    assert_return_code(mkdir(deep, 0700), errno);
    struct phyd *near = connect_from(phyd->folder, "phyd.sock");
    struct phyd *far = connect_from(deep, "../phyd.sock");
    assert_return_code(fchdir(home_fd), errno);
    close(home_fd);
    restart_as_generation(2);
    assert_eventually(serves_generation(near, 2) && serves_generation(far, 2));
    phyd_close(near);
    phyd_close(far);
}

static void a_child_may_close_its_copy(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        rig_close(rig);
        _exit(EXIT_SUCCESS);
    }
    assert_int_equal(child_wait(child), 0);
    rig_check_service(rig);
    restart_as_generation(2);
}

/* A child of fork() has no reconnector, which is like having one that never gets a processor. */
static void a_queue_reports_a_loss_with_no_help_from_the_thread(void **state)
{
    (void)state;
    freeze_process(phyd->pid);
    assert_int_equal(submit(rig->queue, 0), 0);
    pid_t child = fork();
    if (child == 0) {
        alarm(TEST_PATIENCE_MS / 1000);
        while (phyd_poll(rig->queue, &done, 1) == 0)
            usleep(1000);
        _exit(done.status != PHYD_DISCONNECTED || phyd_poll(rig->queue, &done, 1) != -ENOTCONN);
    }
    test_daemon_kill(phyd);
    assert_int_equal(child_wait(child), 0);
}

static uint64_t context_switches(pid_t thread)
{
    return proc_status(thread, "voluntary_ctxt_switches:", 10) +
           proc_status(thread, "nonvoluntary_ctxt_switches:", 10);
}

static bool sleeps_through_traffic(pid_t thread)
{
    uint64_t before = context_switches(thread);
    rig_check_service(rig);
    rig_client_count(rig);
    usleep(QUIET_MS * 1000);
    return context_switches(thread) == before;
}

static void the_thread_takes_no_signal_priority_or_time(void **state)
{
    (void)state;
    rig_close(rig);
    /* Where real-time priority is forbidden, another policy shows what the thread inherits. */
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) < 0)
        assert_return_code(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), errno);
    rig = rig_open_small(phyd, NULL, 1);
    assert_return_code(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}), errno);

    assert_eventually(proc_count(getpid(), "task/*/stat", RECONNECTOR) == 1);
    pid_t thread = thread_named(getpid(), RECONNECTOR);
    assert_int_equal(sched_getscheduler(thread), SCHED_OTHER);
    assert_eventually(sleeps_through_traffic(thread));
    const uint64_t usual = 1 << (SIGINT - 1) | 1 << (SIGTERM - 1) | 1 << (SIGALRM - 1);
    assert_int_equal(proc_status(thread, "SigBlk:", 16) & usual, usual);
}

static void a_flag_turns_it_off(void **state)
{
    (void)state;
    struct phyd *mortal;
    struct phyd_queue *queue;
    struct phyd_options options = {.socket = phyd->socket, .timeout_ms = TEST_PATIENCE_MS};
    options.flags = PHYD_NO_RECONNECT << 1;
    assert_int_equal(phyd_connect(&options, &mortal), -EINVAL);
    assert_contains(phyd_error(), "unknown flag");
    options.flags = PHYD_NO_RECONNECT;
    assert_int_equal(phyd_connect(&options, &mortal), 0);
    assert_int_equal(phyd_queue_open(mortal, 1, &queue), 0);
    assert_int_equal(phyd_connection_wait(mortal, 0), 0);
    assert_eventually(proc_count(getpid(), "task/*/stat", RECONNECTOR) == 1);

    restart_as_generation(2);
    for (unsigned i = 0; i < 3; i++) {
        assert_int_equal(phyd_queue_arm(queue), 1);
        assert_true(is_readable(phyd_queue_fd(queue), 0));
        assert_int_equal(phyd_poll(queue, &done, 1), -ENOTCONN);
        assert_int_equal(submit(queue, 0), -ENOTCONN);
    }
    assert_int_equal(phyd_connection_wait(mortal, -1), -ENOTCONN);
    phyd_close(mortal);
}

static bool standard_descriptors_are_closed(void)
{
    return fcntl(0, F_GETFD) < 0 && fcntl(1, F_GETFD) < 0 && fcntl(2, F_GETFD) < 0;
}

static void closed_standard_descriptors_stay_closed_through_a_reconnect(void **state)
{
    (void)state;
    int saved[STDERR_FILENO + 1];
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(fd);
    }
    struct rig *mute = rig_open_small(phyd, "mute", DEPTH);
    bool were_closed = standard_descriptors_are_closed();
    shutdown(mute->queue->rings->link->fd, SHUT_RDWR);
    assert_eventually(serves_generation(mute->connection, 2));
    bool are_closed = standard_descriptors_are_closed();
    assert_int_equal(submit(mute->queue, 0), -ENOTCONN);
    rig_check_service(mute);
    /* As another thread may, in the moment before a memfd is moved. */
    ssize_t written = write(mute->connection->arena_fd, "log", 3);
    rig_close(mute);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        dup2(saved[fd], fd);
        close(saved[fd]);
    }

    assert_true(were_closed);
    assert_true(are_closed);
    assert_int_equal(written, -1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(jobs_are_disconnected_and_the_loss_reported_though_the_daemon_is_back),
        TEST(each_idle_queue_reports_each_loss),
        TEST(the_descriptor_wakes_for_the_loss_and_the_return_and_not_between),
        TEST(queues_close_at_any_time_and_open_when_the_daemon_is_back),
        TEST(a_daemon_that_refuses_is_tried_again_and_its_reason_kept),
        TEST(a_client_that_was_expelled_comes_back),
        TEST(a_relative_path_keeps_its_meaning),
        TEST(a_child_may_close_its_copy),
        TEST(closed_standard_descriptors_stay_closed_through_a_reconnect),
        TEST(the_thread_takes_no_signal_priority_or_time),
        TEST(a_flag_turns_it_off),
        TEST(a_queue_reports_a_loss_with_no_help_from_the_thread),
    };
    phyd = test_daemon_start(usual_config);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
