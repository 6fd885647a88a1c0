/* One thread block decodes two code blocks of one base graph and Zc. Each is tested and reported at
 * its own stop; the other carries on. Sets of the two are masks, with bit 0 for the low half. */
#ifndef KERNELS_LDPC_CUDA_DECODE_PAIR_CUH
#define KERNELS_LDPC_CUDA_DECODE_PAIR_CUH

#include "kernels/ldpc/cuda/decode_lane.cuh"
#include "kernels/ldpc/cuda/verdict.cuh"

namespace ldpc
{

using Pair = Verdict<2>;

/* The halves whose sign bit is set in any thread. */
__device__ inline unsigned any_sign(uint32_t signs)
{
    return (__syncthreads_or(signs & 0x8000) ? 1 : 0) | (__syncthreads_or(int(signs) < 0) ? 2 : 0);
}

/* Packs the hard decisions of both blocks, and returns those with a posterior that is zero. Filler
 * is never zero or negative, so it needs no exception. */
template <class S>
__device__ inline unsigned decide(const Lane<S> &lane, Pair &pair, unsigned lifting, bool active)
{
    /* A column is whole bytes. Eight threads of a warp store its four bytes of each block. */
    unsigned in_warp = threadIdx.x % WARP;
    unsigned byte = threadIdx.x / WARP * 4 + in_warp % 4;
    bool stores = in_warp < 8 && 8 * byte < lifting;
    uint8_t *to = reinterpret_cast<uint8_t *>(pair.decisions[in_warp / 4 % 2]) + byte;
    half2 smallest = __float2half2_rn(1);

    /* All loads first: the compiler can't tell that the stores leave them alone. */
    uint32_t posteriors[Lane<S>::INFO_COLUMNS];
    unrolled<Lane<S>::INFO_COLUMNS>([&](auto column) {
        posteriors[column] = active ? lane.template posterior<column>() : bits_of(smallest);
    });
    unrolled<Lane<S>::INFO_COLUMNS>([&](auto column) {
        uint32_t posterior = posteriors[column];
        smallest = min_sum(smallest, half2_of(posterior));
        uint32_t low = __ballot_sync(WHOLE_WARP, posterior & 0x8000);
        uint32_t high = __ballot_sync(WHOLE_WARP, int(posterior) < 0);
        uint32_t reversed = __brev(__byte_perm(low, high, in_warp << 12));
        if (stores)
            to[column * (lifting / 8)] = uint8_t(reversed);
    });
    return any_sign(__heq2_mask(smallest, half2_of(0)));
}

template <class S>
__device__ inline void load_shifts(uint4 *shifts, const Tables *tables, unsigned lifting,
                                   unsigned threads)
{
    constexpr unsigned BYTES = Lane<S>::BYTES;
    static_assert(Lane<S>::SHIFTS <= DECODER_SHIFTS);
    const ushort4 *values = tables->decoder_shifts[S::BASE_GRAPH - 1][lifting_set(lifting)];
    for (unsigned i = threadIdx.x; i < Lane<S>::SHIFTS / 4; i += threads) {
        ushort4 v = values[i];
        shifts[i] = {v.x % lifting * BYTES, v.y % lifting * BYTES, v.z % lifting * BYTES,
                     v.w % lifting * BYTES};
    }
}

template <class S>
__device__ inline void load_priors(Lane<S> &lane, const Pair &pair, unsigned lifting)
{
    constexpr unsigned INFO_COLUMNS = Lane<S>::INFO_COLUMNS;
    constexpr unsigned GROUPS = prior_groups(INFO_COLUMNS, S::ROWS);
    constexpr uint32_t RAISED_ZEROS = 0x01010101 * LDPC_LIMIT;
    uint2 raised[2][GROUPS];
    int data_bits[2];

    /* All loads go out before the first is used. A single block is decoded in both halves. */
#pragma unroll
    for (unsigned half = 0; half < 2; half++) {
        const Recovered &block = pair.blocks[half && pair.blocks[0].has_partner];
        const uint2 *priors = block.priors + threadIdx.x;
        unsigned groups = prior_groups(INFO_COLUMNS, block.rows);
        data_bits[half] = nr_data_bits(&block.code) - threadIdx.x;
#pragma unroll
        for (unsigned group = 0; group < GROUPS; group++)
            raised[half][group] = group < prior_groups(INFO_COLUMNS, NR_CORE_ROWS) || group < groups
                                      ? __ldcg(priors + group * lifting)
                                      : uint2{RAISED_ZEROS, RAISED_ZEROS};
    }

    unrolled<INFO_COLUMNS + S::ROWS>([&](auto column) {
        half2 prior = half2_of(0);
        if constexpr (column >= NR_PUNCTURED_COLUMNS) {
            constexpr unsigned I = column - NR_PUNCTURED_COLUMNS;
            prior = lower_priors(__byte_perm((&raised[0][I / GROUP_COLUMNS].x)[I / 4 % 2],
                                             (&raised[1][I / GROUP_COLUMNS].x)[I / 4 % 2],
                                             0x0400 + 0x0101 * (I % 4)));
        }
        lane.template set_prior<column>(prior);
    });

    /* Filler arrives as zero. Most blocks have it in their last column or two. */
    int first_filler = min(data_bits[0], data_bits[1]);
    all_of<INFO_COLUMNS - NR_PUNCTURED_COLUMNS>([&](auto from_end) {
        constexpr unsigned COLUMN = INFO_COLUMNS - 1 - from_end;
        int start = int(COLUMN * lifting);
        if (start < first_filler)
            return false;
        lane.template posterior<COLUMN>() |= (start >= data_bits[0] ? HALF_INFINITY : 0) |
                                             (start >= data_bits[1] ? HALF_INFINITY << 16 : 0);
        return true;
    });
}

/* Of the `due` blocks, those whose core rows hold; for the `lenient` among them, whose sum does.
 * Row 1 was updated first, so it is the likeliest to fail, and usually saves looking at the others.
 */
template <class S>
__device__ inline unsigned core_rows_hold(const Lane<S> &lane, unsigned due, unsigned lenient,
                                          bool active)
{
    uint32_t row1 = active ? lane.template syndrome<1>() : 0;
    due &= ~any_sign(row1) | lenient;
    if (!due)
        return 0;
    uint32_t signs = 0;
    if (active) {
        uint32_t row0 = lane.template syndrome<0>(), row2 = lane.template syndrome<2>(),
                 row3 = lane.template syndrome<3>();
        uint32_t summed = (lenient & 1) << 15 | (lenient & 2) << 30;
        signs = (row0 ^ row1 ^ row2 ^ row3) | ((row0 | row2 | row3) & ~summed);
    }
    return due & ~any_sign(signs);
}

/* Tests the running blocks that are due after this many iterations, and returns those that ended.
 */
template <class S>
__device__ inline unsigned test(const Tables *tables, const Lane<S> &lane, Pair &pair,
                                unsigned running, unsigned iterations, unsigned lifting,
                                bool active)
{
    unsigned last = 0, due = 0, lenient = 0;
    for (unsigned half = 0; half < 2; half++) {
        last |= (iterations == pair.blocks[half].max_iterations) << half;
        due |= pair.blocks[half].early_stop << half;
        lenient |= pair.blocks[half].ends_leniently << half;
    }
    last &= running;
    unsigned candidates =
        iterations ? core_rows_hold(lane, (due & running) | last, lenient & last, active) : 0;
    if (!(candidates | last))
        return 0;
    candidates &= ~decide(lane, pair, lifting, active);
    return pair.conclude(tables, candidates, last, iterations, whole_warps(lifting));
}

/* The first iteration from `earliest` on after which a running block is due. */
__device__ inline unsigned next_test(const Pair &pair, unsigned running, unsigned earliest)
{
    unsigned next = PHYD_MAX_ITERATIONS;
    for (unsigned half = 0; half < 2; half++) {
        const Recovered &block = pair.blocks[half];
        if (running >> half & 1)
            next = min(next, min(block.early_stop ? max(earliest, 1U) : next,
                                 unsigned(block.max_iterations)));
    }
    return next;
}

static_assert(LDPC_LEAST_LENIENT_LIFTING > LARGEST_SMALL_LIFTING,
              "only these decoders are lenient");

template <class S>
__global__ void __launch_bounds__(NR_MAX_LIFTING, 1)
    decode(const Tables *tables, const Recovered *pairs, bool lets_next_start)
{
    extern __shared__ char lanes[];
    __shared__ uint4 shifts[S::LIFTING ? 1 : Lane<S>::SHIFTS / 4];
    __shared__ Pair pair;
    if (__cvta_generic_to_shared(lanes) > LANES_ADDRESS)
        __trap();
    if (!pairs)
        return;
    pair.clear();
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    if (lets_next_start)
        cudaTriggerProgrammaticLaunchCompletion();
#endif
    fetch(pair.blocks, pairs + 2 * blockIdx.x, 2);

    const unsigned lifting = S::LIFTING ? S::LIFTING : pair.blocks[0].code.lifting;
    const bool active = (S::LIFTING && S::LIFTING % WARP == 0) || threadIdx.x < lifting;
    if (!S::LIFTING && is_spare(whole_warps(lifting)))
        return;

    Lane<S> lane(shifts, lifting);
    if (!S::LIFTING)
        load_shifts<S>(shifts, tables, lifting, whole_warps(lifting));
    if (active) {
        load_priors(lane, pair, lifting);
        lane.clear_messages();
    }
    __syncthreads();

    unsigned running = pair.blocks[0].has_partner ? 3 : 1;
    const unsigned rows = max(pair.blocks[0].rows, pair.blocks[running / 2].rows);
    for (unsigned iterations = 0, earliest = 0; running; earliest = iterations + 1) {
#pragma unroll 1
        for (unsigned due = next_test(pair, running, earliest); iterations < due; iterations++)
            lane.iterate(rows, active);
        running &= ~test(tables, lane, pair, running, iterations, lifting, active);
    }
}

} // namespace ldpc

#endif
