/* Precoding, transform and prefix in one launch, for 4096 points. The bus then never waits for the
 * next launch, and its first symbol leaves while the later ones are still being read.
 *
 * Blocks draw chores from a counter. A fetch brings one port's symbol from the host to the scratch
 * buffer. A modulation makes one antenna's symbol, once that symbol's fetches are done. Those were
 * drawn earlier, by blocks that are running, so the wait always ends. */
#include "kernels/fft/block.cuh"
#include "kernels/gpu/copy.cuh"
#include "kernels/ofdm/symbol.cuh"

namespace
{

constexpr unsigned THREADS = BLOCK_FFT_THREADS, THREAD_READS = 4;

constexpr unsigned MOST_BLOCKS = 64;
/* Eight just fill the bus. With no limit, the queued writes hold up the other blocks' reads. */
constexpr unsigned MOST_WRITERS = 12;
/* The fetches run so many rows ahead of the modulations. */
constexpr unsigned LEAD_ROWS = 2;

struct chore {
    bool is_fetch;
    unsigned row; /* of the slice */
    unsigned stream;
};

__device__ chore chore_at(const slice &slice, unsigned index)
{
    unsigned ports = slice.task.layout.inputs, antennas = slice.task.layout.outputs;
    unsigned lead = min_unsigned(LEAD_ROWS, slice.rows.count);
    if (index < lead * ports)
        return {true, index / ports, index % ports};
    index -= lead * ports;

    unsigned mixed_rows = slice.rows.count - lead, row = index / (ports + antennas);
    if (row < mixed_rows) {
        index %= ports + antennas;
        return index < ports ? chore{true, row + lead, index} : chore{false, row, index - ports};
    }
    index -= mixed_rows * ports;
    return {false, index / antennas, index % antennas};
}

/* By a whole block. */
__device__ unsigned draw(unsigned *counter)
{
    __shared__ unsigned drawn;
    __syncthreads();
    if (threadIdx.x == 0)
        drawn = atomicAdd(counter, 1);
    __syncthreads();
    return drawn;
}

/* By a whole block. Its fence pairs with the one in announce(). */
__device__ void await(const volatile unsigned *counter, unsigned least)
{
    if (threadIdx.x == 0) {
        while (*counter < least)
            continue;
        __threadfence();
    }
    __syncthreads();
}

__host__ __device__ unsigned symbol_bytes(const signal_layout &layout)
{
    return layout.subcarriers * sample_bytes(layout.input_format);
}

/* The scratch buffer is [row of the slice][port][subcarrier], in the input's format. */
__device__ uint8_t *fetched(const slice &slice, unsigned row, unsigned port)
{
    const signal_layout &layout = slice.task.layout;
    return reinterpret_cast<uint8_t *>(slice.scratch) +
           (row * layout.inputs + port) * symbol_bytes(layout);
}

__device__ void fetch(const slice &slice, unsigned row, unsigned port)
{
    const signal_layout &layout = slice.task.layout;
    unsigned bytes = symbol_bytes(layout);
    const uint8_t *from = static_cast<const uint8_t *>(slice.task.input) +
                          size_t{port * layout.rows + slice.rows.first + row} * bytes;
    if ((reinterpret_cast<uintptr_t>(from) | bytes) % sizeof(uint4) == 0)
        copy_words<uint4, THREADS, THREAD_READS>(fetched(slice, row, port), from, bytes);
    else
        copy_words<uint32_t, THREADS, THREAD_READS>(fetched(slice, row, port), from, bytes);
    announce(&slice.report.device->fetched[row]);
}

/* With the formats constants, the loop has no branch, and a port's loads are in flight together. */
template <phyd_sample_format InputFormat, phyd_sample_format WeightFormat>
__device__ void precode_as(thread_points<float> &bins, const slice &slice, unsigned row,
                           unsigned antenna)
{
    const signal_layout &layout = slice.task.layout;
    weights known = slice.task.weights;
    known.format = WeightFormat;
    auto subcarrier_of = [&](unsigned i) {
        return (point_of_thread(i) - layout.first_bin) % BLOCK_FFT_POINTS;
    };

    sample sums[THREAD_POINTS] = {};
    unsigned subcarriers[THREAD_POINTS], groups[THREAD_POINTS];
#pragma unroll
    for (unsigned i = 0; i < THREAD_POINTS; i++) {
        subcarriers[i] = min_unsigned(subcarrier_of(i), layout.subcarriers - 1);
        groups[i] = weights_group(&known, subcarriers[i]);
    }
    for (unsigned port = 0; port < layout.inputs; port++) {
        const uint8_t *symbol = fetched(slice, row, port);
#pragma unroll
        for (unsigned i = 0; i < THREAD_POINTS; i++)
            sums[i] = sample_accumulate(sums[i],
                                        weight_between(&known, &layout, port, antenna, groups[i]),
                                        sample_load(symbol, InputFormat, subcarriers[i]));
    }
#pragma unroll
    for (unsigned i = 0; i < THREAD_POINTS; i++)
        bins[i] = subcarrier_of(i) < layout.subcarriers ? complex_of<float>{sums[i].i, sums[i].q}
                                                        : complex_of<float>{};
}

__device__ void precode(thread_points<float> &bins, const slice &slice, unsigned row,
                        unsigned antenna)
{
    bool is_short = slice.task.layout.input_format == PHYD_CS16;
    bool has_short_weights = slice.task.weights.format == PHYD_CS16;
    if (is_short && has_short_weights)
        precode_as<PHYD_CS16, PHYD_CS16>(bins, slice, row, antenna);
    else if (is_short)
        precode_as<PHYD_CS16, PHYD_CF32>(bins, slice, row, antenna);
    else if (has_short_weights)
        precode_as<PHYD_CF32, PHYD_CS16>(bins, slice, row, antenna);
    else
        precode_as<PHYD_CF32, PHYD_CF32>(bins, slice, row, antenna);
}

union block_memory {
    fft_exchange exchange;
    sample points[BLOCK_FFT_POINTS];
};

__device__ void modulate(const slice &slice, unsigned row, unsigned antenna, bool is_wide,
                         unsigned *clipped)
{
    __shared__ block_memory shared;
    tally *counters = slice.report.device;
    await(&counters->fetched[row], slice.task.layout.inputs);
    thread_points<float> points;
    precode(points, slice, row, antenna);
    block_inverse_fft(points, shared.exchange);
#pragma unroll
    for (unsigned i = 0; i < THREAD_POINTS; i++)
        shared.points[point_of_thread(i)] = sample_of(points[i].re, points[i].im);

    counters->writers.enter(MOST_WRITERS);
    if (is_wide)
        write_symbol<WIDE>(slice.task, slice.rows.first + row, antenna, shared.points, clipped);
    else
        write_symbol<1>(slice.task, slice.rows.first + row, antenna, shared.points, clipped);
    counters->writers.leave();
}

__host__ __device__ unsigned chore_count(const slice &slice)
{
    return slice.rows.count * (slice.task.layout.inputs + slice.task.layout.outputs);
}

__global__ void __launch_bounds__(THREADS, 1)
    work(const __grid_constant__ slice slice, bool is_wide)
{
    unsigned clipped = 0;
    for (unsigned index; (index = draw(&slice.report.device->chores_drawn)) < chore_count(slice);) {
        chore chore = chore_at(slice, index);
        if (chore.is_fetch)
            fetch(slice, chore.row, chore.stream);
        else
            modulate(slice, chore.row, chore.stream, is_wide, &clipped);
    }
    slice.report.finish(clipped);
}

} // namespace

unsigned ofdm_fused_rows(const signal_layout &layout)
{
    if (layout.kind != PHYD_OFDM_MODULATE || !layout.weighted || layout.points != BLOCK_FFT_POINTS)
        return 0;
    return FFT_SCRATCH_SAMPLES * sizeof(sample) / (layout.inputs * symbol_bytes(layout));
}

void ofdm_launch_fused(const slice &slice, cudaStream_t stream)
{
    work<<<min_unsigned(chore_count(slice), MOST_BLOCKS), THREADS, 0, stream>>>(
        slice, is_wide_signal(slice.task.layout, slice.task.output));
}

cudaError_t ofdm_fused_load()
{
    return load_kernels(work);
}
