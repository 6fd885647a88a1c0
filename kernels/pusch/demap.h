/* Exact max-log LLRs of the constellations of TS 38.211 5.1, for a symbol a lane. */
#ifndef KERNELS_PUSCH_DEMAP_H
#define KERNELS_PUSCH_DEMAP_H

#include "kernels/signal/lanes.h"
#include "proto/pusch_layout.h"

enum {
    MOST_AXIS_BITS = 4
};

/* `value` is the distance from the bit's boundary, with so many points at the odd numbers on each
 * side. If point 2n + 1 is the nearest, the LLR goes as (n + 1)(distance - n). It is rounded to the
 * nearest, in the low half of each lane. */
LANE_INLINE vector_u32 llr_of(vector_f32 value, vector_f32 weight, unsigned points)
{
    vector_f32 distance = vector_abs_f32(value), size = distance * weight;
    if (points > 1) {
        vector_f32 n =
            vector_truncate(vector_min_f32(distance * 0.5F, vector_of_f32((float)(points - 1))));
        size = (n * weight + weight) * (distance - n);
    }
    size = vector_min_f32(size, vector_of_f32(INT16_MAX));
    return vector_bits(vector_with_sign(size, value) + VECTOR_ROUNDER);
}

/* Each pair has a bit of I and the next of Q. Folding an axis gives that of its next bit. */
LANE_INLINE void demap_symbol(struct vector_sample symbol, vector_f32 sinr, unsigned axis_bits,
                              vector_u32 *pairs)
{
    float power = qam_power(2 * axis_bits);
    struct vector_sample value = vector_scaled(symbol, sqrtf(power));
    vector_f32 weight = sinr * (4 * PHYD_PUSCH_LLR_UNIT / power);
    LANE_UNROLL
    for (unsigned bit = 0; bit < axis_bits; bit++) {
        unsigned points = 1U << (axis_bits - 1 - bit);
        pairs[bit] = (llr_of(value.i, weight, points) & 0xffff) | llr_of(value.q, weight, points)
                                                                      << 16;
        value = vector_pair((float)points - vector_abs_f32(value.i),
                            (float)points - vector_abs_f32(value.q));
    }
}

/* Of the nth symbol. Every second one is turned by a quarter. */
HOST_DEVICE_INLINE int16_t bpsk_llr(struct sample symbol, float sinr, unsigned n)
{
    float llr = sinr * 4 * (float)M_SQRT1_2 * PHYD_PUSCH_LLR_UNIT *
                (symbol.q + (n % 2 ? -symbol.i : symbol.i));
    return (int16_t)lrintf(fminf(fmaxf(llr, -INT16_MAX), INT16_MAX));
}

#endif
