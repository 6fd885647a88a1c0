/* One block takes one tile through a run of pieces; see device_tiling.h.
 *
 * The window is taken as one long row, and the piece is laid out with the same strides. A 1-D
 * convolution of the two is then right wherever no axis has wrapped round, so one transform, or one
 * loop, serves every rank. Thread t has places t, t + 256, t + 512 and so on of that row. */
#include "kernels/convolve/elements.cuh"
#include "kernels/emulator/cuda.h"
#include "kernels/gpu/load.cuh"

namespace
{

constexpr unsigned THREADS = BLOCK_FFT_THREADS;
constexpr unsigned DIRECT_WINDOW = 1 << DEVICE_DIRECT_WINDOW_LOG2;
static_assert(1 << DEVICE_FFT_WINDOW_LOG2 == BLOCK_FFT_POINTS && DEVICE_DIRECT_TAPS == THREADS);

struct place {
    int of[CONVOLVE_AXES];
};

/* Of the element that is at `index` in C order. */
__device__ place place_of(unsigned index, extent extent)
{
    unsigned row = index / extent.of[2];
    return {{static_cast<int>(row / extent.of[1]), static_cast<int>(row % extent.of[1]),
             static_cast<int>(index % extent.of[2])}};
}

__device__ place place_in_window(const device_tiling &tiling, unsigned index)
{
    place at;
#pragma unroll
    for (unsigned axis = CONVOLVE_AXES; axis-- > 0;) {
        at.of[axis] = static_cast<int>(index & ((1U << tiling.window_log2.of[axis]) - 1));
        index >>= tiling.window_log2.of[axis];
    }
    return at;
}

__device__ unsigned index_in_window(const device_tiling &tiling, place at)
{
    const uint32_t *log2 = tiling.window_log2.of;
    return (((at.of[0] << log2[1]) + at.of[1]) << log2[2]) + at.of[2];
}

/* The part of an item that a window holds. It may reach past the item on any side. */
struct box {
    extent item, size;
    place corner;
    int first; /* the item's first element, in its array */

    /* Of the box's element at `at`, in the array; negative if the box or the item has none. */
    __device__ int index(place at) const
    {
        unsigned index = 0;
        bool is_inside = true;
#pragma unroll
        for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
            unsigned in_item = corner.of[axis] + at.of[axis];
            is_inside &= static_cast<unsigned>(at.of[axis]) < size.of[axis];
            is_inside &= in_item < item.of[axis];
            index = index * item.of[axis] + in_item;
        }
        return is_inside ? first + static_cast<int>(index) : -1;
    }

    __device__ bool misses_item() const
    {
        bool misses = false;
#pragma unroll
        for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
            misses |= corner.of[axis] >= static_cast<int>(item.of[axis]) ||
                      corner.of[axis] + static_cast<int>(size.of[axis]) <= 0;
        return misses;
    }
};

/* In the item of `array` that goes with the block's tile: one of the boxes that it is cut into. */
__device__ box box_of(const convolve_launch &launch, const convolve_array &array, place among,
                      extent size)
{
    unsigned output_item = (launch.first_tile + blockIdx.x) / extent_volume(launch.tiling.tiles);
    place in_batch = place_of(output_item, launch.layout.output.batch);
    box box = {array.item, size, {}, 0};
#pragma unroll
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        int length = static_cast<int>(array.batch.of[axis]);
        box.first = box.first * length + (length > 1 ? in_batch.of[axis] : 0);
        box.corner.of[axis] = among.of[axis] * static_cast<int>(size.of[axis]);
    }
    box.first *= static_cast<int>(extent_volume(array.item));
    return box;
}

__device__ box tile_box(const convolve_launch &launch, const convolve_array &array)
{
    const device_tiling &tiling = launch.tiling;
    unsigned in_item = (launch.first_tile + blockIdx.x) % extent_volume(tiling.tiles);
    return box_of(launch, array, place_of(in_item, tiling.tiles), tiling.tile);
}

__device__ box piece_box(const convolve_launch &launch, unsigned piece)
{
    return box_of(launch, launch.layout.filter, place_of(piece, launch.tiling.pieces),
                  launch.tiling.piece);
}

