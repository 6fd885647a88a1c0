/* LDPC on the calling thread. Every path gives the same bits. */
#ifndef KERNELS_LDPC_CPU_H
#define KERNELS_LDPC_CPU_H

#include "kernels/ldpc/task.h"

enum ldpc_cpu_path {
    LDPC_CPU_FASTEST, /* that this processor has */
    LDPC_CPU_MODEL,   /* the scalar definition: slow */
    LDPC_CPU_PORTABLE,
    LDPC_CPU_AVX2,
};

/* One thread's working memory. Running a task allocates nothing. */
struct ldpc_cpu;

/* NULL, with errno ENOTSUP, if this processor lacks the path; or ENOMEM. */
struct ldpc_cpu *ldpc_cpu_create(enum ldpc_cpu_path path);
/* The same for one that is seldom used: its first task makes its tables, and its memory becomes
 * resident only as tasks touch it. */
struct ldpc_cpu *ldpc_cpu_create_spare(enum ldpc_cpu_path path);
void ldpc_cpu_destroy(struct ldpc_cpu *cpu);

/* "model", "portable" or "avx2". */
const char *ldpc_cpu_name(const struct ldpc_cpu *cpu);

struct ldpc_result ldpc_cpu_encode(struct ldpc_cpu *cpu, const struct ldpc_encode_task *task);
struct ldpc_result ldpc_cpu_decode(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task);

/* Decodes, and unless `unsatisfied` is NULL stores there, for each iteration, how many checks of
 * the core rows it left unsatisfied. */
struct ldpc_result ldpc_cpu_trace(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task,
                                  uint16_t *unsatisfied);

/* Writes the soft bits that the task would, and decodes nothing. */
void ldpc_cpu_combine(struct ldpc_cpu *cpu, const struct ldpc_decode_task *task);

#endif
