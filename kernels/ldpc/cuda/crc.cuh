/* CRCs by a whole team, TS 38.212 5.1. A CRC is linear: each thread multiplies its words by the
 * power of x that their place gives them, and the sum is reduced once. */
#ifndef KERNELS_LDPC_CUDA_CRC_CUH
#define KERNELS_LDPC_CUDA_CRC_CUH

#include "kernels/ldpc/cuda/team.cuh"

namespace ldpc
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

/* The sum of the warps' shares of a CRC. Every thread gets it. */
__device__ inline uint32_t team_xor(uint32_t share, unsigned threads)
{
    return warp_xor(share_among_warps(share, threads));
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

/* One of `shares` teams' share of the CRC24A of a whole payload, wherever it lies. */
__device__ inline uint32_t team_transport_crc(const Tables *tables, const uint8_t *payload,
                                              unsigned bytes, unsigned share, unsigned shares,
                                              unsigned threads)
{
    int skipped = reinterpret_cast<uintptr_t>(payload) % sizeof(uint4);
    const uint4 *chunks = reinterpret_cast<const uint4 *>(payload - skipped);
    uint64_t product = 0;

    for (unsigned chunk = share * threads + threadIdx.x; chunk * sizeof(uint4) < skipped + bytes;
         chunk += shares * threads) {
        uint4 loaded = chunks[chunk];
#pragma unroll
        for (unsigned i = 0; i < 4; i++) {
            int start = int(chunk * sizeof(uint4) + 4 * i) - skipped;
            int after = max(int(bytes) - start - 4, 0);
            int beyond = max(start + 4 - int(bytes), 0);
            uint32_t word = swap_bytes((&loaded.x)[i]);
            word = __funnelshift_rc(word ^ leading_bits(word, -8 * start), 0, 8 * beyond);
            product ^= carryless_product(word, __ldg(&tables->transport_powers[after + 3]));
        }
    }
    return team_xor(
        warp_remainder(product, nr_crc_bits(PHYD_CRC_24A), overflow_power(tables, PHYD_CRC_24A)),
        threads);
}

} // namespace ldpc

#endif
