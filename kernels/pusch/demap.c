/* Exact max-log LLRs of the constellations of TS 38.211 5.1. */
#include "kernels/pusch/stages.h"

enum {
    MOST_AXIS_BITS = 4,
    MOST_PAIRS = NR_MAX_LAYERS * MOST_AXIS_BITS,
};

/* To the nearest, in the low half of each lane. */
static ALWAYS_INLINE vector_u32 quantise(vector_f32 llr)
{
    llr = vector_min_f32(vector_max_f32(llr, vector_of_f32(-INT16_MAX)), vector_of_f32(INT16_MAX));
    return (vector_u32)(llr + VECTOR_ROUNDER);
}

/* `value` is the distance from the bit's boundary, with so many points at the odd numbers on each
 * side. If point 2n + 1 is the nearest, the LLR goes as (n + 1)(distance - n). */
static ALWAYS_INLINE vector_u32 llr_of(vector_f32 value, vector_f32 weight, unsigned points)
{
    if (points == 1)
        return quantise(value * weight);
    vector_f32 distance = vector_abs_f32(value);
    vector_f32 n = vector_min_f32(distance * 0.5F, vector_of_f32((float)(points - 1)));
    n = __builtin_convertvector(__builtin_convertvector(n, vector_i32), vector_f32);
    vector_f32 size =
        vector_min_f32((n * weight + weight) * (distance - n), vector_of_f32(INT16_MAX));
    vector_u32 sign = (vector_u32)value ^ (vector_u32)distance;
    return (vector_u32)((vector_f32)((vector_u32)size | sign) + VECTOR_ROUNDER);
}

/* Each pair has a bit of I and the next of Q. Folding an axis gives that of its next bit. */
static ALWAYS_INLINE void demap_layer(const struct equalised *equalised, unsigned layer, size_t k,
                                      unsigned axis_bits, vector_u32 *pairs)
{
    float power = qam_power(2 * axis_bits);
    struct vector_sample value =
        vector_scaled(planes_load(PLANES(&equalised->symbols[layer]), k), sqrtf(power));
    vector_f32 weight =
        vector_load_f32(equalised->sinr[layer] + k) * (4 * PHYD_PUSCH_LLR_UNIT / power);
#pragma GCC unroll 4
    for (unsigned points = 1U << (axis_bits - 1); points; points /= 2) {
        *pairs++ = (llr_of(value.i, weight, points) & 0xffff) | llr_of(value.q, weight, points)
                                                                    << 16;
        value = (struct vector_sample){(float)points - vector_abs_f32(value.i),
                                       (float)points - vector_abs_f32(value.q)};
    }
}

/* From a vector for each of `count` pairs to those pairs side by side for each lane. `count` is a
 * power of two. */
static ALWAYS_INLINE void interleave(vector_u32 *pairs, unsigned count)
{
#pragma GCC unroll 4
    for (unsigned round = 1; round < count; round *= 2) {
        vector_f32 zipped[MOST_PAIRS];
#pragma GCC unroll 8
        for (unsigned n = 0; n < count / 2; n++)
            vector_interleave((vector_f32)pairs[n], (vector_f32)pairs[n + count / 2],
                              &zipped[2 * n]);
#pragma GCC unroll 16
        for (unsigned n = 0; n < count; n++)
            pairs[n] = (vector_u32)zipped[n];
    }
}

static ALWAYS_INLINE void demap_as(const struct equalised *equalised, unsigned first, unsigned end,
                                   unsigned prb_mask, int16_t *llrs, unsigned axis_bits,
                                   unsigned layers)
{
    const unsigned count = axis_bits * layers;
    const unsigned padded = count == 1 ? 1 : 2U << (31 - __builtin_clz(count - 1));
    for (size_t k = first / VECTOR_SAMPLES * VECTOR_SAMPLES; k < end; k += VECTOR_SAMPLES) {
        vector_u32 pairs[MOST_PAIRS];
#pragma GCC unroll 4
        for (unsigned layer = 0; layer < layers; layer++)
            demap_layer(equalised, layer, k, axis_bits, pairs + layer * axis_bits);
#pragma GCC unroll 8
        for (unsigned n = count; n < padded; n++)
            pairs[n] = pairs[0];
        interleave(pairs, padded);
        const uint32_t *elements = (const void *)pairs;
        if (prb_mask == NR_WHOLE_PRB && k >= first && k + VECTOR_SAMPLES <= end) {
#pragma GCC unroll 16
            for (unsigned lane = 0; lane < VECTOR_SAMPLES; lane++, llrs += 2 * count)
                memcpy(llrs, elements + lane * padded, count * sizeof *elements);
            continue;
        }
        for (size_t at = k; at < k + VECTOR_SAMPLES && at < end; at++) {
            if (at >= first && prb_mask >> at % NR_PRB_SUBCARRIERS & 1) {
                memcpy(llrs, elements + (at - k) * padded, count * sizeof *elements);
                llrs += 2 * count;
            }
        }
    }
}

/* Every second symbol is turned by a quarter. */
static void demap_bpsk(const struct equalised *equalised, unsigned end, int16_t *llrs)
{
    const struct window_row *symbols = &equalised->symbols[0];
    float weight = equalised->sinr[0][0] * 4 * (float)M_SQRT1_2 * PHYD_PUSCH_LLR_UNIT;
    for (unsigned k = 0; k < end; k++) {
        float llr = weight * (symbols->q[k] + (k % 2 ? -symbols->i[k] : symbols->i[k]));
        llrs[k] = (int16_t)lrintf(fminf(fmaxf(llr, -INT16_MAX), INT16_MAX));
    }
}

#define DEMAP_CASE(qm, layers)                                                                     \
    case (qm)*NR_MAX_LAYERS + (layers):                                                            \
        return demap_as(equalised, first, end, prb_mask, llrs, (qm) / 2, layers)
#define DEMAP_CASES(qm)                                                                            \
    DEMAP_CASE(qm, 1);                                                                             \
    DEMAP_CASE(qm, 2);                                                                             \
    DEMAP_CASE(qm, 3);                                                                             \
    DEMAP_CASE(qm, 4)

void pusch_demap(const struct phyd_pusch *pusch, const struct equalised *equalised, unsigned first,
                 unsigned end, unsigned prb_mask, int16_t *llrs)
{
    switch (pusch->qm * NR_MAX_LAYERS + pusch->layers) {
        DEMAP_CASES(2);
        DEMAP_CASES(4);
        DEMAP_CASES(6);
        DEMAP_CASES(8);
    default:
        return demap_bpsk(equalised, end, llrs);
    }
}
