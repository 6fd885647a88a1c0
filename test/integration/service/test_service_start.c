/* Starting under a service manager: the passed socket, readiness, and where settings come from. */
#include <signal.h>
#include <sys/socket.h>

#include "daemon/control/client_log.h"
#include "daemon/exit_status.h"
#include "proto/clock.h"
#include "test/integration/service/manager.h"
#include "test/support/raw_client.h"

static int connect_and_greet(void)
{
    int fd = raw_connect(phyd->socket);
    struct control_request hello = raw_request(CONTROL_HELLO);
    assert_int_equal(control_send(fd, &hello, sizeof hello, NULL), 0);
    return fd;
}

static void expect_welcome(int fd)
{
    assert_int_equal(raw_receive(fd, &(struct control_fds){0}).error, 0);
    close(fd);
}

static void clients_wait_on_the_passed_socket_for_each_daemon(void **state)
{
    struct manager *manager = *state;
    for (unsigned run = 0; run < 2; run++) {
        int early_fd = connect_and_greet();
        const char *ready = manager_start(manager, OPTIONS("--socket", "/nonexistent/0.sock"));
        assert_contains(ready, "\nSTATUS=Serving on cpu (");
        assert_int_equal(log_count(phyd, "passed its self-test"), 1);
        assert_int_equal(log_count(phyd, phyd->socket), 1);
        expect_welcome(early_fd);

        manager_signal(SIGTERM);
        manager_await(manager, "STOPPING=1");
        manager_expect_exit(EXIT_SUCCESS, "stopping (Terminated)");
    }
}

static void replace_passed_socket(struct manager *manager, int type, bool listens)
{
    close(manager->passed_fd);
    unlink(phyd->socket);
    manager->passed_fd = raw_bind(type, phyd->socket);
    assert_true(!listens || listen(manager->passed_fd, 1) == 0);
}

static void an_unsuitable_passed_socket_is_explained(void **state)
{
    struct manager *manager = *state;
    const struct {
        int type;
        bool listens;
        const char *count, *message;
    } cases[] = {
        {SOCK_STREAM, true, "1", "ListenSequentialPacket= with a path"},
        {SOCK_SEQPACKET, false, "1", "is not a listening SOCK_SEQPACKET Unix socket"},
        {SOCK_SEQPACKET, true, "2", "2 sockets were passed, but phyd takes one"},
        {SOCK_SEQPACKET, true, "one", "can't take the socket that LISTEN_FDS announces"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        replace_passed_socket(manager, cases[i].type, cases[i].listens);
        manager->passed_count = cases[i].count;
        manager_spawn(manager, NULL);
        manager_expect_exit(EXIT_FAILURE, cases[i].message);
        assert_null(manager_poll(manager));
        assert_return_code(access(phyd->socket, F_OK), errno);
    }
}

static void a_reload_is_announced_with_its_time_and_outcome(void **state)
{
    struct manager *manager = *state;
    manager_start(manager, NULL);
    const char *const files[] = {"[limits]\nclients = many\n", "[limits]\nclients = 3\n"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        uint64_t before_us = clock_now_ns() / NS_PER_US;
        bool taken = test_daemon_reload(phyd, files[i]);
        assert_int_equal(taken, i == 1);
        static const char start[] = "RELOADING=1\nMONOTONIC_USEC=";
        uint64_t us = strtoull(manager_await(manager, start) + strlen(start), NULL, 10);
        assert_in_range(us, before_us, clock_now_ns() / NS_PER_US);
        const char *ready = manager_await(manager, "READY=1");
        assert_int_equal(!strstr(ready, "the last reload was refused"), taken);
    }
}

static void a_signal_during_start_up_waits_for_the_server(void **state)
{
    struct manager *manager = *state;
    manager_spawn(manager, NULL);
    manager_await(manager, "STATUS=Testing the cpu backend");
    manager_signal(SIGHUP);
    manager_await(manager, "RELOADING=1");
    manager_await(manager, "READY=1");
}

static void a_status_stays_one_line(void **state)
{
    const char *ready = manager_start(*state, OPTIONS("--degraded", "one\nSTOPPING=1\xff"));
    assert_contains(ready, "STATUS=Degraded: serving on cpu (");
    assert_contains(ready, "one?STOPPING=1?");
}

static void what_a_client_repeats_is_logged_only_so_often(void **state)
{
    struct manager *manager = *state;
    manager_start(manager, NULL);
    const unsigned connections = 3 * CLIENT_LOG_BURST;
    for (unsigned i = 0; i < connections; i++)
        expect_welcome(connect_and_greet());
    test_daemon_terminate(phyd);
    assert_int_equal(log_count(phyd, "connected, with"), CLIENT_LOG_BURST);
    assert_int_equal(log_count(phyd, "200 more messages of the kind 'connected'"), 1);
}

static void check_config_only_reads_the_settings(void **state)
{
    struct manager *manager = *state;
    manager_spawn(manager, OPTIONS("--check-config", "--instance-config", "/nonexistent/0.conf"));
    manager_expect_exit(EXIT_SUCCESS, "the settings are valid");
    assert_int_equal(access(phyd->captures, F_OK), -1);
    assert_null(manager_poll(manager));

    manager_spawn(manager, OPTIONS("--check-config", "--device", "a100"));
    manager_expect_exit(EXIT_USAGE, "--device is 'a100', but must be a whole number");
    test_daemon_configure(phyd, "\n[limits]\njob_mib = 0\n");
    manager_spawn(manager, OPTIONS("--check-config"));
    manager_expect_exit(EXIT_USAGE, "phyd.conf:3: job_mib is '0', but must be none or");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MANAGED_TEST(clients_wait_on_the_passed_socket_for_each_daemon),
        MANAGED_TEST(an_unsuitable_passed_socket_is_explained),
        MANAGED_TEST(a_reload_is_announced_with_its_time_and_outcome),
        MANAGED_TEST(a_signal_during_start_up_waits_for_the_server),
        MANAGED_TEST(a_status_stays_one_line),
        MANAGED_TEST(what_a_client_repeats_is_logged_only_so_often),
        MANAGED_TEST(check_config_only_reads_the_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