/* All of the signal that the piece carries into the tile. */
__device__ box signal_box(const convolve_launch &launch, const box &piece)
{
    box box = tile_box(launch, launch.layout.signal);
#pragma unroll
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        unsigned overlap = piece.size.of[axis] - 1;
        box.corner.of[axis] +=
            static_cast<int>(launch.layout.skipped.of[axis] - overlap) - piece.corner.of[axis];
        box.size.of[axis] += overlap;
    }
    return box;
}

template <class Real, unsigned Count>
__device__ void load_window(complex_of<Real> (&values)[Count], const device_tiling &tiling,
                            const void *array, phyd_element type, const box &box)
{
    int indices[Count];
#pragma unroll
    for (unsigned i = 0; i < Count; i++)
        indices[i] = box.index(place_in_window(tiling, point_of_thread(i)));
    load_elements(values, array, type, indices);
}

template <class Real>
__device__ complex_of<Real> &waiting_sum(const convolve_launch &launch, unsigned index)
{
    uint8_t *sums = launch.sums + size_t{blockIdx.x} * launch.tiling.sums_bytes;
    return reinterpret_cast<complex_of<Real> *>(sums)[point_of_thread(index)];
}

template <class Real, unsigned Count>
__device__ void resume(const convolve_launch &launch, complex_of<Real> (&sums)[Count])
{
#pragma unroll
    for (unsigned i = 0; i < Count; i++)
        sums[i] = launch.first_piece ? waiting_sum<Real>(launch, i) : complex_of<Real>{};
}

/* False if the tile has had all its pieces. */
template <class Real, unsigned Count>
__device__ bool suspend(const convolve_launch &launch, const complex_of<Real> (&sums)[Count])
{
    if (launch.end_piece == extent_volume(launch.tiling.pieces))
        return false;
#pragma unroll
    for (unsigned i = 0; i < Count; i++)
        waiting_sum<Real>(launch, i) = sums[i];
    return true;
}

/* The tile starts at `origin` in the window. */
template <class Real, unsigned Count>
__device__ void store_tile(const convolve_launch &launch, const complex_of<Real> (&sums)[Count],
                           place origin, double gain, unsigned *clipped)
{
    box tile = tile_box(launch, launch.layout.output);
    unsigned count = 0;
#pragma unroll
    for (unsigned i = 0; i < Count; i++) {
        place at = place_in_window(launch.tiling, point_of_thread(i));
#pragma unroll
        for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
            at.of[axis] -= origin.of[axis];
        if (int index = tile.index(at); index >= 0)
            count += store_element(launch.output, launch.layout.output.type, index,
                                   {sums[i].re * gain, sums[i].im * gain});
    }
    if (count)
        atomicAdd(clipped, count);
}

__device__ place last_tap(const device_tiling &tiling)
{
    return place_of(extent_volume(tiling.piece) - 1, tiling.piece);
}

/* A block transforms the piece again for itself. That hides behind the bus, and spares the memory
 * for the spectra of every piece of every filter. */
template <class Real>
__global__ void __launch_bounds__(THREADS, sizeof(double) / sizeof(Real))
    overlap_save(const __grid_constant__ convolve_launch launch, unsigned *clipped)
{
    __shared__ fft_exchange shared;
    thread_points<Real> sums;
    resume(launch, sums);
    for (unsigned piece = launch.first_piece; piece < launch.end_piece; piece++) {
        box taps = piece_box(launch, piece), signal = signal_box(launch, taps);
        if (signal.misses_item())
            continue;
        thread_points<Real> response, spectrum;
        load_window(response, launch.tiling, launch.filter, launch.layout.filter.type, taps);
        block_fft(response, shared);
        load_window(spectrum, launch.tiling, launch.signal, launch.layout.signal.type, signal);
        block_fft(spectrum, shared);
#pragma unroll
        for (unsigned i = 0; i < THREAD_POINTS; i++)
            sums[i] = sums[i] + spectrum[i] * response[i];
    }
    if (suspend(launch, sums))
        return;
    block_inverse_fft(sums, shared);
    store_tile(launch, sums, last_tap(launch.tiling), launch.gain / BLOCK_FFT_POINTS, clipped);
}

