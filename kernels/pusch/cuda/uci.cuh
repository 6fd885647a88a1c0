/* As uci_separate(). A lane finds where one element belongs, and its warp moves the LLRs of 32. */
#ifndef KERNELS_PUSCH_CUDA_UCI_CUH
#define KERNELS_PUSCH_CUDA_UCI_CUH

#include "kernels/ldpc/cuda/scrambling.cuh"
#include "kernels/pusch/cuda/window.cuh"
#include "kernels/pusch/uci.h"

namespace gpu::pusch
{

constexpr unsigned SEPARATED_ELEMENTS = 3 * GANG_THREADS; /* in one item */

/* In elements, of the data or of all UCI. */
struct Destination {
    uci_element element;
    unsigned own, ack; /* for its part, and for HARQ-ACK */

    __device__ explicit Destination(unsigned index)
    {
        const pusch_layout &layout = task().layout;
        unsigned places[UCI_PARTS + 1] = {0, layout.uci[UCI_ACK],
                                          layout.uci[UCI_ACK] + layout.uci[UCI_CSI1], 0};
        const pusch_symbol *symbol = &layout.symbol[grant().start_symbol];
#pragma unroll 1
        for (; index >= symbol->first_element + symbol->elements; symbol++) {
            for (unsigned part = 0; part < UCI_PARTS; part++)
                places[part] += symbol->uci[part];
            places[UCI_NONE] += uci_room_for(&grant(), symbol, UCI_CSI2) - symbol->uci[UCI_CSI2];
        }
        unsigned taken[UCI_PARTS + 1];
        uci_walk walk = uci_walk_of(&grant(), symbol);
        uci_skip(&walk, index - symbol->first_element, taken);
        element = uci_next_element(&walk);
        ack = places[UCI_ACK] + taken[UCI_ACK];
#pragma unroll
        for (unsigned part = 0; part <= UCI_PARTS; part++)
            own = part == 0 || part == element.part ? places[part] + taken[part] : own;
    }
};

/* `gold` has the element's scrambling, from its first bit. */
__device__ inline void hand_over(unsigned part, unsigned place, unsigned bit, int llr,
                                 uint32_t gold)
{
    int16_t *to = part == UCI_NONE ? task().llrs : task().uci;
    const uci_bit sort =
        part == UCI_NONE ? UCI_CODED : uci_bit_of(&grant(), part, bit % grant().qm);
    if (gold >> (sort == UCI_REPEATS ? bit - 1 : bit) & 1)
        llr = -llr;
    if (to)
        to[place * pusch_element_bits(&grant()) + bit] = int16_t(sort == UCI_FIXED ? 0 : llr);
}

__device__ inline void separate(unsigned item)
{
    const unsigned start = item * SEPARATED_ELEMENTS;
    const unsigned count = min(SEPARATED_ELEMENTS, task().layout.elements - start);
    const Divisor bits = pusch_element_bits(&grant());
    for_each_by_warp(divide_up(count, WARP), [&](unsigned group, unsigned lane) {
        const unsigned first = start + group * WARP, here = min(WARP, count - group * WARP);
        const unsigned index = first + min(lane, here - 1);
        const Destination found(index);
        const uint32_t own_gold =
            gold_bits(desk().launch.tables, brief().scrambling_seed, index * bits.value);
        const int16_t *mixed = task().mixed + first * bits.value;
#pragma unroll 2
        for (unsigned n = lane; n < WARP * bits.value; n += WARP) {
            const unsigned from = n / bits;
            const int llr = from < here ? mixed[n] : 0;
            const uint32_t gold = __shfl_sync(WHOLE_WARP, own_gold, from);
            const unsigned own = __shfl_sync(WHOLE_WARP, found.own, from),
                           ack = __shfl_sync(WHOLE_WARP, found.ack, from);
            const unsigned part = __shfl_sync(WHOLE_WARP, found.element.part, from);
            const bool is_overwritten =
                __shfl_sync(WHOLE_WARP, int(found.element.is_overwritten), from);
            if (from < here && is_overwritten)
                hand_over(UCI_ACK, ack, n % bits, llr, gold);
            if (from < here)
                hand_over(part, own, n % bits, is_overwritten ? 0 : llr, gold);
        }
    });
}

} // namespace gpu::pusch

#endif
