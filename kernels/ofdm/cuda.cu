/* The stages of OFDM on either side of the transform: TS 38.211 5.3.1. */
#include "kernels/beamform/tile.cuh"
#include "kernels/ofdm/symbol.cuh"

namespace
{

/* This thread's bin, in one antenna's transform of the block's row. */
__device__ sample &tile_bin(const slice &slice, unsigned antennas, unsigned antenna)
{
    const signal_layout &layout = slice.task.layout;
    unsigned bin = (layout.first_bin + tile_subcarrier()) % layout.points;
    return slice.scratch[(blockIdx.y * antennas + antenna) * layout.points + bin];
}

/* The tiles go on past the last subcarrier, through the guard band. */
__global__ void map(const __grid_constant__ slice slice)
{
    unsigned antennas = slice.task.layout.outputs;
    weigh_tile(slice.task, grid_reader{slice},
               [&](unsigned antenna, sample sum) { tile_bin(slice, antennas, antenna) = sum; });
    if (tile_subcarrier() < slice.task.layout.subcarriers)
        return;
    for (unsigned antenna = threadIdx.x / TILE_SUBCARRIERS; antenna < antennas;
         antenna += tile_warps())
        tile_bin(slice, antennas, antenna) = sample_of(0, 0);
}

__global__ void demap(const __grid_constant__ slice slice)
{
    unsigned antennas = slice.task.layout.inputs;
    unsigned clipped = 0;
    weigh_tile(
        slice.task, [&](unsigned antenna) { return tile_bin(slice, antennas, antenna); },
        grid_writer{slice, slice.task.factors[tile_row(slice)], &clipped});
    slice.report.finish(clipped);
}

/* A block takes one transform at a time. */
template <unsigned Width>
__global__ void prefix(const __grid_constant__ slice slice)
{
    const signal_layout &layout = slice.task.layout;
    unsigned clipped = 0;
    for (unsigned transform = blockIdx.x; transform < slice.rows.count * layout.outputs;
         transform += gridDim.x)
        write_symbol<Width>(slice.task, slice.rows.first + transform / layout.outputs,
                            transform % layout.outputs, slice.scratch + transform * layout.points,
                            &clipped);
    slice.report.finish(clipped);
}

/* What the window takes of the prefix goes to the end, whose copy it is. */
template <unsigned Width>
__global__ void window(const __grid_constant__ slice slice)
{
    const signal_layout &layout = slice.task.layout;
    for (unsigned transform = blockIdx.x; transform < slice.rows.count * layout.inputs;
         transform += gridDim.x) {
        ofdm_symbol symbol = layout.symbols[slice.rows.first + transform / layout.inputs];
        unsigned first = transform % layout.inputs * layout.input_samples + symbol.first_sample +
                         symbol.prefix_samples - layout.window_advance;
        for (unsigned step = threadIdx.x * Width; step < layout.points;
             step += RUN_THREADS * Width) {
            unsigned at =
                place_in_run(slice.task.input, layout.input_format, first, layout.points, step);
            unsigned point =
                at - layout.window_advance + (at < layout.window_advance ? layout.points : 0);
            gather_packet<Width>(slice.task, first + at, slice.scratch,
                                 transform * layout.points + point);
        }
    }
}

} // namespace

void ofdm_launch_map(const slice &slice, cudaStream_t stream)
{
    map<<<tile_grid(slice, slice.task.layout.points), tile_threads(slice), 0, stream>>>(slice);
}

void ofdm_launch_demap(const slice &slice, cudaStream_t stream)
{
    demap<<<tile_grid(slice, slice.task.layout.subcarriers), tile_threads(slice), 0, stream>>>(
        slice);
}

void ofdm_launch_prefix(const slice &slice, cudaStream_t stream)
{
    auto kernel = is_wide_signal(slice.task.layout, slice.task.output) ? prefix<WIDE> : prefix<1>;
    unsigned blocks =
        min_unsigned(slice.rows.count * slice.task.layout.outputs, writing_blocks(slice));
    kernel<<<blocks, RUN_THREADS, 0, stream>>>(slice);
}

void ofdm_launch_window(const slice &slice, cudaStream_t stream)
{
    auto kernel = is_wide_signal(slice.task.layout, slice.task.input) ? window<WIDE> : window<1>;
    unsigned blocks = min_unsigned(slice.rows.count * slice.task.layout.inputs, READING_BLOCKS);
    kernel<<<blocks, RUN_THREADS, 0, stream>>>(slice);
}

cudaError_t ofdm_load()
{
    return load_kernels(map, demap, prefix<1>, prefix<WIDE>, window<1>, window<WIDE>);
}
