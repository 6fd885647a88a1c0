/* The end of a decode, for one block or the two of a pair: the CRC, the output and the report.
 * Sets of blocks are masks. */
#ifndef KERNELS_LDPC_CUDA_VERDICT_CUH
#define KERNELS_LDPC_CUDA_VERDICT_CUH

#include "kernels/ldpc/cuda/crc.cuh"
#include "kernels/ldpc/cuda/output.cuh"

namespace gpu
{

/* What a decoder needs of a task, once the block's soft bits are known. */
struct Recovered {
    uint8_t *output;
    uint8_t *kept_bits;
    nr_code code;
    uint32_t output_first_bit;
    uint16_t output_bits;
    uint16_t transport_bits;
    uint8_t rows;
    uint8_t max_iterations; /* 0 if every prior is zero */
    bool early_stop;
    bool ends_leniently;
    bool heard;
};

__device__ inline Recovered recovered_of(const ldpc_decode_task &task, bool any_prior, bool heard)
{
    return {task.output,
            task.kept_bits,
            task.block.code,
            task.output_first_bit,
            task.output_bits,
            task.transport_bits,
            uint8_t(nr_rows_reached(&task.block.code, task.soft_count)),
            uint8_t(any_prior ? task.max_iterations : 0),
            !(task.block.flags & LDPC_NO_EARLY_STOP),
            ldpc_ends_leniently(&task.block.code),
            heard};
}

/* In shared memory. */
template <unsigned MOST>
struct Verdict {
    static constexpr unsigned WORDS = NR_MAX_BLOCK_BITS / 32 + 1;

    Recovered blocks[MOST];
    uint32_t decisions[MOST][WORDS]; /* in memory's order */
    uint2 crc_shares[MOST][WARP];    /* by warp: of the block's CRC, and the transport block's */
    uint8_t edges[MOST][2];

    /* Before a barrier. */
    __device__ void clear()
    {
        if (threadIdx.x < 2 * MOST)
            edges[threadIdx.x / 2][threadIdx.x % 2] = 0;
    }

    /* With the decisions in place: ends the `candidates` whose CRC holds, and those at their `last`
     * iteration. Returns the blocks that ended.
     *
     * The output goes out before the CRC is known, so that its way to the host overlaps the CRC. If
     * that fails, a later iteration writes it again. */
    template <unsigned BLOCKS = MOST>
    __device__ unsigned conclude(unsigned candidates, unsigned last, unsigned iterations,
                                 unsigned threads)
    {
        /* A pair's blocks are of one run, and so of one length. */
        const Tables *tables = desk().launch.tables;
        const nr_code &code = blocks[0].code;
        const BlockCrc own(
            tables, candidates && code.crc != PHYD_CRC_NONE ? nr_data_bits(&code) : 0, code.crc);
        const BlockCrc transport(tables, candidates ? blocks[0].transport_bits : 0U, PHYD_CRC_24A);
#pragma unroll
        for (unsigned i = 0; i < BLOCKS; i++)
            if ((candidates | last) >> i & 1)
                write_output(i, threads);
        team_sync(threads);

        /* The last warp has the least of the CRC to do. */
        bool reporter = threadIdx.x == threads - 1;
        if (reporter)
            fence_output();
#pragma unroll
        for (unsigned i = 0; i < BLOCKS; i++) {
            uint2 share = {};
            if (candidates >> i & 1)
                share = {own.warp_share(decisions[i]), transport.warp_share(decisions[i])};
            if (threadIdx.x % WARP == 0)
                crc_shares[i][threadIdx.x / WARP] = share;
        }
        team_sync(threads);

        unsigned ended = 0;
#pragma unroll
        for (unsigned i = 0; i < BLOCKS; i++) {
            unsigned lane = threadIdx.x % WARP;
            uint2 share = lane < threads / WARP ? crc_shares[i][lane] : uint2{};
            uint2 sums = {warp_xor(share.x), warp_xor(share.y)};
            bool passed = candidates >> i & 1 && sums.x == 0;
            if (!passed && !(last >> i & 1))
                continue;
            ended |= 1 << i;
            uint8_t outcome = passed ? LDPC_PASSED : blocks[i].heard ? LDPC_FAILED : LDPC_SILENT;
            if (reporter)
                report(report_of(i), {passed ? sums.y : 0,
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
                   WordSource{decisions[i]}, edges[i], {threadIdx.x, threads});
        if (block.kept_bits && 32 * threadIdx.x < nr_data_bits(&block.code))
            reinterpret_cast<uint32_t *>(block.kept_bits)[threadIdx.x] = decisions[i][threadIdx.x];
    }
};

} // namespace gpu

#endif
