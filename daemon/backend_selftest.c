/* Drives the known answers through a backend as the dispatcher would. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/backend.h"
#include "kernels/job/harq_store.h"
#include "kernels/job/weight_store.h"
#include "kernels/selftest/selftest.h"

#define ARENA_BYTES ((size_t)SELFTEST_CASES * SELFTEST_CASE_BYTES)

struct selftest {
    struct job_services services;
    struct job_rooms rooms;
    struct job *jobs; /* by case */
    uint8_t *arena;
    unsigned fft_points;
    bool has_faulted;
};

/* For the pages that the deep cases borrow, and then for the HARQ rounds. */
static struct harq_store *open_store(struct backend *backend)
{
    size_t wanted = (size_t)LDPC_SELFTEST_DEEP_CASES * LDPC_PAGE_BYTES;
    struct harq_memory memory = backend_harq_memory(backend);
    for (enum processor i = 0; i < PROCESSORS; i++)
        memory.bytes[i] = memory.bytes[i] < wanted ? memory.bytes[i] : wanted;
    return harq_store_create(memory, &(struct harq_limits){.client_bytes = wanted});
}

/* A size that has a plan if one fits, so that a GPU runs the FFT cases itself. */
static unsigned choose_fft_points(const struct backend_options *options)
{
    unsigned points = 0;
    for (unsigned i = 0; i < options->fft_size_count; i++)
        if (options->fft_sizes[i] <= SELFTEST_MOST_POINTS)
            points = max_unsigned(points, options->fft_sizes[i]);
    return points ? points : SELFTEST_MOST_POINTS;
}

static struct job *admit_case(struct selftest *test, unsigned index)
{
    struct job *job = &test->jobs[index];
    *job = (struct job){.request = selftest_prepare(index, test->fft_points, test->arena,
                                                    (uint64_t)index * SELFTEST_CASE_BYTES),
                        .arena = test->arena};
    job->served_class = job->request.job_class;
    job_admit(job, &test->services);
    return job;
}

/* All at once, on the processor that the first one's route leads to. False on a device fault. */
static bool run_cases(struct selftest *test, struct backend *backend, unsigned first, unsigned end)
{
    struct job *starts[2 * SELFTEST_CASES]; /* in order, second passes included */
    unsigned wanted = 0;
    enum processor processor = PROCESSOR_CPU;
    for (unsigned index = first; index < end; index++) {
        struct job *job = admit_case(test, index);
        if (index == first)
            processor = backend_processor(backend, backend_route(backend, job));
        job->processor = processor;
        job->kind->begin(job, &test->services);
        if (job->parts)
            starts[wanted++] = job;
    }
    backend = backend_of(backend, processor);

    unsigned started = 0;
    unsigned ended = 0;
    while (ended < wanted) {
        while (started < wanted && backend->ops->start(backend, starts[started]))
            started++;
        backend->ops->flush(backend);
        if (backend->ops->may_sleep(backend))
            poll(&(struct pollfd){.fd = backend->wake_fd, .events = POLLIN}, 1, -1);

        struct job *done[SELFTEST_CASES];
        int count = backend->ops->reap(backend, done, SELFTEST_CASES);
        if (count < 0)
            return false;
        for (int i = 0; i < count; i++, ended++) {
            if (!job_next_pass(done[i], &test->services))
                continue;
            if (!job_prefers_cpu(done[i]))
                starts[wanted++] = done[i];
            else if (!backend_run_alone(backend, done[i], &test->services))
                return false;
        }
    }
    return true;
}

static bool check_cases(const struct selftest *test, const char *where,
                        char error[BACKEND_ERROR_BYTES])
{
    char name[SELFTEST_NAME_BYTES];
    const char *first_problem = NULL;
    unsigned wrong = 0;
    bool lacked_room = false;
    for (const struct job *job = test->jobs; job < test->jobs + SELFTEST_CASES; job++) {
        if (selftest_was_skipped(&job->request, &job->completion, &lacked_room))
            continue;
        const char *problem = selftest_check(&job->request, job->arena, &job->completion);
        if (problem && wrong++ == 0) {
            selftest_name(&job->request, name);
            first_problem = problem;
        }
    }
    if (wrong)
        snprintf(error, BACKEND_ERROR_BYTES,
                 "%u of %u known answers are wrong%s, the first in %s: %s", wrong, SELFTEST_CASES,
                 where, name, first_problem);
    return !wrong;
}

/* The code blocks together, as in service, and the rest in turn. */
static bool passes(struct selftest *test, struct backend *backend, const char *where,
                   char error[BACKEND_ERROR_BYTES])
{
    for (unsigned index = 0, end; index < SELFTEST_CASES; index = end) {
        end = max_unsigned(index + 1, LDPC_SELFTEST_CASES);
        if (!run_cases(test, backend, index, end)) {
            snprintf(error, BACKEND_ERROR_BYTES, "device fault: %.200s", backend->fault);
            test->has_faulted = true;
            return false;
        }
    }
    return check_cases(test, where, error);
}

bool backend_selftest(struct backend *backend, const struct backend_options *options,
                      char error[BACKEND_ERROR_BYTES])
{
    struct selftest test = {
        .services = {.harq = open_store(backend),
                     .weights = weight_store_create(backend->weight_memory, backend->weight_bytes,
                                                    SIZE_MAX),
                     .rooms = &test.rooms,
                     .deep_limit_bits = UINT32_MAX},
        .rooms = backend_rooms(backend),
        .jobs = calloc(SELFTEST_CASES, sizeof *test.jobs),
        .arena =
            mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .fft_points = choose_fft_points(options),
    };
    bool passed = false;
    int result = -ENOMEM;
    if (test.services.harq && test.services.weights && test.jobs && test.arena != MAP_FAILED)
        result = backend->ops->attach_arena(backend, test.arena, ARENA_BYTES);
    if (result < 0) {
        snprintf(error, BACKEND_ERROR_BYTES, "cannot give the backend %zu MiB for the cases: %s",
                 ARENA_BYTES >> 20, strerror(-result));
        goto out;
    }

    passed = passes(&test, backend, "", error) &&
             (!backend->cpu || passes(&test, backend->cpu, " on its CPU workers", error));
    /* After a fault the arena stays mapped: a kernel that hangs could still write to it. */
    if (!test.has_faulted)
        backend->ops->detach_arena(backend, test.arena, ARENA_BYTES);
    else if (backend->cpu)
        backend->cpu->ops->halt(backend->cpu);
out:
    if (test.arena != MAP_FAILED && !test.has_faulted)
        munmap(test.arena, ARENA_BYTES);
    free(test.jobs);
    weight_store_destroy(test.services.weights);
    harq_store_destroy(test.services.harq);
    return passed;
}
