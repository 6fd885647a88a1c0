/* The scrambling sequence, TS 38.211 5.2.1, from any point in it. */
#ifndef KERNELS_LDPC_CPU_SCRAMBLING_H
#define KERNELS_LDPC_CPU_SCRAMBLING_H

#include "kernels/ldpc/cpu/bits.h"

enum {
    SCRAMBLING_STEP_BITS = BITS_SHORT_RUN,
    SCRAMBLING_REGISTERS = 2,
};

/* For x1 and x2, and each byte of a distance n: x^n modulo the register's polynomial. */
struct scrambling_jumps {
    uint32_t powers[SCRAMBLING_REGISTERS][sizeof(uint32_t)][256];
};

/* The next 64 values of x1 and x2. */
struct scrambler {
    uint64_t x1;
    uint64_t x2;
};

void scrambling_init(struct scrambling_jumps *jumps);

/* The sequence of c_init `seed`, from c(first_bit). */
struct scrambler scrambling_start(const struct scrambling_jumps *jumps, uint32_t seed,
                                  uint32_t first_bit);

/* Writes the next `count` bits as a string. Only a multiple of SCRAMBLING_STEP_BITS can be
 * continued. */
void scrambling_generate(struct scrambler *scrambler, uint8_t *bits, unsigned count);

#endif
