/* A task's output bits, by the rule in task.h, and its report to the host. */
#ifndef KERNELS_LDPC_CUDA_OUTPUT_CUH
#define KERNELS_LDPC_CUDA_OUTPUT_CUH

#include "kernels/gpu/line.h"
#include "kernels/worker/team.cuh"

namespace gpu
{

struct BitRange {
    uint8_t *base;
    unsigned first, count;
    bool lsb_first;
};

/* A word at either end of the range. `start` is the index in the range of its first bit. */
__device__ inline void write_partial_word(uint8_t *to, uint32_t word, int start, int count,
                                          uint8_t edges[2])
{
    for (unsigned i = 0; i < 4; i++, start += 8, word >>= 8) {
        int end = start + 8;
        if (start >= 0 && end <= count) {
            to[i] = uint8_t(word);
        } else if (end > 0 && start < count) {
            if (start <= 0)
                edges[0] = uint8_t(word);
            if (end >= count)
                edges[1] = uint8_t(word);
        }
    }
}

/* `source(i)` gives the 32 bits from the range's ith on, first bit highest. `edges`, in shared
 * memory, starts as zero. Warps write whole lines of the bus. */
template <class Source>
__device__ inline void write_bits(const BitRange &range, Source source, uint8_t edges[2], Team team)
{
    uint8_t *first_byte = range.base + range.first / 8;
    unsigned skipped = reinterpret_cast<uintptr_t>(first_byte) % BUS_LINE_BYTES;
    uint32_t *words = reinterpret_cast<uint32_t *>(first_byte - skipped);
    unsigned lead = 8 * skipped + range.first % 8;
    int count = int(range.count);

    for (unsigned i = team.rank; count && 32 * i < lead + count; i += team.size) {
        int start = int(32 * i - lead);
        if (start <= -32)
            continue;
        uint32_t word = leading_bits(source(max(start, 0)) >> max(-start, 0), count - start);
        word = range.lsb_first ? __brev(word) : swap_bytes(word);
        if (start >= 0 && start + 32 <= count)
            words[i] = word;
        else
            write_partial_word(reinterpret_cast<uint8_t *>(words + i), word, start, count, edges);
    }
}

/* A source over bytes, of which a word more than needed must be readable. */
struct WordSource {
    const uint32_t *words;

    __device__ uint32_t operator()(unsigned index) const
    {
        return __funnelshift_l(swap_bytes(words[index / 32 + 1]), swap_bytes(words[index / 32]),
                               index);
    }
};

/* By the thread that will report, after a barrier that follows the team's last write for the task:
 * it carries those writes to the host. Pairs with gpu_queue_results(). */
__device__ inline void fence_output()
{
    asm volatile("fence.acq_rel.sys;" ::: "memory");
}

/* After fence_output(). */
__device__ inline void report(Report *to, const ldpc_result &result)
{
    Report value;
    memcpy(&value, &result, sizeof value);
    *static_cast<volatile Report *>(to) = value;
}

/* By the whole worker, for an order whose tasks pass once their output is written. */
__device__ inline void report_passed(const uint8_t (*edges)[2])
{
    __syncthreads();
    if (threadIdx.x < desk().order.count) {
        fence_output();
        report(report_of(threadIdx.x),
               {0, LDPC_PASSED, 0, {edges[threadIdx.x][0], edges[threadIdx.x][1]}});
    }
}

} // namespace gpu

#endif
