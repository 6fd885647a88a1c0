/* Rate recovery in full: a team reads a block's LLRs once, where they lie, descrambles them, sums
 * them by position, and adds the earlier rounds. */
#ifndef KERNELS_LDPC_CUDA_RECOVER_CUH
#define KERNELS_LDPC_CUDA_RECOVER_CUH

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cuda/rate_matching.cuh"
#include "kernels/ldpc/cuda/scrambling.cuh"
#include "kernels/ldpc/cuda/team.cuh"

namespace ldpc
{

/* ldpc_combine() for a first round with no gain. */
__device__ inline int saturate(int sum)
{
    return max(min(sum, INT16_MAX), -INT16_MAX);
}

/* ldpc_level() of a soft bit's magnitude. */
__device__ inline unsigned level_of(int soft)
{
    return (__float_as_uint(abs(soft)) >> 19) - 16 * 127;
}

/* ldpc_prior() plus LDPC_LIMIT, which is never negative and so clamps in one instruction. */
__device__ inline unsigned raised_prior(int soft, int multiplier)
{
    constexpr int OFFSET = (2 * LDPC_LIMIT + 1) << (LDPC_MULTIPLIER_SHIFT - 1);
    int scaled = (soft * multiplier + (soft >> 31) + OFFSET) >> LDPC_MULTIPLIER_SHIFT;
    return __vimin_s32_relu(scaled, 2 * LDPC_LIMIT);
}

/* Threads scatter at strides that are powers of two. A spare word every 32 spreads them over the
 * banks of shared memory. */
inline __host__ __device__ unsigned spread(unsigned position)
{
    return position + position / 32;
}

/* Each thread takes aligned chunks of 16 bytes, so that the bus sees whole lines. */
template <class Llr, bool REPEATED>
__device__ void sum_round(const Tables *tables, const ldpc_decode_task &task, int32_t *sums,
                          unsigned threads)
{
    constexpr int CHUNK = sizeof(uint4) / sizeof(Llr);
    const ldpc_block block = task.block;
    int skipped = reinterpret_cast<uintptr_t>(task.llrs) % sizeof(uint4) / sizeof(Llr);
    const uint4 *chunks =
        reinterpret_cast<const uint4 *>(static_cast<const Llr *>(task.llrs) - skipped);
    unsigned chunk_count = divide_up(skipped + block.coded_bits, CHUNK);
    SentOrder sent(block);

    uint4 ahead = threadIdx.x < chunk_count ? chunks[threadIdx.x] : uint4{};
    for (unsigned chunk = threadIdx.x; chunk < chunk_count; chunk += threads) {
        Llr llrs[CHUNK];
        memcpy(llrs, &ahead, sizeof llrs);
        if (chunk + threads < chunk_count)
            ahead = chunks[chunk + threads];

        int start = int(chunk) * CHUNK - skipped;
        unsigned first = max(start, 0);
        uint32_t flips = scrambling_bits(tables, block, first) << (first - start);
        sent.seek(first);
#pragma unroll
        for (int i = 0; i < CHUNK; i++) {
            if (unsigned(start + i) >= block.coded_bits)
                continue;
            int llr = flips >> i & 1 ? -llrs[i] : llrs[i];
            int32_t *sum = sums + spread(sent.next());
            if (REPEATED)
                atomicAdd(sum, llr);
            else
                *sum = llr;
        }
    }
}

template <class Llr>
__device__ void sum_round(const Tables *tables, const ldpc_decode_task &task, int32_t *sums,
                          unsigned threads)
{
    if (task.block.coded_bits > task.block.selection.slots)
        sum_round<Llr, true>(tables, task, sums, threads);
    else
        sum_round<Llr, false>(tables, task, sums, threads);
}

/* What the scaling rule needs to know of a block's soft bits, or one thread's share of it. */
struct Strength {
    uint32_t level_sum;
    uint32_t count; /* of the soft bits that are not zero */
    bool heard;     /* some sum of this round is not zero */

    __device__ void add(int soft)
    {
        if (soft) {
            level_sum += level_of(soft);
            count++;
        }
    }
};

/* A first round with no gain and no soft_out: the common case. */
inline __host__ __device__ bool is_plain(const ldpc_decode_task &task)
{
    return task.soft_in_count == 0 && task.gain == PHYD_GAIN_ONE && !task.soft_out;
}

/* Turns the sums into soft bits, in place and wherever the task wants them. Gives this thread's
 * share of the strength. */
template <bool PLAIN>
__device__ Strength combine(const ldpc_decode_task &task, int32_t *sums, unsigned threads)
{
    const nr_selection selection = task.block.selection;
    const unsigned count = task.soft_count;
    int16_t *kept = task.soft;
    Strength strength = {};

#pragma unroll 2
    for (unsigned at = threadIdx.x; at < count; at += threads) {
        int sum = sums[spread(at)];
        int soft = saturate(sum);
        if (!PLAIN) {
            bool filler = at - selection.filler_start < selection.filler_count;
            int earlier = at < task.soft_in_count && !filler ? task.soft_in[at] : 0;
            soft = ldpc_combine(earlier, sum, task.gain);
            if (task.soft_out)
                task.soft_out[at] = soft;
        }
        sums[spread(at)] = soft;
        if (kept)
            kept[at] = soft;
        strength.heard |= sum != 0;
        strength.add(soft);
    }

    if (!PLAIN && task.soft_out) {
        for (unsigned at = count + threadIdx.x; at < task.block.code.buffer_bits; at += threads)
            task.soft_out[at] = 0;
        /* The report may come from another kernel, and must not overtake these. */
        __threadfence_system();
    }
    return strength;
}

/* The bytes of a block's sums. */
inline __host__ __device__ unsigned sums_bytes(unsigned soft_count)
{
    return divide_up(spread(soft_count), 4) * sizeof(int4);
}

/* Leaves the soft bit of each position below soft_count in sums[spread(position)], but ends in no
 * barrier. */
__device__ inline Strength recover_soft_bits(const Tables *tables, const ldpc_decode_task &task,
                                             int32_t *sums, unsigned threads)
{
    for (unsigned i = threadIdx.x; i < sums_bytes(task.soft_count) / sizeof(int4); i += threads)
        reinterpret_cast<int4 *>(sums)[i] = {};
    __syncthreads();

    if (task.block.flags & LDPC_LLR_I16)
        sum_round<int16_t>(tables, task, sums, threads);
    else
        sum_round<int8_t>(tables, task, sums, threads);
    __syncthreads();

    return is_plain(task) ? combine<true>(task, sums, threads)
                          : combine<false>(task, sums, threads);
}

struct Scale {
    int multiplier; /* 0 if every soft bit is zero */
    bool heard;

    __device__ unsigned operator()(int soft) const
    {
        return raised_prior(soft, multiplier);
    }
};

/* From each thread's share, for all. Two barriers. */
__device__ inline Scale team_scale(const Strength &mine, const nr_code &code, unsigned threads)
{
    __shared__ uint2 warps[WARP];
    __shared__ int multiplier;
    uint2 warp = {warp_sum(mine.level_sum), warp_sum(mine.count)};
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = warp;
    bool heard = __syncthreads_or(mine.heard);
    if (threadIdx.x < WARP) {
        warp = threadIdx.x < threads / WARP ? warps[threadIdx.x] : uint2{};
        uint2 team = {warp_sum(warp.x), warp_sum(warp.y)};
        if (threadIdx.x == 0)
            multiplier = team.y ? ldpc_multiplier(team.x, team.y, nr_data_bits(&code)) : 0;
    }
    __syncthreads();
    return {multiplier, heard};
}

} // namespace ldpc

#endif
