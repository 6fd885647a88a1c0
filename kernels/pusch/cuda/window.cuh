/* What the stages of the GPU's front end share: the brief, and one window of it. */
#ifndef KERNELS_PUSCH_CUDA_WINDOW_CUH
#define KERNELS_PUSCH_CUDA_WINDOW_CUH

#include "kernels/pusch/brief.h"
#include "kernels/worker/gang.cuh"

namespace gpu::pusch
{

constexpr unsigned ANTENNAS = PHYD_MAX_UPLINK_ANTENNAS, POSITIONS = PUSCH_MAX_DMRS_SYMBOLS;
constexpr unsigned WINDOW_ROWS = POSITIONS * NR_MAX_LAYERS * ANTENNAS;
static_assert(WINDOW_TERMS == WARP, "a lane takes a term");

__device__ inline pusch_brief &brief()
{
    return gang_brief<pusch_brief>();
}

__device__ inline const pusch_task &task()
{
    return brief().task;
}

__device__ inline const phyd_pusch &grant()
{
    return brief().pusch;
}

__device__ inline pusch_survey &survey()
{
    return *brief().survey;
}

__device__ inline const pusch_basis &basis()
{
    return desk().launch.bases[pusch_basis_index(task().window_prbs, grant().dmrs_type,
                                                 task().shares_pilots)];
}

__device__ inline unsigned antennas()
{
    return task().grid.antennas;
}

__device__ inline unsigned hop_subcarriers()
{
    return grant().rb_count * NR_PRB_SUBCARRIERS;
}

__device__ inline sample *grid_row(unsigned symbol, unsigned antenna)
{
    return brief().grid +
           ((symbol - grant().start_symbol) * antennas() + antenna) * hop_subcarriers();
}

struct Window {
    unsigned index; /* among those of all hops */
    unsigned hop_index, number;
    const pusch_hop &hop;
    unsigned start, subcarriers; /* of the hop's */
    unsigned first_row, rows;

    __device__ explicit Window(unsigned index)
        : index(index), hop_index(index >= task().windows),
          number(index - hop_index * task().windows), hop(task().layout.hop[hop_index]),
          start(pusch_window_start(&task(), number) * NR_PRB_SUBCARRIERS),
          subcarriers(task().window_prbs * NR_PRB_SUBCARRIERS),
          first_row(pusch_row_of(&task(), hop_index, number)),
          rows(hop.positions * task().sets * antennas())
    {
    }

    /* That has this one of all hops' rows. */
    __device__ static Window of_row(unsigned row)
    {
        const unsigned second = pusch_row_of(&task(), 1, 0), hop = row >= second;
        return Window(hop * task().windows +
                      (row - hop * second) /
                          (task().layout.hop[hop].positions * task().sets * antennas()));
    }

    __device__ unsigned dmrs_symbols() const
    {
        return hop.positions * task().layout.dmrs_length;
    }

    /* The nth of those, in the slot. */
    __device__ unsigned dmrs_symbol(unsigned n) const
    {
        const unsigned halves = task().layout.dmrs_length - 1U;
        return hop.position_symbols[n >> halves] + (n & halves);
    }

    __device__ sample *terms() const
    {
        return reinterpret_cast<sample *>(task().terms) + first_row * WINDOW_TERMS;
    }
};

/* A sum over the windows from `first` on, by a warp. */
template <class ValueOf>
__device__ inline float total_over_windows(unsigned first, unsigned count, ValueOf value_of)
{
    float sum = 0;
#pragma unroll
    for (unsigned n = 0; n < PUSCH_ALL_WINDOWS; n += WARP)
        if (n + threadIdx.x % WARP < count)
            sum += value_of(first + n + threadIdx.x % WARP);
    return warp_total(sum);
}

} // namespace gpu::pusch

#endif
