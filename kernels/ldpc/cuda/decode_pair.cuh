/* One thread block decodes two code blocks of one code. Each is tested and reported at its own
 * stop; the other carries on. Sets of the two are masks, with bit 0 for the low half. */
#ifndef KERNELS_LDPC_CUDA_DECODE_PAIR_CUH
#define KERNELS_LDPC_CUDA_DECODE_PAIR_CUH

#include "kernels/ldpc/cuda/crc.cuh"
#include "kernels/ldpc/cuda/decode_lane.cuh"
#include "kernels/ldpc/cuda/output.cuh"

namespace ldpc
{

/* A team's state in shared memory, beside the lanes. */
struct Pair {
    Recovered blocks[2];
    ldpc_result results[2];
    uint32_t decisions[2][NR_MAX_BLOCK_BITS / 32 + 1];
};

/* The halves whose sign bit is set in any thread. */
__device__ inline unsigned any_sign(uint32_t signs)
{
    return (__syncthreads_or(signs & 0x8000) ? 1 : 0) | (__syncthreads_or(int(signs) < 0) ? 2 : 0);
}

/* Packs the hard decisions of both blocks, and returns those with a posterior that is zero. Filler
 * is never zero or negative, so it needs no exception. */
template <unsigned LANE_BYTES>
__device__ inline unsigned decide(Pair &pair, const char *lanes, unsigned lifting, unsigned bits,
                                  unsigned threads)
{
    /* With the first bit in the last thread, a ballot is already in order. */
    unsigned bit = threadIdx.x ^ (WARP - 1);
    unsigned column = bit / lifting;
    unsigned z = bit % lifting;
    unsigned column_step = threads / lifting;
    unsigned z_step = threads % lifting;
    uint32_t zeros = 0;

#pragma unroll 4
    for (unsigned word = threadIdx.x / WARP; WARP * word < bits; word += threads / WARP) {
        uint32_t posterior = 0x3c003c00;
        if (bit < bits)
            posterior = reinterpret_cast<const uint32_t *>(lanes + z * LANE_BYTES)[column];
        zeros |= __heq2_mask(half2_of(posterior), half2_of(0));
        uint32_t low = __ballot_sync(WHOLE_WARP, posterior & 0x8000);
        uint32_t high = __ballot_sync(WHOLE_WARP, int(posterior) < 0);
        if (threadIdx.x % WARP < 2)
            pair.decisions[threadIdx.x % 2][word] = threadIdx.x % 2 ? high : low;

        bit += threads;
        column += column_step;
        z += z_step;
        if (z >= lifting) {
            z -= lifting;
            column++;
        }
    }
    return any_sign(zeros);
}

/* Writes all of a block's result but its report. */
__device__ inline void deliver(const Tables *tables, Pair &pair, unsigned half, bool passed,
                               unsigned iterations, unsigned threads)
{
    const Recovered &block = pair.blocks[half];
    const uint32_t *words = pair.decisions[half];
    ldpc_result &result = pair.results[half];

    write_bits({block.output, block.output_first_bit, block.output_bits, false}, WordSource{words},
               result.edges, threads);
    if (passed && block.kept_bits)
        for (unsigned i = threadIdx.x; 32 * i < nr_data_bits(&block.code); i += threads)
            reinterpret_cast<uint32_t *>(block.kept_bits)[i] = swap_bytes(words[i]);

    uint32_t transport_crc = 0;
    if (passed && block.transport_bits)
        transport_crc = team_crc(tables, words, block.transport_bits, PHYD_CRC_24A, threads);
    if (threadIdx.x == 0) {
        result.transport_crc = transport_crc;
        result.outcome = passed ? LDPC_PASSED : block.heard ? LDPC_FAILED : LDPC_SILENT;
        result.iterations = iterations;
    }
}

/* Ends the `candidates` whose CRC holds, and those at their `last` iteration. Returns them. */
__device__ inline unsigned conclude(const Tables *tables, Pair &pair, unsigned candidates,
                                    unsigned last, unsigned iterations, unsigned threads)
{
    unsigned ended = 0;
#pragma unroll 1
    for (unsigned half = 0; half < 2; half++) {
        const nr_code &code = pair.blocks[half].code;
        bool passed = candidates >> half & 1;
        if (passed && code.crc != PHYD_CRC_NONE)
            passed =
                !team_crc(tables, pair.decisions[half], nr_data_bits(&code), code.crc, threads);
        if (passed || last >> half & 1) {
            deliver(tables, pair, half, passed, iterations, threads);
            ended |= 1 << half;
        }
    }
    __syncthreads();
    if (threadIdx.x < 2 && ended >> threadIdx.x & 1)
        publish(pair.blocks[threadIdx.x].report, pair.results[threadIdx.x]);
    return ended;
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
    constexpr unsigned COLUMNS = INFO_COLUMNS + S::ROWS;
    constexpr uint32_t HALF_INFINITY = 0x7c00; /* filler: no rounding can wear it down */
    const Recovered &low = pair.blocks[0];
    const Recovered &high = pair.blocks[low.has_partner];
    const uint8_t *low_priors = low.priors + threadIdx.x;
    const uint8_t *high_priors = high.priors + threadIdx.x;
    const unsigned low_rows = low.rows, high_rows = high.rows;
    const int low_data = nr_data_bits(&low.code) - threadIdx.x;
    const int high_data = nr_data_bits(&high.code) - threadIdx.x;

    /* All loads go out before the first is used. */
    uint32_t packed[COLUMNS];
    unrolled<COLUMNS>([&](auto column) {
        uint32_t low_byte = PRIOR_BIAS, high_byte = PRIOR_BIAS;
        if constexpr (column >= NR_PUNCTURED_COLUMNS) {
            constexpr bool CORE = column < INFO_COLUMNS + NR_CORE_ROWS;
            unsigned offset = (column - NR_PUNCTURED_COLUMNS) * lifting;
            if (CORE || column - INFO_COLUMNS < low_rows)
                low_byte = __ldcg(low_priors + offset);
            if (CORE || column - INFO_COLUMNS < high_rows)
                high_byte = __ldcg(high_priors + offset);
        }
        packed[column] = low_byte + (high_byte << 8);
    });
    unrolled<COLUMNS>([&](auto column) {
        uint32_t prior = bits_of(unpack(packed[column], 0));
        if constexpr (column < INFO_COLUMNS) {
            /* A filler's prior arrives as zero. */
            prior |= int(column * lifting) >= low_data ? HALF_INFINITY : 0;
            prior |= int(column * lifting) >= high_data ? HALF_INFINITY << 16 : 0;
        }
        lane.template set_prior<column>(half2_of(prior));
    });
}

/* Of the `due` blocks, those whose core rows hold. Row 1 was updated first, so it is the likeliest
 * to fail, and usually saves looking at the others. */
template <class S>
__device__ inline unsigned core_rows_hold(const Lane<S> &lane, unsigned due, bool active)
{
    due &= ~any_sign(active ? lane.template syndrome<1>() : 0);
    if (!due)
        return 0;
    uint32_t signs = 0;
    if (active)
        signs =
            lane.template syndrome<0>() | lane.template syndrome<2>() | lane.template syndrome<3>();
    return due & ~any_sign(signs);
}

template <class S>
__global__ void __launch_bounds__(NR_MAX_LIFTING, 1)
    decode(const Tables *tables, const Recovered *pairs)
{
    extern __shared__ uint32_t lane_words[];
    __shared__ uint4 shifts[S::LIFTING ? 1 : Lane<S>::SHIFTS / 4];
    __shared__ Pair pair;
    char *lanes = reinterpret_cast<char *>(lane_words);
    if (!pairs)
        return;
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    if (threadIdx.x < 2)
        pair.results[threadIdx.x] = {};
    fetch(pair.blocks, pairs + 2 * blockIdx.x, 2);

    /* The launch is sized for its largest code. Spare warps leave, and barriers then pass them by.
     */
    const unsigned lifting = S::LIFTING ? S::LIFTING : pair.blocks[0].code.lifting;
    const unsigned threads = WARP * divide_up(lifting, WARP);
    const bool active = (S::LIFTING && S::LIFTING % WARP == 0) || threadIdx.x < lifting;
    if (threadIdx.x >= threads)
        return;

    Lane<S> lane(lanes, shifts, lifting);
    if (!S::LIFTING)
        load_shifts<S>(shifts, tables, lifting, threads);
    if (active) {
        load_priors(lane, pair, lifting);
        lane.clear_messages();
    }
    __syncthreads();

    unsigned running = pair.blocks[0].has_partner ? 3 : 1;
    const unsigned rows = max(pair.blocks[0].rows, pair.blocks[running / 2].rows);
    for (unsigned iterations = 0;; iterations++) {
        unsigned last = 0, due = 0;
        for (unsigned half = 0; half < 2; half++) {
            last |= (iterations == pair.blocks[half].max_iterations) << half;
            due |= (iterations && pair.blocks[half].early_stop) << half;
        }
        last &= running;
        due = (due & running) | last;

        unsigned candidates = due ? core_rows_hold(lane, due, active) : 0;
        if (candidates | last) {
            candidates &= ~decide<Lane<S>::BYTES>(pair, lanes, lifting,
                                                  Lane<S>::INFO_COLUMNS * lifting, threads);
            running &= ~conclude(tables, pair, candidates, last, iterations, threads);
            if (!running)
                return;
        }
        lane.iterate(rows, active);
    }
}

} // namespace ldpc

#endif
