/* The backend that runs jobs on worker threads. */
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/backend.h"
#include "daemon/cpu/workers.h"
#include "proto/clock.h"

enum {
    MAX_DEFAULT_WORKERS = 16,
    /* Of each rank: enough to keep the workers fed while the dispatcher wakes. Any more wait in
     * the scheduler, where deadlines still order and expire them. */
    JOBS_PER_WORKER = 8,
};

struct cpu_backend {
    struct backend base;
    struct cpu_workers *workers;
    struct signal_cpu_plans *plans;
    unsigned rank_limit;
    unsigned rank_jobs[CPU_RANKS]; /* started and not yet reaped */
    struct job *unflushed;         /* this and the other lists go through run.next */
    struct job *unreaped;          /* finished, oldest first */
    bool armed;                    /* may_sleep() was called after the last reap() */

    /* Shared with the workers. */
    struct job *_Atomic finished; /* newest first */
    atomic_bool wants_wake;       /* the worker that clears it writes to wake_fd */
};

static struct cpu_backend *cpu_of(struct backend *backend)
{
    return (struct cpu_backend *)backend;
}

static int cpu_attach_arena(struct backend *backend, void *base, size_t bytes)
{
    (void)backend, (void)base, (void)bytes;
    return 0;
}

static void cpu_detach_arena(struct backend *backend, void *base, size_t bytes)
{
    (void)backend, (void)base, (void)bytes;
}

static bool cpu_start(struct backend *backend, struct job *job)
{
    struct cpu_backend *cpu = cpu_of(backend);
    unsigned *rank_jobs = &cpu->rank_jobs[cpu_rank_of(job)];
    if (*rank_jobs == cpu->rank_limit || !cpu_workers_stage(cpu->workers, job))
        return false;
    ++*rank_jobs;
    job->run.next = cpu->unflushed;
    cpu->unflushed = job;
    return true;
}

static void cpu_flush(struct backend *backend)
{
    struct cpu_backend *cpu = cpu_of(backend);
    if (!cpu->unflushed)
        return;
    uint64_t now_ns = clock_now_ns();
    for (; cpu->unflushed; cpu->unflushed = cpu->unflushed->run.next)
        backend_note_launch(cpu->unflushed, now_ns);
    cpu_workers_release(cpu->workers);
}

/* On a worker. It adds the job and looks at wants_wake; cpu_may_sleep() raises that and looks at
 * the list. Both are sequentially consistent, so at least one sees the other. */
static void hand_back(void *context, struct job *job)
{
    struct cpu_backend *cpu = context;
    job->run.next = atomic_load(&cpu->finished);
    while (!atomic_compare_exchange_weak(&cpu->finished, &job->run.next, job))
        ;
    if (atomic_load(&cpu->wants_wake) && atomic_exchange(&cpu->wants_wake, false))
        eventfd_write(cpu->base.wake_fd, 1);
}

static bool cpu_may_sleep(struct backend *backend)
{
    struct cpu_backend *cpu = cpu_of(backend);
    if (!cpu->armed)
        atomic_store(&cpu->wants_wake, true);
    cpu->armed = true;
    /* A worker that owes the write may need our processor to make it. */
    return !atomic_load(&cpu->wants_wake) || (!cpu->unreaped && !atomic_load(&cpu->finished));
}

/* False while a worker's write is still on its way. No job is returned until it has been read, or
 * wake_fd could become readable with no job running, and nobody would clear it. */
static bool disarm(struct cpu_backend *cpu)
{
    eventfd_t writes;
    if (cpu->armed && !atomic_exchange(&cpu->wants_wake, false) &&
        eventfd_read(cpu->base.wake_fd, &writes) < 0)
        return false;
    cpu->armed = false;
    return true;
}

static void collect_finished(struct cpu_backend *cpu)
{
    struct job *newest = atomic_exchange(&cpu->finished, NULL);
    while (newest) {
        struct job *job = newest;
        newest = job->run.next;
        job->run.next = cpu->unreaped;
        cpu->unreaped = job;
    }
}

static int cpu_reap(struct backend *backend, struct job **jobs, unsigned capacity)
{
    struct cpu_backend *cpu = cpu_of(backend);
    if (!disarm(cpu))
        return 0;
    if (!cpu->unreaped && atomic_load_explicit(&cpu->finished, memory_order_relaxed))
        collect_finished(cpu);

    unsigned count = 0;
    for (; cpu->unreaped && count < capacity; cpu->unreaped = cpu->unreaped->run.next) {
        jobs[count++] = cpu->unreaped;
        cpu->rank_jobs[cpu_rank_of(cpu->unreaped)]--;
    }
    return (int)count;
}

static uint64_t cpu_steps(struct backend *backend)
{
    return cpu_workers_parts_taken(cpu_of(backend)->workers);
}

static void cpu_halt(struct backend *backend)
{
    cpu_workers_halt(cpu_of(backend)->workers);
}

static void cpu_poll_until(struct backend *backend, uint64_t until_ns)
{
    cpu_workers_poll_until(cpu_of(backend)->workers, until_ns);
}

static unsigned cpu_alert_workers(struct backend *backend, uint64_t now_ns)
{
    return cpu_workers_alert(cpu_of(backend)->workers, now_ns);
}

static bool cpu_worker(struct backend *backend, unsigned index, pthread_t *thread)
{
    return cpu_workers_thread(cpu_of(backend)->workers, index, thread);
}

