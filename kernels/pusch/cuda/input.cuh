/* From the job's input, across the bus, to the allocation's grid on the device. */
#ifndef KERNELS_PUSCH_CUDA_INPUT_CUH
#define KERNELS_PUSCH_CUDA_INPUT_CUH

#include "kernels/fft/any_size.cuh"
#include "kernels/pusch/cuda/window.cuh"
#include "kernels/signal/grid.cuh"

namespace gpu::pusch
{

/* A thread's writes to the grid. */
struct Arrival {
    float largest = 0; /* pilot */

    __device__ void put(GridRow row, unsigned k, sample value)
    {
        grid_row(row.symbol, row.antenna)[k] = value = sample_within(value, LARGEST_SAMPLE);
        const unsigned others = task().idle_mask | task().layout.dmrs_data_mask;
        if (pusch_is_dmrs_symbol(&grant(), row.symbol) && !(others >> k % NR_PRB_SUBCARRIERS & 1))
            largest = fmaxf(largest, fabsf(value.i) + fabsf(value.q));
    }
};

static __device__ __noinline__ Arrival fetch_run(const pusch_runs &runs, unsigned run)
{
    const unsigned hop = run >= runs.counts[0], first = (run - hop * runs.counts[0]) * runs.rows;
    const unsigned rows = min(unsigned(runs.rows), runs.symbol_counts[hop] * antennas() - first);
    const Divisor each = antennas();
    auto row_at = [&](unsigned row) {
        return GridRow{(first + row) % each, runs.symbols[hop][(first + row) / each]};
    };
    Arrival arrival;
    GridRead(task().input, task().layout.input,
             task().layout.hop[hop].rb_start * NR_PRB_SUBCARRIERS, hop_subcarriers(), rows, true,
             row_at)
        .finish(
            [&](unsigned row, unsigned k, sample value) { arrival.put(row_at(row), k, value); });
    return arrival;
}

struct TransformBench {
    sample points[2][PHYD_MAX_OFDM_POINTS];
};

/* As ofdm_demodulate(), for one antenna and symbol. Returns the bins. */
__device__ inline const sample *transform_symbol(unsigned antenna, unsigned symbol)
{
    constexpr unsigned MOST_SAMPLES = PHYD_MAX_OFDM_POINTS / 2;
    const signal_layout &layout = brief().ofdm.layout;
    const unsigned points = layout.points, early = layout.window_advance;
    const unsigned start =
        layout.symbols[symbol].first_sample + layout.symbols[symbol].prefix_samples - early;
    auto &bench = gang_bench<TransformBench>();
#pragma unroll 1
    for (unsigned done = 0; done < points; done += MOST_SAMPLES) {
        __syncthreads();
        GridRead read(task().input, task().layout.input, start + done,
                      min(MOST_SAMPLES, points - done), 1, true, [&](unsigned) {
                          return GridRow{antenna, 0};
                      });
        read.finish([&](unsigned, unsigned k, sample value) {
            bench.points[0][done + k - early + (done + k < early ? points : 0)] = value;
        });
    }
    return transform_rows(bench.points[0], bench.points[1], points, 1, false);
}

/* Of the carrier. */
__device__ inline unsigned first_subcarrier(unsigned symbol)
{
    return task().layout.hop[symbol >= task().layout.hop[0].end_symbol].rb_start *
           NR_PRB_SUBCARRIERS;
}

/* One of the radio's antennas in one of the allocation's symbols. */
static __device__ __noinline__ Arrival demodulate(unsigned item)
{
    const signal_task &ofdm = brief().ofdm;
    const GridRow row = {item % ofdm.layout.inputs,
                         grant().start_symbol + item / ofdm.layout.inputs};
    const sample *bins = transform_symbol(row.antenna, row.symbol);
    const Divisor points = ofdm.layout.points;
    const unsigned first = ofdm.layout.first_bin + first_subcarrier(row.symbol);
    Arrival arrival;
    for_each(hop_subcarriers(), [&](unsigned k) {
        const sample value = sample_product(bins[(first + k) % points], ofdm.factors[row.symbol]);
        if (pusch_combines(&grant()))
            brief().radio_grid[item * hop_subcarriers() + k] = value;
        else
            arrival.put(row, k, value);
    });
    return arrival;
}

/* An item has a subcarrier for each thread. */
__device__ inline unsigned combined_items_of_symbol()
{
    return divide_up(hop_subcarriers(), GANG_THREADS);
}

static __device__ __noinline__ Arrival combine(unsigned item)
{
    const signal_task &ofdm = brief().ofdm;
    const unsigned nth = item / combined_items_of_symbol(), symbol = grant().start_symbol + nth;
    const unsigned k = item % combined_items_of_symbol() * GANG_THREADS + threadIdx.x;
    Arrival arrival;
    if (k >= hop_subcarriers())
        return arrival;
    const unsigned group = weights_group(&ofdm.weights, first_subcarrier(symbol) + k);
    sample sums[ANTENNAS] = {};
#pragma unroll 1
    for (unsigned input = 0; input < ofdm.layout.inputs; input++) {
        const sample value =
            brief().radio_grid[(nth * ofdm.layout.inputs + input) * hop_subcarriers() + k];
#pragma unroll
        for (unsigned a = 0; a < ANTENNAS; a++)
            sums[a] = sample_accumulate(
                sums[a], value,
                weight_between(&ofdm.weights, &ofdm.layout, input, min(a, antennas() - 1), group));
    }
#pragma unroll
    for (unsigned a = 0; a < ANTENNAS; a++)
        if (a < antennas())
            arrival.put({a, symbol}, k, sums[a]);
    return arrival;
}

/* The items that bring the DM-RS, and of time samples the other symbols too. */
__device__ inline unsigned arrivals()
{
    static_assert(NR_SLOT_SYMBOLS * (PHYD_MAX_PRBS * NR_PRB_SUBCARRIERS / GANG_THREADS + 1) <=
                  MOST_ARRIVALS);
    if (!pusch_has_time_samples(&grant()))
        return pusch_run_count(&brief().dmrs);
    return grant().symbols * (pusch_combines(&grant()) ? combined_items_of_symbol() : antennas());
}

__device__ inline void arrive(unsigned item)
{
    const Arrival arrival = pusch_combines(&grant())           ? combine(item)
                            : pusch_has_time_samples(&grant()) ? demodulate(item)
                                                               : fetch_run(brief().dmrs, item);
    const float largest = warp_largest(arrival.largest);
    if (threadIdx.x % WARP == 0)
        survey().largest[item * GANG_WARPS + threadIdx.x / WARP] = largest;
}

} // namespace gpu::pusch

#endif
