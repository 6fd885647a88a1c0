/* Rate recovery for the common case, a first round that sends no position twice. Its soft bits are
 * its LLRs, so they need no sums: the input is staged as it came, and each position looks its own
 * up. */
#ifndef KERNELS_LDPC_CUDA_RECOVER_DIRECT_CUH
#define KERNELS_LDPC_CUDA_RECOVER_DIRECT_CUH

#include "kernels/gpu/line.h"
#include "kernels/ldpc/cuda/half_integers.cuh"
#include "kernels/ldpc/cuda/recover.cuh"

namespace ldpc
{

inline __host__ __device__ bool is_direct(const ldpc_decode_task &task)
{
    return is_plain(task) && task.block.coded_bits <= task.block.selection.slots;
}

/* The staged chunks, with room for either end's misalignment; the scrambling bits follow. */
inline __host__ __device__ unsigned staged_bytes(const ldpc_block &block)
{
    unsigned bytes = block.coded_bits * (block.flags & LDPC_LLR_I16 ? 2 : 1);
    return (bytes / sizeof(uint4) + 2) * sizeof(uint4);
}

inline __host__ __device__ unsigned direct_bytes(const ldpc_block &block)
{
    return staged_bytes(block) + divide_up(block.coded_bits, 128) * sizeof(uint4);
}

__device__ inline void add_strength(Strength &strength, const uint4 &chunk, int16_t)
{
    int16_t llrs[8];
    memcpy(llrs, &chunk, sizeof llrs);
#pragma unroll
    for (int llr : llrs)
        strength.add(max(llr, -INT16_MAX));
}

/* Two at a time: the top ten bits of an fp16 magnitude are its level plus a constant, or 0. */
__device__ inline void add_strength(Strength &strength, const uint4 &chunk, int8_t)
{
    constexpr unsigned HALF_ONE_LEVEL = 16 * 15;
    uint32_t levels = 0;
    half2 counts = half2_of(0), magnitudes = half2_of(0);
#pragma unroll
    for (unsigned i = 0; i < 8; i++) {
        half2 llrs = unpack((&chunk.x)[i / 2] ^ PACKED_ZEROS, i % 2);
        levels += (bits_of(llrs) & 0x7fc07fc0) >> 6;
        counts = __hadd2(counts, __hmul2_sat(llrs, llrs));
        magnitudes = __hadd2(magnitudes, __habs2(llrs));
    }
    unsigned count = __half2uint_rz(__hadd(counts.x, counts.y));
    strength.level_sum += (levels & 0xffff) + (levels >> 16) - count * HALF_ONE_LEVEL;
    strength.magnitude_sum += __half2uint_rz(__hadd(magnitudes.x, magnitudes.y));
    strength.count += count;
}

/* Zeroes the bytes of a chunk that are before `first` or from `end` on. */
__device__ inline void keep_bytes(uint4 &chunk, int first, int end)
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint32_t before = leading_bits(~0U, 8 * (first - 4 * i));
        (&chunk.x)[i] &= __brev(leading_bits(~before, 8 * (end - 4 * i)));
    }
}

template <class Llr>
class DirectRound
{
  public:
    __device__ DirectRound(const ldpc_decode_task &task, char *work)
        : task(task), work(work), skipped(reinterpret_cast<uintptr_t>(task.llrs) % sizeof(uint4)),
          flips(reinterpret_cast<uint32_t *>(work + staged_bytes(task.block))),
          selection(task.block.selection), lifting(task.block.code.lifting), qm(task.block.qm),
          scrambled(task.block.flags & LDPC_SCRAMBLED), coded_bits(task.block.coded_bits),
          column_step(lifting * qm % max(coded_bits - 1, 1U)),
          inverse_coded_bits(1 / float(coded_bits))
    {
    }