constexpr unsigned DIRECT_SUMS = DIRECT_WINDOW / THREADS;

struct direct_step {
    double re[DIRECT_WINDOW], im[DIRECT_WINDOW];
    complex_of<double> taps[DEVICE_DIRECT_TAPS];
    unsigned offsets[DEVICE_DIRECT_TAPS]; /* from an output to the element that the tap weighs */
};

__device__ void load_step(direct_step &step, const convolve_launch &launch, const box &taps,
                          const box &signal)
{
    const device_tiling &tiling = launch.tiling;
    complex_of<double> values[DIRECT_SUMS], tap[1];
    load_window(values, tiling, launch.signal, launch.layout.signal.type, signal);
    place at = place_of(threadIdx.x, tiling.piece);
    load_elements(tap, launch.filter, launch.layout.filter.type, {taps.index(at)});

    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < DIRECT_SUMS; i++) {
        step.re[point_of_thread(i)] = values[i].re;
        step.im[point_of_thread(i)] = values[i].im;
    }
    step.taps[threadIdx.x] = tap[0];
    step.offsets[threadIdx.x] =
        index_in_window(tiling, last_tap(tiling)) - index_in_window(tiling, at);
    __syncthreads();
}

/* A real array's missing half is left out, and not taken as zero, which times infinity is NaN. */
template <bool ComplexSignal, bool ComplexFilter>
__device__ void add_step(complex_of<double> (&sums)[DIRECT_SUMS], const direct_step &step,
                         const device_tiling &tiling)
{
    unsigned span = device_tile_span(&tiling), taps = extent_volume(tiling.piece);
    for (unsigned tap = 0; tap < taps; tap++) {
        complex_of<double> weight = step.taps[tap];
#pragma unroll
        for (unsigned i = 0; i < DIRECT_SUMS; i++) {
            if (point_of_thread(i) >= span)
                continue;
            unsigned at = point_of_thread(i) + step.offsets[tap];
            sums[i].re += step.re[at] * weight.re;
            if (ComplexSignal)
                sums[i].im += step.im[at] * weight.re;
            if (ComplexFilter)
                sums[i].im += step.re[at] * weight.im;
            if (ComplexSignal && ComplexFilter)
                sums[i].re -= step.im[at] * weight.im;
        }
    }
}

__global__ void __launch_bounds__(THREADS)
    direct(const __grid_constant__ convolve_launch launch, unsigned *clipped)
{
    __shared__ direct_step step;
    bool is_signal_complex = element_numbers(launch.layout.signal.type) == 2;
    bool is_filter_complex = element_numbers(launch.layout.filter.type) == 2;
    complex_of<double> sums[DIRECT_SUMS];
    resume(launch, sums);
    for (unsigned piece = launch.first_piece; piece < launch.end_piece; piece++) {
        box taps = piece_box(launch, piece), signal = signal_box(launch, taps);
        if (signal.misses_item())
            continue;
        load_step(step, launch, taps, signal);
        if (is_signal_complex && is_filter_complex)
            add_step<true, true>(sums, step, launch.tiling);
        else if (is_signal_complex)
            add_step<true, false>(sums, step, launch.tiling);
        else if (is_filter_complex)
            add_step<false, true>(sums, step, launch.tiling);
        else
            add_step<false, false>(sums, step, launch.tiling);
    }
    if (!suspend(launch, sums))
        store_tile(launch, sums, {}, launch.gain, clipped);
}

auto kernel_of(device_method method)
{
    return method == DEVICE_DIRECT       ? direct
           : method == DEVICE_SINGLE_FFT ? overlap_save<float>
                                         : overlap_save<double>;
}

} // namespace

cudaError_t convolve_cuda_load()
{
    return load_kernels(kernel_of(DEVICE_DIRECT), kernel_of(DEVICE_SINGLE_FFT),
                        kernel_of(DEVICE_DOUBLE_FFT));
}

cudaError_t convolve_cuda_launch(const convolve_launch *launch, unsigned *clipped,
                                 cudaStream_t stream)
{
    auto kernel = kernel_of(launch->tiling.method);
    kernel<<<launch->end_tile - launch->first_tile, THREADS, 0, stream>>>(*launch, clipped);
    return cudaGetLastError();
}
