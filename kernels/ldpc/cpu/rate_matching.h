/* Bit selection and interleaving, TS 38.212 5.4.2, then scrambling. E has no useful bound, so the
 * coded bits are made a piece at a time. */
#ifndef KERNELS_LDPC_CPU_RATE_MATCHING_H
#define KERNELS_LDPC_CPU_RATE_MATCHING_H

#include "kernels/ldpc/cpu/output.h"
#include "kernels/ldpc/cpu/scrambling.h"
#include "kernels/ldpc/task.h"

enum {
    RATE_MATCHING_MAX_QM = 10,
    RATE_MATCHING_SYMBOLS = 64 * SCRAMBLING_STEP_BITS, /* in a piece */
    RATE_MATCHING_BITS = RATE_MATCHING_MAX_QM * RATE_MATCHING_SYMBOLS,
};

/* For each even qm: a byte with its bits spread qm apart, as many as fit. */
struct rate_matching_tables {
    uint64_t spread[RATE_MATCHING_MAX_QM / 2][256];
};

struct rate_matcher {
    _Alignas(VECTOR_BYTES) uint8_t rows[RATE_MATCHING_MAX_QM][BITS_ROOM(RATE_MATCHING_SYMBOLS)];
    uint8_t piece[BITS_ROOM(RATE_MATCHING_BITS)];
    uint8_t sequence[BITS_ROOM(RATE_MATCHING_BITS)];
};

void rate_matching_init(struct rate_matching_tables *tables);

/* Adds the block's E bits to `output`. Slot s is bit 2 Zc + s of the codeword. `scrambler` is NULL
 * for none. */
void rate_matching_send(struct rate_matcher *matcher, const struct rate_matching_tables *tables,
                        const struct ldpc_block *block, const uint8_t *codeword,
                        struct scrambler *scrambler, struct output *output);

#endif
