/* A window's channel, and its elements' LLRs: as equalise.c. A thread takes one subcarrier of every
 * fourth symbol. It keeps the inverse of the layers' matrix in place of weights, which would not
 * fit its registers. */
#ifndef KERNELS_PUSCH_CUDA_EQUALISE_CUH
#define KERNELS_PUSCH_CUDA_EQUALISE_CUH

#include "kernels/pusch/cuda/demap.cuh"
#include "kernels/pusch/cuda/input.cuh"
#include "kernels/pusch/cuda/smooth.cuh"
#include "kernels/pusch/mmse.h"

namespace gpu::pusch
{

constexpr unsigned SYMBOLS_AT_ONCE = GANG_THREADS / WINDOW_SUBCARRIERS;

struct EqualiserBench {
    window_estimate own;
    sample received[NR_SLOT_SYMBOLS][ANTENNAS][WINDOW_SUBCARRIERS]; /* by symbol of the hop */
    sample channel[PUSCH_MAX_ORDERS][ANTENNAS][NR_MAX_LAYERS][WINDOW_SUBCARRIERS];
    float errors[GANG_WARPS];
};

/* By order, then by set and antenna. They borrow the staging. */
__device__ inline auto &weighed_terms()
{
    using Terms = sample[PUSCH_MAX_ORDERS][NR_MAX_LAYERS * ANTENNAS][WINDOW_TERMS];
    static_assert(sizeof(Terms) <= GANG_STAGING_BYTES);
    return *near_memory<Terms>();
}

/* What smooth_hop() finds of a whole hop. */
struct HopChannel {
    unsigned orders; /* that are followed */
    float quieter;

