/* Which position each coded bit carries: TS 38.212 5.4.2.2 and 5.4.2.1, read backwards. */
#ifndef KERNELS_LDPC_CUDA_RATE_MATCHING_CUH
#define KERNELS_LDPC_CUDA_RATE_MATCHING_CUH

#include "kernels/worker/order.cuh"

namespace gpu
{

/* Walks a block's coded bits in the order they are sent, with no division after seek(). */
class SentOrder
{
  public:
    __device__ explicit SentOrder(const ldpc_block &block)
        : selection(block.selection), qm(block.qm), symbols(block.coded_bits / qm),
          stride(symbols % selection.slots)
    {
    }

    /* The index may be as low as -MOST_EARLY. */
    static constexpr unsigned MOST_EARLY = 16;

    __device__ void seek(int index)
    {
        unsigned raised = index + MOST_EARLY * qm, symbol = raised / qm;
        bit = raised - symbol * qm;
        symbol_slot =
            (selection.first_slot + symbol + MOST_EARLY * (selection.slots - 1)) % selection.slots;
        slot = (symbol_slot + bit * stride) % selection.slots;
    }

    /* Always a position of the buffer, also outside the block's bits. */
    __device__ unsigned next()
    {
        unsigned position = nr_slot_position(&selection, slot);
        bool ends_symbol = ++bit == qm;
        bit = ends_symbol ? 0 : bit;
        symbol_slot = wrap(symbol_slot + ends_symbol);
        slot = ends_symbol ? symbol_slot : wrap(slot + stride);
        return position;
    }

  private:
    __device__ unsigned wrap(unsigned value) const
    {
        return min(value, value - selection.slots);
    }

    const nr_selection selection;
    const unsigned qm, symbols;
    const unsigned stride; /* slots between the bits of one symbol */
    unsigned bit = 0, symbol_slot = 0, slot = 0;
};

} // namespace gpu

#endif
