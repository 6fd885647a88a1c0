/* Brings rows of a receiver's input across the bus, to a worker of a gang. A row is the same
 * subcarriers of one antenna and symbol. All of them are asked for at once, in whole lines. */
#ifndef KERNELS_SIGNAL_GRID_CUH
#define KERNELS_SIGNAL_GRID_CUH

#include "kernels/signal/grid.h"
#include "kernels/signal/sample.h"
#include "kernels/worker/gang.cuh"

namespace gpu
{

/* Zero if it is larger, or is not a number. */
__device__ inline sample sample_within(sample value, float limit)
{
    return fabsf(value.i) + fabsf(value.q) < limit ? value : sample{};
}

struct GridRow {
    unsigned antenna, symbol;
};

/* By the whole worker. The rows, at grid_staged_bytes() each, must fit GANG_STAGING_BYTES. */
class GridRead
{
  public:
    /* Asks for them. row_at(n) gives a GridRow. `is_bulk` keeps to the bus's window. */
    template <class RowAt>
    __device__ GridRead(const uint8_t *input, const grid_layout &grid, unsigned first,
                        unsigned count, unsigned rows, bool is_bulk, RowAt row_at)
        : format(grid.format), count(count), rows(rows), bin(grid_bin(&grid, first)),
          before_wrap(min(count, grid.bins - bin))
    {
        const unsigned bytes[] = {bytes_of(bin, before_wrap), bytes_of(0, count - before_wrap)};
        wrapped_at = lines_for(bytes[0]);
        pitch = wrapped_at + lines_for(bytes[1]);
        paced_bytes = is_bulk && desk().order.is_paced ? rows * (bytes[0] + bytes[1]) : 0;
        if (paced_bytes)
            desk().launch.ring.board->bus.enter(GPU_BUS_WINDOW, paced_bytes);

        const Divisor chunks = pitch / sizeof(uint4);
        for_each(rows * chunks.value, [&](unsigned chunk) {
            const unsigned row = chunk / chunks, place = chunk % chunks * sizeof(uint4);
            const bool wraps = place >= wrapped_at;
            const GridRow which = row_at(row);
            const uint8_t *run = input + size_t(which.antenna) * grid.antenna_stride +
                                 size_t(which.symbol) * grid.symbol_stride +
                                 (wraps ? 0 : offset_of(bin));
            const unsigned skipped = reinterpret_cast<uintptr_t>(run) % BUS_LINE_BYTES;
            const unsigned at = wraps ? place - wrapped_at : place;
            if (at == 0)
                skipped_of(row, wraps) = uint8_t(skipped);
            if (at + sizeof(uint4) > skipped && at < skipped + (wraps ? bytes[1] : bytes[0]))
                __pipeline_memcpy_async(near_memory(chunk * sizeof(uint4)), run - skipped + at,
                                        sizeof(uint4));
        });
        __pipeline_commit();
    }

    /* Waits, and calls take(row, k, sample) for each. A sample may be infinite, or no number. */
    template <class Take>
    __device__ void finish(Take take) const
    {
        await_staging();
        if (paced_bytes)
            desk().launch.ring.board->bus.leave_with(paced_bytes);
        const Divisor length = count;
#pragma unroll 2
        for (unsigned n = threadIdx.x; n < rows * count; n += GANG_THREADS)
            take(n / length, n % length, sample_at(n / length, n % length));
    }

  private:
    __device__ static uint8_t &skipped_of(unsigned row, bool wraps)
    {
        constexpr unsigned MOST_ROWS = GANG_STAGING_BYTES / (4 * BUS_LINE_BYTES);
        return beside_desk<uint8_t[MOST_ROWS][2]>()[row][wraps];
    }

    __device__ static unsigned lines_for(unsigned bytes)
    {
        return bytes ? divide_up(bytes + BUS_LINE_BYTES - 1, BUS_LINE_BYTES) * BUS_LINE_BYTES : 0;
    }

    __device__ unsigned offset_of(unsigned at) const
    {
        return grid_offset(format, at);
    }

    __device__ unsigned bytes_of(unsigned from, unsigned samples) const
    {
        const unsigned padding = format == PHYD_BFP9 ? NR_PRB_SUBCARRIERS - 1 : 0;
        return samples ? offset_of(from + samples + padding) - offset_of(from) : 0;
    }

    __device__ sample sample_at(unsigned row, unsigned k) const
    {
        const bool wraps = k >= before_wrap;
        const uint8_t *run =
            near_memory<uint8_t>(row * pitch + (wraps ? wrapped_at : 0) + skipped_of(row, wraps));
        k -= wraps ? before_wrap : 0;
        if (format <= PHYD_CF32)
            return sample_load(run, format, k);
        if (format == PHYD_CBF16) {
            const uint32_t pair = reinterpret_cast<const uint32_t *>(run)[k];
            return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xffff0000)};
        }
        k += wraps ? 0 : bin % NR_PRB_SUBCARRIERS;
        const unsigned index = 2 * (k % NR_PRB_SUBCARRIERS);
        return {bfp_value(run + offset_of(k), index), bfp_value(run + offset_of(k), index + 1)};
    }

    const unsigned format, count, rows, bin, before_wrap;
    unsigned wrapped_at, pitch, paced_bytes;
};

} // namespace gpu

#endif
