/* Drives the known answers through a backend as the dispatcher would. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/backend.h"
#include "daemon/jobs/harq_store.h"
#include "kernels/ldpc/selftest.h"

#define ARENA_BYTES ((size_t)LDPC_SELFTEST_CASES * LDPC_SELFTEST_CASE_BYTES)

/* For the pages that the deep cases borrow. */
static struct harq_store *open_store(const struct backend *backend)
{
    size_t wanted = (size_t)LDPC_SELFTEST_DEEP_CASES * LDPC_PAGE_BYTES;
    size_t bytes = backend->harq_bytes < wanted ? backend->harq_bytes : wanted;
    return harq_store_create(backend->harq_memory, bytes,
                             &(struct harq_limits){.client_bytes = bytes});
}

static void begin_cases(struct job *jobs, uint8_t *arena, struct job_services *services)
{
    for (unsigned i = 0; i < LDPC_SELFTEST_CASES; i++) {
        struct job *job = &jobs[i];
        job->request = ldpc_selftest_prepare(i, arena, (uint64_t)i * LDPC_SELFTEST_CASE_BYTES);
        job->kind = job_kind_of(job->request.kind);
        job->served_class = job->request.job_class;
        job->arena = arena;
        job->kind->begin(job, services);
    }
}

/* False on a device fault. */
static bool run_cases(struct backend *backend, struct job *jobs, struct job_services *services)
{
    struct job *starts[2 * LDPC_SELFTEST_CASES]; /* in order, second passes included */
    unsigned wanted = 0;
    for (; wanted < LDPC_SELFTEST_CASES; wanted++)
        starts[wanted] = &jobs[wanted];

    unsigned started = 0;
    unsigned ended = 0;
    while (ended < wanted) {
        while (started < wanted && backend->ops->start(backend, starts[started]))
            started++;
        backend->ops->flush(backend, false);
        if (backend->ops->may_sleep(backend))
            poll(&(struct pollfd){.fd = backend->wake_fd, .events = POLLIN}, 1, -1);

        struct job *done[LDPC_SELFTEST_CASES];
        int count = backend->ops->reap(backend, done, LDPC_SELFTEST_CASES);
        if (count < 0)
            return false;
        for (int i = 0; i < count; i++, ended++)
            if (done[i]->kind->end(done[i], services))
                starts[wanted++] = done[i];
    }
    return true;
}

static bool check_cases(const struct job *jobs, char error[BACKEND_ERROR_BYTES])
{
    const struct job *first = NULL;
    const char *first_problem = NULL;
    unsigned wrong = 0;
    for (const struct job *job = jobs; job < jobs + LDPC_SELFTEST_CASES; job++) {
        const char *problem = ldpc_selftest_check(&job->request, job->arena, &job->completion);
        if (problem && wrong++ == 0) {
            first = job;
            first_problem = problem;
        }
    }
    if (first)
        snprintf(error, BACKEND_ERROR_BYTES,
                 "%u of %d known answers are wrong, the first in %s of base graph %u, Zc %u: %s",
                 wrong, LDPC_SELFTEST_CASES, first->kind->name, first->request.ldpc.base_graph,
                 first->request.ldpc.lifting, first_problem);
    return !first;
}

bool backend_selftest(struct backend *backend, char error[BACKEND_ERROR_BYTES])
{
    struct job_services services = {.harq = open_store(backend), .deep_limit_bits = UINT32_MAX};
    bool passed = false;

    struct job *jobs = calloc(LDPC_SELFTEST_CASES, sizeof *jobs);
    uint8_t *arena =
        mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int result = -ENOMEM;
    if (services.harq && jobs && arena != MAP_FAILED)
        result = backend->ops->attach_arena(backend, arena, ARENA_BYTES);
    if (result < 0) {
        snprintf(error, BACKEND_ERROR_BYTES, "cannot give the backend %zu MiB for the cases: %s",
                 ARENA_BYTES >> 20, strerror(-result));
        goto out;
    }

    begin_cases(jobs, arena, &services);
    if (!run_cases(backend, jobs, &services)) {
        snprintf(error, BACKEND_ERROR_BYTES, "device fault: %.200s", backend->fault);
        /* The arena stays mapped: a kernel that hangs could still write to it. */
        arena = MAP_FAILED;
        goto out;
    }
    passed = check_cases(jobs, error);
    backend->ops->detach_arena(backend, arena, ARENA_BYTES);
out:
    if (arena != MAP_FAILED)
        munmap(arena, ARENA_BYTES);
    free(jobs);
    harq_store_destroy(services.harq);
    return passed;
}
