/* Whole vectors of int16 samples have loops of their own. The rest is plain C, which the compiler
 * vectorises. */
#include "kernels/signal/planes.h"

void planes_read(struct planes to, const void *array, unsigned format, size_t first, size_t count)
{
    size_t n = 0;
    for (; format == PHYD_CS16 && n + VECTOR_SAMPLES <= count; n += VECTOR_SAMPLES) {
        vector_u32 pairs =
            (vector_u32)vector_load_u64((const struct short_sample *)array + first + n);
        planes_store(to, n,
                     (struct vector_sample){
                         __builtin_convertvector((vector_i32)(pairs << 16) >> 16, vector_f32),
                         __builtin_convertvector((vector_i32)pairs >> 16, vector_f32)});
    }
    for (; n < count; n++) {
        struct sample sample = sample_load(array, format, first + n);
        to.i[n] = sample.i;
        to.q[n] = sample.q;
    }
}

/* The rounded values, less INT16_MIN. Any that int16 can't hold has a bit set above the low 16. */
static vector_u32 above_least(vector_f32 values)
{
    return (vector_u32)(values + VECTOR_ROUNDER) -
           (vector_u32)((vector_f32){0} + (VECTOR_ROUNDER + INT16_MIN));
}

/* Returns how many it has written, or 0 if they must be written again since one clips. */
static size_t write_unclipped(struct planes from, struct sample factor, struct short_sample *to,
                              size_t count)
{
    const uint32_t signs = 0x80008000;
    vector_u32 all = {0};
    size_t n = 0;
    for (; n + VECTOR_SAMPLES <= count; n += VECTOR_SAMPLES) {
        struct vector_sample value = vector_times(planes_load(from, n), factor);
        vector_u32 i = above_least(value.i), q = above_least(value.q);
        all |= i | q;
        vector_store_u64(to + n, (vector_u64)((i | q << 16) ^ signs));
    }
    return vector_signs((vector_i16)(all >> 16 != 0)) ? 0 : n;
}

static ALWAYS_INLINE unsigned write_as(const float *restrict i, const float *restrict q,
                                       struct sample factor, void *restrict array, unsigned format,
                                       size_t first, size_t count)
{
    unsigned clipped = 0;
    for (size_t n = 0; n < count; n++)
        sample_store(array, format, first + n, sample_product(sample_of(i[n], q[n]), factor),
                     &clipped);
    return clipped;
}

unsigned planes_write(struct planes from, struct sample factor, void *array, unsigned format,
                      size_t first, size_t count)
{
    if (format == PHYD_CF32)
        return write_as(from.i, from.q, factor, array, PHYD_CF32, first, count);
    size_t done = write_unclipped(from, factor, (struct short_sample *)array + first, count);
    return write_as(from.i + done, from.q + done, factor, array, PHYD_CS16, first + done,
                    count - done);
}
