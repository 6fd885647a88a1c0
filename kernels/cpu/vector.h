/* The vectors that the fast paths compute on. C's operators work on them lane by lane; the few
 * operations that C lacks are written once for each path. */
#ifndef KERNELS_CPU_VECTOR_H
#define KERNELS_CPU_VECTOR_H

#include <stdint.h>
#include <string.h>

#include "kernels/cpu/isa.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "wide loads must keep the order of bits");

enum {
    VECTOR_BITS = 8 * VECTOR_BYTES,
    VECTOR_LANES = VECTOR_BYTES / sizeof(int16_t),
    VECTOR_FRACTION_BITS = 15, /* of the factor of vector_scale() */
};

typedef int16_t vector_i16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vector_u16 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vector_i32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vector_u32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vector_u64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float vector_f32 __attribute__((vector_size(VECTOR_BYTES)));

/* For kernels/signal/lanes.h. The second is for a loop of at most 4 turns. */
#define LANE_INLINE static ALWAYS_INLINE
#define LANE_UNROLL _Pragma("GCC unroll 4")

/* No load or store needs alignment. */
static inline vector_u64 vector_load_u64(const void *from)
{
    vector_u64 vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

static inline void vector_store_u64(void *to, vector_u64 vector)
{
    memcpy(to, &vector, sizeof vector);
}

static inline vector_i16 vector_load(const int16_t *from)
{
    return (vector_i16)vector_load_u64(from);
}

static inline void vector_store(int16_t *to, vector_i16 vector)
{
    vector_store_u64(to, (vector_u64)vector);
}

static inline vector_i16 vector_of(int16_t value)
{
    return (vector_i16){0} + value;
}

static inline vector_f32 vector_load_f32(const float *from)
{
    return (vector_f32)vector_load_u64(from);
}

static inline void vector_store_f32(float *to, vector_f32 vector)
{
    vector_store_u64(to, (vector_u64)vector);
}

/* Taking away a zero changes no value, so it costs nothing. */
static inline vector_f32 vector_of_f32(float value)
{
    return value - (vector_f32){0};
}

static inline vector_f32 vector_abs_f32(vector_f32 a)
{
    return (vector_f32)((vector_i32)a & INT32_MAX);
}

/* Towards zero. It must fit an int32. */
static inline vector_f32 vector_truncate(vector_f32 a)
{
    return __builtin_convertvector(__builtin_convertvector(a, vector_i32), vector_f32);
}

static inline vector_u32 vector_bits(vector_f32 a)
{
    return (vector_u32)a;
}

/* `size` is not negative. */
static inline vector_f32 vector_with_sign(vector_f32 size, vector_f32 of)
{
    return (vector_f32)((vector_i32)size | ((vector_i32)of & INT32_MIN));
}

/* The sum of its lanes. */
static inline float vector_total(vector_f32 a)
{
    float quarters[VECTOR_BYTES / 16][4] __attribute__((aligned(16)));
    memcpy(quarters, &a, sizeof a);
    for (unsigned n = 1; n < VECTOR_BYTES / 16; n++)
        for (unsigned lane = 0; lane < 4; lane++)
            quarters[0][lane] += quarters[n][lane];
    return (quarters[0][0] + quarters[0][2]) + (quarters[0][1] + quarters[0][3]);
}

/* Added to a float under 2^22, it leaves the nearest whole number in the low bits, ties to even. */
#define VECTOR_ROUNDER 0x1.8p23F

#define VECTOR_ZIP_4(n) a[n], b[n], a[(n) + 1], b[(n) + 1]
#define VECTOR_ZIP_8(n) VECTOR_ZIP_4(n), VECTOR_ZIP_4((n) + 2)
#define VECTOR_ZIP_16(n) VECTOR_ZIP_8(n), VECTOR_ZIP_8((n) + 4)
#if VECTOR_BYTES == 64
#define VECTOR_ZIP VECTOR_ZIP_16
#elif VECTOR_BYTES == 32
#define VECTOR_ZIP VECTOR_ZIP_8
#else
#define VECTOR_ZIP VECTOR_ZIP_4
#endif

/* Gives a[0], b[0], a[1], b[1] and so on. */
static inline void vector_interleave(vector_f32 a, vector_f32 b, vector_f32 zipped[2])
{
    zipped[0] = (vector_f32){VECTOR_ZIP(0)};
    zipped[1] = (vector_f32){VECTOR_ZIP(VECTOR_BYTES / sizeof(float) / 2)};
}

static inline vector_i16 vector_min(vector_i16 a, vector_i16 b);
static inline vector_i16 vector_max(vector_i16 a, vector_i16 b);

/* This, and the flips below, leave INT16_MIN as it is. */
static inline vector_i16 vector_abs(vector_i16 a);

/* These give `b` where either is not a number. */
static inline vector_f32 vector_min_f32(vector_f32 a, vector_f32 b);
static inline vector_f32 vector_max_f32(vector_f32 a, vector_f32 b);

/* `a`, negated in the lanes where `sign` is negative. */
static inline vector_i16 vector_flip(vector_i16 a, vector_i16 sign);

/* `a`, negated in each lane i where bit i of `bits` is set. */
static inline vector_i16 vector_flip_lanes(vector_i16 a, uint32_t bits);

/* a * factor / 2^VECTOR_FRACTION_BITS, rounded to nearest and halves up. `a` is 0 to 2^13 - 1. */
static inline vector_i16 vector_scale(vector_i16 a, vector_i16 factor);

/* a * b / 2^16, rounded down. */
static inline vector_i16 vector_high_product(vector_i16 a, vector_i16 b);

/* Bit i says that lane i is negative. */
static inline uint32_t vector_signs(vector_i16 a);

/* Those bits for the first `count` lanes, or for all if there are fewer. */
static inline uint32_t vector_first_lanes(size_t count)
{
    return (uint32_t)((UINT64_C(1) << (count < VECTOR_LANES ? count : VECTOR_LANES)) - 1);
}

static inline vector_u64 vector_reverse_byte_bits(vector_u64 a);

#if VECTOR_BYTES > 16
#include "kernels/cpu/vector_x86.h"
#else
#include "kernels/cpu/vector_portable.h"
#endif

#endif
