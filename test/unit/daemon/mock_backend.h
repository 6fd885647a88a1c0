/* A backend that finishes a job only when a test allows it, and then runs it inside reap(). */
#ifndef TEST_UNIT_DAEMON_MOCK_BACKEND_H
#define TEST_UNIT_DAEMON_MOCK_BACKEND_H

#include <stdatomic.h>

#include "daemon/backend.h"

enum {
    MOCK_MAX_JOBS = 256,
    MOCK_UNLIMITED = 1 << 30,
};

struct mock_backend {
    struct backend base;
    unsigned capacity;       /* jobs that it takes at once; set it while none runs */
    unsigned refused_kind;   /* its jobs wait on a route that is full; or 0. Set it between turns */
    unsigned sliced_kind;    /* its jobs take a third route; or 0. Likewise */
    uint64_t refused_cookie; /* there is no room for its jobs; or 0. Likewise */
    _Atomic unsigned allowed; /* how many more may finish, oldest first */
    _Atomic bool faulty;      /* reap() reports a device fault */
    _Atomic int attach_error; /* what attach_arena() returns */
    _Atomic unsigned started, flushes, arenas;
    pthread_t owner; /* the thread that opened or adopted it; no other may start a job */

    struct job *running[MOCK_MAX_JOBS]; /* a ring, indexed by `reaped`, `flushed` and `started` */
    unsigned reaped, flushed;
    struct cpu_workspace workspace;
};

void mock_open(struct mock_backend *mock, unsigned capacity);

/* Any thread may call these. */
void mock_allow(struct mock_backend *mock, unsigned jobs);
void mock_break(struct mock_backend *mock);

#endif
