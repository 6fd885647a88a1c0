/* Pieces of TS 38.211 and 38.212, a bit at a time. They share no code with the kernels. */
#ifndef TEST_SUPPORT_REFERENCE_H
#define TEST_SUPPORT_REFERENCE_H

#include <phyd/job.h>
#include <stddef.h>

/* Bits are packed most significant first. */
static inline unsigned bit_at(const uint8_t *bytes, size_t index)
{
    return bytes[index / 8] >> (7 - index % 8) & 1U;
}

static inline void flip_bit(uint8_t *bytes, size_t index)
{
    bytes[index / 8] ^= (uint8_t)(0x80 >> index % 8);
}

static inline void set_bit(uint8_t *bytes, size_t index, unsigned value)
{
    if (bit_at(bytes, index) != value)
        flip_bit(bytes, index);
}

/* Writes the CRC of the first `bits` after them. */
void reference_attach_crc(uint8_t *bytes, size_t bits, enum phyd_crc crc);

/* Adds the Gold sequence of TS 38.211 5.2.1 to the first `bits`. */
void reference_scramble(uint8_t *bytes, size_t bits, uint32_t seed);

/* TS 38.212 7.2.1 and 5.2.2: a payload as the zeroed `segments` hold it under PHYD_LDPC_WITH_CRC.
 * `payload` has room for its CRC, and must have it attached. */
void reference_segment(const uint8_t *payload, uint32_t tbs, unsigned blocks, uint8_t *segments);

#endif
