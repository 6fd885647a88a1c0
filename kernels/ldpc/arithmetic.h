/* The decoder's arithmetic: the constants and roundings that every implementation shares.
 * model_decode.c puts them together, and docs/ldpc.md gives the reasons. */
#ifndef KERNELS_LDPC_ARITHMETIC_H
#define KERNELS_LDPC_ARITHMETIC_H

#include <stdint.h>

#include "proto/nr_code.h"

enum {
    /* Raised by any change that can alter a decoded bit, an iteration count or a soft bit. */
    LDPC_ARITHMETIC_VERSION = 1,
    LDPC_DEFAULT_ITERATIONS = 16,

    /* A block's soft bits are scaled so that their geometric mean is the first of these plus the
     * second times the code rate: weak LLRs need room below the limit, strong ones resolution. */
    LDPC_TARGET_BASE = 6,
    LDPC_TARGET_SLOPE = 32,
    LDPC_MULTIPLIER_SHIFT = 10,

    /* The largest magnitude of a scaled soft bit, and of a check's input. */
    LDPC_LIMIT = 90,

    /* A check's output is its smallest other input times this factor, about 23/32, rounded to
     * nearest. The numerator is odd, so there are no ties. */
    LDPC_FACTOR = 1473,
    LDPC_FACTOR_SHIFT = 11,
    LDPC_MAX_MESSAGE = 65,

    /* No column has more than 30 checks, so posteriors need no saturation and are exact in fp16. */
    LDPC_MAX_POSTERIOR = LDPC_LIMIT + 30 * LDPC_MAX_MESSAGE,

    /* A filler bit's prior. Any value that messages can't bring down to LDPC_LIMIT acts alike. */
    LDPC_CERTAIN = 16384,
};

/* The order of the rows in an iteration; those that a block doesn't use are passed over. Sparse
 * rows with one punctured column go first, as they recover it; the core goes last, as stopping
 * tests it. */
// clang-format off
#define LDPC_BG1_ROW_ORDER \
    45, 44, 43, 42, 41, 40, 39, 38, 37, 36, 35, 34, 33, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, \
    22, 21, 20, 18, 17, 16, 14, 13, 10, 6, 19, 15, 12, 11, 9, 8, 7, 5, 4, 1, 3, 2, 0
#define LDPC_BG2_ROW_ORDER \
    41, 40, 39, 38, 37, 36, 35, 34, 33, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 18, \
    17, 16, 15, 14, 12, 11, 9, 7, 6, 19, 13, 10, 8, 5, 4, 3, 1, 2, 0
// clang-format on

/* One round's sum for a position, weighed by its gain and added to the earlier rounds. Saturation
 * and rounding are symmetric, so negating all input negates all output. */
HOST_DEVICE_INLINE int ldpc_combine(int earlier, int32_t sum, unsigned gain)
{
    int64_t magnitude = sum < 0 ? -(int64_t)sum : sum;
    magnitude = (magnitude * gain + PHYD_GAIN_ONE / 2) / PHYD_GAIN_ONE;
    int64_t total = earlier + (sum < 0 ? -magnitude : magnitude);
    if (total > INT16_MAX)
        return INT16_MAX;
    return total < -INT16_MAX ? -INT16_MAX : (int)total;
}

/* 16 log2(magnitude), linear between powers of two and rounded down, for 1 to 32767. As a float's
 * bits, it is (bits >> 19) - 16 * 127. */
static inline unsigned ldpc_level(unsigned magnitude)
{
    unsigned octave = 31 - (unsigned)__builtin_clz(magnitude);
    return 16 * octave + ((magnitude << 4 >> octave) - 16);
}

/* From the levels of the `count` (at least 1) soft bits that are not zero, and K'. Below 2^15. */
HOST_DEVICE_INLINE unsigned ldpc_multiplier(uint32_t level_sum, unsigned count, unsigned data_bits)
{
    unsigned target = LDPC_TARGET_BASE + LDPC_TARGET_SLOPE * min_unsigned(data_bits, count) / count;
    unsigned level = level_sum / count;
    unsigned typical_x16 = (16 + level % 16) << level / 16;
    unsigned multiplier = (16 * target << LDPC_MULTIPLIER_SHIFT) / typical_x16;
    return min_unsigned(max_unsigned(multiplier, 1), INT16_MAX);
}

/* A soft bit as the decoder takes it. */
HOST_DEVICE_INLINE int ldpc_prior(int soft, unsigned multiplier)
{
    unsigned magnitude = (unsigned)(soft < 0 ? -soft : soft) * multiplier;
    magnitude = (magnitude + (1U << (LDPC_MULTIPLIER_SHIFT - 1))) >> LDPC_MULTIPLIER_SHIFT;
    int limited = (int)min_unsigned(magnitude, LDPC_LIMIT);
    return soft < 0 ? -limited : limited;
}

/* The magnitude of a check's output. */
HOST_DEVICE_INLINE int ldpc_normalise(int smallest)
{
    return (smallest * LDPC_FACTOR + (1 << (LDPC_FACTOR_SHIFT - 1))) >> LDPC_FACTOR_SHIFT;
}

#endif