    __device__ explicit HopChannel(const Window &window)
    {
        float gain = 0, powers[PUSCH_MAX_ORDERS] = {};
#pragma unroll 1
        for (unsigned set = 0; set < task().sets; set++) {
            const SetGains &found = smoothing().sets[window.hop_index][set];
            gain += found.total_gain;
            for (unsigned order = 0; order < PUSCH_MAX_ORDERS; order++)
                powers[order] += found.powers[order];
        }
        const float boost = smoothing().estimate.boost;
        orders =
            channel_varies(&task(), &window.hop, boost, powers) ? pusch_orders(&window.hop) : 1;
        quieter = quieter_for(&task(), &window.hop, boost, gain);
    }
};

__device__ inline void weigh_terms(const Window &window, HopChannel hop)
{
    const unsigned rows = task().sets * antennas();
    const Divisor each = antennas();
    const float scale = hop.quieter / sqrtf(smoothing().estimate.boost);
    for_each_by_warp(rows, [&](unsigned row, unsigned j) {
        sample terms[POSITIONS];
#pragma unroll
        for (unsigned p = 0; p < POSITIONS; p++)
            terms[p] = p < window.hop.positions
                           ? window.terms()[(p * rows + row) * WINDOW_TERMS + j]
                           : sample{};
#pragma unroll 1
        for (unsigned order = 0; order < hop.orders; order++) {
            sample sum = {};
#pragma unroll
            for (unsigned p = 0; p < POSITIONS; p++)
                if (p < window.hop.positions)
                    sum = sample_accumulate(sum, terms[p],
                                            smoothing().factors[window.hop_index][p][order]);
            weighed_terms()[order][row][j] = sample_scaled(
                sum, scale * smoothing().sets[window.hop_index][row / each].gains[order][j]);
        }
    });
}

/* All of a thread's reads are under way at once. */
__device__ inline void read_symbols(const Window &window, EqualiserBench &bench)
{
    constexpr unsigned EACH = (NR_SLOT_SYMBOLS + SYMBOLS_AT_ONCE - 1) / SYMBOLS_AT_ONCE,
                       AT_ONCE = 4;
    const unsigned k = threadIdx.x % WINDOW_SUBCARRIERS, own = threadIdx.x / WINDOW_SUBCARRIERS;
    const unsigned symbols =
        k < window.subcarriers ? window.hop.end_symbol - window.hop.first_symbol : 0;
    const unsigned count = antennas(), pitch = hop_subcarriers();
    const sample *column = grid_row(window.hop.first_symbol, 0) + window.start + k;
#pragma unroll 1
    for (unsigned first = 0; first < count; first += AT_ONCE) {
        sample values[EACH * AT_ONCE] = {};
        auto each_value = [&](auto use) {
#pragma unroll
            for (unsigned n = 0; n < EACH * AT_ONCE; n++)
                if (unsigned nth = own + n / AT_ONCE * SYMBOLS_AT_ONCE, a = first + n % AT_ONCE;
                    nth < symbols && a < count)
                    use(values[n], nth, a);
        };
        each_value([&](sample &value, unsigned nth, unsigned a) {
            value = column[(nth * count + a) * pitch];
        });
        each_value(
            [&](sample &value, unsigned nth, unsigned a) { bench.received[nth][a][k] = value; });
    }
}

/* White noise needs only a factor, which comes with the matched filter. */
__device__ inline void whiten_symbols(const Window &window, EqualiserBench &bench)
{
    for_each((window.hop.end_symbol - window.hop.first_symbol) * WINDOW_SUBCARRIERS,
             [&](unsigned n) {
                 auto &rows = bench.received[n / WINDOW_SUBCARRIERS];
                 const unsigned k = n % WINDOW_SUBCARRIERS;
#pragma unroll 1
                 for (unsigned a = antennas(); k < window.subcarriers && a-- > 0;) {
                     sample sum = {};
#pragma unroll 2
                     for (unsigned b = 0; b <= a; b++)
                         sum = sample_accumulate(sum, rows[b][k], bench.own.whitener.at[a][b]);
                     rows[a][k] = sum;
                 }
             });
}

/* A thread makes one subcarrier of a few antennas at once. */
__device__ inline void synthesise(const Window &window, HopChannel hop, EqualiserBench &bench)
{
    constexpr unsigned AT_ONCE = 4;
    const unsigned k = threadIdx.x % WINDOW_SUBCARRIERS, groups = divide_up(antennas(), AT_ONCE);
    const Divisor layers = grant().layers;
#pragma unroll 1
    for (unsigned n = threadIdx.x / WINDOW_SUBCARRIERS; n < hop.orders * layers.value * groups;
         n += SYMBOLS_AT_ONCE) {
        const unsigned layer = n / groups % layers, order = n / groups / layers,
                       first = n % groups * AT_ONCE;
        const unsigned set = task().layer_set[layer], at = WINDOW_LEAD - task().set[set].shift + k;
        const window_row *responses = basis().synthesis[task().layer_port[layer]];
        const auto *terms = weighed_terms()[order] + set * antennas();
        sample sums[AT_ONCE] = {};
#pragma unroll 4
        for (unsigned j = 0; j < smoothing().sets[window.hop_index][set].used[order]; j++) {
            const sample response = {__ldg(&responses[j].i[at]), __ldg(&responses[j].q[at])};
#pragma unroll
            for (unsigned i = 0; i < AT_ONCE; i++)
                sums[i] =
                    sample_accumulate(sums[i], response, terms[min(first + i, antennas() - 1)][j]);
        }
        const sample ramp = phasor(-smoothing().estimate.delay * float(int(at) - WINDOW_LEAD));
#pragma unroll
        for (unsigned i = 0; i < AT_ONCE; i++)
            bench.channel[order][first + i][layer][k] = sample_product(sums[i], ramp);
    }
}

template <unsigned LAYERS>
class Subcarrier
{
  public:
    __device__ Subcarrier(const Window &window, HopChannel hop, const EqualiserBench &bench)
        : window(window), hop(hop), bench(bench)
    {
    }

    /* Returns the element's squared error. */
    __device__ float equalise(unsigned symbol, unsigned element)
    {
        vector_sample matched[LAYERS] = {};
        match(symbol, matched);
        const sample factor = sample_scaled(
            phasor(-smoothing().estimate.corrected_turn * float(symbol) / (2 * float(M_PI))),
            hop.quieter);
        const bool is_precoded = LAYERS == 1 && pusch_is_precoded(&grant());
        sample symbols[LAYERS];
        float sinr[LAYERS], error = 0;
#pragma unroll
        for (unsigned i = 0; i < LAYERS; i++) {
            const layer_quality quality = quality_of(upper, i, is_precoded);
            vector_sample sum = {};
#pragma unroll
            for (unsigned j = 0; j < LAYERS; j++)
                vector_accumulate(&sum, entry(upper, i, j), matched[j]);
            symbols[i] = sample_within(
                sample_product({sum.i * quality.unbias, sum.q * quality.unbias}, factor),
                LARGEST_SYMBOL);
            sinr[i] = quality.sinr;
            error += quality.error;
        }
        if (is_precoded)
            brief().precoded[element] = symbols[0], brief().precoded_errors[element] = error;
        else
            write_llrs<LAYERS>(symbols, sinr, element);
        return error;
    }

