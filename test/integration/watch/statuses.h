/* Statuses for the fake daemon to give. */
#ifndef TEST_INTEGRATION_WATCH_STATUSES_H
#define TEST_INTEGRATION_WATCH_STATUSES_H

#include "test/support/fake_daemon.h"

/* A quote, a backslash, a newline, an escape sequence, a right-to-left override and a wide
 * character; then the same as phyctl shows it. */
#define AWKWARD_NAME "a\"b\\c\nd\033[2J\xe2\x80\xae\xe5\x9f\xba"
#define AWKWARD_NAME_SHOWN "a\"b\\c\\x0ad\\x1b[2J\\xe2\\x80\\xae\xe5\x9f\xba"

/* What version 0.1.0 gives: 10 jobs, all of one client. */
json_t *old_status(void);
/* The same daemon with today's keys. Its latency buckets end at 10, 100 and 2500 us. */
json_t *new_status(void);

/* Adds a client like the first, on the connection of this number, and returns it. */
json_t *add_client(json_t *status, const char *name, int number);
json_t *client_at(const json_t *status, size_t index);

#endif
