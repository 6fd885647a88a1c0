/* TS 38.212 5.4.2 backwards, a piece at a time: descrambling, de-interleaving, and the sum of all
 * that was received for each position, in this round and the earlier ones. */
#ifndef KERNELS_LDPC_CPU_RATE_RECOVERY_H
#define KERNELS_LDPC_CPU_RATE_RECOVERY_H

#include <stdbool.h>

#include "kernels/ldpc/cpu/rate_matching.h"

enum {
    RATE_RECOVERY_SYMBOLS = 8 * SCRAMBLING_STEP_BITS, /* in a piece */
    RATE_RECOVERY_LLRS = RATE_MATCHING_MAX_QM * RATE_RECOVERY_SYMBOLS,
};

struct rate_recovery {
    _Alignas(VECTOR_BYTES) int32_t sums[NR_MAX_BUFFER_BITS]; /* this round's, by slot */
    int16_t llrs[RATE_RECOVERY_LLRS + VECTOR_LANES];         /* a piece, as it was sent */
    /* By symbol: LLR 2 n in the low half of pairs[n], and LLR 2 n + 1 in the high half. */
    uint32_t pairs[RATE_MATCHING_MAX_QM / 2][RATE_RECOVERY_SYMBOLS];
    uint32_t flips[RATE_RECOVERY_SYMBOLS]; /* by symbol: bit n negates LLR n */
    uint8_t sequence[BITS_ROOM(RATE_RECOVERY_LLRS)];
};

/* Gives the task's soft_count soft bits in `soft`, and in the task's own soft and soft_out. Returns
 * whether any of this round's sums is not zero. `scrambler` is NULL for none. */
bool rate_recovery_combine(struct rate_recovery *recovery, const struct ldpc_decode_task *task,
                           struct scrambler *scrambler, int16_t *soft);

#endif
