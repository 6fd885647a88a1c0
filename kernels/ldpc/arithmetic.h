/* The decoder's arithmetic: the constants and roundings that every implementation shares.
 * model_decode.c puts them together, and docs/ldpc.md gives the reasons. */
#ifndef KERNELS_LDPC_ARITHMETIC_H
#define KERNELS_LDPC_ARITHMETIC_H

#include <stdbool.h>
#include <stdint.h>

#include "proto/nr/code.h"

enum {
    /* Raised by any change that can alter a decoded bit, an iteration count or a soft bit. */
    LDPC_ARITHMETIC_VERSION = 2,
    LDPC_DEFAULT_ITERATIONS = 16,

    LDPC_GAIN_BITS = 8,     /* of PHYD_GAIN_ONE */
    LDPC_MAX_SUM = 1 << 30, /* that any round reaches with no gain */

    /* A block's soft bits are scaled so that their geometric mean is this plus 32 times the code
     * rate: weak LLRs need room below the limit, strong ones resolution. */
    LDPC_TARGET_BASE = 6,
    LDPC_LEAST_SHIFT = 8,

    /* They are then limited, so that the checks can overrule a large one that is wrong. The limit
     * falls from its highest by a slope times the square of the code rate. The slope is gentle
     * while their arithmetic mean is up to LDPC_NARROW_SPREAD levels above the geometric, and
     * steepens from there: the wider LLRs spread, the less the decoder needs the large ones. */
    LDPC_HIGHEST_PRIOR_LIMIT = 54,
    LDPC_LOWEST_PRIOR_LIMIT = 16,
    LDPC_GENTLE_SLOPE = 24,
    LDPC_STEEP_SLOPE = 42,
    LDPC_NARROW_SPREAD = 7,
    LDPC_SLOPE_A_LEVEL = 3,

    /* A soft bit is an outlier from this many levels, less 32 times the code rate, above the
     * arithmetic mean. So far out, an overflow or an interferer is as likely a cause as the signal,
     * and it gets only so many eighths of the limit. */
    LDPC_OUTLIER_LEVELS = 58,
    LDPC_OUTLIER_EIGHTHS = 5,

    /* Faint rounds beside a good one lower the code rate and pull the geometric mean far down, so
     * that most of the good round would reach the limit. Past this spread and below this rate, the
     * scale is therefore halved until ldpc_limits_too_many() is false. */
    LDPC_UNEVEN_SPREAD = 24,
    LDPC_UNEVEN_RATE_X32 = 20,

    /* From this Zc, one row's worth of checks and a CRC are enough to keep noise from passing. */
    LDPC_LEAST_LENIENT_LIFTING = 64,

    /* The largest magnitude of a check's input. */
    LDPC_LIMIT = 90,

    /* A check's output is its smallest other input times this factor, about 23/32, rounded to
     * nearest. The numerator is odd, so there are no ties. */
    LDPC_FACTOR = 1473,
    LDPC_FACTOR_SHIFT = 11,
    LDPC_MAX_MESSAGE = 65,