    /* Gives this thread's share of the strength, and ends in no barrier. */
    __device__ Strength stage(const Tables *tables, unsigned threads)
    {
        constexpr int IN_FLIGHT = 3;
        const uint4 *chunks =
            reinterpret_cast<const uint4 *>(static_cast<const char *>(task.llrs) - skipped);
        const int end = int(skipped + coded_bits * sizeof(Llr));
        Strength strength = {};

        /* A warp asks for whole lines of the bus. */
        const int lead = reinterpret_cast<uintptr_t>(chunks) % BUS_LINE_BYTES;
        const int stride = int(threads * sizeof(uint4));
        for (int first = int(threadIdx.x * sizeof(uint4)) - lead; first < end;
             first += IN_FLIGHT * stride) {
            uint4 loaded[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                if (unsigned start = first + i * stride; start < unsigned(end))
                    loaded[i] = __ldcs(chunks + start / sizeof(uint4));
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++) {
                int start = first + i * stride;
                if (unsigned(start) >= unsigned(end))
                    continue;
                if (start < int(skipped) || start + int(sizeof(uint4)) > end)
                    keep_bytes(loaded[i], int(skipped) - start, end - start);
                *reinterpret_cast<uint4 *>(work + start) = loaded[i];
                add_strength(strength, loaded[i], Llr{});
            }
        }
        for (unsigned word = threadIdx.x; scrambled && 32 * word < coded_bits; word += threads)
            flips[word] = scrambling_bits(tables, task.block, 32 * word);
        strength.heard = strength.count;
        return strength;
    }

    /* The soft bits from `position` on, a column apart. */
    __device__ void operator()(unsigned position, int (&soft)[GROUP_COLUMNS]) const
    {
        const unsigned span = (GROUP_COLUMNS - 1) * lifting;
        unsigned first = selected_index(position);
        /* The usual case: no filler, wrap or end lies between the first and the last. */
        unsigned limit = position < selection.filler_start
                             ? selection.filler_start
                             : selection.slots + selection.filler_count;
        if (first + span < coded_bits && position + span < limit && !scrambled) {
            /* Interleaving multiplies an index by Qm modulo E - 1. */
            unsigned before = sent_index(first) - 1;
#pragma unroll
            for (int &value : soft) {
                value = llr(before + 1);
                before = min(before + column_step, before + column_step - (coded_bits - 1));
            }
            return;
        }
#pragma unroll
        for (unsigned i = 0; i < GROUP_COLUMNS; i++) {
            unsigned selected = selected_index(position + i * lifting);
            soft[i] = selected < coded_bits ? descrambled(sent_index(selected)) : 0;
        }
    }

    /* Not yet descrambled. */
    __device__ int llr(unsigned sent) const
    {
        int value = reinterpret_cast<const Llr *>(work + skipped)[sent];
        return sizeof(Llr) == 1 ? value : max(value, -INT16_MAX);
    }

  private:
    /* The index that bit selection gives a position: E or more if it was not sent. */
    __device__ unsigned selected_index(unsigned position) const
    {
        unsigned slot = position;
        if (position >= selection.filler_start)
            slot = position - selection.filler_start < selection.filler_count
                       ? selection.slots
                       : position - selection.filler_count;
        unsigned index = slot - selection.first_slot;
        return slot < selection.slots ? min(index, index + selection.slots) : coded_bits;
    }

    __device__ unsigned sent_index(unsigned selected) const
    {
        /* The quotient is below 10 and at least 2^-16 from an integer: a float gets it right. */
        unsigned product = selected * qm;
        unsigned bit = __float2uint_rz((float(product) + 0.5F) * inverse_coded_bits);
        return product - bit * (coded_bits - 1);
    }

    __device__ int descrambled(unsigned sent) const
    {
        return scrambled && flips[sent / 32] >> sent % 32 & 1 ? -llr(sent) : llr(sent);
    }

    const ldpc_decode_task &task;
    char *const work;
    const unsigned skipped; /* bytes before the first LLR */
    uint32_t *const flips;
    const nr_selection selection;
    const unsigned lifting, qm;
    const bool scrambled;
    const unsigned coded_bits;
    const unsigned column_step; /* between the sent indices of positions a column apart */
    const float inverse_coded_bits;
};

} // namespace ldpc

#endif
