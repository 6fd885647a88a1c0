#include "kernels/ldpc/cpu/scrambling.h"

enum {
    DEGREE = 31,
    WARM_UP_BITS = 1600, /* Nc */
    /* Bit i says that x(n + i) is a term of x(n + 31). */
    X1_TAPS = 0x9,
    X2_TAPS = 0xf,
};

static const uint32_t state_mask = (1U << DEGREE) - 1;

/* Bit n of the result is the sum of x(n + i * spacing) over the taps. */
static ALWAYS_INLINE uint64_t feedback(uint64_t values, unsigned taps, unsigned spacing)
{
    uint64_t sum = 0;
    for (unsigned i = 0; taps >> i; i++)
        if (taps >> i & 1)
            sum ^= values >> i * spacing;
    return sum;
}

/* From the 31 values of a register to its next 64. A pass makes 28 more of them right. */
static ALWAYS_INLINE uint64_t extend(uint64_t state, unsigned taps)
{
    uint64_t values = state | feedback(state, taps, 1) << DEGREE;
    return state | feedback(values, taps, 1) << DEGREE;
}

/* Squaring the polynomial doubles every distance: x(n + 62) is the sum of x(n + 2 i). */
static ALWAYS_INLINE uint64_t step(uint64_t values, unsigned taps)
{
    uint64_t fresh = feedback(values, taps, 2) << (2 * DEGREE - SCRAMBLING_STEP_BITS);
    return values >> SCRAMBLING_STEP_BITS | fresh;
}

/* If x^d is the sum of some x^i, then x(n + d) is the sum of those x(n + i). */
static ALWAYS_INLINE uint64_t jump(const uint32_t powers[][256], uint32_t state, unsigned taps,
                                   uint32_t distance)
{
    uint64_t values = extend(state, taps);
    for (unsigned byte = 0; distance; byte++, distance >>= 8) {
        uint64_t sum = 0;
        for (uint32_t terms = powers[byte][distance & 0xff]; terms; terms &= terms - 1)
            sum ^= values >> __builtin_ctz(terms);
        values = extend(sum & state_mask, taps);
    }
    return values;
}

static uint32_t multiply(uint32_t a, uint32_t b, unsigned taps)
{
    uint32_t product = 0;
    for (; b; b >>= 1) {
        if (b & 1)
            product ^= a;
        a = (a << 1 & state_mask) ^ (a >> (DEGREE - 1) ? taps : 0);
    }
    return product;
}

static void fill_powers(uint32_t powers[][256], unsigned taps)
{
    uint32_t unit = 1U << 1; /* x */
    for (unsigned byte = 0; byte < sizeof(uint32_t); byte++) {
        uint32_t power = 1;
        for (unsigned digit = 0; digit < 256; digit++) {
            powers[byte][digit] = power;
            power = multiply(power, unit, taps);
        }
        unit = power;
    }
}

void scrambling_init(struct scrambling_jumps *jumps)
{
    fill_powers(jumps->powers[0], X1_TAPS);
    fill_powers(jumps->powers[1], X2_TAPS);
}

struct scrambler scrambling_start(const struct scrambling_jumps *jumps, uint32_t seed,
                                  uint32_t first_bit)
{
    uint32_t distance = WARM_UP_BITS + first_bit;
    return (struct scrambler){.x1 = jump(jumps->powers[0], 1, X1_TAPS, distance),
                              .x2 = jump(jumps->powers[1], seed & state_mask, X2_TAPS, distance)};
}

void scrambling_generate(struct scrambler *scrambler, uint8_t *bits, unsigned count)
{
    uint64_t x1 = scrambler->x1;
    uint64_t x2 = scrambler->x2;
    for (size_t byte = 0; byte * 8 < count; byte += SCRAMBLING_STEP_BITS / 8) {
        bits_store_word(bits + byte, x1 ^ x2);
        x1 = step(x1, X1_TAPS);
        x2 = step(x2, X2_TAPS);
    }
    *scrambler = (struct scrambler){.x1 = x1, .x2 = x2};
}
