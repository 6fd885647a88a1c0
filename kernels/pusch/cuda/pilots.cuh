/* Pilots, and the delay that a sample of them shows: as pilots.c and delay.c. */
#ifndef KERNELS_PUSCH_CUDA_PILOTS_CUH
#define KERNELS_PUSCH_CUDA_PILOTS_CUH

#include "kernels/ldpc/cuda/scrambling.cuh"
#include "kernels/pusch/cuda/input.cuh"
#include "kernels/pusch/delay.h"
#include "kernels/pusch/pilots.h"

namespace gpu::pusch
{

/* So many rows have a thread for each pilot. */
constexpr unsigned ROWS_AT_ONCE = GANG_THREADS / WINDOW_PILOTS;

/* Pilot n of a window's row, over the value that was sent. */
__device__ inline sample pilot_at(const Window &window, unsigned row, unsigned n)
{
    const unsigned series = row / antennas(), set = series % task().sets,
                   length = task().layout.dmrs_length;
    const unsigned k =
        window.start + unsigned(dmrs_place(grant().dmrs_type, n)) + task().set[set].shift;
    const unsigned at =
        dmrs_first_value(&grant(), &window.hop, window.start / NR_PRB_SUBCARRIERS) + n;
    sample pilot = {};
#pragma unroll 1
    for (unsigned half = 0; half < length && n < task().pilots; half++) {
        const unsigned nth = series / task().sets * length + half;
        const sample received = grid_row(window.dmrs_symbol(nth), row % antennas())[k];
        const dmrs_recipe &recipe = brief().recipes[window.hop_index][nth];
        const sample sent =
            pusch_is_precoded(&grant())
                ? dmrs_low_papr_value(&recipe, at)
                : dmrs_value_of_bits(gold_bits(desk().launch.tables, recipe.seed, 2 * at));
        pilot = sample_accumulate(
            pilot, received,
            sample_scaled(sample_conjugate(sent), pilot_cover(&task(), set, half, n)));
    }
    return pilot;
}

/* The same of one of all hops' rows, for this thread's n. */
static __device__ __noinline__ sample pilot_of_row(unsigned row)
{
    const Window window = Window::of_row(row);
    return pilot_at(window, row - window.first_row, threadIdx.x % WINDOW_PILOTS);
}

class DelaySearch
{
  public:
    float scale, delay;

    /* It needs nothing of other workers. */
    __device__ void prepare()
    {
        for_each(DELAY_STEPS_IN_SYMBOL,
                 [&](unsigned n) { turns[n] = phasor(float(n) / DELAY_STEPS_IN_SYMBOL); });
    }

    /* With the DM-RS in the grid. A barrier must follow. */
    __device__ void run()
    {
        float largest = 0;
#pragma unroll 4
        for (unsigned n = threadIdx.x % WARP; n < arrivals() * GANG_WARPS; n += WARP)
            largest = fmaxf(largest, survey().largest[n]);
        unsigned count = may_take_few_rows(&task()) ? FEW_ROWS : MOST_ROWS;
        while (!find_profile(min(count, pusch_rows(&task())), largest) && count == FEW_ROWS)
            count = MOST_ROWS;
        if (threadIdx.x < WARP)
            decide();
    }

  private:
    /* A first attempt searches no further. */
    static constexpr unsigned STEPS = DELAY_STEPS / 2;
    static_assert(STEPS == WINDOW_PILOTS, "a thread takes a pilot, and then a step");

    /* Returns whether it has a clear peak. `largest` is this lane's. */
    __device__ bool find_profile(unsigned rows, float largest)
    {
        const unsigned own = threadIdx.x % STEPS;
        const int reach = reach_of(&task(), false);
#pragma unroll 1
        for (unsigned nth = threadIdx.x / STEPS; nth < rows; nth += ROWS_AT_ONCE)
            pilots[nth][own] = pilot_of_row(sampled_row(&task(), nth, rows));
        const float own_scale = scale_to_one(warp_largest(largest));
        __syncthreads();
        float sum = 0;
#pragma unroll 1
        for (unsigned nth = threadIdx.x / STEPS; nth < rows; nth += ROWS_AT_ONCE)
            sum += share_of(pilots[nth], own_scale, DELAY_STEPS_IN_SYMBOL + own - reach);
        shares[threadIdx.x / STEPS][own] = sum;
        __syncthreads();

        float mean = 0;
        if (threadIdx.x < 2U * reach) {
#pragma unroll
            for (unsigned n = 0; n < ROWS_AT_ONCE; n++)
                mean += shares[n][own];
            found.shares[NO_DELAY - reach + own] = mean /= float(rows);
        }
        if (threadIdx.x == 0)
            found.first = NO_DELAY - reach, found.end = NO_DELAY + reach, found.rows = rows,
            scale = own_scale;
        return __syncthreads_or(mean >= CLEAR_SHARE);
    }

    /* `turn` is the delay's from one subcarrier to the next, in steps. */
    __device__ float share_of(const sample *row, float own_scale, unsigned turn) const
    {
        const unsigned type = grant().dmrs_type, count = task().pilots;
        sample sums[2] = {};
        float energy = 1e-30F;
#pragma unroll 2
        for (unsigned pair = 0; pair < count; pair += 2) {
#pragma unroll
            for (unsigned odd = 0; odd < 2; odd++) {
                const sample pilot = sample_scaled(row[pair + odd], own_scale);
                const unsigned k = unsigned(dmrs_place(type, pair + odd));
                sums[odd] =
                    sample_accumulate(sums[odd], pilot, turns[k * turn % DELAY_STEPS_IN_SYMBOL]);
                energy += sample_power(pilot);
            }
        }
        float power = sample_power(sample_sum(sums[0], sums[1]));
        if (task().shares_pilots)
            power += sample_power(sample_difference(sums[0], sums[1]));
        return power / (energy * float(count));
    }

    __device__ void decide()
    {
        int best = NO_DELAY;
        float most = -INFINITY;
        auto consider = [&](int step, float score) {
            if (score > most || (score == most && step < best))
                best = step, most = score;
        };
#pragma unroll 1
        for (int step = found.first + int(threadIdx.x); step < found.end; step += WARP)
            consider(step, step_score(&found, step, task().pilots, false));
#pragma unroll 1
        for (unsigned distance = WARP / 2; distance; distance /= 2)
            consider(__shfl_xor_sync(WHOLE_WARP, best, distance),
                     __shfl_xor_sync(WHOLE_WARP, most, distance));
        if (threadIdx.x == 0)
            delay = delay_of(&task(), &found, best);
    }

    sample turns[DELAY_STEPS_IN_SYMBOL];
    sample pilots[MOST_ROWS][WINDOW_PILOTS];
    float shares[ROWS_AT_ONCE][STEPS];
    profile found;
};

} // namespace gpu::pusch

#endif
