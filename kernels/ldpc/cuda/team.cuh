/* The threads that work on one code block, or one pair: the first warps of a thread block. */
#ifndef KERNELS_LDPC_CUDA_TEAM_CUH
#define KERNELS_LDPC_CUDA_TEAM_CUH

#include "kernels/ldpc/cuda/stages.cuh"

namespace ldpc
{

__device__ inline uint32_t warp_xor(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_xor_sync(WHOLE_WARP, value);
#else
    for (unsigned distance = WARP / 2; distance; distance /= 2)
        value ^= __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
#endif
}

__device__ inline uint32_t warp_sum(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(WHOLE_WARP, value);
#else
    for (unsigned distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
#endif
}

__device__ inline uint32_t warp_max(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(WHOLE_WARP, value);
#else
    for (unsigned distance = WARP / 2; distance; distance /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
#endif
}

/* A launch is sized for its largest code. Spare warps leave, and barriers then pass them by. */
__device__ inline bool is_spare(unsigned threads)
{
    return threadIdx.x >= threads;
}

/* Each warp gives one value; lane i of every warp gets that of warp i, or 0. Two barriers. */
__device__ inline uint32_t share_among_warps(uint32_t value, unsigned threads)
{
    __shared__ uint32_t values[WARP];
    unsigned lane = threadIdx.x % WARP;
    if (lane == 0)
        values[threadIdx.x / WARP] = value;
    __syncthreads();
    uint32_t shared = lane < threads / WARP ? values[lane] : 0;
    __syncthreads();
    return shared;
}

/* Copies `count` objects to shared memory with one load a thread: the source may be across the bus,
 * where every further load would be another round trip. One barrier. */
template <class T>
__device__ inline void fetch(T *to, const T *from, unsigned count = 1)
{
    static_assert(sizeof(T) % sizeof(uint4) == 0 && 2 * sizeof(T) <= WARP * sizeof(uint4));
    if (threadIdx.x < count * sizeof(T) / sizeof(uint4))
        reinterpret_cast<uint4 *>(to)[threadIdx.x] =
            reinterpret_cast<const uint4 *>(from)[threadIdx.x];
    __syncthreads();
}

/* This block's order. Given a choice between the two pointers, CUDA 12.0 always takes the first. */
template <class Order>
__device__ inline void fetch_order(Order *to, const Orders<Order> &orders)
{
    if (blockIdx.x < orders.CARRIED)
        fetch(to, orders.carried + blockIdx.x);
    else
        fetch(to, orders.all + blockIdx.x);
}

/* Between memory's byte order and a word whose first bit is its highest. */
__device__ inline uint32_t swap_bytes(uint32_t word)
{
    return __byte_perm(word, 0, 0x0123);
}

/* The first `count` bits of such a word, for any count. */
__device__ inline uint32_t leading_bits(uint32_t word, int count)
{
    return word & ~__funnelshift_rc(0xffffffff, 0, max(count, 0));
}

} // namespace ldpc

#endif
