/* The peaks of some roots' correlations with the view: as correlate.c and search_zones(). All
 * is by the whole worker, unless it says otherwise. */
#ifndef KERNELS_PRACH_CUDA_PEAKS_CUH
#define KERNELS_PRACH_CUDA_PEAKS_CUH

#include "kernels/prach/cuda/view.cuh"

namespace gpu::prach
{

/* Numbered as in prach_brief.first_preambles. */
struct Roots {
    unsigned first, count;
};

/* Fills the profiles of one batch of transforms, and ends with a barrier. Returns whether any share
 * reaches the bar. */
template <unsigned L>
__device__ inline bool correlate(Roots roots, float bar)
{
    constexpr unsigned POINTS = Bench<L>::POINTS, AT_ONCE = 6;
    const unsigned antennas = search().antennas, all = roots.count * POINTS;
    if (own_warp() < roots.count * antennas) {
        Row<L> row = Row<L>::load(bench<L>().view_rows[own_warp() % antennas]);
        const Row<L> root =
            path_row<L>(brief().first_preambles[roots.first + own_warp() / antennas], 0);
        for_slots<L>([&](unsigned slot, unsigned) {
            row.at[slot] = sample_product(row.at[slot], sample_conjugate(root.at[slot]));
        });
        transform(row);
    }
    __syncthreads();
    bool reaches = false;
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < all; first += AT_ONCE * GANG_THREADS) {
        float powers[AT_ONCE] = {};
#pragma unroll 1
        for (unsigned antenna = 0; antenna < antennas; antenna++) {
#pragma unroll
            for (unsigned i = 0; i < AT_ONCE; i++) {
                const unsigned n = min(first + i * GANG_THREADS, all - 1);
                powers[i] += sample_power(
                    bench<L>().transforms[n / POINTS * antennas + antenna][n % POINTS]);
            }
        }
#pragma unroll
        for (unsigned i = 0; i < AT_ONCE; i++) {
            reaches |= powers[i] / L >= bar;
            if (first + i * GANG_THREADS < all)
                bench<L>().profiles[first + i * GANG_THREADS] = powers[i] / L;
        }
    }
    return __syncthreads_or(reaches);
}

/* By a warp, for a point of a root's profile that reaches the bar. Calls take() with a rough
 * candidate for each of the root's zones that holds the point. Its share is 0 if it is no peak. */
template <class Take>
__device__ inline void find_zones(int tuning, unsigned root, const float *profile, int at,
                                  Take take)
{
    const int points = search().points;
#pragma unroll 1
    for (unsigned index = brief().first_preambles[root] + own_lane();
         index < brief().first_preambles[root + 1]; index += WARP) {
#pragma unroll 1
        for (int alias = -PHYD_RESTRICTED_B; alias <= PHYD_RESTRICTED_B; alias++) {
            if (!prach_has_alias(&search(), tuning, alias))
                continue;
            const float origin = prach_origin(&search(), index, alias);
            const int last = profile_point(&search(), origin + search().latest);
            int point = at;
            while (point < profile_point(&search(), origin + search().earliest))
                point += points;
            for (; point <= last; point += points)
                take({int16_t(tuning), uint16_t(index), origin,
                      profile_peak(&search(), profile, point, at, origin), 0});
        }
    }
}

/* Calls visit(root, profile, at) with a whole warp for each point that reaches the bar. */
template <unsigned L, class Visit>
__device__ inline void for_each_high_point(Roots roots, float bar, Visit visit)
{
    constexpr unsigned POINTS = Bench<L>::POINTS;
    const float *profiles = bench<L>().profiles;
    for_each(roots.count * POINTS, [&](unsigned n) {
        const unsigned start = n - n % WARP, root = start / POINTS;
        for (unsigned high = __ballot_sync(WHOLE_WARP, profiles[n] >= bar); high; high &= high - 1)
            visit(roots.first + root, profiles + root * POINTS,
                  int(start % POINTS) + __ffs(high) - 1);
    });
}

template <unsigned L>
__device__ inline moments moments_of(const Row<L> &row, const Row<L> &path)
{
    constexpr float SPACING = 2 * M_PI / L;
    const float lowest = (float(own_lane()) - float(L - 1) / 2) * SPACING;
    moments sums = {};
    for_slots<L>([&](unsigned slot, unsigned) {
        const sample term = sample_product(row.at[slot], sample_conjugate(path.at[slot]));
        const float frequency = lowest + float(slot * WARP) * SPACING;
        sums.of[0] = sample_sum(sums.of[0], term);
        sums.of[1] = sample_sum(sums.of[1], sample_scaled(term, frequency));
        sums.of[2] = sample_sum(sums.of[2], sample_scaled(term, frequency * frequency));
    });
#pragma unroll
    for (sample &sum : sums.of)
        sum = {warp_total(sum.i), warp_total(sum.q)};
    return sums;
}

/* Of the view at one lag of a preamble's root. Each antenna has a warp, and then a lane. */
template <unsigned L>
__device__ inline curves curves_at(unsigned index, float lag)
{
    __syncthreads();
    if (own_warp() < search().antennas) {
        const moments own =
            moments_of(Row<L>::load(bench<L>().view_rows[own_warp()]), path_row<L>(index, lag));
        if (own_lane() == 0)
            state().row_moments[own_warp()] = own;
    }
    __syncthreads();
    curves own = {};
    if (own_lane() < search().antennas)
        curves_add(&own, &state().view, state().row_moments, own_lane());
    auto total = [](curve part) {
        return curve{warp_total(part.power), warp_total(part.slope), warp_total(part.bend)};
    };
    return {total(own.share), total(own.energy)};
}

/* As correlate_measure(). The pursuit measures a peak again before it decides, which moves it only
 * if that climb would be by the energy and the first was not. */
template <unsigned L>
__device__ inline peak measure(const prach_candidate &candidate)
{
    const unsigned antennas = search().antennas;
    climb ascent = climb_from(candidate.peak, peak_may_be_plateau(candidate.peak, antennas));
    for (;;) {
        if (climb_on(&ascent, curves_at<L>(candidate.index, candidate.origin + ascent.now.delay),
                     L))
            continue;
        if (peak_may_be_plateau(ascent.near, antennas) ||
            !peak_may_be_plateau(ascent.now, antennas))
            return ascent.now;
        ascent = climb_from(ascent.now, true);
    }
}

/* Climbs the peaks that were listed. */
template <unsigned L>
__device__ inline prach_finding measure_peaks()
{
    prach_finding finding = {};
    finding.is_unclear = state().peak_count > MOST_PEAKS;
#pragma unroll 1
    for (unsigned n = 0; !finding.is_unclear && n < state().peak_count; n++) {
        prach_candidate candidate = state().peaks[n];
        candidate.peak = measure<L>(candidate);
        candidate.margin = candidate.peak.share / state().view.threshold;
        if (candidate.margin < CANDIDATE_BAR ||
            !peak_is_within(candidate.peak, search().earliest, search().latest))
            continue;
        finding.any_passes |= prach_passes(&candidate);
        if (candidate.peak.energy > finding.strongest.peak.energy)
            finding.strongest = candidate;
    }
    return finding;
}

} // namespace gpu::prach

#endif
