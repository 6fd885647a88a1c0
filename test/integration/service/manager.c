#include "test/integration/service/manager.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "test/support/raw_client.h"

enum {
    FIRST_PASSED_FD = 3
};

static struct manager the_manager;
static char notify_path[CONTROL_PATH_BYTES];

static void hand_over(void)
{
    const struct manager *manager = &the_manager;
    setenv("NOTIFY_SOCKET", notify_path, true);
    if (manager->watchdog_us)
        setenv("WATCHDOG_USEC", manager->watchdog_us, true);
    if (manager->stderr_fd >= 0)
        dup2(manager->stderr_fd, STDERR_FILENO);
    if (manager->passed_fd < 0)
        return;
    char pid[sizeof "-2147483648"];
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    setenv("LISTEN_PID", pid, true);
    setenv("LISTEN_FDS", manager->passed_count, true);
    dup2(manager->passed_fd, FIRST_PASSED_FD);
    dup2(manager->passed_fd, FIRST_PASSED_FD + 1);
    fcntl(FIRST_PASSED_FD, F_SETFD, 0);
    fcntl(FIRST_PASSED_FD + 1, F_SETFD, strcmp(manager->passed_count, "2") ? FD_CLOEXEC : 0);
}

int manager_setup(void **state)
{
    phyd = test_daemon_prepare(NULL);
    phyd->before_exec = hand_over;
    snprintf(notify_path, sizeof notify_path, "%s/notify", phyd->folder);
    the_manager = (struct manager){.notify_fd = raw_bind(SOCK_DGRAM, notify_path),
                                   .passed_fd = raw_bind(SOCK_SEQPACKET, phyd->socket),
                                   .passed_count = "1",
                                   .stderr_fd = -1};
    assert_return_code(listen(the_manager.passed_fd, SOMAXCONN), errno);
    *state = &the_manager;
    return 0;
}

int manager_teardown(void **state)
{
    struct manager *manager = *state;
    close(manager->notify_fd); /* first, since a full one would block the daemon */
    close(manager->passed_fd);
    test_daemon_stop(phyd);
    return 0;
}

void manager_spawn(struct manager *manager, const char *const *options)
{
    while (manager_poll(manager))
        continue;
    phyd->options = options;
    test_daemon_spawn(phyd);
    phyd->options = NULL;
    phyd->pid = phyd->child;
}

const char *manager_start(struct manager *manager, const char *const *options)
{
    manager_spawn(manager, options);
    return manager_await(manager, "READY=1");
}

const char *manager_poll(struct manager *manager)
{
    static char text[4096];
    ssize_t length = recv(manager->notify_fd, text, sizeof text - 1, MSG_DONTWAIT);
    if (length < 0)
        return NULL;
    text[length] = '\0';
    return text;
}

const char *manager_await(struct manager *manager, const char *part)
{
    for (;;) {
        raw_await_readable(manager->notify_fd);
        const char *text = manager_poll(manager);
        if (text && strstr(text, part))
            return text;
    }
}

void manager_signal(int signal_number)
{
    assert_true(phyd->pid > 0);
    assert_return_code(kill(phyd->pid, signal_number), errno);
}

void manager_expect_exit(int exit_status, const char *logged)
{
    assert_int_equal(test_daemon_await_end(phyd), W_EXITCODE(exit_status, 0));
    char *log = test_daemon_log(phyd);
    assert_contains(log, logged);
    free(log);
}
