/* From a window's equalised symbols to their LLRs, in the order in which they were sent. */
#include "kernels/pusch/demap.h"

#include "kernels/pusch/stages.h"

enum {
    MOST_PAIRS = NR_MAX_LAYERS * MOST_AXIS_BITS,
};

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
            demap_symbol(planes_load(PLANES(&equalised->symbols[layer]), k),
                         vector_load_f32(equalised->sinr[layer] + k), axis_bits,
                         pairs + layer * axis_bits);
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

static void demap_bpsk(const struct equalised *equalised, unsigned end, int16_t *llrs)
{
    const struct window_row *symbols = &equalised->symbols[0];
    for (unsigned k = 0; k < end; k++)
        llrs[k] = bpsk_llr(sample_of(symbols->i[k], symbols->q[k]), equalised->sinr[0][0], k);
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
