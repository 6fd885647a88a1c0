/* A socket in phyctl's folder on which the test itself plays the daemon, one answer at a time, and
 * the statuses that it gives. Failures fail the test. */
#ifndef TEST_INTEGRATION_WATCH_SCRIPTED_DAEMON_H
#define TEST_INTEGRATION_WATCH_SCRIPTED_DAEMON_H

#include "test/support/phyctl.h"

#define SCRIPTED "--socket scripted.sock"

/* A quote, a backslash, a newline, an escape sequence, a right-to-left override and a wide
 * character; then the same as phyctl shows it. */
#define AWKWARD_NAME "a\"b\\c\nd\033[2J\xe2\x80\xae\xe5\x9f\xba"
#define AWKWARD_NAME_SHOWN "a\"b\\c\\x0ad\\x1b[2J\\xe2\\x80\\xae\xe5\x9f\xba"

/* cmocka fixtures, for a group that has called phyd = test_daemon_start(NULL). */
int scripted_setup(void **state);
int scripted_teardown(void **state);
#define SCRIPTED_TEST(test) cmocka_unit_test_setup_teardown(test, scripted_setup, scripted_teardown)

/* Waits until phyctl asks for the status, and welcomes it first if it has no connection. */
void scripted_await_request(void);
/* The same, and answers. It releases the status. */
void scripted_answer(json_t *status);
/* The same with any text. */
void scripted_answer_text(const char *text);

void scripted_hang_up(void);
/* Waits for a connection, and refuses it. */
void scripted_refuse(const char *reason);

/* Runs phyctl to its end, with this status, and requires success. */
void scripted_run(const char *arguments, json_t *status);

/* What version 0.1.0 gives: 10 jobs, all of one client. */
json_t *old_status(void);
/* The same daemon with today's keys. Its latency buckets end at 10, 100 and 2500 us. */
json_t *new_status(void);

/* Adds a client like the first, on the connection of this number, and returns it. */
json_t *add_client(json_t *status, const char *name, int number);
json_t *client_at(const json_t *status, size_t index);

#endif
