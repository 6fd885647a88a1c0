/* Values are polynomials over GF(2) modulo the generator: bit i is the coefficient of x^i. */
#include "kernels/ldpc/transport_crc.h"

#include "kernels/ldpc/crc.h"

/* Each x^i becomes x^2i. Unrolled, those are constants. */
static uint32_t squared(uint32_t value)
{
    uint32_t square = 0, power = 1;
#pragma GCC unroll 24
    for (unsigned bit = 0; bit < TRANSPORT_CRC_BITS; bit++) {
        square ^= -(value >> bit & 1) & power;
        power = crc_times_x(crc_times_x(power, PHYD_CRC_24A), PHYD_CRC_24A);
    }
    return square;
}

static uint32_t power_of_x(unsigned exponent)
{
    unsigned low_bits = 0;
    while (exponent >> low_bits >= TRANSPORT_CRC_BITS)
        low_bits++;
    uint32_t power = UINT32_C(1) << (exponent >> low_bits);
    while (low_bits-- > 0) {
        power = squared(power);
        if (exponent >> low_bits & 1)
            power = crc_times_x(power, PHYD_CRC_24A);
    }
    return power;
}

void transport_crc_shift_init(struct transport_crc_shift *shift, unsigned segment_bits)
{
    uint32_t power = power_of_x(segment_bits);
    for (unsigned nibble = 0; nibble < TRANSPORT_CRC_NIBBLES; nibble++) {
        uint32_t *products = shift->by_nibble[nibble];
        products[0] = 0;
        for (unsigned bit = 1; bit < 16; bit *= 2) {
            for (unsigned lower = 0; lower < bit; lower++)
                products[bit + lower] = products[lower] ^ power;
            power = crc_times_x(power, PHYD_CRC_24A);
        }
    }
}
