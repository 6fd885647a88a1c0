#include "daemon/cpu/workers.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/cpu/interrupt.h"
#include "daemon/cpu/part_queue.h"
#include "kernels/job/run.h"
#include "proto/clock.h"
#include "proto/ring.h"

/* Long enough to bridge the jobs of one slot, which then pay for no wake-up. */
#define SPIN_NS (50 * NS_PER_US)
/* How often a spinning worker shows that it has a processor. Each time costs the feeder a cache
 * miss. After three beats' silence it is taken to have none. */
#define BEAT_NS (10 * NS_PER_US)
#define SILENCE_NS (3 * BEAT_NS)
/* How long a part runs while others wait that may interrupt it, and how long they then keep it
 * waiting. It advances under any load, and delays them by no more than a code block would. */
#define GRACE_NS (100 * NS_PER_US)
#define INTERRUPTION_NS ((ROTATION_PERIOD - 1) * GRACE_NS)
/* How long a halt waits for parts to end, and then for the rest to freeze. Ending is better: a
 * frozen part may hold a lock of the allocator's. */
#define HALT_NS (100 * NS_PER_MS)
#define HALT_POLL_US 100

enum {
    /* One part in this many goes to the ranks below urgent in rotation, so that none starves. */
    ROTATION_PERIOD = 16,
    ROTATING_RANKS = CPU_RANKS - CPU_RANK_SLOT,
    /* So many urgent parts in a row are a flood, in which the urgent ranks rotate too. */
    FLOOD_PARTS = 256,
    MOST_BEGUN_PARTS = 5, /* on one worker: as many as the next table has values */
};

/* The ranks before this one may interrupt a part. */
static const enum cpu_rank yields_up_to[CPU_RANKS] = {
    [CPU_RANK_URGENT_SECOND_PASS] = CPU_RANK_URGENT_SECOND_PASS,
    [CPU_RANK_SLOT] = CPU_RANK_SLOT,
    [CPU_RANK_SLOT_SECOND_PASS] = CPU_RANK_SLOT_SECOND_PASS,
    [CPU_RANK_BACKGROUND] = CPU_RANK_BACKGROUND,
    [CPU_RANK_BACKGROUND_SECOND_PASS] = CPU_RANK_BACKGROUND,
};

enum worker_state {
    WORKER_BUSY,
    WORKER_SEEKING, /* it will look at the queues again before it runs a part or sleeps */
    WORKER_ASLEEP,  /* another thread that ends this state owes it a post */
};

struct worker {
    alignas(CACHE_LINE_BYTES) atomic_int state; /* enum worker_state */
    atomic_uint yields_up_to; /* of the part that it is running; 0 between parts */
    _Atomic uint64_t beat_ns;
    atomic_bool has_halted;
    struct interrupt interrupt;
    sem_t wake;
    pthread_t thread;
    unsigned parts_run;
    unsigned urgent_streak; /* parts since it last found no urgent one */
    unsigned interrupted_parts;
    struct cpu_workspace workspaces[MOST_BEGUN_PARTS];
    struct cpu_workers *pool;
};

