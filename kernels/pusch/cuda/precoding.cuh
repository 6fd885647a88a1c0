/* From the equalised subcarriers of DFT-s-OFDM to LLRs. */
#ifndef KERNELS_PUSCH_CUDA_PRECODING_CUH
#define KERNELS_PUSCH_CUDA_PRECODING_CUH

#include "kernels/fft/any_size.cuh"
#include "kernels/pusch/cuda/demap.cuh"
#include "kernels/pusch/mmse.h"

namespace gpu::pusch
{

struct PrecodingBench {
    sample symbols[2][PHYD_MAX_PRBS * NR_PRB_SUBCARRIERS];
    float errors[GANG_WARPS];
};

/* With transform precoding and all windows equalised: one of the allocation's symbols. */
__device__ inline void undo_precoding(unsigned nth)
{
    auto &bench = gang_bench<PrecodingBench>();
    const pusch_symbol &place = task().layout.symbol[grant().start_symbol + nth];
    const unsigned first = place.first_element, count = place.elements;
    if (!count)
        return;
    float error = 0;
    for_each(count, [&](unsigned k) {
        bench.symbols[0][k] = brief().precoded[first + k];
        error += brief().precoded_errors[first + k];
    });
    error = worker_total(error, bench.errors) / float(count);
    const sample *symbols = transform_rows(bench.symbols[0], bench.symbols[1], count, 1, true);
    const float gain = precoded_gain(error), sinr = gain / error;
    for_each(count, [&](unsigned k) {
        const sample symbol = sample_scaled(symbols[k], 1 / (sqrtf(float(count)) * gain));
        if (grant().qm == 1)
            task().mixed[first + k] = bpsk_llr(symbol, sinr, k);
        else
            write_llrs<1>(&symbol, &sinr, first + k);
    });
}

} // namespace gpu::pusch

#endif
