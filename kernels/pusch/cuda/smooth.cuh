/* From the survey's products to the frequency offset and each term's gain, as smooth.c. Every
 * worker that equalises works them out for itself. A warp takes a set of a hop, and a lane a term.
 */
#ifndef KERNELS_PUSCH_CUDA_SMOOTH_CUH
#define KERNELS_PUSCH_CUDA_SMOOTH_CUH

#include "kernels/pusch/cuda/window.cuh"
#include "kernels/pusch/noise.h"
#include "kernels/pusch/pilots.h"
#include "kernels/pusch/smooth.h"

namespace gpu::pusch
{

struct SetGains {
    turn_evidence seen;
    float gains[PUSCH_MAX_ORDERS][WINDOW_TERMS];
    float total_gain, powers[PUSCH_MAX_ORDERS];
    uint8_t used[PUSCH_MAX_ORDERS];
};

struct Smoothing {
    pusch_estimate estimate; /* only its measurements */
    sample factors[PUSCH_MAX_HOPS][POSITIONS][PUSCH_MAX_ORDERS];
    SetGains sets[PUSCH_MAX_HOPS][NR_MAX_LAYERS];
};

__device__ inline Smoothing &smoothing()
{
    return gang_state<Smoothing>();
}

/* Each power depends on an earlier lane's, so they are made again until none changes. */
static __device__ __noinline__ float find_power(float energy, unsigned samples, float lower)
{
    const unsigned ports = 1U + task().shares_pilots, j = threadIdx.x % WARP;
    float power = 0;
    for (bool changed = true; __any_sync(WHOLE_WARP, changed);) {
        const float before = __shfl_up_sync(WHOLE_WARP, power, ports);
        const float next = j < task().basis_terms
                               ? term_power(energy, samples, j < ports ? INFINITY : before, lower)
                               : 0;
        changed = __float_as_uint(next) != __float_as_uint(power);
        power = next;
    }
    return power;
}

class SetProducts
{
  public:
    __device__ SetProducts(unsigned hop_index, unsigned set)
        : hop(task().layout.hop[hop_index]), samples(task().windows * antennas())
    {
#pragma unroll
        for (unsigned p = 0; p < POSITIONS; p++)
#pragma unroll
            for (unsigned q = 0; q < POSITIONS; q++)
                sums[p][q] = max(p, q) < hop.positions
                                 ? survey().products[hop_index][set][p][q][threadIdx.x % WARP]
                                 : 0;
    }

    __device__ turn_evidence weigh_turn() const
    {
        float energy = 0;
#pragma unroll
        for (unsigned p = 0; p < POSITIONS; p++)
            energy += float(sums[p][p]);
        const float power =
            find_power(energy / float(samples * hop.positions), samples * hop.positions, INFINITY);
        const float weight = gain_for(power) / float(samples);
        turn_evidence own = {}, all;
        weigh_term(power, &own);
        all.signal = warp_total(own.signal), all.noise = warp_total(own.noise);
#pragma unroll
        for (unsigned p = 0; p + 1 < POSITIONS; p++)
            all.lags[p] = {warp_total(float(sums[p + 1][p]) * weight),
                           warp_total(float(sums[p][p + 1]) * weight)};
        return all;
    }

    __device__ void find_gains(const sample (*factors)[PUSCH_MAX_ORDERS], SetGains &found) const
    {
        const unsigned j = threadIdx.x % WARP;
        float power = INFINITY, total_gain = 0;
#pragma unroll 1
        for (unsigned order = 0; order < PUSCH_MAX_ORDERS; order++) {
            power = order < pusch_orders(&hop)
                        ? find_power(energy_of(factors, order), samples, power)
                        : 0;
            total_gain += found.gains[order][j] = gain_for(power);
            const float all_power = warp_total(power);
            const unsigned used = WARP - __clz(__ballot_sync(WHOLE_WARP, power > 0));
            if (j == 0)
                found.powers[order] = all_power, found.used[order] = uint8_t(used);
        }
        total_gain = warp_total(total_gain);
        if (j == 0)
            found.total_gain = total_gain;
    }