    /* No column has more than 30 checks, so posteriors need no saturation and are exact in fp16. */
    LDPC_MAX_POSTERIOR = LDPC_HIGHEST_PRIOR_LIMIT + 30 * LDPC_MAX_MESSAGE,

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

/* Divides by 2^bits. Rounding is symmetric, here and below, so negating all input negates all
 * output. */
HOST_DEVICE_INLINE int64_t ldpc_round_off(int64_t value, unsigned bits)
{
    int64_t magnitude = ((value < 0 ? -value : value) + (INT64_C(1) << bits >> 1)) >> bits;
    return value < 0 ? -magnitude : magnitude;
}

HOST_DEVICE_INLINE int32_t ldpc_within(int64_t value, int32_t limit)
{
    return value > limit ? limit : value < -limit ? -limit : (int32_t)value;
}

/* A position's total: the earlier rounds, and this round's sum weighed by its gain and halved as
 * often as they were. */
HOST_DEVICE_INLINE int32_t ldpc_total(int earlier, int32_t sum, unsigned gain, unsigned halvings)
{
    int64_t weighed = ldpc_round_off((int64_t)sum * gain, LDPC_GAIN_BITS + halvings);
    return earlier + ldpc_within(weighed, LDPC_MAX_SUM);
}

/* How often a block's totals must be halved, from their largest magnitude. One int16 LLR, even
 * INT16_MIN, needs none. */
HOST_DEVICE_INLINE unsigned ldpc_halvings(uint32_t largest)
{
    unsigned halvings = 0;
    while (largest > (uint32_t)-INT16_MIN << halvings)
        halvings++;
    return halvings;
}

HOST_DEVICE_INLINE int16_t ldpc_soft_bit(int32_t total, unsigned halvings)
{
    return (int16_t)ldpc_within(ldpc_round_off(total, halvings), INT16_MAX);
}

/* 16 log2(magnitude), linear between powers of two and rounded down, from 1 on. As a float's bits,
 * it is (bits >> 19) - 16 * 127. */
HOST_DEVICE_INLINE unsigned ldpc_level(uint32_t magnitude)
{
    unsigned zeros = leading_zeros(magnitude);
    return 16 * (30 - zeros) + (magnitude << zeros >> 27);
}

/* Sums over those of a block's soft bits that are not zero. */
struct ldpc_strength {
    uint32_t count;
    uint32_t level_sum;
    uint32_t magnitude_sum;
};

/* How a block's soft bits become the decoder's priors. */
struct ldpc_scale {
    uint16_t multiplier; /* below 2^14; 0 if every soft bit is zero */
    uint16_t ordinary;   /* the largest magnitude that is no outlier */
    uint8_t shift;
    uint8_t limit;
    bool is_uneven; /* and so may need halving */
};

/* The least magnitude that reaches the limit. */
HOST_DEVICE_INLINE unsigned ldpc_limiting(struct ldpc_scale scale)
{
    return divide_up((unsigned)scale.limit << scale.shift, scale.multiplier);
}

HOST_DEVICE_INLINE bool ldpc_limits_too_many(unsigned limited, unsigned data_bits)
{
    return 4 * limited > 3 * data_bits;
}

HOST_DEVICE_INLINE unsigned ldpc_outlier_limit(struct ldpc_scale scale)
{
    return scale.limit * LDPC_OUTLIER_EIGHTHS / 8U;
}

HOST_DEVICE_INLINE unsigned ldpc_rate_x32(unsigned count, unsigned data_bits)
{
    return 32 * min_unsigned(data_bits, count) / count;
}

/* `spread` is in levels, from the geometric mean up to the arithmetic. */
HOST_DEVICE_INLINE unsigned ldpc_prior_limit(unsigned rate_x32, int spread)
{
    int slope = clamp_int(LDPC_GENTLE_SLOPE + LDPC_SLOPE_A_LEVEL * (spread - LDPC_NARROW_SPREAD),
                          LDPC_GENTLE_SLOPE, LDPC_STEEP_SLOPE);
    unsigned fall = (unsigned)slope * rate_x32 * rate_x32 / (32 * 32);
    return max_unsigned(LDPC_HIGHEST_PRIOR_LIMIT - fall, LDPC_LOWEST_PRIOR_LIMIT);
}

/* Doubling every soft bit raises the shift by one, and so changes no prior. */
HOST_DEVICE_INLINE struct ldpc_scale ldpc_fast_scale(struct ldpc_strength soft, unsigned data_bits)
{
    struct ldpc_scale scale = {0, 0, 0, 0, false};
    if (soft.count == 0)
        return scale;
    unsigned rate_x32 = ldpc_rate_x32(soft.count, data_bits);
    unsigned level = soft.level_sum / soft.count;
    unsigned mean_level = ldpc_level(soft.magnitude_sum) - ldpc_level(soft.count);
    unsigned far = mean_level + LDPC_OUTLIER_LEVELS - rate_x32;
    scale.ordinary = (uint16_t)min_unsigned((16 + far % 16) << far / 16 >> 4, INT16_MAX);
    scale.multiplier =
        (uint16_t)((16 * (LDPC_TARGET_BASE + rate_x32) << LDPC_LEAST_SHIFT) / (16 + level % 16));
    scale.shift = (uint8_t)(LDPC_LEAST_SHIFT + level / 16);
    int spread = (int)mean_level - (int)level;
    scale.limit = (uint8_t)ldpc_prior_limit(rate_x32, spread);
    scale.is_uneven = spread > LDPC_UNEVEN_SPREAD && rate_x32 < LDPC_UNEVEN_RATE_X32;
    return scale;
}

/* A soft bit as either pass takes it. */
HOST_DEVICE_INLINE int ldpc_prior(int soft, struct ldpc_scale scale)
{
    unsigned magnitude = (unsigned)(soft < 0 ? -soft : soft);
    unsigned limit = magnitude > scale.ordinary ? ldpc_outlier_limit(scale) : scale.limit;
    magnitude = (magnitude * scale.multiplier + (1U << scale.shift >> 1)) >> scale.shift;
    int limited = (int)min_unsigned(magnitude, limit);
    return soft < 0 ? -limited : limited;
}

/* The magnitude of a check's output. */
HOST_DEVICE_INLINE int ldpc_normalise(int smallest)
{
    return (smallest * LDPC_FACTOR + (1 << (LDPC_FACTOR_SHIFT - 1))) >> LDPC_FACTOR_SHIFT;
}

/* Whether the fast pass, after its last iteration, asks only that the sum of the four core rows
 * holds. Three of their four parity columns cancel in that sum, so a wrong bit that is stuck there
 * no longer fails a block whose data is right. */
HOST_DEVICE_INLINE bool ldpc_ends_leniently(const struct nr_code *code)
{
    return code->crc != PHYD_CRC_NONE && code->lifting >= LDPC_LEAST_LENIENT_LIFTING;
}

#endif
