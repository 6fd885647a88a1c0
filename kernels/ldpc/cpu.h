/* LDPC on the calling thread. Every instruction set gives the same bits. */
#ifndef KERNELS_LDPC_CPU_H
#define KERNELS_LDPC_CPU_H

#include "kernels/cpu/isa.h"
#include "kernels/ldpc/task.h"

/* One thread's working memory. Running a task allocates nothing. */
struct ldpc_cpu;

/* NULL, with errno ENOTSUP, if this processor lacks the instructions; or ENOMEM. */
struct ldpc_cpu *ldpc_cpu_create(enum isa isa);
/* The same for one that is seldom used: its first task makes its tables, and its memory becomes
 * resident only as tasks touch it. */
struct ldpc_cpu *ldpc_cpu_create_spare(enum isa isa);
void ldpc_cpu_destroy(struct ldpc_cpu *cpu);

/* As isa_name(). */
const char *ldpc_cpu_name(const struct ldpc_cpu *cpu);

struct ldpc_result ldpc_cpu_encode(struct ldpc_cpu *cpu, const struct ldpc_encode_task *task);
struct ldpc_result ldpc_cpu_decode(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task);

/* Decodes, and unless `unsatisfied` is NULL stores there, for each iteration, how many checks of
 * the core rows it left unsatisfied. */
struct ldpc_result ldpc_cpu_trace(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task,
                                  uint16_t *unsatisfied);

/* Writes the soft bits that the task would, and decodes nothing. */
void ldpc_cpu_combine(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task);

/* The columns that more than one row has: the block, and the core's parity. */
static inline unsigned ldpc_core_bits(const struct nr_code *code)
{
    return nr_block_bits(code) + NR_CORE_ROWS * code->lifting;
}

enum {
    LDPC_MAX_CORE_BITS = NR_MAX_BLOCK_BITS + NR_CORE_ROWS * NR_MAX_LIFTING
};

/* Straight after a deep task that ran an iteration: what it believed of each of those bits. */
void ldpc_cpu_posteriors(struct ldpc_cpu *cpu, const struct nr_code *code, int16_t *posteriors);

#endif
