/* A window's whitener, as the second half of noise.c, and its part of the survey's products. */
#ifndef KERNELS_PUSCH_CUDA_WHITEN_CUH
#define KERNELS_PUSCH_CUDA_WHITEN_CUH

#include "kernels/pusch/cuda/analyse.cuh"

namespace gpu::pusch
{

struct WhiteningBench {
    antenna_matrix pooled;
    window_estimate own;
    window_sums sums;
    float scale;
    sample terms[WINDOW_ROWS][WINDOW_TERMS], whitened[WINDOW_ROWS][WINDOW_TERMS];
};

/* Before any window adds to them. */
__device__ inline void clear_products()
{
    for_each(task().layout.hops * task().sets * POSITIONS * POSITIONS * WINDOW_TERMS,
             [](unsigned n) {
                 constexpr unsigned OF_SET = POSITIONS * POSITIONS * WINDOW_TERMS;
                 const unsigned hop = n / OF_SET >= task().sets;
                 (&survey().products[hop][n / OF_SET - hop * task().sets][0][0][0])[n % OF_SET] = 0;
             });
}

/* A warp holds a whole antenna_matrix, with zeros outside its lower triangle. */
struct WarpMatrix {
    static constexpr unsigned EACH = ANTENNAS * ANTENNAS / WARP;
    sample values[EACH];

    /* each(index, a, b) for those of this lane's entries that count. */
    template <class Do>
    __device__ void for_own(Do each)
    {
#pragma unroll
        for (unsigned i = 0; i < EACH; i++) {
            const unsigned n = i * WARP + threadIdx.x % WARP, a = n / ANTENNAS, b = n % ANTENNAS;
            if (b <= a && a < antennas())
                each(i, a, b);
        }
    }

    __device__ static WarpMatrix of(const antenna_matrix &matrix)
    {
        WarpMatrix own = {};
        own.for_own([&](unsigned i, unsigned a, unsigned b) { own.values[i] = matrix.at[a][b]; });
        return own;
    }

    __device__ float trace()
    {
        float sum = 0;
        for_own([&](unsigned i, unsigned a, unsigned b) { sum += a == b ? values[i].i : 0; });
        return warp_total(sum);
    }

    /* It spoils `scratch`. */
    __device__ float kinship(antenna_matrix &scratch)
    {
        for_own([&](unsigned i, unsigned a, unsigned b) { scratch.at[a][b] = values[i]; });
        __syncwarp();
        float sum = 0;
        for_own([&](unsigned i, unsigned a, unsigned b) {
            sum +=
                kinship_of(values[i], scratch.at[a][a].i, scratch.at[b][b].i, a == b, antennas());
        });
        return warp_total(sum);
    }

