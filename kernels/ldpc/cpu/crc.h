/* CRC calculation, TS 38.212 5.1. A remainder here is a string of bits like any other: its lowest
 * bit is the one sent first. */
#ifndef KERNELS_LDPC_CPU_CRC_H
#define KERNELS_LDPC_CPU_CRC_H

#include "kernels/ldpc/cpu/bits.h"

struct crc {
    uint32_t tables[8][256]; /* the remainder of a byte that n zero bytes follow */
    uint64_t folds[2];       /* what carries each half of 16 bytes past the next 16 */
    uint32_t polynomial;
    unsigned width;
};

/* `kind` is an enum phyd_crc other than none. */
void crc_init(struct crc *crc, unsigned kind);

uint32_t crc_of_bits(const struct crc *crc, const uint8_t *bits, unsigned count);

/* The same of a client's bytes, which are packed most significant bit first. */
uint32_t crc_of_packed(const struct crc *crc, const uint8_t *packed, size_t bytes);

/* Continues a string of `length` bits with a remainder, and returns the new length. */
unsigned crc_append(const struct crc *crc, uint8_t *bits, unsigned length, uint32_t remainder);

/* A remainder as a number whose highest bit is sent first. */
uint32_t crc_value(const struct crc *crc, uint32_t remainder);

#endif
