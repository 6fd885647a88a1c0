/* One round of one tile, by one block; see device_task.h. A thread keeps a strip of one column in
 * registers, at both times. Shared memory passes the field now to the neighbouring threads. */
#include "kernels/emulator/cuda.h"
#include "kernels/gpu/load.cuh"
#include "kernels/wave/cell.h"

namespace
{

constexpr int SIDE = WAVE_BLOCK_SIDE, MARGIN = WAVE_ROUND_STEPS;
constexpr int STRIP = 8; /* cells */
constexpr unsigned THREADS = SIDE * SIDE / STRIP;

/* A cell's kind is its number of neighbours outside, or this. */
constexpr unsigned OUTSIDE = 15, KIND_BITS = 4;

/* With a border of zeros, so that the block's edge needs no test. */
using board = double[SIDE + 2][SIDE + 2];

/* In the block, margins included. */
struct place {
    int row, column;
};

struct strip {
    double now[STRIP], earlier[STRIP];
    unsigned kinds;
};

__device__ place strip_top()
{
    return {static_cast<int>(threadIdx.x / SIDE) * STRIP, static_cast<int>(threadIdx.x % SIDE)};
}

/* Where the block's first cell is in the grid. */
__device__ place block_corner(const wave_launch &launch)
{
    unsigned tile = launch.first_tile + blockIdx.x;
    return {static_cast<int>(tile / launch.row_tiles) * WAVE_TILE_SIDE - MARGIN,
            static_cast<int>(tile % launch.row_tiles) * WAVE_TILE_SIDE - MARGIN};
}

__device__ place place_of(const wave_launch &launch, phyd_cell cell)
{
    place corner = block_corner(launch);
    return {cell.row - corner.row, cell.column - corner.column};
}

__device__ bool is_in_tile(place at)
{
    return at.row >= MARGIN && at.row < SIDE - MARGIN && at.column >= MARGIN &&
           at.column < SIDE - MARGIN;
}

/* Of the strip's cell in one level of the field; negative beyond the grid. */
__device__ int grid_index(const wave_launch &launch, int cell)
{
    place corner = block_corner(launch), top = strip_top();
    unsigned row = corner.row + top.row + cell, column = corner.column + top.column;
    bool is_in_grid = row < launch.wave.rows && column < launch.wave.columns;
    return is_in_grid ? static_cast<int>(row * launch.wave.columns + column) : -1;
}

/* The strip's cell, or the one so many columns beside it. */
__device__ double &on_board(board &shared, int cell, int across = 0)
{
    place top = strip_top();
    return shared[1 + top.row + cell][1 + top.column + across];
}

__device__ void clear_border(board &shared)
{
    unsigned at = threadIdx.x;
    if (at < SIDE + 2)
        shared[0][at] = shared[SIDE + 1][at] = shared[at][0] = shared[at][SIDE + 1] = 0;
}

__device__ strip load_strip(const wave_launch &launch, board &shared)
{
    const double *earlier = launch.field + launch.wave.rows * launch.wave.columns;
    strip strip = {};
    bool is_inside[STRIP];
#pragma unroll
    for (int cell = 0; cell < STRIP; cell++) {
        int index = grid_index(launch, cell);
        is_inside[cell] = index >= 0 && launch.mask[index] & 1;
        strip.now[cell] = index >= 0 ? launch.field[index] : 0;
        strip.earlier[cell] = index >= 0 ? earlier[index] : 0;
    }
#pragma unroll
    for (int cell = 0; cell < STRIP; cell++)
        on_board(shared, cell) = is_inside[cell];
    __syncthreads();

#pragma unroll
    for (int cell = 0; cell < STRIP; cell++) {
        double inside = wave_neighbours(on_board(shared, cell - 1), on_board(shared, cell + 1),
                                        on_board(shared, cell, -1), on_board(shared, cell, 1));
        unsigned kind = is_inside[cell] ? 4 - static_cast<unsigned>(inside) : OUTSIDE;
        strip.kinds |= kind << cell * KIND_BITS;
        if (!is_inside[cell])
            strip.now[cell] = strip.earlier[cell] = 0;
    }
    return strip;
}

__device__ void show_strip(const strip &strip, board &shared)
{
    __syncthreads();
#pragma unroll
    for (int cell = 0; cell < STRIP; cell++)
        on_board(shared, cell) = strip.now[cell];
    __syncthreads();
}

/* Inlined, its terms for each cell would be kept from step to step, and crowd out the strip. */
__device__ __noinline__ double other_cell(double neighbours, double now, double earlier,
                                          unsigned kind, double loss)
{
    return kind == OUTSIDE ? 0 : wave_wall_cell(neighbours, now, earlier, kind, loss);
}

template <bool IsOpen>
__device__ void step_strip(strip &strip, board &shared, double loss)
{
    double above = on_board(shared, -1);
#pragma unroll
    for (int cell = 0; cell < STRIP; cell++) {
        double now = strip.now[cell], earlier = strip.earlier[cell];
        double below = cell + 1 < STRIP ? strip.now[cell + 1] : on_board(shared, STRIP);
        double neighbours =
            wave_neighbours(above, below, on_board(shared, cell, -1), on_board(shared, cell, 1));
        double next = wave_open_cell(neighbours, earlier);
        if (unsigned kind = IsOpen ? 0 : strip.kinds >> cell * KIND_BITS & OUTSIDE)
            next = other_cell(neighbours, now, earlier, kind, loss);
        strip.now[cell] = next;
        above = strip.earlier[cell] = now;
    }
}

/* The strip's cell that the source drives in this round, if it is from 0 and under STRIP. */
__device__ int driven_cell(const wave_launch &launch)
{
    place source = place_of(launch, launch.wave.source_cell), top = strip_top();
    return source.column == top.column ? source.row - top.row : -1;
}

/* The samples cross the bus together, and only for the few blocks that the source is in. */
__device__ void fetch_source(const wave_launch &launch, double *samples)
{
    place source = place_of(launch, launch.wave.source_cell);
    bool is_here =
        source.row >= 0 && source.row < SIDE && source.column >= 0 && source.column < SIDE;
    unsigned step = launch.first_step + threadIdx.x;
    if (is_here && threadIdx.x < launch.steps)
        samples[threadIdx.x] = step < launch.wave.source_steps ? launch.source[step] : 0;
}

__device__ void drive(strip &strip, int driven, double sample)
{
#pragma unroll
    for (int cell = 0; cell < STRIP; cell++)
        if (cell == driven)
            strip.now[cell] += sample;
}

/* The first threads have a receiver each. */
__device__ void listen(const wave_launch &launch, const board &shared, unsigned step)
{
    if (threadIdx.x >= launch.wave.receivers)
        return;
    place at = place_of(launch, launch.receiver_cells[threadIdx.x]);
    if (is_in_tile(at))
        launch.traces[size_t{threadIdx.x} * launch.wave.steps + step] =
            shared[1 + at.row][1 + at.column];
}

__device__ void store_strip(const wave_launch &launch, const strip &strip)
{
    double *earlier = launch.next_field + launch.wave.rows * launch.wave.columns;
    static_assert(MARGIN % STRIP == 0, "a strip is all in the tile, or all in the margin");
    if (!is_in_tile(strip_top()))
        return;
#pragma unroll
    for (int cell = 0; cell < STRIP; cell++) {
        if (int index = grid_index(launch, cell); index >= 0) {
            launch.next_field[index] = strip.now[cell];
            earlier[index] = strip.earlier[cell];
        }
    }
}

__global__ void __launch_bounds__(THREADS, 2) take_round(const __grid_constant__ wave_launch launch)
{
    __shared__ board shared;
    __shared__ double source[WAVE_ROUND_STEPS];
    clear_border(shared);
    fetch_source(launch, source);
    strip strip = load_strip(launch, shared);
    show_strip(strip, shared);

    bool is_open = __all_sync(~0U, strip.kinds == 0);
    int driven = driven_cell(launch);
    for (unsigned step = 0; step < launch.steps; step++) {
        if (is_open)
            step_strip<true>(strip, shared, launch.wave.loss);
        else
            step_strip<false>(strip, shared, launch.wave.loss);
        if (driven >= 0 && driven < STRIP)
            drive(strip, driven, source[step]);
        show_strip(strip, shared);
        listen(launch, shared, launch.first_step + step);
    }
    store_strip(launch, strip);
}

} // namespace

cudaError_t wave_cuda_load()
{
    return load_kernels(take_round);
}

cudaError_t wave_cuda_launch(const wave_launch *launch, cudaStream_t stream)
{
    take_round<<<launch->tiles, THREADS, 0, stream>>>(*launch);
    return cudaGetLastError();
}