  private:
    __device__ float energy_of(const sample (*factors)[PUSCH_MAX_ORDERS], unsigned order) const
    {
        double energy = 0;
#pragma unroll
        for (unsigned p = 0; p < POSITIONS; p++) {
#pragma unroll
            for (unsigned q = 0; q <= p && p < hop.positions; q++) {
                const sample x = factors[p][order], y = factors[q][order];
                const double along = (double(x.i) * y.i + double(x.q) * y.q) * sums[p][q];
                energy += p == q
                              ? along
                              : 2 * (along - (double(x.q) * y.i - double(x.i) * y.q) * sums[q][p]);
            }
        }
        return float(energy) / float(samples);
    }

    const pusch_hop &hop;
    const unsigned samples;
    double sums[POSITIONS][POSITIONS];
};

/* By the first warp, with every set's evidence in. */
__device__ inline void settle_factors(Smoothing &self)
{
    if (threadIdx.x == 0) {
        turn_sums sums = {};
#pragma unroll 1
        for (unsigned hop = 0; hop < task().layout.hops; hop++) {
            turn_evidence &seen = self.sets[hop][0].seen;
#pragma unroll 1
            for (const SetGains *other = self.sets[hop] + 1; other < self.sets[hop] + task().sets;
                 other++) {
                seen.signal += other->seen.signal, seen.noise += other->seen.noise;
                for (unsigned p = 0; p + 1 < POSITIONS; p++)
                    seen.lags[p] = sample_sum(seen.lags[p], other->seen.lags[p]);
            }
            if (task().layout.hop[hop].positions > 1)
                add_hop_turns(&task(), &task().layout.hop[hop], &seen, 0, &sums);
        }
        settle_turn(&sums, 0, &self.estimate);
    }
    __syncwarp();
    const unsigned hop = threadIdx.x / POSITIONS, position = threadIdx.x % POSITIONS;
    if (hop < task().layout.hops && position < task().layout.hop[hop].positions)
        order_factors(&task(), &task().layout.hop[hop], &brief().polynomials[hop],
                      self.estimate.corrected_turn, position, self.factors[hop][position]);
}

/* With all windows whitened. */
__device__ inline void smooth()
{
    Smoothing &self = smoothing();
    const unsigned warp = threadIdx.x / WARP, set = warp % NR_MAX_LAYERS;
    const bool takes_part = warp / NR_MAX_LAYERS < task().layout.hops && set < task().sets;
    const unsigned hop = takes_part ? warp / NR_MAX_LAYERS : 0;
    if (threadIdx.x == GANG_THREADS - 1)
        self.estimate.delay = survey().delay, self.estimate.boost = pilot_boost(&task());
    const SetProducts products(hop, takes_part ? set : 0);
    if (takes_part && task().layout.hop[hop].positions > 1) {
        const turn_evidence seen = products.weigh_turn();
        if (threadIdx.x % WARP == 0)
            self.sets[hop][set].seen = seen;
    }
    __syncthreads();
    if (warp == 0)
        settle_factors(self);
    __syncthreads();
    if (takes_part)
        products.find_gains(self.factors[hop], self.sets[hop][set]);
}

/* After smooth(), by the first warp: what pusch_task_report() reads of the estimate. */
__device__ inline void report_measurements()
{
    const unsigned windows = task().windows, all = pusch_all_windows(&task());
    const window_sums *sums = survey().sums;
    const float evidence = total_over_windows(0, all, [&](unsigned w) { return sums[w].evidence; });
    float signal = 0, noise = 0, kinship = 0;
#pragma unroll 1
    for (unsigned hop = 0; hop < task().layout.hops; hop++) {
        auto mean = [&](auto value_of) {
            return total_over_windows(hop * windows, windows, value_of) / float(windows);
        };
        signal += signal_power_of(&task(), {mean([&](unsigned w) { return sums[w].powers.pilots; }),
                                            mean([&](unsigned w) { return sums[w].powers.left; }),
                                            mean([&](unsigned w) { return sums[w].powers.tail; })});
        noise += fmaxf(mean([&](unsigned w) { return sums[w].trace; }), 0) / float(antennas());
        kinship = fmaxf(kinship, survey().kinships[hop]);
    }
    if (threadIdx.x != 0)
        return;
    pusch_estimate &own = smoothing().estimate, &theirs = *task().estimate;
    own.signal = signal, own.noise = noise;
    unscale_powers(&task(), survey().scale, &own);
    theirs.delay = own.delay, theirs.turn = own.turn, theirs.has_turn = own.has_turn;
    theirs.signal = own.signal, theirs.noise = own.noise;
    theirs.heard = deviates_of(&task(), evidence, kinship) > threshold_for(&task(), false);
}

} // namespace gpu::pusch

#endif
