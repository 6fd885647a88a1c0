/* From the job's input, across the bus, to the allocation's grid on the device. */
#ifndef KERNELS_PUSCH_CUDA_INPUT_CUH
#define KERNELS_PUSCH_CUDA_INPUT_CUH

#include "kernels/fft/any_size.cuh"
#include "kernels/pusch/cuda/window.cuh"
#include "kernels/signal/grid.cuh"

namespace gpu::pusch
{

/* One of the runs of both hops. */
__device__ inline void fetch_run(unsigned run)
{
    const unsigned hop = run >= brief().runs[0];
    const unsigned first = (run - hop * brief().runs[0]) * brief().run_rows;
    const Divisor each = antennas();
    auto row_at = [&](unsigned row) {
        return GridRow{(first + row) % each, brief().plain_symbols[hop][(first + row) / each]};
    };
    const unsigned rows =
        min(unsigned(brief().run_rows), brief().plain_counts[hop] * antennas() - first);
    GridRead read(task().input, task().layout.input,
                  task().layout.hop[hop].rb_start * NR_PRB_SUBCARRIERS, hop_subcarriers(), rows,
                  true, row_at);
    read.finish([&](unsigned row, unsigned k, sample value) {
        grid_row(row_at(row).symbol, row_at(row).antenna)[k] = sample_within(value, LARGEST_SAMPLE);
    });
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

/* One antenna in one of the allocation's symbols. */
__device__ inline void demodulate(unsigned row)
{
    const signal_task &ofdm = brief().ofdm;
    const unsigned symbol = grant().start_symbol + row / antennas(), antenna = row % antennas();
    const pusch_hop &hop = task().layout.hop[symbol >= task().layout.hop[0].end_symbol];
    const sample *bins = transform_symbol(antenna, symbol);
    const Divisor points = ofdm.layout.points;
    for_each(hop_subcarriers(), [&](unsigned k) {
        sample bin = bins[(ofdm.layout.first_bin + hop.rb_start * NR_PRB_SUBCARRIERS + k) % points];
        grid_row(symbol, antenna)[k] =
            sample_within(sample_product(bin, ofdm.factors[symbol]), LARGEST_SAMPLE);
    });
}

} // namespace gpu::pusch

#endif
