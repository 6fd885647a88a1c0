/* Reconnection, with daemons that linger, stall, or die at the worst moment. */
#include <sys/socket.h>

#include "client/lib/queue.h"
#include "proto/clock.h"
#include "test/support/fake_daemon.h"

/* For how long a daemon that has hung up is waited for. */
#define GRACE_NS NS_PER_SECOND

enum {
    /* To a hello, and to the opening of one queue. */
    ALL_REPLIES = 2
};

static unsigned usual_descriptors;
static struct rig *rig;
static struct phyd_completion done;

static int set_up(void **state)
{
    usual_descriptors = open_descriptors(getpid());
    return fake_setup(state) || listen(fake_listener_fd, 0);
}

static int tear_down(void **state)
{
    fake_teardown(state);
    assert_int_equal(open_descriptors(getpid()), usual_descriptors);
    assert_int_equal(shared_mappings(getpid()), 0);
    return 0;
}

/* Opens the rig, and leaves it with one job that a daemon took before it hung up. */
static void lose_a_job(enum phyd_backend backend)
{
    fake_start(backend, ALL_REPLIES, FAKE_HANGS_UP_ON_A_JOB);
    rig = rig_connect(folder_path(FAKE_SOCKET), NULL, WORKLOAD_BYTES, 1);
    rig->arena[0] = 0;
    rig_send(rig, workload_encode(7));
    fake_await_ending();
    assert_eventually(phyd_connection_state(rig->connection, NULL) == -ENOTCONN);
}

static void begin_outage(void)
{
    lose_a_job(PHYD_BACKEND_CPU);
    fake_end();
    assert_int_equal(rig_wait(rig).status, PHYD_DISCONNECTED);
}

/* A machine so slow that the time of grace runs out proves nothing, and fails nothing. */
static void a_job_is_held_back_until_its_daemon_has_ended(void **state)
{
    (void)state;
    uint64_t start_ns = phyd_now_ns();
    lose_a_job(PHYD_BACKEND_CPU);
    int waited = phyd_wait(rig->queue, &done, 1, 20 * NS_PER_MS);
    bool sleeps = phyd_queue_arm(rig->queue) == 0 && !is_readable(phyd_queue_fd(rig->queue), 0);
    bool has_dialled = is_readable(fake_listener_fd, 0);
    /* It watches the process that replied, and not this one, which listens. */
    int pidfd = rig->queue->rings->link->lifeline.pidfd;
    assert_false(is_readable(pidfd, 0));
    bool in_time = phyd_now_ns() - start_ns < GRACE_NS;

    fake_end();
    assert_true(is_readable(pidfd, 0));
    if (in_time) {
        assert_int_equal(waited, -ETIMEDOUT);
        assert_true(sleeps);
        assert_false(has_dialled);
        assert_true(is_readable(phyd_queue_fd(rig->queue), TEST_PATIENCE_MS));
        assert_int_equal(phyd_poll(rig->queue, &done, 1), 1);
    }
    assert_int_equal(rig->arena[0], FAKE_LAST_WORD);
    rig_close(rig);
}

/* The waiter is a child whose parent closes, which is like a reconnector that never gets to run. */
static void a_daemon_that_never_ends_is_waited_for_only_so_long(void **state)
{
    (void)state;
    uint64_t start_ns = phyd_now_ns();
    lose_a_job(PHYD_BACKEND_CUDA);
    pid_t child = fork();
    if (child == 0) {
        alarm(TEST_PATIENCE_MS / 1000);
        _exit(phyd_wait(rig->queue, &done, 1, -1) != 1 || done.status != PHYD_DISCONNECTED ||
              done.cookie != 7);
    }
    rig_close(rig);
    assert_int_equal(child_wait(child), 0);
    assert_true(phyd_now_ns() - start_ns >= GRACE_NS);
    fake_end();
}

static void closing_a_queue_waits_for_the_daemon_likewise(void **state)
{
    (void)state;
    uint64_t start_ns = phyd_now_ns();
    lose_a_job(PHYD_BACKEND_CUDA);
    assert_int_equal(phyd_queue_close(rig->queue), 0);
    assert_true(phyd_now_ns() - start_ns >= GRACE_NS);
    fake_end();
    rig_close(rig);
}

static void daemons_that_die_during_the_reconnection_do_not_count(void **state)
{
    (void)state;
    begin_outage();
    uint32_t generation;
    for (unsigned replies = 0; replies < ALL_REPLIES; replies++) {
        fake_start(PHYD_BACKEND_CUDA, replies, FAKE_FALLS_SILENT);
        fake_await_ending();
        /* None of these may wait for the reconnector, which waits for the daemon. */
        assert_int_equal(phyd_connection_state(rig->connection, &generation), -ENOTCONN);
        assert_int_equal(phyd_connection_wait(rig->connection, 0), -ETIMEDOUT);
        assert_int_equal(phyd_submit(rig->queue, &(struct phyd_job){0}, 1), -ENOTCONN);
        assert_int_equal(phyd_wait(rig->queue, &done, 1, -1), -ENOTCONN);
        assert_eventually(phyd_queue_arm(rig->queue) == 0);
        assert_int_equal(phyd_daemon_backend(rig->connection), PHYD_BACKEND_CPU);
        fake_end();
    }

    fake_start(PHYD_BACKEND_CUDA, ALL_REPLIES, FAKE_HANGS_UP_ON_A_JOB);
    assert_int_equal(phyd_connection_wait(rig->connection, TEST_PATIENCE_NS), 0);
    assert_int_equal(phyd_connection_state(rig->connection, &generation), 0);
    assert_int_equal(generation, 2);
    assert_int_equal(phyd_daemon_backend(rig->connection), PHYD_BACKEND_CUDA);
    rig->arena[0] = 0;
    assert_int_equal(phyd_submit(rig->queue, &(struct phyd_job){0}, 1), 0);
    fake_end();
    assert_int_equal(rig->arena[0], FAKE_LAST_WORD);
    rig_close(rig);
}

/* The rig's timeout is so long that the test's own would come first, if closing waited. */
static void closing_does_not_wait_for_a_silent_daemon(void **state)
{
    (void)state;
    for (unsigned replies = 0; replies < ALL_REPLIES; replies++) {
        begin_outage();
        fake_start(PHYD_BACKEND_CPU, replies, FAKE_FALLS_SILENT);
        fake_await_ending();
        rig_close(rig);
        fake_end();
    }
}

/* The listener has room for one connection that is not accepted. */
static void closing_does_not_wait_for_a_full_backlog(void **state)
{
    (void)state;
    lose_a_job(PHYD_BACKEND_CPU);
    struct phyd *other;
    struct phyd_options hasty = {.socket = folder_path(FAKE_SOCKET), .timeout_ms = 1};
    assert_int_equal(phyd_connect(&hasty, &other), -ETIMEDOUT);
    fake_end();
    assert_eventually(phyd_connection_wait(rig->connection, 0) == -ETIMEDOUT &&
                      strstr(phyd_error(), "not accepting connections"));
    rig_close(rig);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_job_is_held_back_until_its_daemon_has_ended),
        TEST(a_daemon_that_never_ends_is_waited_for_only_so_long),
        TEST(closing_a_queue_waits_for_the_daemon_likewise),
        TEST(daemons_that_die_during_the_reconnection_do_not_count),
        TEST(closing_does_not_wait_for_a_silent_daemon),
        TEST(closing_does_not_wait_for_a_full_backlog),
    };
    phyd = test_daemon_prepare(NULL); /* for its folder: it is never started */
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
