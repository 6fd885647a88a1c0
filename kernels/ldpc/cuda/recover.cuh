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

/* ldpc_soft_bit() with no halving. */
__device__ inline int saturate(int sum)
{
    return max(min(sum, INT16_MAX), -INT16_MAX);
}

/* ldpc_level() of a soft bit's magnitude. */
__device__ inline unsigned level_of(int soft)
{
    return (__float_as_uint(abs(soft)) >> 19) - 16 * 127;
}

/* Threads scatter at strides that are powers of two. A spare word every 32 spreads them over the
 * banks of shared memory. */
inline __host__ __device__ unsigned spread(unsigned position)
{
    return position + position / 32;
}

/* The bytes of a block's sums. */
inline __host__ __device__ unsigned sums_bytes(unsigned soft_count)
{
    return divide_up(spread(soft_count), 4) * sizeof(int4);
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
    /* The sums are cleared while the first chunk crosses the bus. */
    for (unsigned i = threadIdx.x; i < sums_bytes(task.soft_count) / sizeof(int4); i += threads)
        reinterpret_cast<int4 *>(sums)[i] = {};
    __syncthreads();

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
struct Strength : ldpc_strength {
    uint32_t largest; /* of the totals' magnitudes; 0 where they can't pass 16 bits */
    bool heard;       /* some sum of this round is not zero */

    __device__ void add(int soft)
    {
        magnitude_sum += abs(soft);
        if (soft) {
            level_sum += level_of(soft);
            count++;
        }
    }
};

struct Scale {
    ldpc_scale rule; /* of no use if `largest` passes 16 bits */
    uint32_t largest;
    bool heard;

    /* ldpc_prior() plus LDPC_LIMIT. Adding the sign makes the shift round symmetrically, which
     * saves taking the sign off and putting it back. */
    __device__ unsigned operator()(int soft) const
    {
        int limit = abs(soft) > rule.ordinary ? ldpc_outlier_limit(rule) : rule.limit;
        int scaled = (soft * rule.multiplier + (soft >> 31) + (1 << rule.shift >> 1)) >> rule.shift;
        return max(min(scaled, limit), -limit) + LDPC_LIMIT;
    }
};

/* Three sums and a maximum. */
__device__ inline uint4 warp_strength(uint4 mine)
{
    return {warp_sum(mine.x), warp_sum(mine.y), warp_sum(mine.z), warp_max(mine.w)};
}

/* From each thread's share, for all. Two barriers. */
__device__ inline Scale team_scale(const Strength &mine, const nr_code &code, unsigned threads)
{
    __shared__ uint4 warps[WARP];
    __shared__ ldpc_scale rule;
    __shared__ uint32_t largest;
    uint4 warp = warp_strength({mine.count, mine.level_sum, mine.magnitude_sum, mine.largest});
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = warp;
    bool heard = __syncthreads_or(mine.heard);
    if (threadIdx.x < WARP) {
        uint4 team = warp_strength(threadIdx.x < threads / WARP ? warps[threadIdx.x] : uint4{});
        if (threadIdx.x == 0) {
            rule = ldpc_fast_scale({team.x, team.y, team.z}, nr_data_bits(&code));
            largest = team.w;
        }
    }
    __syncthreads();
    return {rule, largest, heard};
}

/* Halves an uneven scale as often as it needs. `soft_at` gives each of the block's `count` soft
 * bits, in any order. */
template <class SoftAt>
__device__ void even_out(ldpc_scale &rule, const nr_code &code, unsigned count, SoftAt soft_at,
                         unsigned threads)
{
    for (; __builtin_expect(rule.is_uneven, false); rule.shift++) {
        unsigned limiting = ldpc_limiting(rule), limited = 0;
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < count; i += threads)
            limited += unsigned(abs(soft_at(i))) >= limiting;
        limited = warp_sum(share_among_warps(warp_sum(limited), threads));
        if (!ldpc_limits_too_many(limited, nr_data_bits(&code)))
            return;
    }
}

/* A first round with no gain and no soft_out: the common case. */
inline __host__ __device__ bool is_plain(const ldpc_decode_task &task)
{
    return task.soft_in_count == 0 && task.gain == PHYD_GAIN_ONE && !task.soft_out;
}

/* Turns the sums into totals in place, and writes them, saturated, wherever the task wants its soft
 * bits. Gives this thread's share of their strength. */
template <bool PLAIN>
__device__ Strength combine(const ldpc_decode_task &task, unsigned earlier_halvings, int32_t *sums,
                            unsigned threads)
{
    const nr_selection selection = task.block.selection;
    const unsigned count = task.soft_count;
    ldpc_soft *kept = task.soft;
    Strength strength = {};

    /* Each sum is read a turn ahead, since the compiler can't move a load past these stores. */
    int next = threadIdx.x < count ? sums[spread(threadIdx.x)] : 0;
#pragma unroll 2
    for (unsigned at = threadIdx.x; at < count; at += threads) {
        int total = next;
        if (at + threads < count)
            next = sums[spread(at + threads)];
        strength.heard |= total != 0;
        if (!PLAIN) {
            bool filler = at - selection.filler_start < selection.filler_count;
            int earlier = at < task.soft_in_count && !filler ? task.soft_in[at] : 0;
            sums[spread(at)] = total = ldpc_total(earlier, total, task.gain, earlier_halvings);
            if (task.soft_out)
                task.soft_out[at] = saturate(total);
        }
        if (kept)
            kept->bits[at] = saturate(total);
        strength.largest = max(strength.largest, abs(total));
        strength.add(total);
    }

    if (!PLAIN && task.soft_out) {
        for (unsigned at = count + threadIdx.x; at < task.block.code.buffer_bits; at += threads)
            task.soft_out[at] = 0;
        /* The report may come from another kernel, and must not overtake these. */
        __threadfence_system();
    }
    return strength;
}

/* Turns the totals into soft bits, in place and in task.soft, and measures those. */
__device__ inline Strength halve(const ldpc_decode_task &task, int32_t *totals, unsigned halvings,
                                 bool heard, unsigned threads)
{
    Strength strength = {{}, 0, heard};
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < task.soft_count; at += threads) {
        int16_t soft = ldpc_soft_bit(totals[spread(at)], halvings);
        totals[spread(at)] = soft;
        if (task.soft)
            task.soft->bits[at] = soft;
        strength.add(soft);
    }
    return strength;
}

/* Leaves the soft bit of each position below soft_count in sums[spread(position)], behind a
 * barrier. */
__device__ inline Scale recover_soft_bits(const Tables *tables, const ldpc_decode_task &task,
                                          int32_t *sums, unsigned threads)
{
    unsigned halvings = ldpc_earlier_halvings(&task);
    if (task.block.flags & LDPC_LLR_I16)
        sum_round<int16_t>(tables, task, sums, threads);
    else
        sum_round<int8_t>(tables, task, sums, threads);
    __syncthreads();

    Strength strength = is_plain(task) ? combine<true>(task, halvings, sums, threads)
                                       : combine<false>(task, halvings, sums, threads);
    Scale scale = team_scale(strength, task.block.code, threads);
    if (__builtin_expect(scale.largest > INT16_MAX, false)) {
        unsigned more = ldpc_halvings(scale.largest);
        halvings += more;
        scale = team_scale(halve(task, sums, more, scale.heard, threads), task.block.code, threads);
    }
    even_out(
        scale.rule, task.block.code, task.soft_count, [&](unsigned at) { return sums[spread(at)]; },
        threads);
    if (task.soft && threadIdx.x == 0)
        task.soft->halvings = uint8_t(halvings);
    return scale;
}

} // namespace ldpc

#endif
