/* A window's pilots, and the delay that all windows' show: as pilots.c and delay.c. */
#ifndef KERNELS_PUSCH_CUDA_PILOTS_CUH
#define KERNELS_PUSCH_CUDA_PILOTS_CUH

#include "kernels/ldpc/cuda/scrambling.cuh"
#include "kernels/pusch/cuda/input.cuh"
#include "kernels/pusch/pilots.h"

namespace gpu::pusch
{

struct PilotBench {
    sample received[POSITIONS * ANTENNAS][WINDOW_SUBCARRIERS]; /* by DM-RS symbol and antenna */
    sample sent[POSITIONS][WINDOW_PILOTS];
    sample pilots[WINDOW_ROWS][WINDOW_PILOTS];
    sample turns[DELAY_STEPS_IN_SYMBOL];
    float largest[GANG_WARPS];
    /* The window's rows among those that are sampled, with their places in the survey's shares. */
    uint8_t sampled_rows[WARP], sampled_places[WARP];
    unsigned sampled;
};

/* What needs no input, and so is made while that crosses the bus. */
__device__ inline void prepare_pilots(const Window &window, PilotBench &bench)
{
    const unsigned symbol = threadIdx.x / WINDOW_PILOTS, n = threadIdx.x % WINDOW_PILOTS;
    if (symbol < window.dmrs_symbols()) {
        const dmrs_recipe &recipe = brief().recipes[window.hop_index][symbol];
        const unsigned at =
            dmrs_first_value(&grant(), &window.hop, window.start / NR_PRB_SUBCARRIERS) +
            min(n, task().pilots - 1);
        bench.sent[symbol][n] =
            pusch_is_precoded(&grant())
                ? dmrs_low_papr_value(&recipe, at)
                : dmrs_value_of_bits(gold_bits(desk().launch.tables, recipe.seed, 2 * at));
    }
    const unsigned from_end = GANG_THREADS - 1 - threadIdx.x;
    if (from_end < DELAY_STEPS_IN_SYMBOL)
        bench.turns[from_end] = phasor(float(from_end) / DELAY_STEPS_IN_SYMBOL);

    static_assert(FEW_ROWS + MOST_ROWS == WARP);
    if (threadIdx.x / WARP == GANG_WARPS - 1) {
        const unsigned lane = threadIdx.x % WARP, is_few = lane < FEW_ROWS;
        const unsigned nth = is_few ? lane : lane - FEW_ROWS;
        const unsigned count = min(pusch_rows(&task()), unsigned(is_few ? FEW_ROWS : MOST_ROWS));
        const unsigned row = sampled_row(&task(), nth, count) - window.first_row;
        const bool is_here =
            nth < count && row < window.rows && (!is_few || may_take_few_rows(&task()));
        const unsigned here = __ballot_sync(WHOLE_WARP, is_here),
                       place = __popc(here & ((1U << lane) - 1));
        if (is_here) {
            bench.sampled_rows[place] = uint8_t(row);
            bench.sampled_places[place] = uint8_t(lane);
        }
        if (lane == 0)
            bench.sampled = __popc(here);
    }
}

/* From the device's grid, by DM-RS symbol and antenna. */
template <class Take>
__device__ inline void for_each_dmrs_sample(const Window &window, Take take)
{
    const Divisor each = antennas();
#pragma unroll 4
    for (unsigned row = threadIdx.x / WINDOW_SUBCARRIERS; row < window.dmrs_symbols() * each.value;
         row += GANG_THREADS / WINDOW_SUBCARRIERS) {
        const unsigned k = threadIdx.x % WINDOW_SUBCARRIERS;
        if (k < window.subcarriers)
            take(row, k, grid_row(window.dmrs_symbol(row / each), row % each)[window.start + k]);
    }
}

__device__ inline void receive_dmrs(const Window &window, PilotBench &bench)
{
    if (pusch_has_time_samples(&grant())) {
        for_each_dmrs_sample(window, [&](unsigned row, unsigned k, sample value) {
            bench.received[row][k] = value;
        });
        prepare_pilots(window, bench);
        return;
    }
    const Divisor each = antennas();
    auto row_at = [&](unsigned row) { return GridRow{row % each, window.dmrs_symbol(row / each)}; };
    GridRead read(task().input, task().layout.input,
                  window.hop.rb_start * NR_PRB_SUBCARRIERS + window.start, window.subcarriers,
                  window.dmrs_symbols() * each.value, false, row_at);
    prepare_pilots(window, bench);
    read.finish([&](unsigned row, unsigned k, sample value) {
        grid_row(row_at(row).symbol, row_at(row).antenna)[window.start + k] =
            bench.received[row][k] = sample_within(value, LARGEST_SAMPLE);
    });
}

/* Returns the largest that this thread made. */
__device__ inline float divide_by_sent(const Window &window, PilotBench &bench)
{
    const Divisor each = antennas(), sets = task().sets;
    const unsigned length = task().layout.dmrs_length;
    float largest = 0;
    for_each(window.rows * WINDOW_PILOTS, [&](unsigned at) {
        const unsigned row = at / WINDOW_PILOTS, n = at % WINDOW_PILOTS;
        const unsigned set = row / each % sets, first = row / each / sets * length;
        const unsigned k = unsigned(dmrs_place(grant().dmrs_type, n)) + task().set[set].shift;
        sample pilot = {};
#pragma unroll 1
        for (unsigned half = 0; half < length && n < task().pilots; half++)
            pilot = sample_accumulate(pilot,
                                      bench.received[(first + half) * each.value + row % each][k],
                                      sample_scaled(sample_conjugate(bench.sent[first + half][n]),
                                                    pilot_cover(&task(), set, half, n)));
        window.pilots()[at] = bench.pilots[row][n] = pilot;
        largest = fmaxf(largest, fabsf(pilot.i) + fabsf(pilot.q));
    });
    return largest;
}

/* A share depends on no scale, so the window's own will do. */
__device__ inline void share_out_delays(const PilotBench &bench, float scale)
{
    const int reach = reach_of(&task(), false);
    for_each(bench.sampled * NEAR_DELAY_STEPS, [&](unsigned at) {
        const unsigned nth = at / NEAR_DELAY_STEPS, step = at % NEAR_DELAY_STEPS;
        const sample *pilots = bench.pilots[bench.sampled_rows[nth]];
        const unsigned turn = DELAY_STEPS_IN_SYMBOL + step - reach, type = grant().dmrs_type;
        sample sums[2] = {};
        float energy = 1e-30F;
#pragma unroll 3
        for (unsigned pair = 0; pair < task().pilots; pair += 2) {
#pragma unroll
            for (unsigned odd = 0; odd < 2; odd++) {
                const sample pilot = sample_scaled(pilots[pair + odd], scale);
                const unsigned k = unsigned(dmrs_place(type, pair + odd));
                sums[odd] = sample_accumulate(sums[odd], pilot,
                                              bench.turns[k * turn % DELAY_STEPS_IN_SYMBOL]);
                energy += sample_power(pilot);
            }
        }
        float power = sample_power(sample_sum(sums[0], sums[1]));
        if (task().shares_pilots)
            power += sample_power(sample_difference(sums[0], sums[1]));
        survey().shares[bench.sampled_places[nth]][step] = power / (energy * float(task().pilots));
    });
}

__device__ inline void read_pilots(const Window &window)
{
    auto &bench = gang_bench<PilotBench>();
    receive_dmrs(window, bench);
    __syncthreads();
    const float own = warp_largest(divide_by_sent(window, bench));
    if (threadIdx.x % WARP == 0)
        bench.largest[threadIdx.x / WARP] = own;
    __syncthreads();
    const float largest = warp_largest(bench.largest[threadIdx.x % WARP % GANG_WARPS]);
    if (threadIdx.x == 0)
        survey().largest[window.index] = largest;
    share_out_delays(bench, scale_to_one(largest));
}

/* With all windows' pilots read: the search's two profiles, and what follows from them. */
struct DelaySearch {
    profile profiles[2]; /* of few rows, and of most */
    float scale, delay;

