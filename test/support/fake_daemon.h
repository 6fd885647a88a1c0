/* Speaks enough of the protocol to be connected to, and does on cue what a real daemon can't be
 * made to. It serves one client at a time, and completes no job. Failures fail the test. */
#ifndef TEST_SUPPORT_FAKE_DAEMON_H
#define TEST_SUPPORT_FAKE_DAEMON_H

#include "test/support/phyctl.h"

/* In the folder of `phyd`, which need not be running. */
#define FAKE_SOCKET "fake.sock"

/* As under socket activation, the test holds the listener, whoever answers on it. */
extern int fake_listener_fd;
int fake_setup(void **state);
int fake_teardown(void **state);
#define FAKE_TEST(test) cmocka_unit_test_setup_teardown(test, fake_setup, fake_teardown)

/* The test itself plays the daemon, one answer at a time. */

/* Waits until the client asks for the status, and welcomes it first if it has no connection. */
void fake_await_request(void);
/* The same, and answers. It releases the status. */
void fake_answer(json_t *status);
/* The same with any text. */
void fake_answer_text(const char *text);
void fake_hang_up(void);
/* Waits for a connection, and refuses it. */
void fake_refuse(const char *reason);
/* Runs phyctl to its end, with this status, and requires success. */
void fake_run_phyctl(const char *arguments, json_t *status);

/* Or a process of its own does, since libphyd watches for its daemon's process to end. */

enum fake_ending {
    FAKE_FALLS_SILENT, /* at the next request */
    /* Like a process whose GPU is still at work: takes a job, hangs up, and lives on. */
    FAKE_HANGS_UP_ON_A_JOB,
};

enum {
    FAKE_LAST_WORD = 0x5a
};

/* It grants so many requests before its ending. */
void fake_start(enum phyd_backend backend, unsigned replies, enum fake_ending ending);
void fake_await_ending(void);
/* It writes FAKE_LAST_WORD to the arena's first byte, and exits. */
void fake_end(void);

#endif
