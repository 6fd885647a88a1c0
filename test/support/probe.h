/* Looks at a running daemon from outside: at its log, and through /proc. Failures fail the test. */
#ifndef TEST_SUPPORT_PROBE_H
#define TEST_SUPPORT_PROBE_H

#include <phyd/phyd.h>
#include <poll.h>

#include "test/support/check.h"
#include "test/support/child.h"
#include "test/support/daemon.h"

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" is not in \"%s\"", part, text);                                       \
    } while (0)

#define assert_eventually(condition)                                                               \
    for (uint64_t give_up_ns = phyd_now_ns() + TEST_PATIENCE_NS; !(condition); usleep(1000))       \
    assert_true(phyd_now_ns() < give_up_ns && #condition)

/* As an event loop sees it. */
static inline bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

/* How often `part` is in the log. */
unsigned log_count(const struct test_daemon *daemon, const char *part);

/* How many lines hold `part`, in the files of /proc/PID that match a glob(3) pattern. */
unsigned proc_count(pid_t pid, const char *pattern, const char *part);
/* The number after `key`, such as "VmRSS:", in the status of a process or a thread. */
uint64_t proc_status(pid_t pid, const char *key, int base);

unsigned open_descriptors(pid_t pid);

int64_t resident_bytes(pid_t pid);

/* Of arenas, queues and io_urings. */
unsigned shared_mappings(pid_t pid);

/* Sends SIGSTOP, and waits until every thread has stopped. */
void freeze_process(pid_t pid);

/* There must be exactly one. */
pid_t thread_named(pid_t pid, const char *name);

/* Processor time of the thread named `name`, in clock ticks. */
unsigned long thread_ticks(pid_t pid, const char *name);

#endif
