/* Plays systemd's part for the daemon `phyd`: holds its socket, and hears its notifications.
 * Failures fail the test. */
#ifndef TEST_INTEGRATION_SERVICE_MANAGER_H
#define TEST_INTEGRATION_SERVICE_MANAGER_H

#include "test/support/rig.h"

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct manager {
    int notify_fd;
    /* A test may change these before manager_spawn(). */
    int passed_fd;            /* listens on the daemon's socket; -1 to pass none */
    const char *passed_count; /* LISTEN_FDS */
    const char *watchdog_us;  /* or NULL */
    int stderr_fd;            /* -1 for the daemon's usual log */
};

/* cmocka fixtures, which make the state a manager whose daemon is yet to be spawned. */
int manager_setup(void **state);
int manager_teardown(void **state);
#define MANAGED_TEST(test) cmocka_unit_test_setup_teardown(test, manager_setup, manager_teardown)

/* `options` may be NULL. The second also waits for READY=1, and returns that notification. */
void manager_spawn(struct manager *manager, const char *const *options);
const char *manager_start(struct manager *manager, const char *const *options);

/* A notification lasts until the next is read. The first returns NULL if none is waiting. */
const char *manager_poll(struct manager *manager);
const char *manager_await(struct manager *manager, const char *part);

void manager_signal(int signal_number);

/* Waits for the daemon to exit, and requires this status, and this text in its log. */
void manager_expect_exit(int exit_status, const char *logged);

#endif
