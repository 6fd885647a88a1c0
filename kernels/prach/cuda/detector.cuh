/* The PRACH detector as a gang's stages: the input crosses the bus, all of it is searched, and it
 * is searched again without the strongest path if that passed.
 *
 * The gang ends a plain occasion, for which the pursuit of detect.c would remove one path or none.
 * For any other it only leaves that pursuit its leads. */
#ifndef KERNELS_PRACH_CUDA_DETECTOR_CUH
#define KERNELS_PRACH_CUDA_DETECTOR_CUH

#include "kernels/prach/cuda/peaks.cuh"

namespace gpu::prach
{

__device__ inline unsigned search_items()
{
    return search().tunings * brief().tuning_items;
}

/* Of one batch of roots. The first search, which has no sender, also leaves the leads. */
template <unsigned L>
__device__ inline void list_peaks(int tuning, Roots roots, const prach_candidate &sender)
{
    const float bar = CANDIDATE_BAR * state().view.threshold;
    if (!correlate<L>(roots, NEARLY * bar))
        return;
    const bool is_first = !prach_passes(&sender);
    const bool seeks_echoes = sender.tuning == tuning && sender.peak.share > NEARLY * LOUD_SHARE;
    bool *leads = brief().outcome->leads.by_tuning[tuning - search().first_tuning];
    for_each_high_point<L>(roots, NEARLY * bar, [&](unsigned root, const float *profile, int at) {
        if (seeks_echoes && sender.index >= brief().first_preambles[root] &&
            sender.index < brief().first_preambles[root + 1]) {
            state().has_echo = true;
            return;
        }
        find_zones(tuning, root, profile, at, [&](const prach_candidate &candidate) {
            if (is_first)
                leads[candidate.index] = true;
            if (candidate.peak.share < bar || (!is_first && sender.index == candidate.index))
                return;
            const unsigned place = atomicAdd(&state().peak_count, 1);
            if (place < MOST_PEAKS)
                state().peaks[place] = candidate;
        });
    });
    __syncthreads();
}

/* One item of either search. */
template <unsigned L>
static __device__ __noinline__ prach_finding search_item(unsigned item, prach_candidate sender)
{
    const int tuning = search().first_tuning + int(item / brief().tuning_items);
    const unsigned first = item % brief().tuning_items * brief().item_roots;
    const unsigned end = min(first + brief().item_roots, unsigned(brief().roots));
    const unsigned batch = Bench<L>::TRANSFORMS / search().antennas;
    if (threadIdx.x == 0)
        state().peak_count = 0, state().has_echo = false;
    make_view<L>(tuning, sender);
#pragma unroll 1
    for (unsigned root = first; root < end; root += batch)
        list_peaks<L>(tuning, {root, min(batch, end - root)}, sender);
    if (threadIdx.x == 0 && state().has_tone && !prach_passes(&sender))
        brief().outcome->has_tone = true;
    return state().has_tone || state().has_echo ? prach_finding{{}, false, true}
                                                : measure_peaks<L>();
}

/* Of the whole first search. Each warp works it out for itself. */
__device__ inline prach_finding join_findings()
{
    const prach_finding *findings = brief().survey->findings;
    unsigned strongest = 0;
    float energy = 0;
    bool any_passes = false, is_unclear = false;
#pragma unroll 2
    for (unsigned item = own_lane(); item < search_items(); item += WARP) {
        any_passes |= findings[item].any_passes;
        is_unclear |= findings[item].is_unclear;
        if (findings[item].strongest.peak.energy > energy)
            energy = findings[strongest = item].strongest.peak.energy;
    }
    const unsigned winner = __ffs(__ballot_sync(WHOLE_WARP, energy == warp_largest(energy))) - 1;
    return {findings[__shfl_sync(WHOLE_WARP, strongest, winner)].strongest,
            bool(__any_sync(WHOLE_WARP, any_passes)), bool(__any_sync(WHOLE_WARP, is_unclear))};
}

/* False if the sender is so far above the noise that a floor hides that. What is then left of the
 * input depends on how exactly its path was measured. */
template <unsigned L>
__device__ inline bool report(const prach_candidate &sender)
{
    const Input input;
    const float noise = noise_power<L>(input.scale, sender);
    if (threadIdx.x == 0) {
        prach_outcome &outcome = *brief().outcome;
        outcome.scale = input.scale;
        outcome.noise = noise;
        outcome.sender = sender;
    }
    return noise * float(L * search().symbols) >= view_model_floor(&search(), sender.peak.energy);
}

/* One item of the last stage: one of the second search, or the report. False if it shows that the
 * occasion is not plain. */
template <unsigned L>
__device__ inline bool confirm(unsigned item)
{
    const prach_finding first = join_findings();
    if (first.is_unclear || first.any_passes != prach_passes(&first.strongest))
        return false;
    if (item == search_items())
        return report<L>(first.any_passes ? first.strongest : prach_candidate{});
    const prach_finding second =
        first.any_passes ? search_item<L>(item, first.strongest) : prach_finding{};
    return !second.any_passes && !second.is_unclear;
}

template <unsigned L>
__device__ inline void run_searches(Gang &gang, Stage fetched)
{
    const Stage searched = gang.share(
        search_items(), true, [&] { gang.await(fetched); },
        [](unsigned item) {
            const prach_finding finding = search_item<L>(item, {});
            if (threadIdx.x == 0)
                brief().survey->findings[item] = finding;
        });
    gang.share(
        search_items() + 1, false, [&] { gang.await(searched); },
        [](unsigned item) {
            if (!confirm<L>(item) && threadIdx.x == 0)
                brief().outcome->needs_pursuit = true;
        });
}

__device__ inline void run_detector(Gang &gang)
{
    const Stage fetched = gang.share(
        brief().runs, true, [] {}, fetch_run);
    if (search().length == NR_PRACH_LONG)
        run_searches<NR_PRACH_LONG>(gang, fetched);
    else
        run_searches<NR_PRACH_SHORT>(gang, fetched);
}

} // namespace gpu::prach

#endif
