/* A worker's memory, and rows of L subcarriers. A warp holds a row in its registers, so that all of
 * a row's loads and products are under way at once. Whatever takes a Row is by one warp. */
#ifndef KERNELS_PRACH_CUDA_ROWS_CUH
#define KERNELS_PRACH_CUDA_ROWS_CUH

#include "kernels/fft/warp.cuh"
#include "kernels/prach/brief.h"

namespace gpu::prach
{

constexpr unsigned ANTENNAS = PHYD_MAX_UPLINK_ANTENNAS;
/* That one item climbs. This bounds its time, whatever the input. */
constexpr unsigned MOST_PEAKS = 8;

template <unsigned L>
struct Bench {
    static constexpr unsigned POINTS = L == NR_PRACH_LONG ? LONG_POINTS : SHORT_POINTS;
    static constexpr unsigned TRANSFORMS =
        L == NR_PRACH_LONG ? PRACH_LONG_BATCH : PRACH_SHORT_BATCH;
    static_assert(TRANSFORMS >= ANTENNAS && TRANSFORMS <= GANG_WARPS);

    sample view_rows[ANTENNAS][L];
    sample transforms[TRANSFORMS][warp_transform_room(POINTS)]; /* by warp */
    union {
        float powers[ANTENNAS][L];           /* of the summed symbols */
        float profiles[TRANSFORMS * POINTS]; /* by root */
    };
};

struct State {
    struct view view;
    unsigned rank;
    moments row_moments[ANTENNAS];
    float by_warp[GANG_WARPS];
    bool has_tone;
    bool has_echo;       /* or anything else on the root of a loud sender */
    unsigned peak_count; /* which goes on rising once they are full */
    prach_candidate peaks[MOST_PEAKS];
};

__device__ inline const prach_brief &brief()
{
    return gang_brief<prach_brief>();
}

__device__ inline const prach_search &search()
{
    return brief().search;
}

template <unsigned L>
__device__ inline Bench<L> &bench()
{
    return gang_bench<Bench<L>>();
}

__device__ inline State &state()
{
    return gang_state<State>();
}

__device__ inline unsigned own_warp()
{
    return threadIdx.x / WARP;
}

__device__ inline unsigned own_lane()
{
    return threadIdx.x % WARP;
}

/* By the whole worker, once in an item: lane n gets the value of warp n, or 0. */
__device__ inline float value_of_warps(float own)
{
    if (own_lane() == 0)
        state().by_warp[own_warp()] = own;
    __syncthreads();
    return own_lane() < GANG_WARPS ? state().by_warp[own_lane()] : 0;
}

/* Calls each(slot, k) for this lane's numbers k below COUNT, and for some beyond in the last slot.
 */
template <unsigned COUNT, class Each>
__device__ __forceinline__ void for_slots(Each each)
{
#pragma unroll
    for (unsigned slot = 0; slot * WARP < COUNT; slot++)
        each(slot, slot * WARP + own_lane());
}

template <unsigned L>
struct Row {
    static constexpr unsigned SLOTS = (L + WARP - 1) / WARP;
    sample at[SLOTS]; /* with zeros past the last subcarrier */

    __device__ static bool holds(unsigned slot, unsigned k)
    {
        return slot + 1 < SLOTS || k < L;
    }

    __device__ static Row load(const sample *from)
    {
        Row row;
        for_slots<L>(
            [&](unsigned slot, unsigned k) { row.at[slot] = holds(slot, k) ? from[k] : sample{}; });
        return row;
    }

    __device__ void store(sample *to) const
    {
        for_slots<L>([&](unsigned slot, unsigned k) {
            if (holds(slot, k))
                to[k] = at[slot];
        });
    }

    __device__ void scale(float factor)
    {
        for_slots<L>([&](unsigned slot, unsigned) { at[slot] = sample_scaled(at[slot], factor); });
    }

    __device__ void add(const Row &other, sample factor)
    {
        for_slots<L>([&](unsigned slot, unsigned) {
            at[slot] = sample_accumulate(at[slot], other.at[slot], factor);
        });
    }

    __device__ float energy() const
    {
        float ii = 0, qq = 0;
        for_slots<L>([&](unsigned slot, unsigned) {
            ii += at[slot].i * at[slot].i, qq += at[slot].q * at[slot].q;
        });
        return warp_total(ii + qq);
    }

    /* Takes out a row of unit energy, and returns how much of it there was. */
    __device__ sample project_out(const Row &unit)
    {
        float ii = 0, qq = 0, qi = 0, iq = 0;
        for_slots<L>([&](unsigned slot, unsigned) {
            const sample x = at[slot], y = unit.at[slot];
            ii += x.i * y.i, qq += x.q * y.q, qi += x.q * y.i, iq += x.i * y.q;
        });
        const sample amount = {warp_total(ii + qq), warp_total(qi - iq)};
        add(unit, sample_scaled(amount, -1));
        return amount;
    }
};

/* As waveform_of_path(), by the same recurrence, for a lag of at most 3 L. Whole chips stay in
 * integers, which keeps the phases exact. */
template <unsigned L>
__device__ inline Row<L> path_row(unsigned index, float lag)
{
    const float chips = rintf(lag);
    const unsigned inverse = search().preambles[index].inverse, k = own_lane();
    const unsigned slope = 1 + 2 * (3 * L - int(chips));
    auto turned = [&](unsigned phase, unsigned subcarriers) {
        return phasor((float(phase % L) - (lag - chips) * float(subcarriers)) / L);
    };
    sample value = turned((L + 1) / 2 * k * (inverse * k + slope), k);
    sample growth = turned(WARP / 2 * (inverse * (2 * k + WARP) + slope), WARP);
    const sample curve = turned(WARP * WARP * inverse, 0);
    Row<L> row;
    for_slots<L>([&](unsigned slot, unsigned subcarrier) {
        row.at[slot] = row.holds(slot, subcarrier) ? value : sample{};
        value = sample_product(value, growth);
        growth = sample_product(growth, curve);
    });
    return row;
}

/* Of this warp's transform, in place. */
template <unsigned L>
static __device__ __noinline__ void transform()
{
    inverse_by_warp<Bench<L>::POINTS>(bench<L>().transforms[own_warp()]);
}

/* Gives this warp's transform the inverse one of the row. */
template <unsigned L>
__device__ inline void transform(const Row<L> &row)
{
    sample *points = bench<L>().transforms[own_warp()];
    for_slots<Bench<L>::POINTS>(
        [&](unsigned slot, unsigned k) { points[k] = slot < row.SLOTS ? row.at[slot] : sample{}; });
    transform<L>();
}

/* Raises the row's frequency by that of a tuning, as waveform_modulate(). A forward transform is an
 * inverse one between conjugates. */
template <unsigned L>
__device__ inline void retune(Row<L> &row, int tuning)
{
    constexpr unsigned POINTS = Bench<L>::POINTS;
    const float offset = prach_tuning_offset(&search(), tuning);
    if (fabsf(offset) < LEAST_OFFSET)
        return;
    sample *points = bench<L>().transforms[own_warp()];
    transform(row);
#pragma unroll 2
    for (unsigned slot = 0; slot < POINTS / WARP; slot++) {
        const unsigned n = slot * WARP + own_lane();
        const sample turn = sample_scaled(phasor(offset / POINTS * float(n)), 1.0F / POINTS);
        points[n] = sample_conjugate(sample_product(points[n], turn));
    }
    transform<L>();
    row = Row<L>::load(points);
    for_slots<L>([&](unsigned slot, unsigned) { row.at[slot].q *= -1; });
}

} // namespace gpu::prach

#endif
