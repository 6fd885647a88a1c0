/* The operations that vector.h declares, in AVX2. */
#ifndef KERNELS_CPU_VECTOR_AVX2_H
#define KERNELS_CPU_VECTOR_AVX2_H

#include <immintrin.h>

static inline vector_i16 vector_min(vector_i16 a, vector_i16 b)
{
    return (vector_i16)_mm256_min_epi16((__m256i)a, (__m256i)b);
}

static inline vector_i16 vector_max(vector_i16 a, vector_i16 b)
{
    return (vector_i16)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

static inline vector_i16 vector_abs(vector_i16 a)
{
    return (vector_i16)_mm256_abs_epi16((__m256i)a);
}

static inline vector_i16 vector_flip(vector_i16 a, vector_i16 sign)
{
    /* The instruction would clear the lanes whose sign is zero. */
    return (vector_i16)_mm256_sign_epi16((__m256i)a, (__m256i)(sign | 1));
}

static inline vector_i16 vector_scale(vector_i16 a, vector_i16 factor)
{
    return (vector_i16)_mm256_mulhrs_epi16((__m256i)a, (__m256i)factor);
}

static inline vector_i16 vector_high_product(vector_i16 a, vector_i16 b)
{
    return (vector_i16)_mm256_mulhi_epi16((__m256i)a, (__m256i)b);
}

static inline unsigned vector_signs(vector_i16 a)
{
    __m128i low = _mm256_castsi256_si128((__m256i)a);
    __m128i high = _mm256_extracti128_si256((__m256i)a, 1);
    return (unsigned)_mm_movemask_epi8(_mm_packs_epi16(low, high));
}

static inline vector_u64 vector_reverse_byte_bits(vector_u64 a)
{
    __m256i reversed = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15));
    const uint64_t nibbles = 0x0f0f0f0f0f0f0f0f;
    vector_u64 low = (vector_u64)_mm256_shuffle_epi8(reversed, (__m256i)(a & nibbles));
    vector_u64 high = (vector_u64)_mm256_shuffle_epi8(reversed, (__m256i)(a >> 4 & nibbles));
    return low << 4 | high;
}

#endif
