/* Seeded random code-block tasks that lean towards the corners of task.h. */
#ifndef TEST_UNIT_KERNELS_RANDOM_TASK_H
#define TEST_UNIT_KERNELS_RANDOM_TASK_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels/ldpc/task.h"

/* From 0 to limit - 1. */
unsigned random_below(uint64_t *random, unsigned limit);
bool one_in(uint64_t *random, unsigned times);

/* Exactly this much heap, so that ASan sees a byte too many. The caller frees it. */
void *random_buffer(uint64_t *random, size_t bytes);

/* The same, of a copy. NULL stays NULL. */
void *copy_buffer(const void *from, size_t bytes);

/* With random filler, Ncb and CRC. */
struct nr_code random_code(uint64_t *random, unsigned base_graph, unsigned lifting);

/* With random rv, qm, E, scrambling and place in the codeword. */
struct ldpc_block random_block(uint64_t *random, const struct nr_code *code);

#endif
