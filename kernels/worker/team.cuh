/* The threads that work on one code block, or one pair: some or all of a worker's warps. */
#ifndef KERNELS_WORKER_TEAM_CUH
#define KERNELS_WORKER_TEAM_CUH

#include "kernels/worker/desk.cuh"

namespace gpu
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

/* A team has a barrier of its own. A decoder's is a worker's first so many threads, number 0. */
struct Team {
    unsigned rank, size, number = 0;
};

__device__ inline void team_sync(unsigned threads, unsigned team = 0)
{
    asm volatile("bar.sync %0, %1;" ::"r"(1 + team), "r"(threads) : "memory");
}

/* A vote tells the compiler that a warp stays together. */
__device__ inline bool is_in_team(unsigned threads)
{
    return __all_sync(WHOLE_WARP, threadIdx.x < threads);
}

__device__ inline bool team_any(bool value, unsigned threads, unsigned team = 0)
{
    unsigned any;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, %3, %2, p;"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(any)
                 : "r"(unsigned(value)), "r"(threads), "r"(1 + team)
                 : "memory");
    return any;
}

/* The first of its warps, among the worker's. */
__device__ inline unsigned first_warp(Team team)
{
    return (threadIdx.x - team.rank) / WARP;
}

/* Each warp gives one value; lane i of every warp gets that of warp i, or 0. Two barriers. */
__device__ inline uint32_t share_among_warps(uint32_t value, Team team)
{
    unsigned lane = threadIdx.x % WARP;
    if (lane == 0)
        desk().values[threadIdx.x / WARP] = value;
    team_sync(team.size, team.number);
    uint32_t shared = lane < team.size / WARP ? desk().values[first_warp(team) + lane] : 0;
    team_sync(team.size, team.number);
    return shared;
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

} // namespace gpu

#endif
