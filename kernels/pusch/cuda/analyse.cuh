/* A window's terms and the covariance of its noise: as pusch_analyse(), and the first half of
 * noise.c. */
#ifndef KERNELS_PUSCH_CUDA_ANALYSE_CUH
#define KERNELS_PUSCH_CUDA_ANALYSE_CUH

#include "kernels/pusch/cuda/pilots.cuh"
#include "kernels/pusch/noise.h"

namespace gpu::pusch
{

/* An entry of the lower triangle of an antenna_matrix. */
struct Entry {
    unsigned a, b;

    __device__ static unsigned count()
    {
        return antennas() * (antennas() + 1) / 2;
    }

    __device__ explicit Entry(unsigned n)
        : a(unsigned(sqrtf(float(2 * n + 1)) - 0.48F)), b(n - a * (a + 1) / 2)
    {
    }
};

struct AnalysisBench {
    sample analysis[WINDOW_PILOTS][WINDOW_TERMS];
    DelaySearch search;
    sample pilots[WINDOW_ROWS][WINDOW_PILOTS];
    sample terms[WINDOW_ROWS][WINDOW_TERMS];
    sample idle[POSITIONS * ANTENNAS][WINDOW_SUBCARRIERS]; /* zero on the other subcarriers */
    float energies[WINDOW_ROWS];
    float evidence[GANG_WARPS];
    window_sums own[ANTENNAS]; /* each antenna's part */
};

/* It needs nothing of other workers. */
__device__ inline void prepare_analysis()
{
    gang_bench<AnalysisBench>().search.prepare();
    const term_row *rows = basis().analysis;
#pragma unroll
    for (unsigned n = threadIdx.x / WARP, j = threadIdx.x % WARP; n < WINDOW_PILOTS;
         n += GANG_WARPS)
        gang_bench<AnalysisBench>().analysis[n][j] = {rows[n].i[j], rows[n].q[j]};
}

__device__ inline void read_idle(const Window &window, AnalysisBench &bench)
{
    const unsigned k = threadIdx.x % WINDOW_SUBCARRIERS;
    const float scale = task().idle_mask >> k % NR_PRB_SUBCARRIERS & 1 ? bench.search.scale : 0;
    const Divisor each = antennas();
    const unsigned rows = k < window.subcarriers ? window.dmrs_symbols() * each.value : 0;
#pragma unroll 2
    for (unsigned row = threadIdx.x / WINDOW_SUBCARRIERS; row < rows;
         row += GANG_THREADS / WINDOW_SUBCARRIERS) {
        const sample value = grid_row(window.dmrs_symbol(row / each), row % each)[window.start + k];
        bench.idle[row][k] = sample_within(sample_scaled(value, scale), LARGEST_IDLE);
    }
}

__device__ inline void take_out_delay(const Window &window, AnalysisBench &bench)
{
    const float scale = bench.search.scale;
    const unsigned n = threadIdx.x % WINDOW_PILOTS;
    const sample unramp =
        sample_scaled(phasor(bench.search.delay * float(dmrs_place(grant().dmrs_type, n))), scale);
    if (task().idle_mask)
        read_idle(window, bench);
#pragma unroll 1
    for (unsigned row = threadIdx.x / WINDOW_PILOTS; row < window.rows; row += ROWS_AT_ONCE)
        bench.pilots[row][n] = sample_product(pilot_of_row(window.first_row + row), unramp);
}

/* A warp takes a few rows at once, so as to read each of the basis's values less often. */
__device__ inline void project(const Window &window, AnalysisBench &bench)
{
    constexpr unsigned ROWS = 2;
    for_each_by_warp(divide_up(window.rows, ROWS), [&](unsigned group, unsigned j) {
        sample sums[ROWS] = {};
        float energies[ROWS] = {};
#pragma unroll 4
        for (unsigned n = 0; n < task().pilots; n++) {
#pragma unroll
            for (unsigned i = 0; i < ROWS; i++) {
                const sample pilot = bench.pilots[min(ROWS * group + i, window.rows - 1)][n];
                sums[i] = sample_accumulate(sums[i], bench.analysis[n][j], pilot);
                energies[i] += sample_power(pilot);
            }
        }
#pragma unroll
        for (unsigned i = 0, row = ROWS * group; i < ROWS && row < window.rows; i++, row++) {
            window.terms()[row * WINDOW_TERMS + j] = bench.terms[row][j] = sums[i];
            if (j == 0)
                bench.energies[row] = energies[i];
        }
    });
}

/* This lane's part of the sum of one antenna's rows times the conjugate of another's. */
template <unsigned LENGTH>
__device__ inline sample product_of(const sample (*rows)[LENGTH], unsigned series, unsigned count,
                                    Entry entry)
{
    sample sum = {};
#pragma unroll 1
    for (const auto *end = rows + series * antennas(); rows < end; rows += antennas())
#pragma unroll
        for (unsigned n = 0; n < LENGTH; n += WARP)
            if (const unsigned at = n + threadIdx.x % WARP; at < count)
                sum =
                    sample_accumulate(sum, rows[entry.a][at], sample_conjugate(rows[entry.b][at]));
    return sum;
}

__device__ inline void measure_noise(const Window &window, AnalysisBench &bench)
{
    const noise_samples samples = noise_samples_of(&task(), window.hop_index);
    for_each_by_warp(Entry::count(), [&](unsigned n, unsigned lane) {
        const Entry entry(n);
        const sample pilots = product_of(bench.pilots, samples.series, task().pilots, entry);
        const sample terms = product_of(bench.terms, samples.series, WINDOW_TERMS, entry);
        const sample left = sample_difference(pilots, terms);
        const float tail = lane >= first_tail_term(&task()) ? terms.i : 0;
        const sample all =
            sample_sum(left, product_of(bench.idle, samples.idle ? window.dmrs_symbols() : 0,
                                        window.subcarriers, entry));
        const sample mean = sample_scaled({warp_total(all.i), warp_total(all.q)},
                                          1 / float(samples.left + samples.idle));
        const window_sums own = {
            0,
            {warp_total(pilots.i) / float(antennas() * samples.series * task().pilots),
             warp_total(left.i) / float(antennas() * samples.left),
             warp_total(tail) / float(antennas() * samples.series *
                                      (task().basis_terms - first_tail_term(&task())))},
            mean.i};
        if (lane == 0)
            brief().covariances[window.index].at[entry.a][entry.b] = mean;
        if (lane == 0 && entry.a == entry.b)
            bench.own[entry.a] = own;
    });
}

/* The last warps have least of the covariance. */
__device__ inline void weigh_evidence(const Window &window, AnalysisBench &bench)
{
    const unsigned row = GANG_THREADS - 1 - threadIdx.x;
    float evidence = 0;
    if (row < window.rows) {
        float energy = bench.energies[row];
#pragma unroll 1
        for (unsigned port = 0; port <= task().shares_pilots; port++)
            evidence += evidence_of(bench.terms[row][port], port, task().pilots, &energy);
    }
    evidence = warp_total(evidence);
    if (threadIdx.x % WARP == 0)
        bench.evidence[threadIdx.x / WARP] = evidence;
}

/* After the search for the delay. */
__device__ inline void analyse(const Window &window)
{
    auto &bench = gang_bench<AnalysisBench>();
    take_out_delay(window, bench);
    __syncthreads();
    project(window, bench);
    __syncthreads();
    measure_noise(window, bench);
    weigh_evidence(window, bench);
    __syncthreads();
    if (threadIdx.x >= WARP)
        return;
    const window_sums own = threadIdx.x < antennas() ? bench.own[threadIdx.x] : window_sums{};
    const window_sums sums = {
        warp_total(threadIdx.x < GANG_WARPS ? bench.evidence[threadIdx.x] : 0),
        {warp_total(own.powers.pilots), warp_total(own.powers.left), warp_total(own.powers.tail)},
        warp_total(own.trace)};
    if (threadIdx.x == 0)
        survey().sums[window.index] = sums;
    if (threadIdx.x == 0 && window.index == 0)
        survey().scale = bench.search.scale, survey().delay = bench.search.delay;
}

} // namespace gpu::pusch

#endif