  private:
    /* The whitened antennas through each layer's matched filter. It renews `upper` if that is due.
     */
    __device__ void match(unsigned symbol, vector_sample *matched)
    {
        const unsigned k = threadIdx.x % WINDOW_SUBCARRIERS;
        const float *polynomials = brief().polynomials[window.hop_index].at[symbol];
        const auto &received = bench.received[symbol - window.hop.first_symbol];
        const float white = bench.own.is_white ? bench.own.whitener.at[0][0].i : 1;
        const bool renews = !has_inverse || hop.orders > 1;
        if (renews)
            gram_begin(upper, LAYERS);
#pragma unroll 1
        for (unsigned a = 0; a < antennas(); a++) {
            vector_sample channel[LAYERS] = {};
#pragma unroll 1
            for (unsigned order = 0; order < hop.orders; order++)
#pragma unroll
                for (unsigned i = 0; i < LAYERS; i++)
                    channel[i] = vector_add_scaled(channel[i],
                                                   vector_sample_of(bench.channel[order][a][i][k]),
                                                   polynomials[order]);
#pragma unroll
            for (unsigned i = 0; i < LAYERS; i++)
                vector_accumulate(&matched[i], vector_conjugate(channel[i]),
                                  vector_sample_of(sample_scaled(received[a][k], white)));
            if (renews)
                gram_add(upper, channel, LAYERS);
        }
        if (renews)
            gram_invert(upper, LAYERS);
        has_inverse = true;
    }

    const Window &window;
    const HopChannel hop;
    const EqualiserBench &bench;
    layer_matrix upper = {};
    bool has_inverse = false;
};

/* Returns the sum of this thread's squared errors. */
template <unsigned LAYERS>
__device__ __noinline__ float equalise_symbols(unsigned index, HopChannel hop)
{
    const Window window(index);
    const unsigned k = threadIdx.x % WINDOW_SUBCARRIERS, in_prb = k % NR_PRB_SUBCARRIERS;
    /* The last window leaves to the one before what they both have. */
    if (k >= window.subcarriers || window.start + k < window.number * window.subcarriers)
        return 0;
    Subcarrier<LAYERS> subcarrier(window, hop, gang_bench<EqualiserBench>());
    const unsigned whole = (1U << window.hop.end_symbol) - (1U << window.hop.first_symbol);
    unsigned symbols =
        task().layout.dmrs_data_mask >> in_prb & 1 ? whole : whole & ~grant().dmrs_symbol_mask;
    float error = 0;
#pragma unroll 1
    for (unsigned skipped = threadIdx.x / WINDOW_SUBCARRIERS;; skipped = SYMBOLS_AT_ONCE) {
        for (; skipped; skipped--)
            symbols &= symbols - 1;
        if (!symbols)
            break;
        const unsigned symbol = __ffs(symbols) - 1,
                       mask = pusch_data_mask(&grant(), &task().layout, symbol);
        error +=
            subcarrier.equalise(symbol, task().layout.symbol[symbol].first_element +
                                            (window.start + k) / NR_PRB_SUBCARRIERS * __popc(mask) +
                                            __popc(mask & ((1U << in_prb) - 1)));
    }
    return error;
}

/* After smooth(). */
__device__ inline void equalise(const Window &window)
{
    auto &bench = gang_bench<EqualiserBench>();
    const HopChannel hop(window);
    const unsigned from_end = GANG_THREADS - 1 - threadIdx.x, a = from_end / ANTENNAS,
                   b = from_end % ANTENNAS;
    const window_estimate &own = task().window[window.index];
    if (a < antennas() && b <= a)
        bench.own.whitener.at[a][b] = own.whitener.at[a][b];
    if (from_end == 0)
        bench.own.is_white = own.is_white;
    weigh_terms(window, hop);
    read_symbols(window, bench);
    __syncthreads();
    if (!bench.own.is_white)
        whiten_symbols(window, bench);
    synthesise(window, hop, bench);
    __syncthreads();

    const unsigned layers = grant().layers;
    float error = layers == 1   ? equalise_symbols<1>(window.index, hop)
                  : layers == 2 ? equalise_symbols<2>(window.index, hop)
                  : layers == 3 ? equalise_symbols<3>(window.index, hop)
                                : equalise_symbols<NR_MAX_LAYERS>(window.index, hop);
    error = worker_total(error, bench.errors);
    if (threadIdx.x == 0)
        task().errors[window.index] = error;
}

} // namespace gpu::pusch

#endif
