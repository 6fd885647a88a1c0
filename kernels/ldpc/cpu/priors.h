/* From a block's soft bits, at any scale, to the decoder's range. Each pass has its own rule. */
#ifndef KERNELS_LDPC_CPU_PRIORS_H
#define KERNELS_LDPC_CPU_PRIORS_H

#include <stdbool.h>

#include "kernels/cpu/vector.h"
#include "kernels/ldpc/cpu/names.h"
#include "kernels/ldpc/task.h"

enum {
    PRIORS_ROOM = NR_MAX_COLUMNS * NR_MAX_LIFTING + VECTOR_LANES
};

/* `values` is by bit of the codeword, with `soft_count` soft bits after the punctured columns. They
 * become the priors of all columns that those reach, and of the core's. Returns false, having
 * scaled nothing, if every soft bit is zero. */
bool priors_from_soft(int16_t values[PRIORS_ROOM], const struct ldpc_block *block,
                      unsigned soft_count);

#endif
