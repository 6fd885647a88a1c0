/* The operations that vector.h declares, in AVX2 or AVX-512. */
#ifndef KERNELS_CPU_VECTOR_X86_H
#define KERNELS_CPU_VECTOR_X86_H

#include <immintrin.h>

#if VECTOR_BYTES == 64
#define X86(operation) _mm512_##operation
#define X86_BROADCAST_128 _mm512_broadcast_i32x4
typedef __m512i x86_vector;

static inline vector_i16 vector_flip(vector_i16 a, vector_i16 sign)
{
    __mmask32 negative = _mm512_movepi16_mask((__m512i)sign);
    return (vector_i16)_mm512_mask_sub_epi16((__m512i)a, negative, (__m512i){0}, (__m512i)a);
}

static inline vector_i16 vector_flip_lanes(vector_i16 a, uint32_t bits)
{
    return (vector_i16)_mm512_mask_sub_epi16((__m512i)a, bits, (__m512i){0}, (__m512i)a);
}

static inline uint32_t vector_signs(vector_i16 a)
{
    return _mm512_movepi16_mask((__m512i)a);
}
#else
#define X86(operation) _mm256_##operation
#define X86_BROADCAST_128 _mm256_broadcastsi128_si256
typedef __m256i x86_vector;

static inline vector_i16 vector_flip(vector_i16 a, vector_i16 sign)
{
    /* The instruction would clear the lanes whose sign is zero. */
    return (vector_i16)_mm256_sign_epi16((__m256i)a, (__m256i)(sign | 1));
}

static inline vector_i16 vector_flip_lanes(vector_i16 a, uint32_t bits)
{
    const vector_u16 to_sign = {32768, 16384, 8192, 4096, 2048, 1024, 512, 256,
                                128,   64,    32,   16,   8,    4,    2,   1};
    return vector_flip(a, (vector_i16)(to_sign * (uint16_t)bits));
}

static inline uint32_t vector_signs(vector_i16 a)
{
    __m128i low = _mm256_castsi256_si128((__m256i)a);
    __m128i high = _mm256_extracti128_si256((__m256i)a, 1);
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(low, high));
}
#endif

static inline vector_i16 vector_min(vector_i16 a, vector_i16 b)
{
    return (vector_i16)X86(min_epi16)((x86_vector)a, (x86_vector)b);
}

static inline vector_i16 vector_max(vector_i16 a, vector_i16 b)
{
    return (vector_i16)X86(max_epi16)((x86_vector)a, (x86_vector)b);
}

static inline vector_f32 vector_min_f32(vector_f32 a, vector_f32 b)
{
    return X86(min_ps)(a, b);
}

static inline vector_f32 vector_max_f32(vector_f32 a, vector_f32 b)
{
    return X86(max_ps)(a, b);
}

static inline vector_i16 vector_abs(vector_i16 a)
{
    return (vector_i16)X86(abs_epi16)((x86_vector)a);
}

static inline vector_i16 vector_scale(vector_i16 a, vector_i16 factor)
{
    return (vector_i16)X86(mulhrs_epi16)((x86_vector)a, (x86_vector)factor);
}

static inline vector_i16 vector_high_product(vector_i16 a, vector_i16 b)
{
    return (vector_i16)X86(mulhi_epi16)((x86_vector)a, (x86_vector)b);
}

static inline vector_u64 vector_reverse_byte_bits(vector_u64 a)
{
    x86_vector reversed =
        X86_BROADCAST_128(_mm_setr_epi8(0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15));
    const uint64_t nibbles = 0x0f0f0f0f0f0f0f0f;
    vector_u64 low = (vector_u64)X86(shuffle_epi8)(reversed, (x86_vector)(a & nibbles));
    vector_u64 high = (vector_u64)X86(shuffle_epi8)(reversed, (x86_vector)(a >> 4 & nibbles));
    return low << 4 | high;
}

#endif
