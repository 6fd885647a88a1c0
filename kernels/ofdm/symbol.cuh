/* A modulated symbol's way to the host: TS 38.211 5.3.1. */
#ifndef KERNELS_OFDM_SYMBOL_CUH
#define KERNELS_OFDM_SYMBOL_CUH

#include "kernels/signal/run.cuh"

static inline bool is_wide_signal(const signal_layout &layout, const void *signal)
{
    unsigned lengths = layout.window_advance;
    for (unsigned row = 0; row < layout.rows; row++)
        lengths |= layout.symbols[row].prefix_samples;
    return is_wide_aligned(signal) && lengths % WIDE == 0;
}

/* By a whole block: writes the prefix and then the points. */
template <unsigned Width>
__device__ void write_symbol(const signal_task &task, unsigned row, unsigned antenna,
                             const sample *points, unsigned *clipped)
{
    const signal_layout &layout = task.layout;
    ofdm_symbol symbol = layout.symbols[row];
    unsigned first = antenna * layout.output_samples + symbol.first_sample;
    unsigned length = symbol.prefix_samples + layout.points;
    for (unsigned step = threadIdx.x * Width; step < length; step += blockDim.x * Width) {
        unsigned at = place_in_run(task.output, layout.output_format, first, length, step);
        unsigned point =
            at - symbol.prefix_samples + (at < symbol.prefix_samples ? layout.points : 0);
        scatter_packet<Width>(points, point, task.factors[row], task, first + at, clipped);
    }
}

#endif
