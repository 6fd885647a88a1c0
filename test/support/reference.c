#include "test/support/reference.h"

#include <string.h>

void reference_attach_crc(uint8_t *bytes, size_t bits, enum phyd_crc crc)
{
    /* The exponents of each generator, TS 38.212 5.1, down to the constant term. */
    static const uint8_t exponents[][14] = {
        [PHYD_CRC_16] = {16, 12, 5, 0},
        [PHYD_CRC_24A] = {24, 23, 18, 17, 14, 11, 10, 7, 6, 5, 4, 3, 1, 0},
        [PHYD_CRC_24B] = {24, 23, 6, 5, 1, 0},
    };
    unsigned length = exponents[crc][0];
    uint32_t generator = 0;
    for (size_t i = 0; i < sizeof exponents[crc]; i++)
        generator |= UINT32_C(1) << exponents[crc][i];

    uint32_t remainder = 0;
    for (size_t i = 0; i < bits + length; i++) {
        remainder = remainder << 1 | (i < bits ? bit_at(bytes, i) : 0);
        if (remainder >> length)
            remainder ^= generator;
    }
    for (unsigned i = 0; i < length; i++)
        set_bit(bytes, bits + i, remainder >> (length - 1 - i) & 1);
}

void reference_scramble(uint8_t *bytes, size_t bits, uint32_t seed)
{
    const size_t skipped = 1600; /* Nc */
    uint32_t x1 = 1;             /* bit i is x1(n + i) */
    uint32_t x2 = seed;
    for (size_t n = 0; n < skipped + bits; n++) {
        if (n >= skipped && (x1 ^ x2) & 1)
            flip_bit(bytes, n - skipped);
        x1 = x1 >> 1 | ((x1 >> 3 ^ x1) & 1) << 30;
        x2 = x2 >> 1 | ((x2 >> 3 ^ x2 >> 2 ^ x2 >> 1 ^ x2) & 1) << 30;
    }
}

void reference_segment(const uint8_t *payload, uint32_t tbs, unsigned blocks, uint8_t *segments)
{
    size_t bits = (tbs + (tbs > 3824 ? 24 : 16)) / blocks;
    if (blocks == 1) {
        memcpy(segments, payload, bits / 8);
        return;
    }
    for (unsigned block = 0; block < blocks; block++) {
        uint8_t *segment = segments + block * ((bits + 24 + 7) / 8);
        for (size_t i = 0; i < bits; i++)
            set_bit(segment, i, bit_at(payload, block * bits + i));
        reference_attach_crc(segment, bits, PHYD_CRC_24B);
    }
}
