/* Moving runs of samples across the bus. Where alignment allows, a thread takes four at a time,
 * which makes its accesses 16 bytes wide. */
#ifndef KERNELS_SIGNAL_RUN_CUH
#define KERNELS_SIGNAL_RUN_CUH

#include "kernels/gpu/line.h"
#include "kernels/signal/slice.cuh"

constexpr unsigned WIDE = 4;
constexpr unsigned RUN_THREADS = 512;
/* Enough to fill the bus. More only wait for it, and waiting writes slow every other kernel. */
constexpr unsigned READING_BLOCKS = 32;
constexpr unsigned WRITING_BLOCKS = 16;
constexpr unsigned SHARING_WRITING_BLOCKS = 4; /* for one of several slices */

static inline unsigned writing_blocks(const slice &slice)
{
    return slice.rows.count < slice.task.layout.rows ? SHARING_WRITING_BLOCKS : WRITING_BLOCKS;
}

template <class Sample, unsigned Width>
struct alignas(Width == WIDE ? 16 : sizeof(Sample)) packet {
    Sample of[Width];
};

static inline bool is_wide_aligned(const void *array)
{
    return reinterpret_cast<uintptr_t>(array) % alignof(packet<sample, WIDE>) == 0;
}

/* Where a thread is in a run of `length` samples from `first`, on its way through it. Warps start
 * at a whole line of the bus, and the last one wraps round to take the samples before that. */
__device__ inline unsigned place_in_run(const void *array, unsigned format, unsigned first,
                                        unsigned length, unsigned step)
{
    auto address = reinterpret_cast<uintptr_t>(array) + size_t{first} * sample_bytes(format);
    unsigned at = step + static_cast<unsigned>(-address % BUS_LINE_BYTES) / sample_bytes(format);
    return at < length ? at : at - length;
}

/* `index` counts samples, and is rounded down to a multiple of Width. */
template <unsigned Width>
__device__ packet<sample, Width> load_packet(const void *array, unsigned format, size_t index)
{
    if (format == PHYD_CF32)
        return static_cast<const packet<sample, Width> *>(array)[index / Width];
    auto narrow = static_cast<const packet<short_sample, Width> *>(array)[index / Width];
    packet<sample, Width> wide;
    for (unsigned i = 0; i < Width; i++)
        wide.of[i] = sample_widen(narrow.of[i]);
    return wide;
}

template <unsigned Width>
__device__ void store_packet(void *array, unsigned format, size_t index, packet<sample, Width> wide,
                             unsigned *clipped)
{
    if (format == PHYD_CF32) {
        static_cast<packet<sample, Width> *>(array)[index / Width] = wide;
        return;
    }
    packet<short_sample, Width> narrow;
    for (unsigned i = 0; i < Width; i++)
        narrow.of[i] = sample_narrow(wide.of[i], clipped);
    static_cast<packet<short_sample, Width> *>(array)[index / Width] = narrow;
}

template <unsigned Width>
__device__ packet<sample, Width> packet_product(packet<sample, Width> samples, sample factor)
{
    for (sample &each : samples.of)
        each = sample_product(each, factor);
    return samples;
}

/* From the host's array to the scratch buffer. */
template <unsigned Width>
__device__ void gather_packet(const signal_task &task, size_t from, sample *scratch, size_t to)
{
    store_packet<Width>(scratch, PHYD_CF32, to,
                        load_packet<Width>(task.input, task.layout.input_format, from), nullptr);
}

/* And back, times a factor. */
template <unsigned Width>
__device__ void scatter_packet(const sample *scratch, size_t from, sample factor,
                               const signal_task &task, size_t to, unsigned *clipped)
{
    store_packet<Width>(task.output, task.layout.output_format, to,
                        packet_product(load_packet<Width>(scratch, PHYD_CF32, from), factor),
                        clipped);
}

#endif
