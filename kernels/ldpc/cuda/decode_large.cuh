/* One worker decodes one large code block, or two of a run, with a thread for each check of a row.
 * The Lane does the arithmetic. Each block is tested and reported at its own stop; the other
 * carries on. Sets of the two are masks, with bit 0 for the low half of a half2. */
#ifndef KERNELS_LDPC_CUDA_DECODE_LARGE_CUH
#define KERNELS_LDPC_CUDA_DECODE_LARGE_CUH

#include "kernels/ldpc/cuda/recover_large.cuh"
#include "kernels/ldpc/cuda/spread_check.cuh"

namespace gpu
{

/* The blocks whose sign bit is set in any thread. */
template <class Lane>
__device__ inline unsigned any_sign(const Lane &lane, uint32_t signs)
{
    const unsigned threads = whole_warps(lane.lifting);
    return team_any(signs & 0x8000, threads) |
           (Lane::BLOCKS > 1 && team_any(int(signs) < 0, threads)) << 1;
}

/* Bit i of lane j becomes bit j of lane i. */
__device__ inline uint32_t transpose(uint32_t word)
{
#pragma unroll
    for (uint32_t distance = WARP / 2, low = 0xffff; distance; low ^= low << (distance /= 2)) {
        bool is_upper = threadIdx.x & distance;
        uint32_t other = __shfl_xor_sync(WHOLE_WARP, word, distance), kept = is_upper ? ~low : low;
        word = word & kept | __funnelshift_l(other, other, is_upper ? -distance : distance) & ~kept;
    }
    return word;
}

/* Packs the hard decisions, and returns the blocks with a posterior that is zero. Filler is never
 * zero or negative, so it needs no exception. */
template <class Lane>
__device__ inline unsigned decide(const Lane &lane)
{
    constexpr unsigned COLUMNS = Lane::INFO_COLUMNS, HALF = 16, WORDS = (COLUMNS + HALF - 1) / HALF;
    auto &decisions = large_desk().verdict.decisions;
    const unsigned lifting = lane.lifting;
    if constexpr (Lane::BLOCKS == 1)
        if (lifting % 8)
            return decide(decisions[0], COLUMNS * lifting, whole_warps(lifting), [&](unsigned bit) {
                return lane.posterior(bit / lifting, bit % lifting);
            });

    /* Each half of a word has a sign for each of 16 columns. */
    uint32_t signs[WORDS] = {};
    half2 smallest = __float2half2_rn(1);
    unrolled<COLUMNS>([&](auto column) {
        uint32_t posterior = lane.template posterior<column>();
        smallest = min_sum(smallest, half2_of(posterior));
        signs[column / HALF] |= (posterior & SIGN_BITS) >> (HALF - 1 - column % HALF);
    });

    /* Then a thread has its warp's bits of one column and block, which are whole bytes. */
    const unsigned block = threadIdx.x / HALF % 2, first_byte = threadIdx.x / WARP * 4;
#pragma unroll
    for (unsigned i = 0; i < WORDS; i++) {
        uint32_t bits = __brev(transpose(signs[i]));
        unsigned column = i * HALF + threadIdx.x % HALF;
        uint8_t *to = reinterpret_cast<uint8_t *>(decisions[block]) + column * (lifting / 8);
#pragma unroll
        for (unsigned byte = 0; byte < 4; byte++)
            if ((column < COLUMNS) & (first_byte + byte < lifting / 8))
                to[first_byte + byte] = uint8_t(bits >> (24 - 8 * byte));
    }
    return any_sign(lane, lane.is_active ? __heq2_mask(smallest, half2_of(0)) : 0);
}

/* Past the `rows` that are in use, a layer may have a row whose priors must be zero. */
template <class Lane>
__device__ inline void load_priors(Lane &lane, unsigned rows)
{
    constexpr unsigned INFO_COLUMNS = Lane::INFO_COLUMNS, COLUMNS = INFO_COLUMNS + Lane::ROWS;
    constexpr unsigned GROUPS = prior_groups(INFO_COLUMNS, Lane::ROWS);
    constexpr uint32_t RAISED_ZEROS = 0x01010101 * LDPC_LIMIT;
    const unsigned groups = prior_groups(INFO_COLUMNS, rows);

    /* All loads go out before the first is used. */
    uint2 raised[Lane::BLOCKS][GROUPS];
#pragma unroll
    for (unsigned block = 0; block < Lane::BLOCKS; block++)
#pragma unroll
        for (unsigned group = 0; group < GROUPS; group++)
            raised[block][group] =
                group < prior_groups(INFO_COLUMNS, NR_CORE_ROWS) || group < groups
                    ? priors_of(block)[group * lane.lifting + threadIdx.x]
                    : uint2{RAISED_ZEROS, RAISED_ZEROS};

    unrolled<COLUMNS>([&](auto column) {
        half2 prior = half2_of(0);
        if constexpr (column >= NR_PUNCTURED_COLUMNS) {
            constexpr unsigned I = column - NR_PUNCTURED_COLUMNS;
            prior = lower_priors(
                __byte_perm((&raised[0][I / GROUP_COLUMNS].x)[I / 4 % 2],
                            (&raised[Lane::BLOCKS - 1][I / GROUP_COLUMNS].x)[I / 4 % 2],
                            0x0400 + 0x0101 * (I % 4)));
        }
        lane.template set_prior<column>(prior);
    });

    /* Filler arrives as zero. Most blocks have it in their last column or two. */
    const unsigned data_bits = nr_data_bits(&large_desk().verdict.blocks[0].code);
    all_of<INFO_COLUMNS - NR_PUNCTURED_COLUMNS>([&](auto from_end) {
        constexpr unsigned COLUMN = INFO_COLUMNS - 1 - from_end;
        bool is_filler = COLUMN * lane.lifting + threadIdx.x >= data_bits;
        if (is_filler)
            lane.template set_prior<COLUMN>(half2_of(HALF_INFINITY << 16 | HALF_INFINITY));
        return is_filler;
    });
}

/* Of the `due` blocks, those whose core rows hold; for the `lenient` among them, whose sum does.
 * Row 1 was updated first, so it is the likeliest to fail, and usually saves looking at the others.
 */
template <class Lane>
__device__ inline unsigned core_rows_hold(const Lane &lane, unsigned due, unsigned lenient)
{
    uint32_t row1 = lane.template syndrome<1>();
    due &= ~any_sign(lane, row1) | lenient;
    if (!due)
        return 0;
    uint32_t row0 = lane.template syndrome<0>(), row2 = lane.template syndrome<2>(),
             row3 = lane.template syndrome<3>();
    uint32_t summed = (lenient & 1) << 15 | (lenient & 2) << 30;
    return due & ~any_sign(lane, (row0 ^ row1 ^ row2 ^ row3) | ((row0 | row2 | row3) & ~summed));
}

/* Tests the running blocks that are due after this many iterations, and returns those that ended.
 */
template <class Lane>
__device__ inline unsigned test(const Lane &lane, unsigned running, unsigned iterations)
{
    auto &verdict = large_desk().verdict;
    unsigned last = 0;
    for (unsigned block = 0; block < Lane::BLOCKS; block++)
        last |= (iterations == verdict.blocks[block].max_iterations) << block;
    last &= running;
    unsigned due = verdict.blocks[0].early_stop ? running : last;
    unsigned candidates =
        iterations ? core_rows_hold(lane, due, verdict.blocks[0].ends_leniently ? last : 0) : 0;
    if (!(candidates | last))
        return 0;
    candidates &= ~decide(lane);
    return verdict.conclude<Lane::BLOCKS>(candidates, last, iterations, whole_warps(lane.lifting));
}

/* The first iteration from `earliest` on after which a running block is due. */
template <class Lane>
__device__ inline unsigned next_test(unsigned running, unsigned earliest)
{
    const Recovered *blocks = large_desk().verdict.blocks;
    unsigned next = blocks[0].early_stop ? max(earliest, 1U) : PHYD_MAX_ITERATIONS;
    for (unsigned block = 0; block < Lane::BLOCKS; block++)
        next = min(next, running >> block & 1 ? blocks[block].max_iterations : next);
    return next;
}

static_assert(LDPC_LEAST_LENIENT_LIFTING > LARGEST_SMALL_LIFTING,
              "only these decoders are lenient");

/* After recover_large(). Each decoder is a call, so that it has all registers to itself. */
template <class Lane>
__device__ __noinline__ void decode_large()
{
    static_assert(Lane::MEMORY_BYTES <= FAST_NEAR_BYTES + (SHARED_IS_LARGE ? PRIORS_OFFSET : 0));
    const Recovered &first = large_desk().verdict.blocks[0];
    const unsigned rows = first.rows;
    Lane lane(first.code.lifting, large_desk().shifts);
    if (lane.is_active)
        load_priors(lane, rows);
    __syncthreads();
    if (Lane::BLOCKS == 1 && !is_in_team(whole_warps(lane.lifting)))
        return;

    lane.begin();
    unsigned running = (1 << Lane::BLOCKS) - 1;
    for (unsigned iterations = 0, earliest = 0; running; earliest = iterations + 1) {
#pragma unroll 1
        for (unsigned due = next_test<Lane>(running, earliest); iterations < due; iterations++)
            lane.iterate(rows);
        running &= ~test(lane, running, iterations);
    }
}

} // namespace gpu

#endif