/* Only whole pages of the system's, which may be larger than ours. */
static void cpu_discard_harq(uint8_t *memory, size_t bytes)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t skipped = -(uintptr_t)memory % page_bytes;
    if (bytes >= skipped + page_bytes)
        madvise(memory + skipped, (bytes - skipped) / page_bytes * page_bytes, MADV_DONTNEED);
}

static void cpu_close(struct backend *backend)
{
    cpu_workers_stop(cpu_of(backend)->workers);
    signal_cpu_plans_destroy(cpu_of(backend)->plans);
    if (backend->weight_memory)
        munmap(backend->weight_memory, backend->weight_bytes);
    if (backend->rooms.cpu.memory)
        munmap(backend->rooms.cpu.memory, backend->rooms.cpu.bytes);
    if (backend->harq_memory)
        munmap(backend->harq_memory, backend->harq_bytes);
    if (backend->wake_fd >= 0)
        close(backend->wake_fd);
    free(backend);
}

static const struct backend_ops cpu_ops = {
    .attach_arena = cpu_attach_arena,
    .detach_arena = cpu_detach_arena,
    .start = cpu_start,
    .flush = cpu_flush,
    .reap = cpu_reap,
    .may_sleep = cpu_may_sleep,
    .steps = cpu_steps,
    .halt = cpu_halt,
    .poll_until = cpu_poll_until,
    .alert_workers = cpu_alert_workers,
    .worker = cpu_worker,
    .discard_harq = cpu_discard_harq,
    .close = cpu_close,
};

/* Half of the processors that we may use: the dispatcher and the clients need the rest. */
static unsigned default_workers(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return MAX_DEFAULT_WORKERS; /* the machine has more than the set can name */
    return min_unsigned(max_unsigned((unsigned)CPU_COUNT(&allowed) / 2, 1), MAX_DEFAULT_WORKERS);
}

/* Pages become resident as the stores first use them. */
static bool map_memory(uint8_t **memory, size_t bytes, const char *use,
                       char error[BACKEND_ERROR_BYTES])
{
    if (bytes == 0)
        return true;
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
        snprintf(error, BACKEND_ERROR_BYTES, "cannot map %zu MiB of %s memory: %s (configure less)",
                 bytes >> 20, use, strerror(errno));
        return false;
    }
    /* Else one block in use could keep a whole huge page resident. */
    madvise(mapped, bytes, MADV_NOHUGEPAGE);
    *memory = mapped;
    return true;
}

static bool start_workers(struct cpu_backend *cpu, const struct backend_options *options,
                          char error[BACKEND_ERROR_BYTES])
{
    unsigned count = options->cpu_workers ? options->cpu_workers : default_workers();
    cpu->rank_limit = count * JOBS_PER_WORKER;
    cpu->base.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    cpu->plans = signal_cpu_plans_create(options->isa, options->fft_sizes, options->fft_size_count);
    /* A part that was interrupted while it made a table would hold its lock. */
    pusch_cpu_prepare();
    if (cpu->base.wake_fd >= 0 && cpu->plans)
        cpu->workers = cpu_workers_start(count, options->isa, cpu->plans, hand_back, cpu);

    if (cpu->workers)
        snprintf(cpu->base.description, sizeof cpu->base.description, "%s, %u worker%s",
                 cpu_workers_kernels(cpu->workers), count, count == 1 ? "" : "s");
    else if (errno == ENOTSUP)
        snprintf(error, BACKEND_ERROR_BYTES,
                 "this processor can't run the %s kernels (set kernels to auto)",
                 isa_name(options->isa));
    else
        snprintf(error, BACKEND_ERROR_BYTES, "cannot start %u CPU workers: %s", count,
                 strerror(errno));
    return cpu->workers;
}

struct backend *backend_open_cpu(const struct backend_options *options,
                                 char error[BACKEND_ERROR_BYTES])
{
    struct cpu_backend *cpu = calloc(1, sizeof *cpu);
    if (!cpu) {
        snprintf(error, BACKEND_ERROR_BYTES, "out of memory");
        return NULL;
    }
    cpu->base = (struct backend){.ops = &cpu_ops,
                                 .id = PHYD_BACKEND_CPU,
                                 .wake_fd = -1,
                                 .harq_bytes = options->harq_bytes,
                                 .weight_bytes = options->weight_bytes,
                                 .rooms.cpu = backend_room_space(options->room_bytes),
                                 .device_bytes = options->harq_bytes + options->weight_bytes +
                                                 options->room_bytes};
    if (map_memory(&cpu->base.harq_memory, options->harq_bytes, "HARQ", error) &&
        map_memory(&cpu->base.weight_memory, options->weight_bytes, "weight", error) &&
        map_memory(&cpu->base.rooms.cpu.memory, options->room_bytes, "uplink", error) &&
        start_workers(cpu, options, error))
        return &cpu->base;
    cpu_close(&cpu->base);
    return NULL;
}

/* With as much HARQ memory as the device, a job that fits there fits here. */
struct backend *backend_open_cpu_beside(const struct backend_options *options,
                                        char error[BACKEND_ERROR_BYTES])
{
    struct backend_options own = *options;
    own.weight_bytes = 0;
    if (!own.cpu_workers)
        own.cpu_workers = BACKEND_WORKERS_BESIDE;
    return backend_open_cpu(&own, error);
}
