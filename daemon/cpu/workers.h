/* The CPU backend's threads. Each takes the oldest part of the most pressing rank, runs it, and
 * looks for more; with none it spins for a moment, then sleeps. A part that finds no worker
 * free interrupts one of a lesser rank. One thread at a time feeds them. */
#ifndef DAEMON_CPU_WORKERS_H
#define DAEMON_CPU_WORKERS_H

#include <pthread.h>

#include "kernels/job/kind.h"

/* Most pressing first. A second pass yields to its own class's first passes but to no lower class,
 * whose work may never end. Each is sure of a small share. */
enum cpu_rank {
    CPU_RANK_URGENT,
    CPU_RANK_URGENT_SECOND_PASS,
    CPU_RANK_SLOT,
    CPU_RANK_SLOT_SECOND_PASS,
    CPU_RANK_BACKGROUND,
    CPU_RANK_BACKGROUND_SECOND_PASS,
    CPU_RANKS,
};

enum cpu_rank cpu_rank_of(const struct job *job);

struct cpu_workers;

/* `finished` is called on the worker that did a job's last part. NULL, with errno set, on failure:
 * ENOTSUP if the processor lacks `path`. */
struct cpu_workers *cpu_workers_start(unsigned count, enum isa isa,
                                      const struct signal_cpu_plans *plans,
                                      void (*finished)(void *context, struct job *job),
                                      void *context);

/* Returns once no worker runs any more. A part that doesn't end soon is frozen where it is, until
 * cpu_workers_stop(). */
void cpu_workers_halt(struct cpu_workers *workers);

/* Waits for the parts that are running, and leaves the others undone. NULL is allowed. */
void cpu_workers_stop(struct cpu_workers *workers);

/* Wakes them, and has them spin rather than sleep until then. */
void cpu_workers_poll_until(struct cpu_workers *workers, uint64_t until_ns);
/* Those that run a part, or were lately seen spinning: not one that sleeps, is still waking, or
 * has lost its processor. */
unsigned cpu_workers_alert(const struct cpu_workers *workers, uint64_t now_ns);

uint64_t cpu_workers_parts_taken(struct cpu_workers *workers);
/* False past the last. */
bool cpu_workers_thread(const struct cpu_workers *workers, unsigned index, pthread_t *thread);
const char *cpu_workers_kernels(const struct cpu_workers *workers);

/* Queues all of a job's parts, or none and returns false. No worker sees them until the release. */
bool cpu_workers_stage(struct cpu_workers *workers, struct job *job);
void cpu_workers_release(struct cpu_workers *workers);

#endif
