#include "daemon/cpu/workers.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/cpu/part_queue.h"
#include "proto/clock.h"
#include "proto/ring.h"

/* Long enough to bridge the jobs of one slot, which then pay for no wake-up. */
#define SPIN_NS (50 * NS_PER_US)

enum {
    /* One part in this many goes to the ranks below urgent in rotation, so that none starves. */
    ROTATION_PERIOD = 16,
    ROTATING_RANKS = CPU_RANKS - CPU_RANK_SLOT,
    /* So many urgent parts in a row are a flood, in which the urgent ranks rotate too. */
    FLOOD_PARTS = 256,
};

enum worker_state {
    WORKER_BUSY,
    WORKER_SEEKING, /* it will look at the queues again before it runs a part or sleeps */
    WORKER_ASLEEP,  /* another thread that ends this state owes it a post */
};

struct worker {
    alignas(CACHE_LINE_BYTES) atomic_int state; /* enum worker_state */
    sem_t wake;
    pthread_t thread;
    unsigned parts_run;
    unsigned urgent_streak; /* parts since it last found no urgent one */
    struct cpu_workspace workspace;
    struct cpu_workers *pool;
};

struct cpu_workers {
    struct part_queue queues[CPU_RANKS];
    void (*finished)(void *context, struct job *job);
    void *context;
    atomic_bool stopping;
    unsigned count;
    struct worker workers[];
};

enum cpu_rank cpu_rank_of(const struct job *job)
{
    static const enum cpu_rank ranks[][2] = {
        [PHYD_CLASS_URGENT] = {CPU_RANK_URGENT, CPU_RANK_URGENT_SECOND_PASS},
        [PHYD_CLASS_SLOT] = {CPU_RANK_SLOT, CPU_RANK_SLOT_SECOND_PASS},
        [PHYD_CLASS_BACKGROUND] = {CPU_RANK_BACKGROUND, CPU_RANK_BACKGROUND_SECOND_PASS},
    };
    return ranks[job->served_class][job->second_pass];
}

static uint64_t parts_waiting(struct cpu_workers *pool)
{
    uint64_t parts = 0;
    for (unsigned rank = 0; rank < CPU_RANKS; rank++)
        parts += part_queue_waiting(&pool->queues[rank]);
    return parts;
}

static bool is_needed(struct cpu_workers *pool)
{
    return parts_waiting(pool) > 0 || atomic_load(&pool->stopping);
}

static bool end_sleep(struct worker *worker)
{
    int asleep = WORKER_ASLEEP;
    return atomic_compare_exchange_strong(&worker->state, &asleep, WORKER_SEEKING);
}

static bool wake(struct worker *worker)
{
    if (atomic_load(&worker->state) != WORKER_ASLEEP || !end_sleep(worker))
        return false;
    sem_post(&worker->wake);
    return true;
}

/* We raise our state and look at the queues; the feeder fills them and looks at our state. Both are
 * sequentially consistent, so at least one sees the other. */
static void sleep_until_needed(struct worker *worker)
{
    atomic_store(&worker->state, WORKER_ASLEEP);
    if (is_needed(worker->pool) && end_sleep(worker))
        return;
    while (sem_wait(&worker->wake) < 0 && errno == EINTR)
        ;
}

static void seek(struct worker *worker)
{
    atomic_store(&worker->state, WORKER_SEEKING);
    uint64_t give_up_ns = clock_now_ns() + SPIN_NS;
    while (!is_needed(worker->pool)) {
        if (clock_now_ns() > give_up_ns) {
            sleep_until_needed(worker);
            break;
        }
        ring_pause();
    }
    atomic_store(&worker->state, WORKER_BUSY);
}

static unsigned rotation_at(unsigned count)
{
    return count % ROTATION_PERIOD ? 0 : count / ROTATION_PERIOD;
}

static bool take_part(struct worker *worker, struct part *part)
{
    unsigned rotation = rotation_at(worker->parts_run + 1);
    unsigned streak = worker->urgent_streak;
    unsigned first = streak < FLOOD_PARTS ? 0 : rotation_at(streak);
    worker->urgent_streak = 0;
    for (unsigned tried = 0; tried < CPU_RANKS; tried++) {
        unsigned place = (first + tried) % CPU_RANKS;
        unsigned rank = place < CPU_RANK_SLOT
                            ? place
                            : CPU_RANK_SLOT + (place - CPU_RANK_SLOT + rotation) % ROTATING_RANKS;
        if (part_queue_take(&worker->pool->queues[rank], part)) {
            worker->parts_run += rank >= CPU_RANK_SLOT;
            if (rank < CPU_RANK_SLOT || first)
                worker->urgent_streak = streak + 1;
            return true;
        }
    }
    return false;
}

