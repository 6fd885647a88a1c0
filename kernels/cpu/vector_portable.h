/* The operations that vector.h declares, for any processor. Compilers turn each loop over the lanes
 * into an instruction or a few. */
#ifndef KERNELS_CPU_VECTOR_PORTABLE_H
#define KERNELS_CPU_VECTOR_PORTABLE_H

static inline vector_i16 vector_min(vector_i16 a, vector_i16 b)
{
    vector_i16 result;
    for (unsigned i = 0; i < VECTOR_LANES; i++)
        result[i] = a[i] < b[i] ? a[i] : b[i];
    return result;
}

static inline vector_i16 vector_max(vector_i16 a, vector_i16 b)
{
    vector_i16 result;
    for (unsigned i = 0; i < VECTOR_LANES; i++)
        result[i] = a[i] > b[i] ? a[i] : b[i];
    return result;
}

static inline vector_f32 vector_min_f32(vector_f32 a, vector_f32 b)
{
    vector_f32 result;
    for (unsigned i = 0; i < VECTOR_BYTES / sizeof(float); i++)
        result[i] = a[i] < b[i] ? a[i] : b[i];
    return result;
}

static inline vector_f32 vector_max_f32(vector_f32 a, vector_f32 b)
{
    vector_f32 result;
    for (unsigned i = 0; i < VECTOR_BYTES / sizeof(float); i++)
        result[i] = a[i] > b[i] ? a[i] : b[i];
    return result;
}

static inline vector_i16 vector_abs(vector_i16 a)
{
    return vector_max(a, (vector_i16) - (vector_u16)a);
}

static inline vector_i16 vector_flip(vector_i16 a, vector_i16 sign)
{
    vector_u16 negative = (vector_u16)(sign >> 15);
    return (vector_i16)(((vector_u16)a ^ negative) - negative);
}

static inline vector_i16 vector_flip_lanes(vector_i16 a, uint32_t bits)
{
    const vector_u16 to_sign = {32768, 16384, 8192, 4096, 2048, 1024, 512, 256};
    return vector_flip(a, (vector_i16)(to_sign * (uint16_t)bits));
}

static inline vector_i16 vector_high_product(vector_i16 a, vector_i16 b)
{
    vector_i16 result;
#pragma GCC unroll 1
    for (unsigned i = 0; i < VECTOR_LANES; i++)
        result[i] = (int16_t)(a[i] * b[i] >> 16);
    return result;
}

static inline vector_i16 vector_scale(vector_i16 a, vector_i16 factor)
{
    return (vector_high_product(a << 2, factor) + 1) >> 1;
}

static inline uint32_t vector_signs(vector_i16 a)
{
    vector_u64 halves = (vector_u64)(a >> 15 & (vector_i16){1, 2, 4, 8, 16, 32, 64, 128});
    /* The product's top 16 bits are the sum of the four lanes. */
    return (halves[0] | halves[1]) * 0x0001000100010001 >> 48;
}

static inline vector_u64 vector_reverse_byte_bits(vector_u64 a)
{
    a = (a & 0x0f0f0f0f0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f0f0f0f0f);
    a = (a & 0x3333333333333333) << 2 | (a >> 2 & 0x3333333333333333);
    return (a & 0x5555555555555555) << 1 | (a >> 1 & 0x5555555555555555);
}

#endif
