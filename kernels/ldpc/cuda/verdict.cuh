/* The end of a decode, for one block or the two of a pair: the CRC, the output and the report.
 * Sets of blocks are masks. */
#ifndef KERNELS_LDPC_CUDA_VERDICT_CUH
#define KERNELS_LDPC_CUDA_VERDICT_CUH

#include "kernels/ldpc/cuda/crc.cuh"
#include "kernels/ldpc/cuda/output.cuh"

namespace ldpc
{

/* In shared memory. */
template <unsigned BLOCKS>
struct Verdict {
    static constexpr unsigned WORDS = NR_MAX_BLOCK_BITS / 32 + 1;

    Recovered blocks[BLOCKS];
    uint32_t decisions[BLOCKS][WORDS]; /* in memory's order */
    uint2 crc_shares[BLOCKS][WARP];    /* by warp: of the block's CRC, and the transport block's */
    uint8_t edges[BLOCKS][2];

    /* Before a barrier. */
    __device__ void clear()
    {
        if (threadIdx.x < 2 * BLOCKS)
            edges[threadIdx.x / 2][threadIdx.x % 2] = 0;
    }

    /* With the decisions in place: ends the `candidates` whose CRC holds, and those at their `last`
     * iteration. Returns the blocks that ended.
     *
     * The output goes out before the CRC is known, so that its way to the host overlaps the CRC. If
     * that fails, a later iteration writes it again. */
    __device__ unsigned conclude(const Tables *tables, unsigned candidates, unsigned last,
                                 unsigned iterations, unsigned threads)
    {
#pragma unroll 1
        for (unsigned i = 0; i < BLOCKS; i++)
            if ((candidates | last) >> i & 1)
                write_output(i, threads);
        __syncthreads();

        /* The last warp has the least of the CRC to do. */
        bool reporter = threadIdx.x == threads - 1;
        if (reporter)
            fence_output();
#pragma unroll 1
        for (unsigned i = 0; i < BLOCKS; i++)
            if (candidates >> i & 1)
                share_crcs(tables, i, threads);
        __syncthreads();

        unsigned ended = 0;
#pragma unroll 1
        for (unsigned i = 0; i < BLOCKS; i++) {
            bool candidate = candidates >> i & 1;
            unsigned lane = threadIdx.x % WARP;
            uint2 share = candidate && lane < threads / WARP ? crc_shares[i][lane] : uint2{};
            uint2 crcs = {warp_xor(share.x), warp_xor(share.y)};
            bool passed = candidate && crcs.x == 0;
            if (!passed && !(last >> i & 1))
                continue;
            ended |= 1 << i;
            uint8_t outcome = passed ? LDPC_PASSED : blocks[i].heard ? LDPC_FAILED : LDPC_SILENT;
            if (reporter)
                report(blocks[i].report, {passed ? crcs.y : 0,
                                          outcome,
                                          uint8_t(iterations),
                                          {edges[i][0], edges[i][1]}});
        }
        return ended;
    }

  private:
    __device__ void write_output(unsigned i, unsigned threads)
    {
        const Recovered &block = blocks[i];
        write_bits({block.output, block.output_first_bit, block.output_bits, false},
                   WordSource{decisions[i]}, edges[i], threads);
        if (block.kept_bits)
            for (unsigned word = threadIdx.x; 32 * word < nr_data_bits(&block.code);
                 word += threads)
                reinterpret_cast<uint32_t *>(block.kept_bits)[word] = decisions[i][word];
    }

    __device__ void share_crcs(const Tables *tables, unsigned i, unsigned threads)
    {
        const Recovered &block = blocks[i];
        unsigned checked = block.code.crc == PHYD_CRC_NONE ? 0 : nr_data_bits(&block.code);
        uint2 share = {warp_crc(tables, decisions[i], checked, block.code.crc, threads),
                       warp_crc(tables, decisions[i], block.transport_bits, PHYD_CRC_24A, threads)};
        if (threadIdx.x % WARP == 0)
            crc_shares[i][threadIdx.x / WARP] = share;
    }
};

} // namespace ldpc

#endif
