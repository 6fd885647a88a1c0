#include "test/bench/channel_baseline.h"

#include <err.h>

#include <algorithm>
#include <cstring>

#include "proto/clock.h"

namespace
{

constexpr unsigned THREADS = 256;
constexpr uint8_t OUTSIDE = 255;

struct grid {
    const uint8_t *neighbours; /* K, or OUTSIDE */
    const double *now, *earlier;
    double *next;
    unsigned rows, columns;
};

void check(cudaError_t error)
{
    if (error)
        errx(EXIT_FAILURE, "CUDA: %s", cudaGetErrorString(error));
}

template <class T>
__device__ T sum_around(const T *values, unsigned rows, unsigned columns, unsigned at)
{
    unsigned row = at / columns, column = at % columns;
    return ((row > 0 ? values[at - columns] : 0) + (row + 1 < rows ? values[at + columns] : 0)) +
           ((column > 0 ? values[at - 1] : 0) + (column + 1 < columns ? values[at + 1] : 0));
}

__device__ unsigned own_cell()
{
    return blockIdx.x * THREADS + threadIdx.x;
}

__global__ void count_neighbours(const uint8_t *mask, uint8_t *counts, grid grid)
{
    unsigned at = own_cell();
    counts[at] = mask[at] ? sum_around(mask, grid.rows, grid.columns, at) : OUTSIDE;
}

__global__ void open_rule(grid grid)
{
    unsigned at = own_cell();
    if (grid.neighbours[at] == 4)
        grid.next[at] = sum_around(grid.now, grid.rows, grid.columns, at) / 2 - grid.earlier[at];
}

__global__ void wall_rule(grid grid)
{
    unsigned at = own_cell(), k = grid.neighbours[at];
    if (k < 4)
        grid.next[at] = (2 - k / 2.0) * grid.now[at] +
                        sum_around(grid.now, grid.rows, grid.columns, at) / 2 - grid.earlier[at];
}

__global__ void loss_rule(grid grid, double loss)
{
    unsigned at = own_cell(), k = grid.neighbours[at];
    if (k < 4)
        grid.next[at] = (grid.next[at] + loss * (4 - k) * grid.earlier[at]) / (1 + loss * (4 - k));
}

} // namespace

/* The mask is all zeros and ones, the field is zero outside it, and the cells fill whole blocks. */
uint64_t baseline_wave(const phyd_wave *wave, const uint8_t *mask, double *field)
{
    size_t cells = size_t{wave->rows} * wave->columns, level_bytes = cells * sizeof(double);
    uint8_t *pinned, *bytes;
    double *memory;
    check(cudaMallocHost(&pinned, 2 * level_bytes + cells));
    check(cudaMalloc(&bytes, 2 * cells));
    check(cudaMalloc(&memory, 3 * level_bytes));
    check(cudaMemset(memory, 0, 3 * level_bytes));
    memcpy(pinned, field, 2 * level_bytes);
    memcpy(pinned + 2 * level_bytes, mask, cells);
    double *levels[] = {memory + 2 * cells, memory, memory + cells}; /* next, now, earlier */
    auto blocks = static_cast<unsigned>(cells / THREADS);
    auto current = [&] {
        return grid{bytes + cells, levels[1], levels[2], levels[0], wave->rows, wave->columns};
    };

    uint64_t began_ns = clock_now_ns();
    check(cudaMemcpy(memory, pinned, 2 * level_bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(bytes, pinned + 2 * level_bytes, cells, cudaMemcpyHostToDevice));
    count_neighbours<<<blocks, THREADS>>>(bytes, bytes + cells, current());
    for (unsigned step = 0; step < wave->steps; step++) {
        open_rule<<<blocks, THREADS>>>(current());
        wall_rule<<<blocks, THREADS>>>(current());
        loss_rule<<<blocks, THREADS>>>(current(), wave->loss);
        std::rotate(levels, levels + 2, levels + 3);
    }
    check(cudaGetLastError());
    check(cudaMemcpy(pinned, levels[1], level_bytes, cudaMemcpyDeviceToHost));
    check(cudaMemcpy(pinned + level_bytes, levels[2], level_bytes, cudaMemcpyDeviceToHost));
    uint64_t elapsed_ns = clock_now_ns() - began_ns;

    memcpy(field, pinned, 2 * level_bytes);
    check(cudaFree(memory));
    check(cudaFree(bytes));
    check(cudaFreeHost(pinned));
    return elapsed_ns;
}

uint64_t baseline_bus(uint64_t bytes, bool is_at_once)
{
    constexpr unsigned RUNS = 5;
    uint8_t *host, *device;
    cudaStream_t streams[2];
    check(cudaMallocHost(&host, 2 * bytes));
    check(cudaMalloc(&device, 2 * bytes));
    for (cudaStream_t &stream : streams)
        check(cudaStreamCreate(&stream));

    uint64_t least_ns = UINT64_MAX;
    for (unsigned run = 0; run < RUNS; run++) {
        uint64_t began_ns = clock_now_ns();
        check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, streams[0]));
        check(cudaMemcpyAsync(host + bytes, device + bytes, bytes, cudaMemcpyDeviceToHost,
                              streams[is_at_once]));
        check(cudaDeviceSynchronize());
        least_ns = std::min(least_ns, clock_now_ns() - began_ns);
    }
    for (cudaStream_t stream : streams)
        check(cudaStreamDestroy(stream));
    check(cudaFree(device));
    check(cudaFreeHost(host));
    return least_ns;
}
