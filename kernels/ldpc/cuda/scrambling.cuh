/* Any stretch of the scrambling sequence at once, TS 38.211 5.2.1. First bit lowest throughout. */
#ifndef KERNELS_LDPC_CUDA_SCRAMBLING_CUH
#define KERNELS_LDPC_CUDA_SCRAMBLING_CUH

#include "kernels/worker/order.cuh"

namespace gpu
{

/* 64 bits of x1 or x2 from its first 31. The recurrence gives 28 more at a step. */
template <bool X2>
__device__ inline uint64_t extend_register(uint32_t first)
{
    uint64_t start = first & 0x7fffffff;
    uint64_t bits = start;
#pragma unroll
    for (unsigned step = 0; step < 2; step++)
        bits = start | (bits ^ bits >> 3 ^ (X2 ? bits >> 1 ^ bits >> 2 : 0)) << 31;
    return bits;
}

/* The 32 bits from bit `at` on. */
__device__ inline uint32_t gold_bits(const Tables *tables, uint32_t seed, unsigned at)
{
    GoldJump jump = tables->gold[at / 32];
    uint64_t x2_start = extend_register<true>(seed);
    uint32_t x2 = 0;
#pragma unroll
    for (unsigned i = 0; i < 31; i++)
        if (jump.x2_of >> i & 1)
            x2 ^= uint32_t(x2_start >> i);
    return uint32_t((extend_register<false>(jump.x1) ^ extend_register<true>(x2)) >> at % 32);
}

/* The 32 bits that scramble a block's coded bits from `index` on; zero if it is not scrambled. */
__device__ inline uint32_t scrambling_bits(const Tables *tables, const ldpc_block &block,
                                           unsigned index)
{
    if (!(block.flags & LDPC_SCRAMBLED))
        return 0;
    return gold_bits(tables, block.scrambling_seed, block.first_coded_bit + index);
}

} // namespace gpu

#endif
