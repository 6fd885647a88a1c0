/* The PUSCH front end on the calling thread. Instruction sets differ in their rounding. */
#ifndef KERNELS_PUSCH_CPU_H
#define KERNELS_PUSCH_CPU_H

#include "kernels/pusch/expect.h"

/* One thread's working memory, which becomes resident as it is used. Running allocates nothing. */
struct pusch_cpu;

/* `signal` is the same thread's, and outlives it. NULL when memory is short. */
struct pusch_cpu *pusch_cpu_create(enum isa isa, struct signal_cpu *signal);
void pusch_cpu_destroy(struct pusch_cpu *cpu);

/* Makes the tables that a job would otherwise make at their first use. */
void pusch_cpu_prepare(void);

/* The stages, in order. The first is only for time samples, and its range is of the allocation's
 * symbols. The last is in uci.h. */
void pusch_cpu_demodulate(struct pusch_cpu *cpu, const struct pusch_task *task,
                          struct row_range symbols);
void pusch_cpu_estimate(struct pusch_cpu *cpu, const struct pusch_task *task,
                        struct pusch_guess guess);
/* The range is of the windows of all hops, and with transform precoding must be all of them. */
void pusch_cpu_equalise(struct pusch_cpu *cpu, const struct pusch_task *task,
                        struct row_range windows);

/* pusch_expect(), in this thread's memory. */
const struct pusch_expected *pusch_cpu_expect(struct pusch_cpu *cpu, const struct pusch_task *task,
                                              const struct ldpc_block *block,
                                              struct ldpc_cpu *ldpc);

#endif