static void run_part(struct worker *worker, struct part part)
{
    struct job *job = part.job;
    unsigned parts = job->parts;
    job->kind->run_part(job, part.index, &worker->workspace);
    /* Pairs with itself on the other workers: the last one sees every part's result. The others
     * must not touch the job again, as it may already be another. */
    if (__atomic_add_fetch(&job->run.parts_done, 1, __ATOMIC_ACQ_REL) == parts)
        worker->pool->finished(worker->pool->context, job);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), "phyd-worker");
    while (!atomic_load(&worker->pool->stopping)) {
        struct part part;
        if (take_part(worker, &part))
            run_part(worker, part);
        else
            seek(worker);
    }
    return NULL;
}

/* Returns 0 or an errno. Signals are left to the control plane's thread. */
static int create_thread(struct worker *worker)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&worker->thread, NULL, work, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static void free_workspace(struct cpu_workspace *workspace)
{
    ldpc_cpu_destroy(workspace->ldpc);
    signal_cpu_destroy(workspace->signal);
    emulator_cpu_destroy(workspace->emulator);
}

/* Returns 0 or an errno. */
static int add_worker(struct cpu_workers *pool, enum ldpc_cpu_path path,
                      const struct signal_cpu_plans *plans)
{
    struct worker *worker = &pool->workers[pool->count];
    worker->pool = pool;
    worker->workspace.ldpc = ldpc_cpu_create(path);
    if (!worker->workspace.ldpc)
        return errno;
    sem_init(&worker->wake, 0, 0);

    worker->workspace.signal = signal_cpu_create(plans);
    worker->workspace.emulator = emulator_cpu_create(path == LDPC_CPU_PORTABLE);
    bool has_memory = worker->workspace.signal && worker->workspace.emulator;
    int error = has_memory ? create_thread(worker) : ENOMEM;
    if (error)
        free_workspace(&worker->workspace);
    else
        pool->count++;
    return error;
}

struct cpu_workers *cpu_workers_start(unsigned count, enum ldpc_cpu_path path,
                                      const struct signal_cpu_plans *plans,
                                      void (*finished)(void *context, struct job *job),
                                      void *context)
{
    size_t bytes = sizeof(struct cpu_workers) + count * sizeof(struct worker);
    struct cpu_workers *pool = aligned_alloc(alignof(struct cpu_workers), bytes);
    if (!pool)
        return NULL;
    memset(pool, 0, bytes);
    pool->finished = finished;
    pool->context = context;

    for (unsigned i = 0; i < count; i++) {
        int error = add_worker(pool, path, plans);
        if (error) {
            cpu_workers_stop(pool);
            errno = error;
            return NULL;
        }
    }
    return pool;
}

void cpu_workers_stop(struct cpu_workers *workers)
{
    if (!workers)
        return;
    atomic_store(&workers->stopping, true);
    for (unsigned i = 0; i < workers->count; i++) {
        struct worker *worker = &workers->workers[i];
        wake(worker);
        pthread_join(worker->thread, NULL);
        sem_destroy(&worker->wake);
        free_workspace(&worker->workspace);
    }
    free(workers);
}

uint64_t cpu_workers_parts_taken(struct cpu_workers *workers)
{
    uint64_t parts = 0;
    for (unsigned rank = 0; rank < CPU_RANKS; rank++)
        parts += atomic_load_explicit(&workers->queues[rank].taken, memory_order_relaxed);
    return parts;
}

const char *cpu_workers_kernels(const struct cpu_workers *workers)
{
    return ldpc_cpu_name(workers->workers[0].workspace.ldpc);
}

bool cpu_workers_stage(struct cpu_workers *workers, struct job *job)
{
    job->run.parts_done = 0;
    return part_queue_stage(&workers->queues[cpu_rank_of(job)], job);
}

void cpu_workers_release(struct cpu_workers *workers)
{
    for (unsigned rank = 0; rank < CPU_RANKS; rank++)
        part_queue_publish(&workers->queues[rank]);

    /* A wake-up is a system call, so make only those that the seeking workers leave necessary. The
     * first workers are preferred, as their caches are warm. */
    uint64_t unserved = parts_waiting(workers);
    for (unsigned i = 0; i < workers->count && unserved > 0; i++)
        unserved -= atomic_load(&workers->workers[i].state) == WORKER_SEEKING;
    for (unsigned i = 0; i < workers->count && unserved > 0; i++)
        unserved -= wake(&workers->workers[i]);
}

bool cpu_workers_thread(const struct cpu_workers *workers, unsigned index, pthread_t *thread)
{
    if (index < workers->count)
        *thread = workers->workers[index].thread;
    return index < workers->count;
}
