/* For headers that both the C compiler and nvcc read. */
#ifndef PROTO_PORTABLE_H
#define PROTO_PORTABLE_H

#ifdef __CUDACC__
#define HOST_DEVICE_INLINE static inline __host__ __device__
#else
#define HOST_DEVICE_INLINE static inline
#endif

HOST_DEVICE_INLINE unsigned min_unsigned(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

HOST_DEVICE_INLINE unsigned max_unsigned(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

HOST_DEVICE_INLINE int clamp_int(int value, int lowest, int highest)
{
    return value < lowest ? lowest : value > highest ? highest : value;
}

/* Of a value that is not 0. */
HOST_DEVICE_INLINE unsigned leading_zeros(unsigned value)
{
#ifdef __CUDA_ARCH__
    return __clz(value);
#else
    return (unsigned)__builtin_clz(value);
#endif
}

HOST_DEVICE_INLINE unsigned count_ones(unsigned value)
{
#ifdef __CUDA_ARCH__
    return __popc(value);
#else
    return (unsigned)__builtin_popcount(value);
#endif
}

HOST_DEVICE_INLINE unsigned divide_up(unsigned value, unsigned unit)
{
    return (value + unit - 1) / unit;
}

#endif
