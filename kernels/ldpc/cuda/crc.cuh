/* CRCs by a whole team, TS 38.212 5.1. A CRC is linear: each thread multiplies its words by the
 * power of x that their place gives them, and the sum is reduced once. */
#ifndef KERNELS_LDPC_CUDA_CRC_CUH
#define KERNELS_LDPC_CUDA_CRC_CUH

#include "kernels/worker/team.cuh"

namespace gpu
{

/* The product in GF(2)[x], for a `power` below 2^24. With only every fourth bit of each factor, the
 * carries of an integer product stay in the gaps. */
__device__ inline uint64_t carryless_product(uint32_t word, uint32_t power)
{
    constexpr uint64_t EVERY_FOURTH = 0x1111111111111111;
    uint64_t product = 0;
#pragma unroll
    for (unsigned place = 0; place < 4; place++) {
        uint64_t sum = 0;
#pragma unroll
        for (unsigned i = 0; i < 4; i++)
            sum ^= uint64_t(word & uint32_t(EVERY_FOURTH << i)) *
                   (power & uint32_t(EVERY_FOURTH << (place - i) % 4));
        product |= sum & EVERY_FOURTH << place;
    }
    return product;
}

__device__ inline uint32_t crc_power(const Tables *tables, unsigned crc, unsigned exponent)
{
    return __ldg(&tables->crc_powers[crc - 1][exponent % 32][exponent / 32]);
}

/* What a lane contributes if its bit of a product's overflow is set. */
__device__ inline uint32_t overflow_power(const Tables *tables, unsigned crc)
{
    return crc_power(tables, crc, nr_crc_bits(crc) + threadIdx.x % WARP);
}

/* The sum of a warp's products, modulo the polynomial of a CRC this wide. */
__device__ inline uint32_t warp_remainder(uint64_t product, unsigned width, uint32_t lane_power)
{
    uint32_t overflow = warp_xor(uint32_t(product >> width));
    return warp_xor((uint32_t(product) & ((1U << width) - 1)) ^
                    (overflow >> threadIdx.x % WARP & 1 ? lane_power : 0));
}

/* The same of one product, which every lane knows. */
__device__ inline uint32_t warp_multiply(uint32_t value, uint32_t power, unsigned width,
                                         uint32_t lane_power)
{
    return warp_remainder(threadIdx.x % WARP ? 0 : carryless_product(value, power), width,
                          lane_power);
}

/* The CRC of a code block's first `bits`, by a team with a thread for each of its words. Making one
 * starts the loads of its powers, which are slow, so make it early. */
class BlockCrc
{
  public:
    __device__ BlockCrc(const Tables *tables, unsigned bits, unsigned crc)
        : remaining(int(bits) - int(32 * threadIdx.x)), width(nr_crc_bits(crc))
    {
        if (remaining > 0)
            word_power = crc_power(tables, crc, max(remaining - 32, 0) + width);
        if (warp_has_words())
            lane_power = overflow_power(tables, crc);
    }

    /* `words` are in memory's order. */
    __device__ uint32_t warp_share(const uint32_t *words) const
    {
        if (!warp_has_words())
            return 0;
        uint32_t word =
            remaining > 0 ? swap_bytes(words[threadIdx.x]) >> max(32 - remaining, 0) : 0;
        return warp_remainder(carryless_product(word, word_power), width, lane_power);
    }

  private:
    __device__ bool warp_has_words() const
    {
        return remaining + int(32 * (threadIdx.x % WARP)) > 0;
    }

    const int remaining; /* bits from this thread's word on */
    const unsigned width;
    uint32_t word_power = 0, lane_power = 0;
};

} // namespace gpu

#endif
