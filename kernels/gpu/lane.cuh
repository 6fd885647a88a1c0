/* What kernels/cpu/vector.h has for floats, with a thread for a lane. */
#ifndef KERNELS_GPU_LANE_CUH
#define KERNELS_GPU_LANE_CUH

#include <cstdint>

#define LANE_INLINE __device__ __forceinline__
#define LANE_UNROLL _Pragma("unroll")
#define VECTOR_ROUNDER 0x1.8p23F

using vector_f32 = float;
using vector_u32 = uint32_t;

LANE_INLINE float vector_of_f32(float value)
{
    return value;
}

LANE_INLINE float vector_abs_f32(float a)
{
    return fabsf(a);
}

LANE_INLINE float vector_min_f32(float a, float b)
{
    return fminf(a, b);
}

LANE_INLINE float vector_max_f32(float a, float b)
{
    return fmaxf(a, b);
}

LANE_INLINE float vector_truncate(float a)
{
    return truncf(a);
}

LANE_INLINE uint32_t vector_bits(float a)
{
    return __float_as_uint(a);
}

LANE_INLINE float vector_with_sign(float size, float of)
{
    return copysignf(size, of);
}

#endif
