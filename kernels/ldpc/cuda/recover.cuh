/* Rate recovery in full: a worker reads a block's LLRs once, descrambles them, sums
 * them by position, and adds the earlier rounds. */
#ifndef KERNELS_LDPC_CUDA_RECOVER_CUH
#define KERNELS_LDPC_CUDA_RECOVER_CUH

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cuda/rate_matching.cuh"
#include "kernels/ldpc/cuda/scrambling.cuh"
#include "kernels/worker/team.cuh"

namespace gpu
{

/* ldpc_soft_bit() with no halving. */
__device__ inline int saturate(int sum)
{
    return max(min(sum, INT16_MAX), -INT16_MAX);
}

/* ldpc_level() of a soft bit's magnitude; negative, as an int, for 0. */
__device__ inline unsigned level_of(int soft)
{
    return (__float_as_uint(abs(soft)) >> 19) - 16 * 127;
}

/* Threads scatter at strides that are powers of two. A spare word every 32 spreads them over the
 * banks of shared memory. */
constexpr __host__ __device__ unsigned spread(unsigned position)
{
    return position + position / 32;
}

/* The bytes of a block's sums. */
constexpr __host__ __device__ unsigned sums_bytes(unsigned soft_count)
{
    return (spread(soft_count) + 3) / 4 * sizeof(int4);
}

/* Zeroes the bytes of a chunk that are before `first` or from `end` on. */
__device__ inline void keep_bytes(uint4 &chunk, int first, int end)
{
    if (first <= 0 && end >= int(sizeof chunk))
        return;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint32_t before = leading_bits(~0U, 8 * (first - 4 * i));
        (&chunk.x)[i] &= __brev(leading_bits(~before, 8 * (end - 4 * i)));
    }
}

/* Each thread takes aligned chunks of 16 bytes, so that the bus sees whole lines. */
template <class Llr>
__device__ void sum_round(const ldpc_decode_task &task, int32_t *sums, unsigned threads)
{
    constexpr int CHUNK = sizeof(uint4) / sizeof(Llr);
    static_assert(CHUNK <= SentOrder::MOST_EARLY);
    const ldpc_block block = task.block;
    const int skipped = reinterpret_cast<uintptr_t>(task.llrs) % sizeof(uint4) / sizeof(Llr);
    const uint4 *chunks =
        reinterpret_cast<const uint4 *>(static_cast<const Llr *>(task.llrs) - skipped);
    const unsigned chunk_count = divide_up(skipped + block.coded_bits, CHUNK);
    const unsigned sum_chunks = sums_bytes(task.soft_count) / sizeof(int4);

    uint4 ahead = threadIdx.x < chunk_count ? chunks[threadIdx.x] : uint4{};
    /* While the first chunk crosses the bus. */
    SentOrder sent(block);
    for (unsigned i = threadIdx.x; i < sum_chunks; i += threads)
        reinterpret_cast<int4 *>(sums)[i] = {};
    __syncthreads();

    for (unsigned chunk = threadIdx.x; chunk < chunk_count; chunk += threads) {
        int start = int(chunk) * CHUNK - skipped, first = max(start, 0);
        uint32_t flips = scrambling_bits(desk().launch.tables, block, first) << (first - start);
        sent.seek(start);

        keep_bytes(ahead, -start * int(sizeof(Llr)),
                   min(int(block.coded_bits) - start, CHUNK) * int(sizeof(Llr)));
        Llr llrs[CHUNK];
        memcpy(llrs, &ahead, sizeof llrs);
        if (chunk + threads < chunk_count)
            ahead = chunks[chunk + threads];
#pragma unroll
        for (int i = 0; i < CHUNK; i++)
            atomicAdd(sums + spread(sent.next()), flips >> i & 1 ? -llrs[i] : llrs[i]);
    }
}

/* What the scaling rule needs to know of a block's soft bits, or one thread's share of it. */
struct Strength : ldpc_strength {
    uint32_t largest; /* of the totals' magnitudes; 0 where they can't pass 16 bits */
    bool heard;       /* some sum of this round is not zero */

