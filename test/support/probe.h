/* Looks at a running daemon from outside: at its log, and through /proc. Failures fail the test. */
#ifndef TEST_SUPPORT_PROBE_H
#define TEST_SUPPORT_PROBE_H

#include <phyd/phyd.h>
#include <unistd.h>

#include "test/support/check.h"
#include "test/support/daemon.h"

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" is not in \"%s\"", part, text);                                       \
    } while (0)

#define assert_eventually(condition)                                                               \
    for (uint64_t give_up_ns = phyd_now_ns() + TEST_PATIENCE_NS; !(condition); usleep(1000))       \
    assert_true(phyd_now_ns() < give_up_ns && #condition)

/* How often `part` is in the log. */
unsigned log_count(const struct test_daemon *daemon, const char *part);

unsigned open_descriptors(pid_t pid);

int64_t resident_bytes(pid_t pid);
bool has_locked_memory(pid_t pid);

/* Of arenas, queues and io_urings. */
unsigned shared_mappings(pid_t pid);

/* Sends SIGSTOP, and waits until every thread has stopped. */
void freeze_process(pid_t pid);

/* There must be exactly one. */
pid_t thread_named(pid_t pid, const char *name);

/* Processor time of the thread named `name`, in clock ticks. */
unsigned long thread_ticks(pid_t pid, const char *name);

#endif