    /* Returns false if it has become the target. */
    __device__ bool shrink(WarpMatrix target, unsigned samples)
    {
        float distance = 0;
        for_own([&](unsigned i, unsigned a, unsigned b) {
            distance +=
                (a == b ? 1.0F : 2) * sample_power(sample_difference(values[i], target.values[i]));
        });
        const float share =
            chance_share(warp_total(distance), trace(), target.trace(), antennas(), samples);
        for_own([&](unsigned i, unsigned, unsigned) {
            values[i] = sample_sum(sample_scaled(values[i], 1 - share),
                                   sample_scaled(target.values[i], share));
        });
        return share < 1;
    }
};

/* By the first warp. White noise, which is usual, needs no factorisation. */
__device__ inline void find_whitener(const Window &window, WhiteningBench &bench)
{
    const noise_samples counts = noise_samples_of(&task(), window.hop_index);
    const unsigned samples = counts.left + counts.idle;
    WarpMatrix pooled = WarpMatrix::of(bench.pooled), own = WarpMatrix::of(bench.own.whitener),
               white = {};
    const float power = fmaxf(pooled.trace(), 0) / float(antennas());
    white.for_own(
        [&](unsigned i, unsigned a, unsigned b) { white.values[i].i = a == b ? power : 0; });
    const bool is_coloured = pooled.shrink(white, samples * task().windows);
    if (window.number == 0) {
        const float kinship = is_coloured ? pooled.kinship(bench.pooled) : 1;
        if (threadIdx.x == 0)
            survey().kinships[window.hop_index] = kinship;
    }
    const bool is_white = !own.shrink(pooled, samples) && !is_coloured;

    const float floor = noise_floor(bench.sums.powers.pilots, bench.sums.trace, antennas());
    own.for_own([&](unsigned i, unsigned a, unsigned b) {
        bench.own.whitener.at[a][b] =
            is_white ? sample{a == b ? 1 / sqrtf(power + floor) : 0, 0} : own.values[i];
    });
    __syncwarp();
    if (threadIdx.x == 0) {
        bench.own.is_white = is_white;
        if (!is_white)
            make_whitener(&bench.own.whitener, antennas(), floor);
    }
}

__device__ inline void gather_covariances(const Window &window, WhiteningBench &bench)
{
    const antenna_matrix *covariances = brief().covariances;
    const sample *terms = window.terms();
    if (threadIdx.x == GANG_THREADS - 1)
        bench.sums = survey().sums[window.index], bench.scale = survey().scale;
#pragma unroll 4
    for (unsigned row = threadIdx.x / WARP, j = threadIdx.x % WARP; row < window.rows;
         row += GANG_WARPS)
        bench.terms[row][j] = terms[row * WINDOW_TERMS + j];
    for_each_by_warp(Entry::count(), [&](unsigned n, unsigned lane) {
        const Entry entry(n);
        const unsigned first = window.index - window.number;
        const sample own = covariances[window.index].at[entry.a][entry.b];
        const sample sum = {
            total_over_windows(first, task().windows,
                               [&](unsigned w) { return covariances[w].at[entry.a][entry.b].i; }),
            total_over_windows(first, task().windows,
                               [&](unsigned w) { return covariances[w].at[entry.a][entry.b].q; })};
        if (lane == 0) {
            bench.pooled.at[entry.a][entry.b] = sample_scaled(sum, 1 / float(task().windows));
            bench.own.whitener.at[entry.a][entry.b] = own;
        }
    });
}

__device__ inline void add_products(const Window &window, const WhiteningBench &bench)
{
    const Divisor positions = window.hop.positions;
    for_each_by_warp(task().sets * positions.value * positions.value, [&](unsigned n, unsigned j) {
        const unsigned set = n / positions / positions, p = n / positions % positions,
                       q = n % positions;
        const auto *later = bench.whitened + (max(p, q) * task().sets + set) * antennas();
        const auto *earlier = bench.whitened + (min(p, q) * task().sets + set) * antennas();
        double sum = 0;
#pragma unroll 2
        for (unsigned a = 0; a < antennas(); a++) {
            const sample x = later[a][j], y = earlier[a][j];
            sum += p >= q ? double(x.i) * y.i + double(x.q) * y.q
                          : double(x.q) * y.i - double(x.i) * y.q;
        }
        if (j < task().basis_terms)
            atomicAdd(&survey().products[window.hop_index][set][p][q][j], sum);
    });
}

__device__ inline void whiten(const Window &window)
{
    auto &bench = gang_bench<WhiteningBench>();
    gather_covariances(window, bench);
    __syncthreads();
    if (threadIdx.x < WARP)
        find_whitener(window, bench);
    __syncthreads();

    const Divisor each = antennas();
    for_each_by_warp(window.rows, [&](unsigned row, unsigned j) {
        const unsigned a = row % each;
        sample sum = {};
#pragma unroll 1
        for (unsigned b = bench.own.is_white ? a : 0; b <= a; b++)
            sum = sample_accumulate(sum, bench.terms[row - a + b][j], bench.own.whitener.at[a][b]);
        window.terms()[row * WINDOW_TERMS + j] = bench.whitened[row][j] = sum;
    });
    window_estimate &kept = task().window[window.index];
    for_each(Entry::count(), [&](unsigned n) {
        const Entry entry(n);
        kept.whitener.at[entry.a][entry.b] =
            sample_scaled(bench.own.whitener.at[entry.a][entry.b], bench.scale);
        if (n == 0)
            kept.is_white = bench.own.is_white;
    });
    __syncthreads();
    add_products(window, bench);
}

} // namespace gpu::pusch

#endif
