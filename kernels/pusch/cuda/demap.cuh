/* A thread writes one element's LLRs, in the widest words that their alignment allows. */
#ifndef KERNELS_PUSCH_CUDA_DEMAP_CUH
#define KERNELS_PUSCH_CUDA_DEMAP_CUH

#include <type_traits>

#include "kernels/pusch/cuda/window.cuh"
#include "kernels/pusch/demap.h"

namespace gpu::pusch
{

template <unsigned LAYERS, unsigned AXIS_BITS>
__device__ inline void write_llrs_as(const sample *symbols, const float *sinr, unsigned element)
{
    constexpr unsigned COUNT = LAYERS * AXIS_BITS;
    using Word = std::conditional_t<COUNT % 4 == 0, uint4,
                                    std::conditional_t<COUNT % 2 == 0, uint2, uint32_t>>;
    constexpr unsigned WORDS = COUNT * sizeof(uint32_t) / sizeof(Word);
    alignas(Word) uint32_t pairs[COUNT];
#pragma unroll
    for (unsigned layer = 0; layer < LAYERS; layer++)
        demap_symbol({symbols[layer].i, symbols[layer].q}, sinr[layer], AXIS_BITS,
                     pairs + layer * AXIS_BITS);
#pragma unroll
    for (unsigned n = 0; n < WORDS; n++) {
        Word word;
        memcpy(&word, pairs + n * COUNT / WORDS, sizeof word);
        reinterpret_cast<Word *>(task().mixed)[element * WORDS + n] = word;
    }
}

template <unsigned LAYERS>
__device__ inline void write_llrs(const sample *symbols, const float *sinr, unsigned element)
{
    switch (grant().qm) {
    case 2:
        return write_llrs_as<LAYERS, 1>(symbols, sinr, element);
    case 4:
        return write_llrs_as<LAYERS, 2>(symbols, sinr, element);
    case 6:
        return write_llrs_as<LAYERS, 3>(symbols, sinr, element);
    default:
        return write_llrs_as<LAYERS, MOST_AXIS_BITS>(symbols, sinr, element);
    }
}

} // namespace gpu::pusch

#endif
