#include "test/unit/daemon/mock_backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "kernels/job/run.h"
#include "kernels/job/weight_store.h"
#include "proto/clock.h"

enum {
    HARQ_BYTES = 32 * LDPC_PAGE_BYTES,
    WEIGHT_BYTES = 4 * WEIGHT_GRAIN_BYTES,
    ROOM_BYTES = 2 << 20,
};

static struct mock_backend *mock_of(struct backend *backend)
{
    return (struct mock_backend *)backend;
}

static int attach_arena(struct backend *backend, void *base, size_t bytes)
{
    (void)base, (void)bytes;
    int error = mock_of(backend)->attach_error;
    if (!error)
        mock_of(backend)->arenas++;
    return error;
}

static void detach_arena(struct backend *backend, void *base, size_t bytes)
{
    (void)base, (void)bytes;
    mock_of(backend)->arenas--;
}

static void adopt(struct backend *backend)
{
    mock_of(backend)->owner = pthread_self();
}

static enum route route(struct backend *backend, const struct job *job)
{
    bool is_uplink = job->request.kind == PHYD_PUSCH || job->request.kind == PHYD_PRACH;
    if (is_uplink && !backend->cpu)
        return ROUTE_CPU;
    if (job->request.kind == mock_of(backend)->refused_kind)
        return ROUTE_GPU_LONG;
    return job->request.kind == mock_of(backend)->sliced_kind ? ROUTE_GPU_SLICED : ROUTE_GPU;
}

static bool start(struct backend *backend, struct job *job)
{
    struct mock_backend *mock = mock_of(backend);
    if (!pthread_equal(mock->owner, pthread_self()))
        abort();
    if (mock->started - mock->reaped == mock->capacity || job->request.kind == mock->refused_kind ||
        (mock->refused_cookie && job->request.cookie == mock->refused_cookie))
        return false;
    mock->running[mock->started++ % MOCK_MAX_JOBS] = job;
    return true;
}

static void flush(struct backend *backend)
{
    struct mock_backend *mock = mock_of(backend);
    while (mock->flushed != mock->started)
        backend_note_launch(mock->running[mock->flushed++ % MOCK_MAX_JOBS], clock_now_ns());
    mock->flushes++;
}

static bool can_finish(struct mock_backend *mock)
{
    return mock->allowed && mock->reaped != mock->flushed;
}

static int reap(struct backend *backend, struct job **jobs, unsigned capacity)
{
    struct mock_backend *mock = mock_of(backend);
    if (mock->faulty) {
        snprintf(backend->fault, sizeof backend->fault, "the mock was told to break");
        return -1;
    }
    unsigned count = 0;
    for (; count < capacity && can_finish(mock); mock->allowed--) {
        struct job *job = jobs[count++] = mock->running[mock->reaped++ % MOCK_MAX_JOBS];
        for (unsigned part = 0; part < job->parts; part++)
            job->kind->run_part(job, part, &mock->workspace);
    }
    return (int)count;
}

static bool may_sleep(struct backend *backend)
{
    return !can_finish(mock_of(backend)) && !mock_of(backend)->faulty;
}

static uint64_t steps(struct backend *backend)
{
    return mock_of(backend)->reaped;
}

static void close_mock(struct backend *backend)
{
    cpu_workspace_close(&mock_of(backend)->workspace);
    free(backend->rooms.cpu.memory);
    free(backend->harq_memory);
    free(backend->weight_memory);
    close(backend->wake_fd);
}

void mock_open(struct mock_backend *mock, unsigned capacity)
{
    static const struct backend_ops ops = {
        .attach_arena = attach_arena,
        .detach_arena = detach_arena,
        .adopt = adopt,
        .start = start,
        .route = route,
        .flush = flush,
        .reap = reap,
        .may_sleep = may_sleep,
        .steps = steps,
        .close = close_mock,
    };
    *mock = (struct mock_backend){
        .base = {.ops = &ops,
                 .id = PHYD_BACKEND_CPU,
                 .description = "mock",
                 .harq_memory = aligned_alloc(64, HARQ_BYTES),
                 .harq_bytes = HARQ_BYTES,
                 .weight_memory = malloc(WEIGHT_BYTES),
                 .weight_bytes = WEIGHT_BYTES,
                 .rooms.cpu = backend_room_space(ROOM_BYTES),
                 .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)},
        .capacity = capacity,
        .owner = pthread_self(),
    };
    mock->base.rooms.cpu.memory = aligned_alloc(ROOM_ALIGNMENT, ROOM_BYTES);
    if (!mock->base.harq_memory || !mock->base.weight_memory || mock->base.wake_fd < 0 ||
        !mock->base.rooms.cpu.memory ||
        cpu_workspace_open(&mock->workspace, ISA_FASTEST, false, NULL))
        abort();
}

void mock_allow(struct mock_backend *mock, unsigned jobs)
{
    mock->allowed += jobs;
    eventfd_write(mock->base.wake_fd, 1);
}

void mock_break(struct mock_backend *mock)
{
    mock->faulty = true;
    eventfd_write(mock->base.wake_fd, 1);
}
