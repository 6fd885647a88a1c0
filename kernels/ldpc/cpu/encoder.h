/* LDPC encoding, TS 38.212 5.3.2, on packed bits. */
#ifndef KERNELS_LDPC_CPU_ENCODER_H
#define KERNELS_LDPC_CPU_ENCODER_H

#include "kernels/ldpc/cpu/bits.h"
#include "kernels/ldpc/cpu/lifting.h"

enum {
    ENCODER_CODEWORD_BITS = NR_MAX_COLUMNS * NR_MAX_LIFTING,
    ENCODER_CYCLE_BYTES = BITS_ROOM(2 * NR_MAX_LIFTING),
};

struct encoder {
    /* Each column twice over, so that any rotation of it is a run of bits. */
    _Alignas(VECTOR_BYTES) uint8_t cycles[LIFTING_MAX_SHARED_COLUMNS][ENCODER_CYCLE_BYTES];
};

/* Continues a string of `data_bits` with the parity of the first `rows` rows. The filler is left
 * out, so slot s is bit 2 Zc + s. */
void encoder_add_parity(struct encoder *encoder, const struct lifted_graph *graph, unsigned rows,
                        uint8_t *codeword, unsigned data_bits);

#endif