    __device__ void run()
    {
        const unsigned which = threadIdx.x / NEAR_DELAY_STEPS, lane = threadIdx.x % WARP;
        if (which < 2)
            average(which, threadIdx.x % NEAR_DELAY_STEPS);
        if (threadIdx.x / WARP == GANG_WARPS - 1) {
            float largest = 0;
            for (unsigned index = lane; index < pusch_all_windows(&task()); index += WARP)
                largest = fmaxf(largest, survey().largest[index]);
            largest = warp_largest(largest);
            if (lane == 0)
                scale = scale_to_one(largest);
        }
        __syncthreads();
        if (threadIdx.x < WARP)
            decide();
        __syncthreads();
    }

  private:
    __device__ void average(unsigned which, unsigned step)
    {
        const int reach = reach_of(&task(), false);
        const bool is_sampled = which || may_take_few_rows(&task());
        const unsigned rows = min(pusch_rows(&task()), unsigned(which ? MOST_ROWS : FEW_ROWS));
        float sum = 0;
#pragma unroll
        for (unsigned n = 0; n < MOST_ROWS; n++)
            if (is_sampled && n < rows)
                sum += survey().shares[which * FEW_ROWS + n][step];
        profile &own = profiles[which];
        own.shares[NO_DELAY - reach + step] = sum / float(rows);
        if (step == 0)
            own.first = NO_DELAY - reach, own.end = NO_DELAY + reach, own.rows = rows;
    }

    __device__ void decide()
    {
        const int own_first = profiles[0].first + int(threadIdx.x), end = profiles[0].end;
        bool is_clear = false;
        for (int step = own_first; step < end; step += WARP)
            is_clear |= profiles[0].shares[step] >= CLEAR_SHARE;
        const profile &chosen = profiles[!__any_sync(WHOLE_WARP, is_clear)];

        int best = NO_DELAY;
        float most = -INFINITY;
        auto consider = [&](int step, float score) {
            if (score > most || (score == most && step < best))
                best = step, most = score;
        };
#pragma unroll 1
        for (int step = own_first; step < end; step += WARP)
            consider(step, step_score(&chosen, step, task().pilots, false));
#pragma unroll
        for (unsigned distance = WARP / 2; distance; distance /= 2)
            consider(__shfl_xor_sync(WHOLE_WARP, best, distance),
                     __shfl_xor_sync(WHOLE_WARP, most, distance));
        if (threadIdx.x == 0)
            delay = delay_of(&task(), &chosen, best);
    }
};

} // namespace gpu::pusch

#endif
