/* Min-sum's integers in fp16, which holds them all exactly (arithmetic.h), two to a register. */
#ifndef KERNELS_LDPC_CUDA_HALF_INTEGERS_CUH
#define KERNELS_LDPC_CUDA_HALF_INTEGERS_CUH

#include <cuda_fp16.h>

#include "kernels/ldpc/arithmetic.h"

namespace gpu
{

static_assert(LDPC_MAX_POSTERIOR <= 2048, "fp16 holds no larger run of integers");

__device__ inline uint32_t bits_of(half2 value)
{
    return reinterpret_cast<uint32_t &>(value);
}

__device__ inline half2 half2_of(uint32_t bits)
{
    return reinterpret_cast<half2 &>(bits);
}

constexpr uint32_t SIGN_BITS = 0x80008000;
/* A filler bit's prior: no rounding can wear it down. */
constexpr uint32_t HALF_INFINITY = 0x7c00;

/* The smaller magnitude, with the product of the signs. */
__device__ inline half2 min_sum(half2 a, half2 b)
{
#if __CUDA_ARCH__ >= 860
    uint32_t result;
    asm("min.xorsign.abs.f16x2 %0, %1, %2;" : "=r"(result) : "r"(bits_of(a)), "r"(bits_of(b)));
    return half2_of(result);
#else
    uint32_t take_b = __hgt2_mask(__habs2(a), __habs2(b));
    uint32_t a_or_nothing = bits_of(a) & (~take_b | SIGN_BITS);
    return half2_of(a_or_nothing ^ (bits_of(b) & (take_b | SIGN_BITS)));
#endif
}

/* From 1024 to 2047 fp16 counts in ones. Adding this therefore rounds to an integer, and leaves
 * that integer plus 128 in the low byte, under a high byte that is always the same. */
constexpr float BIAS = 1024 + 128;
constexpr uint32_t BIASED_HIGH_BYTES = 0x64646464;
constexpr uint32_t PACKED_ZEROS = 0x80808080;

__device__ inline half2 unbias(half2 biased)
{
    return __hsub2_rn(biased, __float2half2_rn(BIAS));
}

/* The first or the second pair of biased bytes. */
__device__ inline half2 unpack(uint32_t packed, unsigned pair)
{
    return unbias(half2_of(__byte_perm(packed, BIASED_HIGH_BYTES, pair ? 0x4342 : 0x4140)));
}

/* ldpc_normalise(), signed and still biased. */
__device__ inline half2 normalise_biased(half2 smallest)
{
    const half2 factor = __float2half2_rn(float(LDPC_FACTOR) / (1 << LDPC_FACTOR_SHIFT));
    return __hfma2(smallest, factor, __float2half2_rn(BIAS));
}

/* From a raised prior in the low byte of each half. */
__device__ inline half2 lower_priors(uint32_t raised)
{
    return __hsub2_rn(half2_of((raised & 0x00ff00ff) | (BIASED_HIGH_BYTES & 0xff00ff00)),
                      __float2half2_rn(1024 + LDPC_LIMIT));
}

} // namespace gpu

#endif