struct cpu_workers {
    struct part_queue queues[CPU_RANKS];
    void (*finished)(void *context, struct job *job);
    void *context;
    sem_t started; /* each new thread posts it, having set the next */
    int start_error;
    atomic_bool stopping, freezing;
    unsigned count;
    /* Apart from what the workers spin on, since the feeder writes it all the time. */
    alignas(CACHE_LINE_BYTES) _Atomic uint64_t poll_until_ns;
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

static uint64_t parts_waiting(struct cpu_workers *pool, unsigned ranks)
{
    uint64_t parts = 0;
    for (unsigned rank = 0; rank < ranks; rank++)
        parts += part_queue_waiting(&pool->queues[rank]);
    return parts;
}

static bool is_needed(struct cpu_workers *pool)
{
    return parts_waiting(pool, CPU_RANKS) > 0 || atomic_load(&pool->stopping);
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
    atomic_store_explicit(&worker->beat_ns, 0, memory_order_relaxed);
    atomic_store(&worker->state, WORKER_ASLEEP);
    if (is_needed(worker->pool) && end_sleep(worker))
        return;
    while (sem_wait(&worker->wake) < 0 && errno == EINTR)
        ;
}

static void seek(struct worker *worker)
{
    uint64_t beat_ns = clock_now_ns(), give_up_ns = beat_ns + SPIN_NS;
    atomic_store_explicit(&worker->beat_ns, beat_ns, memory_order_relaxed);
    atomic_store(&worker->state, WORKER_SEEKING);
    while (!is_needed(worker->pool)) {
        uint64_t now_ns = clock_now_ns();
        if (now_ns - beat_ns >= BEAT_NS) {
            beat_ns = now_ns;
            atomic_store_explicit(&worker->beat_ns, beat_ns, memory_order_relaxed);
            if (now_ns >= give_up_ns && now_ns >= atomic_load_explicit(&worker->pool->poll_until_ns,
                                                                       memory_order_relaxed)) {
                sleep_until_needed(worker);
                break;
            }
        }
        ring_pause();
    }
    atomic_store(&worker->state, WORKER_BUSY);
}

static unsigned rotation_at(unsigned count)
{
    return count % ROTATION_PERIOD ? 0 : count / ROTATION_PERIOD;
}

/* From the first so many ranks. Returns the part's, or CPU_RANKS for none. */
static enum cpu_rank take_part(struct worker *worker, unsigned ranks, struct part *part)
{
    /* Within an urgent deep pass, so the streak goes on. A flood's parts wait, for its rotation. */
    if (ranks == CPU_RANK_URGENT_SECOND_PASS) {
        bool takes = worker->urgent_streak < FLOOD_PARTS &&
                     part_queue_take(&worker->pool->queues[CPU_RANK_URGENT], part);
        worker->urgent_streak += takes;
        return takes ? CPU_RANK_URGENT : CPU_RANKS;
    }
    unsigned rotation = rotation_at(worker->parts_run + 1);
    unsigned streak = worker->urgent_streak;
    unsigned first = streak < FLOOD_PARTS ? 0 : rotation_at(streak);
    worker->urgent_streak = 0;
    for (unsigned tried = 0; tried < CPU_RANKS; tried++) {
        unsigned place = (first + tried) % CPU_RANKS;
        unsigned rank = place < CPU_RANK_SLOT
                            ? place
                            : CPU_RANK_SLOT + (place - CPU_RANK_SLOT + rotation) % ROTATING_RANKS;
        if (rank < ranks && part_queue_take(&worker->pool->queues[rank], part)) {
            worker->parts_run += rank >= CPU_RANK_SLOT;
            if (rank < CPU_RANK_SLOT || first)
                worker->urgent_streak = streak + 1;
            return rank;
        }
    }
    return CPU_RANKS;
}

/* We say what may interrupt us and look at the queues; the feeder fills them and looks at what we
 * say. Both are sequentially consistent, so at least one sees the other. */
static void allow_interruption(struct worker *worker, unsigned ranks)
{
    atomic_store(&worker->yields_up_to, ranks);
    if (parts_waiting(worker->pool, ranks))
        interrupt_after(&worker->interrupt, GRACE_NS);
}

/* False if none waits in the first so many ranks, or the workers are stopping. */
static bool run_a_part(struct worker *worker, unsigned ranks)
{
    if (atomic_load(&worker->pool->stopping))
        return false;
    struct part part;
    enum cpu_rank rank = take_part(worker, ranks, &part);
    if (rank == CPU_RANKS)
        return false;
    struct job *job = part.job;
    unsigned parts = job->parts;
    struct cpu_workspace *workspace = &worker->workspaces[worker->interrupted_parts];
    allow_interruption(worker, yields_up_to[rank]);
    job->kind->run_part(job, part.index, workspace);
    atomic_store(&worker->yields_up_to, 0);
    /* Pairs with itself on the other workers: the last one sees every part's result. The others
     * must not touch the job again, as it may already be another. */
    if (__atomic_add_fetch(&job->run.parts_done, 1, __ATOMIC_ACQ_REL) == parts)
        worker->pool->finished(worker->pool->context, job);
    return true;
}

static void run_more_pressing_parts(void *context)
{
    struct worker *worker = context;
    while (atomic_load(&worker->pool->freezing)) {
        atomic_store(&worker->has_halted, true);
        nanosleep(&(struct timespec){.tv_nsec = HALT_NS}, NULL);
    }
    unsigned ranks = atomic_exchange(&worker->yields_up_to, 0);
    if (!ranks)
        return;
    worker->interrupted_parts++;
    uint64_t end_ns = clock_now_ns() + INTERRUPTION_NS;
    while (run_a_part(worker, ranks) && clock_now_ns() < end_ns)
        continue;
    worker->interrupted_parts--;
    allow_interruption(worker, ranks);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), "phyd-worker");
    int error = interrupt_open(&worker->interrupt, run_more_pressing_parts, worker);
    worker->pool->start_error = error;
    sem_post(&worker->pool->started);
    if (error)
        return NULL;
    while (!atomic_load(&worker->pool->stopping))
        if (!run_a_part(worker, CPU_RANKS))
            seek(worker);
    atomic_store(&worker->has_halted, true);
    interrupt_close(&worker->interrupt);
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
    if (!error) {
        sem_wait(&worker->pool->started);
        error = worker->pool->start_error;
        if (error)
            pthread_join(worker->thread, NULL);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static void free_workspaces(struct worker *worker)
{
    for (unsigned i = 0; i < MOST_BEGUN_PARTS; i++)
        cpu_workspace_close(&worker->workspaces[i]);
}

/* Returns 0 or an errno. */
static int add_worker(struct cpu_workers *pool, enum isa isa, const struct signal_cpu_plans *plans)
{
    struct worker *worker = &pool->workers[pool->count];
    worker->pool = pool;
    sem_init(&worker->wake, 0, 0);
    int error = 0;
    for (unsigned i = 0; !error && i < MOST_BEGUN_PARTS; i++)
        error = cpu_workspace_open(&worker->workspaces[i], isa, i > 0, plans);
    if (!error)
        error = create_thread(worker);
    if (error)
        free_workspaces(worker);
    else
        pool->count++;
    return error;
}

struct cpu_workers *cpu_workers_start(unsigned count, enum isa isa,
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
    sem_init(&pool->started, 0, 0);

    for (unsigned i = 0; i < count; i++) {
        int error = add_worker(pool, isa, plans);
        if (error) {
            cpu_workers_stop(pool);
            errno = error;
            return NULL;
        }
    }
    return pool;
}

static void await_halt(struct cpu_workers *pool)
{
    uint64_t give_up_ns = clock_now_ns() + HALT_NS;
    for (unsigned i = 0; i < pool->count; i++)
        while (!atomic_load(&pool->workers[i].has_halted) && clock_now_ns() < give_up_ns)
            usleep(HALT_POLL_US);
}

/* A worker that has not frozen by the end is off its processor, and takes the signal before it
 * runs anything else. */
void cpu_workers_halt(struct cpu_workers *workers)
{
    atomic_store(&workers->stopping, true);
    for (unsigned i = 0; i < workers->count; i++)
        wake(&workers->workers[i]);
    await_halt(workers);
    atomic_store(&workers->freezing, true);
    for (unsigned i = 0; i < workers->count; i++)
        if (!atomic_load(&workers->workers[i].has_halted))
            interrupt_after(&workers->workers[i].interrupt, 0);
    await_halt(workers);
}

void cpu_workers_stop(struct cpu_workers *workers)
{
    if (!workers)
        return;
    atomic_store(&workers->stopping, true);
    atomic_store(&workers->freezing, false);
    for (unsigned i = 0; i < workers->count; i++) {
        struct worker *worker = &workers->workers[i];
        wake(worker);
        pthread_join(worker->thread, NULL);
        sem_destroy(&worker->wake);
        free_workspaces(worker);
    }
    sem_destroy(&workers->started);
    free(workers);
}

/* One that falls asleep at this moment may miss it. That costs only time, until the next call. */
void cpu_workers_poll_until(struct cpu_workers *workers, uint64_t until_ns)
{
    atomic_store_explicit(&workers->poll_until_ns, until_ns, memory_order_relaxed);
    for (unsigned i = 0; i < workers->count; i++)
        wake(&workers->workers[i]);
}

unsigned cpu_workers_alert(const struct cpu_workers *workers, uint64_t now_ns)
{
    unsigned alert = 0;
    for (const struct worker *each = workers->workers; each < workers->workers + workers->count;
         each++)
        alert += atomic_load(&each->state) == WORKER_BUSY ||
                 atomic_load_explicit(&each->beat_ns, memory_order_relaxed) + SILENCE_NS > now_ns;
    return alert;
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
    return ldpc_cpu_name(workers->workers[0].workspaces[0].ldpc);
}

bool cpu_workers_stage(struct cpu_workers *workers, struct job *job)
{
    job->run.parts_done = 0;
    return part_queue_stage(&workers->queues[cpu_rank_of(job)], job);
}

/* Those with the least pressing parts first. `coming` workers are on their way to the queues. */
static void interrupt_workers(struct cpu_workers *pool, uint64_t coming)
{
    for (unsigned ranks = CPU_RANK_BACKGROUND; ranks > CPU_RANK_URGENT; ranks--) {
        uint64_t waiting = parts_waiting(pool, ranks);
        for (unsigned i = 0; i < pool->count && coming < waiting; i++) {
            if (atomic_load(&pool->workers[i].yields_up_to) == ranks) {
                interrupt_after(&pool->workers[i].interrupt, 0);
                coming++;
            }
        }
    }
}

void cpu_workers_release(struct cpu_workers *workers)
{
    for (unsigned rank = 0; rank < CPU_RANKS; rank++)
        part_queue_publish(&workers->queues[rank]);

    /* A wake-up is a system call, so make only those that the seeking workers leave necessary. The
     * first workers are preferred, as their caches are warm. */
    uint64_t waiting = parts_waiting(workers, CPU_RANKS), unserved = waiting;
    for (unsigned i = 0; i < workers->count && unserved > 0; i++)
        unserved -= atomic_load(&workers->workers[i].state) == WORKER_SEEKING;
    for (unsigned i = 0; i < workers->count && unserved > 0; i++)
        unserved -= wake(&workers->workers[i]);
    if (unserved > 0)
        interrupt_workers(workers, waiting - unserved);
}

bool cpu_workers_thread(const struct cpu_workers *workers, unsigned index, pthread_t *thread)
{
    if (index < workers->count)
        *thread = workers->workers[index].thread;
    return index < workers->count;
}
