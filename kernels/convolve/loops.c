#include "kernels/convolve/loops.h"

#include <stdint.h>
#include <tgmath.h>

typedef CONVOLVE_REAL real;
typedef real vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));

enum {
    LANES = VECTOR_BYTES / sizeof(real),
    /* Independent sums: enough to hide an addition's latency, and few enough to be registers. */
    SUMS = 8,
};

#define DEFINE_LOAD(name, type, numbers)                                                           \
    static void load_##name(void *restrict reals, const void *restrict elements, size_t count)     \
    {                                                                                              \
        for (size_t i = 0; i < count * (numbers); i++)                                             \
            ((real *)reals)[i] = (real)((const type *)elements)[i];                                \
    }

#define DEFINE_FLOAT(name, type, numbers)                                                          \
    DEFINE_LOAD(name, type, numbers)                                                               \
    static unsigned store_##name(void *restrict elements, const void *restrict reals,              \
                                 size_t count, double gain)                                        \
    {                                                                                              \
        for (size_t i = 0; i < count * (numbers); i++)                                             \
            ((type *)elements)[i] = (type)(((const real *)reals)[i] * gain);                       \
        return 0;                                                                                  \
    }

/* Rounds to the nearest, ties to even, and saturates. What is not a number becomes 0. A double
 * can't hold the greatest 64-bit integers, but it does hold the power of two that follows. */
#define DEFINE_INTEGER(name, type, numbers, least, most)                                           \
    DEFINE_LOAD(name, type, numbers)                                                               \
    static unsigned store_##name(void *restrict elements, const void *restrict reals,              \
                                 size_t count, double gain)                                        \
    {                                                                                              \
        unsigned clipped = 0;                                                                      \
        for (size_t i = 0; i < count; i++) {                                                       \
            unsigned misfits = 0;                                                                  \
            for (size_t at = i * (numbers); at < (i + 1) * (numbers); at++) {                      \
                double value = rint(((const real *)reals)[at] * gain);                             \
                bool is_low = value < (least), is_high = value >= (double)(most) + 1;              \
                bool fits = !(is_low | is_high | isnan(value));                                    \
                type fitted = (type)(fits ? value : is_low ? (least) : 0);                         \
                ((type *)elements)[at] = is_high ? (most) : fitted;                                \
                misfits |= !fits;                                                                  \
            }                                                                                      \
            clipped += misfits;                                                                    \
        }                                                                                          \
        return clipped;                                                                            \
    }

DEFINE_FLOAT(cf32, float, 2)
DEFINE_FLOAT(cf64, double, 2)
DEFINE_FLOAT(f32, float, 1)
DEFINE_FLOAT(f64, double, 1)
DEFINE_INTEGER(cs16, int16_t, 2, INT16_MIN, INT16_MAX)
DEFINE_INTEGER(i8, int8_t, 1, INT8_MIN, INT8_MAX)
DEFINE_INTEGER(i16, int16_t, 1, INT16_MIN, INT16_MAX)
DEFINE_INTEGER(i32, int32_t, 1, INT32_MIN, INT32_MAX)
DEFINE_INTEGER(i64, int64_t, 1, INT64_MIN, INT64_MAX)
DEFINE_INTEGER(u8, uint8_t, 1, 0, UINT8_MAX)
DEFINE_INTEGER(u16, uint16_t, 1, 0, UINT16_MAX)
DEFINE_INTEGER(u32, uint32_t, 1, 0, UINT32_MAX)
DEFINE_INTEGER(u64, uint64_t, 1, 0, UINT64_MAX)

/* Takes SUMS vectors of sums, shared among the planes, through all taps. Two planes share each
 * load from the window. */
__attribute__((always_inline)) static inline void correlate_block(real *sums, size_t plane_reals,
                                                                  const real *window,
                                                                  const struct tap_list *taps,
                                                                  unsigned planes)
{
    const real *values = taps->values;
    vector partial[SUMS];
#pragma GCC unroll 8
    for (unsigned i = 0; i < SUMS; i++)
        partial[i] = ((vector *)(sums + i % planes * plane_reals))[i / planes];

    for (size_t tap = 0; tap < taps->count; tap++) {
        const vector *inputs = (const vector *)(window + taps->offsets[tap]);
#pragma GCC unroll 8
        for (unsigned i = 0; i < SUMS; i++)
            partial[i] += inputs[i / planes] * values[tap * planes + i % planes];
    }

#pragma GCC unroll 8
    for (unsigned i = 0; i < SUMS; i++)
        ((vector *)(sums + i % planes * plane_reals))[i / planes] = partial[i];
}

static void correlate(void *sums, const void *window, size_t count, const struct tap_list *taps)
{
    for (size_t i = 0; i < count; i += SUMS / taps->planes * LANES) {
        if (taps->planes == 1)
            correlate_block((real *)sums + i, count, (const real *)window + i, taps, 1);
        else
            correlate_block((real *)sums + i, count, (const real *)window + i, taps, 2);
    }
}

static void join_reals(real *restrict joined, const real *a, const real *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        joined[2 * i] = a[i];
        joined[2 * i + 1] = b[i];
    }
}

static void join_complex(real *restrict joined, const real *a, const real *b, size_t count)
{
    for (size_t i = 0; i < 2 * count; i += 2) {
        joined[i] = a[i] - b[i + 1];
        joined[i + 1] = a[i + 1] + b[i];
    }
}

static void join(void *joined, const void *a, const void *b, size_t count, unsigned numbers)
{
    if (numbers == 1)
        join_reals(joined, a, b, count);
    else
        join_complex(joined, a, b, count);
}

static void add_products(void *restrict sums, const void *a, const void *b, size_t count)
{
    real *sum = sums;
    const real *x = a, *y = b;
    for (size_t i = 0; i < 2 * count; i += 2) {
        sum[i] += x[i] * y[i] - x[i + 1] * y[i + 1];
        sum[i + 1] += x[i] * y[i + 1] + x[i + 1] * y[i];
    }
}

#define BY_ELEMENT(verb)                                                                           \
    {                                                                                              \
        [PHYD_ELEMENT_CS16] = verb##_cs16, [PHYD_ELEMENT_CF32] = verb##_cf32,                      \
        [PHYD_ELEMENT_CF64] = verb##_cf64, [PHYD_ELEMENT_F32] = verb##_f32,                        \
        [PHYD_ELEMENT_F64] = verb##_f64, [PHYD_ELEMENT_I8] = verb##_i8,                            \
        [PHYD_ELEMENT_I16] = verb##_i16, [PHYD_ELEMENT_I32] = verb##_i32,                          \
        [PHYD_ELEMENT_I64] = verb##_i64, [PHYD_ELEMENT_U8] = verb##_u8,                            \
        [PHYD_ELEMENT_U16] = verb##_u16, [PHYD_ELEMENT_U32] = verb##_u32,                          \
        [PHYD_ELEMENT_U64] = verb##_u64,                                                           \
    }

const struct convolve_loops ISA_SYMBOL(CONVOLVE_LOOPS) = {
    .real_bytes = sizeof(real),
    .load = BY_ELEMENT(load),
    .store = BY_ELEMENT(store),
    .correlate = correlate,
    .join = join,
    .add_products = add_products,
};
