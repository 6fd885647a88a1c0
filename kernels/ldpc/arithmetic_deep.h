/* The arithmetic of the deep pass: layered sum-product on integers. model_decode.c puts it
 * together, and docs/ldpc.md gives the reasons. Rows, filler and stopping are the fast pass's. */
#ifndef KERNELS_LDPC_ARITHMETIC_DEEP_H
#define KERNELS_LDPC_ARITHMETIC_DEEP_H

#include "kernels/ldpc/arithmetic.h"

/* A natural-log LLR of 1 is about so many of the pass's units. */
#define LDPC_DEEP_UNIT 11.5F

enum {
    LDPC_DEEP_ITERATIONS = 50,

    /* The largest magnitude of a check's input and so of a message. */
    LDPC_DEEP_LIMIT = 127,
    LDPC_DEEP_MAX_POSTERIOR = LDPC_DEEP_LIMIT + 30 * LDPC_DEEP_LIMIT,

    /* Priors are limited to the base plus the slope times the code rate, 5 to 7 nats. More would
     * gain under 0.02 dB, and a wrong one would be that much harder to overrule. */
    LDPC_DEEP_PRIOR_BASE = 56,
    LDPC_DEEP_PRIOR_SLOPE = 24,

    /* Where the correction of box-plus, ln(1 + e^-x), is taken to reach zero. */
    LDPC_DEEP_KNEE = 28,

    /* Box-plus with this gives the other operand exactly, if that is within the limit. So does
     * box-plus with any fold of a check's worth of it: padding an edge and omitting it agree. */
    LDPC_DEEP_IDENTITY = 1024,

    /* Box-plus on integers is not associative, so the order of folding is fixed. Edge e of a check,
     * in table order and with its own parity column, is in lane e % 4. With # for box-plus:
     *   total[g]  = lane g's inputs, folded left to right
     *   others[g] = total[g ^ 1] # (total[g ^ 2] # total[g ^ 3])
     *   output    = (before # after) # others[g]
     * where `before` is the lane's earlier inputs folded left to right, and `after` is its later
     * ones folded right to left. */
    LDPC_DEEP_LANES = 4,

    /* The soft bits that are not zero are counted by ldpc_level() >> this: four bins an octave. */
    LDPC_DEEP_BIN_SHIFT = 2,
    LDPC_DEEP_BINS = 60,

    /* A scale's factor goes from 2^-13 to 120, in eight steps an octave. */
    LDPC_DEEP_STEPS = 160,

    /* Mutual information is in units of 2^-12 bit. A scaled soft bit of this size carries 1 bit. */
    LDPC_DEEP_BIT_SHIFT = 12,
    LDPC_DEEP_SURE = 64,
};

HOST_DEVICE_INLINE struct ldpc_scale ldpc_deep_step(unsigned step, unsigned limit)
{
    struct ldpc_scale scale = {(uint16_t)(16 * (8 + step % 8)), INT16_MAX, (uint8_t)(20 - step / 8),
                               (uint8_t)limit, false};
    return scale;
}

HOST_DEVICE_INLINE unsigned ldpc_deep_prior_limit(unsigned count, unsigned data_bits)
{
    return LDPC_DEEP_PRIOR_BASE + LDPC_DEEP_PRIOR_SLOPE * ldpc_rate_x32(count, data_bits) / 32;
}

/* The information that one soft bit of a bin carries, if `step` makes it a true LLR. The quartic
 * is within 0.07 bit of 1 - H(1 / (1 + e^LLR)). It never falls as the step rises. */
HOST_DEVICE_INLINE uint32_t ldpc_deep_information(unsigned bin, unsigned step)
{
    int middle = (int)((9 + 2 * (bin % 4)) << bin / 4 >> 3);
    uint32_t prior = (uint32_t)ldpc_prior(middle, ldpc_deep_step(step, LDPC_DEEP_SURE));
    uint32_t doubt = LDPC_DEEP_SURE - prior;
    uint32_t lost_x2p24 = doubt * doubt * doubt * (LDPC_DEEP_SURE + 3 * prior);
    return (1U << LDPC_DEEP_BIT_SHIFT) - (lost_x2p24 >> (24 - LDPC_DEEP_BIT_SHIFT));
}

/* The information that `count` (at least 1) soft bits carry at the decoder's threshold: K', and a
 * margin fitted to these codes that grows as K' (1 - rate). Short of all that they could carry, so
 * that the scale stays finite. */
HOST_DEVICE_INLINE uint32_t ldpc_deep_threshold(unsigned count, unsigned data_bits)
{
    unsigned needed = min_unsigned(data_bits, count);
    unsigned spare = count - needed;
    unsigned margin = min_unsigned(needed * spare / count * 3 / 16 + 32, spare / 2);
    return (needed + margin) << LDPC_DEEP_BIT_SHIFT;
}

/* Box-plus needs true LLRs, and callers' scales are unknown. A block that the fast pass failed and
 * this one can decode is near the threshold, so its scale is the lowest at which its soft bits
 * reach that, or else the highest of all. */
HOST_DEVICE_INLINE struct ldpc_scale ldpc_deep_scale(const uint32_t histogram[LDPC_DEEP_BINS],
                                                     unsigned count, unsigned data_bits)
{
    uint32_t threshold = ldpc_deep_threshold(count, data_bits);
    unsigned low = 0;
    unsigned high = LDPC_DEEP_STEPS - 1;
    while (low < high) {
        unsigned step = (low + high) / 2;
        uint32_t information = 0;
        for (unsigned bin = 0; bin < LDPC_DEEP_BINS; bin++)
            information += histogram[bin] * ldpc_deep_information(bin, step);
        if (information >= threshold)
            high = step;
        else
            low = step + 1;
    }
    return ldpc_deep_step(low, ldpc_deep_prior_limit(count, data_bits));
}

/* A posterior less the check's own message, as the check takes it. */
HOST_DEVICE_INLINE int ldpc_deep_clamp(int input)
{
    int limited = input < LDPC_DEEP_LIMIT ? input : LDPC_DEEP_LIMIT;
    return limited > -LDPC_DEEP_LIMIT ? limited : -LDPC_DEEP_LIMIT;
}

/* ln cosh(x / 2), but for a constant: a slope of 1/4 up to the knee, and of 1/2 from there. */
HOST_DEVICE_INLINE int ldpc_log_cosh(int x)
{
    int magnitude = x < 0 ? -x : x;
    return (magnitude + (magnitude > LDPC_DEEP_KNEE ? magnitude : LDPC_DEEP_KNEE)) >> 2;
}

/* The LLR of the sum of two bits. It is commutative, odd in each operand, and no larger than
 * either. */
HOST_DEVICE_INLINE int ldpc_box_plus(int a, int b)
{
    return ldpc_log_cosh(a + b) - ldpc_log_cosh(a - b);
}

#endif
