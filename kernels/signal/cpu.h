/* FFT, beamforming and OFDM on the calling thread. Instruction sets differ in their rounding. */
#ifndef KERNELS_SIGNAL_CPU_H
#define KERNELS_SIGNAL_CPU_H

#include "kernels/cpu/isa.h"
#include "kernels/signal/task.h"

/* Transforms that are planned once, for all threads. */
struct signal_cpu_plans;

/* NULL, with errno ENOTSUP, if this processor lacks the instructions; or ENOMEM. */
struct signal_cpu_plans *signal_cpu_plans_create(enum isa isa, const unsigned *sizes,
                                                 unsigned count);
void signal_cpu_plans_destroy(struct signal_cpu_plans *plans);

/* One thread's working memory, which becomes resident as it is used. It plans a size that `plans`
 * lacks by itself, and keeps the last. Running allocates nothing. */
struct signal_cpu;

/* `plans` may be NULL, and otherwise has the same `isa` and outlives it. It fails as they do. */
struct signal_cpu *signal_cpu_create(enum isa isa, const struct signal_cpu_plans *plans);
void signal_cpu_destroy(struct signal_cpu *cpu);

/* Returns the samples that were clipped. */
unsigned signal_cpu_run(struct signal_cpu *cpu, const struct signal_task *task,
                        struct row_range rows);

/* A unitary transform of one array, in place. */
void signal_cpu_transform(struct signal_cpu *cpu, struct sample *samples, unsigned points,
                          bool inverse);

#endif
