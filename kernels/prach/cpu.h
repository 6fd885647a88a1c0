/* The PRACH detector on the calling thread. Instruction sets differ in their rounding. */
#ifndef KERNELS_PRACH_CPU_H
#define KERNELS_PRACH_CPU_H

#include <phyd/prach.h>

#include "kernels/cpu/isa.h"

/* One thread's working memory, which becomes resident as it is used. Running allocates nothing. */
struct prach_cpu;
struct prach_leads;

/* NULL if memory is short, or this processor lacks the instructions. */
struct prach_cpu *prach_cpu_create(enum isa isa);
void prach_cpu_destroy(struct prach_cpu *cpu);

/* For a valid occasion. Writes only the preambles that it finds. `leads` are a GPU's, or NULL. */
struct phyd_prach_result prach_cpu_detect(struct prach_cpu *cpu, const struct phyd_prach *prach,
                                          const void *input, const struct prach_leads *leads,
                                          struct phyd_preamble preambles[PHYD_PRACH_PREAMBLES]);

#endif
