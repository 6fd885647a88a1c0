/* From the job's input to a view of it, or of what one path leaves of it: as residual.c. */
#ifndef KERNELS_PRACH_CUDA_VIEW_CUH
#define KERNELS_PRACH_CUDA_VIEW_CUH

#include "kernels/prach/cuda/rows.cuh"
#include "kernels/signal/grid.cuh"

namespace gpu::prach
{

/* The backends round differently, so what gets this near to a bar is left to the pursuit. */
constexpr float NEARLY = 0.99F;

__device__ inline void fetch_run(unsigned run)
{
    const unsigned length = search().length, first = run * brief().run_rows;
    const unsigned rows =
        min(unsigned(brief().run_rows), search().antennas * search().symbols - first);
    const Divisor symbols = search().symbols;
    GridRead read(brief().input, brief().grid, brief().first_subcarrier, length, rows, false,
                  [&](unsigned row) {
                      return GridRow{(first + row) / symbols, (first + row) % symbols};
                  });
    sample *to = brief().rows + first * length;
    float largest = 0;
    read.finish([&](unsigned row, unsigned k, sample value) {
        to[row * length + k] = value = sample_within(value, LARGEST_SAMPLE);
        largest = fmaxf(largest, fabsf(value.i) + fabsf(value.q));
    });
    largest = warp_largest(value_of_warps(warp_largest(largest)));
    if (threadIdx.x == 0)
        brief().survey->largest[run] = largest;
}

/* How the input's rows are taken. */
struct Input {
    float scale, floor;

    /* After every run. An input that counts as zeros gets a scale that makes it so. */
    __device__ Input()
    {
        const unsigned lane = own_lane();
        const float largest = warp_largest(lane < brief().runs ? brief().survey->largest[lane] : 0);
        scale = largest < LEAST_SAMPLE ? 0 : view_scale(largest);
        floor = largest < LEAST_SAMPLE ? 1 : view_rounding_floor(&search(), largest * scale);
    }
};

template <unsigned L>
__device__ inline Row<L> sum_symbols(unsigned antenna, int tuning, float scale)
{
    /* Each is a trip to the device's cache. */
    constexpr unsigned AT_ONCE = L == NR_PRACH_LONG ? 1 : 6;
    const unsigned symbols = search().symbols;
    const sample *rows = brief().rows + antenna * symbols * L;
    const sample turn = phasor(-prach_tuning_offset(&search(), tuning));
    sample phase = {scale, 0};
    Row<L> sum = {};
#pragma unroll 1
    for (unsigned first = 0; first < symbols; first += AT_ONCE) {
#pragma unroll
        for (unsigned n = 0; n < AT_ONCE; n++) {
            sum.add(Row<L>::load(rows + min(first + n, symbols - 1) * L),
                    first + n < symbols ? phase : sample{});
            phase = sample_product(phase, turn);
        }
    }
    return sum;
}

/* Its path, at an energy of one. */
template <unsigned L>
__device__ inline Row<L> sender_row(const prach_candidate &sender)
{
    Row<L> row = path_row<L>(sender.index, sender.origin + sender.peak.delay);
    retune(row, sender.tuning);
    row.scale(rsqrtf(row.energy()));
    return row;
}

/* By a warp. */
template <unsigned L>
__device__ inline void seek_tone(float floor)
{
    float powers[Row<L>::SLOTS] = {}, total = 0, peak = 0;
#pragma unroll 1
    for (unsigned antenna = 0; antenna < search().antennas; antenna++)
        for_slots<L>([&](unsigned slot, unsigned k) {
            powers[slot] += Row<L>::holds(slot, k) ? bench<L>().powers[antenna][k] : 0;
        });
    for_slots<L>(
        [&](unsigned slot, unsigned) { total += powers[slot], peak = fmaxf(peak, powers[slot]); });
    const bool has_tone =
        view_has_tone(&search(), warp_largest(peak) / NEARLY, warp_total(total), floor);
    if (own_lane() == 0)
        state().has_tone = has_tone;
}

/* Once the rows before it are projected out of an antenna's. */
template <unsigned L>
__device__ inline void finish_row(Row<L> &row, unsigned antenna, float floor, unsigned removed)
{
    const float energy = row.energy(), size = sqrtf(energy + floor);
    row.scale(1 / size);
    row.store(bench<L>().view_rows[antenna]);
    if (own_lane() != 0)
        return;
    const unsigned rank = state().rank =
        (antenna ? state().rank : 0) + view_row_counts(energy, floor);
    state().view.mixture[antenna][antenna] = {size, 0};
    if (antenna + 1 == search().antennas)
        state().view.threshold = rank == antenna + 1
                                     ? brief().thresholds[removed]
                                     : prach_threshold(&search(), max(rank, 1U), L - removed);
}

/* By the whole worker: of the input, without the sender's path if there is a sender. Each antenna
 * has a warp. The last warp seeks a tone meanwhile, and has its answer at the next barrier. */
template <unsigned L>
__device__ inline void make_view(int tuning, const prach_candidate &sender)
{
    const unsigned antennas = search().antennas, own = own_warp();
    const bool removes = prach_passes(&sender);
    const Input input;
    const float floor = fmaxf(input.floor, view_model_floor(&search(), sender.peak.energy));
    Row<L> row = {};
    if (own < antennas) {
        row = sum_symbols<L>(own, tuning, input.scale);
        if (removes)
            row.project_out(sender_row<L>(sender));
        for_slots<L>([&](unsigned slot, unsigned k) {
            if (row.holds(slot, k))
                bench<L>().powers[own][k] = sample_power(row.at[slot]);
        });
        retune(row, -tuning);
    }
#pragma unroll 1
    for (unsigned antenna = 0; antenna < antennas; antenna++) {
        if (own == antenna)
            finish_row(row, antenna, floor, removes);
        __syncthreads();
        if (own > antenna && own < antennas) {
            const sample amount = row.project_out(Row<L>::load(bench<L>().view_rows[antenna]));
            if (own_lane() == 0)
                state().view.mixture[own][antenna] = amount;
        }
        if (own == GANG_WARPS - 1 && antenna == 0)
            seek_tone<L>(floor);
    }
}

/* By the whole worker: the power of one sample of the input, without the sender's path if there is
 * a sender. */
template <unsigned L>
__device__ inline float noise_power(float scale, const prach_candidate &sender)
{
    constexpr unsigned WARPS = Bench<L>::TRANSFORMS;
    const unsigned rows = search().antennas * search().symbols;
    const bool removes = prach_passes(&sender);
    float energy = 0;
    if (own_warp() < min(rows, WARPS)) {
        const Row<L> path = removes ? sender_row<L>(sender) : Row<L>{};
#pragma unroll 1
        for (unsigned n = own_warp(); n < rows; n += WARPS) {
            Row<L> row = Row<L>::load(brief().rows + n * L);
            row.scale(scale);
            row.project_out(path);
            energy += row.energy();
        }
    }
    return warp_total(value_of_warps(energy)) / float(rows * (L - removes));
}

} // namespace gpu::prach

#endif
