/* Code block concatenation, TS 38.212 5.5: a task's bits into its place among the others'. */
#ifndef KERNELS_LDPC_CPU_OUTPUT_H
#define KERNELS_LDPC_CPU_OUTPUT_H

#include <stdbool.h>

#include "kernels/ldpc/cpu/bits.h"

enum {
    OUTPUT_MAX_PIECE_BITS = 36 * 1024
};

struct output {
    _Alignas(VECTOR_BYTES) uint8_t staged[BITS_ROOM(OUTPUT_MAX_PIECE_BITS)];
    uint8_t *bytes;
    uint32_t first_bit;
    uint32_t next_bit;
    uint8_t first_byte;
    uint8_t open_byte; /* the next_bit % 8 bits that make no whole byte yet */
    bool lsb_first;
};

void output_open(struct output *output, uint8_t *bytes, uint32_t first_bit, bool lsb_first);

/* Adds the first `count` bits of a string, and writes each byte that is all this task's. */
void output_add(struct output *output, const uint8_t *bits, unsigned count);

/* Gives the other bytes, as ldpc_result.edges. */
void output_close(const struct output *output, uint8_t edges[2]);

#endif