    __device__ void add(int soft)
    {
        magnitude_sum += abs(soft);
        level_sum += max(int(level_of(soft)), 0);
        count += soft != 0;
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

/* From each thread's share, for all. One barrier, and another must come before the next call. */
__device__ inline Scale team_scale(const Strength &mine, const nr_code &code, Team team)
{
    const unsigned lane = threadIdx.x % WARP;
    uint4 warp = warp_strength({mine.count, mine.level_sum, mine.magnitude_sum, mine.largest});
    if (lane == 0)
        desk().strengths[threadIdx.x / WARP] = warp;
    bool heard = team_any(mine.heard, team.size, team.number);
    uint4 all = warp_strength(lane < team.size / WARP ? desk().strengths[first_warp(team) + lane]
                                                      : uint4{});
    return {ldpc_fast_scale({all.x, all.y, all.z}, nr_data_bits(&code)), all.w, heard};
}

/* Halves an uneven scale as often as it needs. `soft_at` gives each of the block's `count` soft
 * bits, in any order. */
template <class SoftAt>
__device__ void even_out(ldpc_scale &rule, const nr_code &code, unsigned count, SoftAt soft_at,
                         Team team)
{
    for (; __builtin_expect(rule.is_uneven, false); rule.shift++) {
        unsigned limiting = ldpc_limiting(rule), limited = 0;
#pragma unroll 1
        for (unsigned i = team.rank; i < count; i += team.size)
            limited += unsigned(abs(soft_at(i))) >= limiting;
        limited = warp_sum(share_among_warps(warp_sum(limited), team));
        if (!ldpc_limits_too_many(limited, nr_data_bits(&code)))
            return;
    }
}

/* Soft bits for the positions from `first`, `stride` apart, that are below `end`. */
template <unsigned COUNT, class Convert>
__device__ inline void store_strided(int16_t *to, unsigned first, unsigned stride, unsigned end,
                                     const int (&values)[COUNT], Convert convert)
{
    if (first + (COUNT - 1) * stride < end) {
#pragma unroll
        for (unsigned i = 0; i < COUNT; i++)
            to[first + i * stride] = int16_t(convert(values[i]));
        return;
    }
#pragma unroll
    for (unsigned i = 0; i < COUNT; i++)
        if (int16_t soft = int16_t(convert(values[i])); first + i * stride < end)
            to[first + i * stride] = soft;
}

/* Turns the sums into totals in place, and writes them, saturated, wherever the task wants its soft
 * bits. Gives this thread's share of their strength. */
template <unsigned AT_ONCE>
__device__ Strength combine(const ldpc_decode_task &shared_task, unsigned earlier_halvings,
                            int32_t *sums, unsigned threads)
{
    const ldpc_decode_task task = shared_task;
    const nr_selection &selection = task.block.selection;
    const bool is_weighed = task.gain != PHYD_GAIN_ONE || earlier_halvings;
    Strength strength = {};

    /* Loads go first, since the compiler can't move one past these stores. */
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < task.soft_count; first += AT_ONCE * threads) {
        int earlier[AT_ONCE], totals[AT_ONCE];
#pragma unroll
        for (unsigned i = 0, at = first; i < AT_ONCE; i++, at += threads) {
            bool is_filler = at - selection.filler_start < selection.filler_count;
            earlier[i] = (at < task.soft_in_count) & !is_filler ? task.soft_in[at] : 0;
            totals[i] = at < task.soft_count ? sums[spread(at)] : 0;
            strength.heard |= totals[i] != 0;
        }
        if (is_weighed) {
#pragma unroll
            for (int &total : totals)
                total = ldpc_total(0, total, task.gain, earlier_halvings);
        }
#pragma unroll
        for (unsigned i = 0, at = first; i < AT_ONCE; i++, at += threads) {
            int total = totals[i] += earlier[i];
            strength.largest = max(strength.largest, abs(total));
            strength.add(total);
            if (at < task.soft_count)
                sums[spread(at)] = total;
        }
        for (int16_t *to : {task.soft ? task.soft->bits : nullptr, task.soft_out})
            if (to)
                store_strided(to, first, threads, task.soft_count, totals, saturate);
    }

    if (task.soft_out)
        for (unsigned at = task.soft_count + threadIdx.x; at < task.block.code.buffer_bits;
             at += threads)
            task.soft_out[at] = 0;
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
template <unsigned AT_ONCE>
__device__ Scale recover_soft_bits(const ldpc_decode_task &task, int32_t *sums, unsigned threads)
{
    const Team all = {threadIdx.x, threads};
    unsigned halvings = ldpc_earlier_halvings(&task);
    if (task.block.flags & LDPC_LLR_I16)
        sum_round<int16_t>(task, sums, threads);
    else
        sum_round<int8_t>(task, sums, threads);
    __syncthreads();

    Scale scale = team_scale(combine<AT_ONCE>(task, halvings, sums, threads), task.block.code, all);
    if (__builtin_expect(scale.largest > INT16_MAX, false)) {
        unsigned more = ldpc_halvings(scale.largest);
        halvings += more;
        __syncthreads();
        scale = team_scale(halve(task, sums, more, scale.heard, threads), task.block.code, all);
    }
    even_out(
        scale.rule, task.block.code, task.soft_count, [&](unsigned at) { return sums[spread(at)]; },
        all);
    if (task.soft && threadIdx.x == 0)
        task.soft->halvings = uint8_t(halvings);
    return scale;
}

} // namespace gpu

#endif
