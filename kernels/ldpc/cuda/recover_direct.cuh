/* Rate recovery for the common case, a first round that sends no position twice. Its soft bits are
 * its LLRs, so they need no sums: the input is staged as it came, and each position looks its own
 * up. */
#ifndef KERNELS_LDPC_CUDA_RECOVER_DIRECT_CUH
#define KERNELS_LDPC_CUDA_RECOVER_DIRECT_CUH

#include "kernels/ldpc/cuda/half_integers.cuh"
#include "kernels/ldpc/cuda/recover.cuh"

namespace gpu
{

__device__ inline bool is_direct(const ldpc_decode_task &task)
{
    return task.soft_in_count == 0 && task.gain == PHYD_GAIN_ONE && !task.soft_out &&
           task.block.coded_bits <= task.block.selection.slots;
}

/* Priors go to a decoder as its threads want them: bit z of eight columns in a uint2, by
 * group of columns and then z. Each is a byte, raised by LDPC_LIMIT. */
constexpr unsigned GROUP_COLUMNS = 8;

constexpr __host__ __device__ unsigned prior_groups(unsigned info_columns, unsigned rows)
{
    return (info_columns - NR_PUNCTURED_COLUMNS + rows + GROUP_COLUMNS - 1) / GROUP_COLUMNS;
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

/* Where the LLR of each position was sent, which is the same for all blocks of a run. */
class SentIndices
{
  public:
    /* Far past the LLRs that a worker holds. */
    static constexpr unsigned NOT_SENT = 1 << 20;

    __device__ explicit SentIndices(const ldpc_block &block)
        : selection(block.selection), lifting(block.code.lifting),
          buffer_bits(block.code.buffer_bits), qm(block.qm), coded_bits(block.coded_bits),
          inverse_symbols((1U << 31) / (coded_bits / qm) + 1),
          column_step(lifting * qm % max(coded_bits - 1, 1U))
    {
    }

    /* From `position` on, a column apart. */
    __device__ void operator()(unsigned position, unsigned (&sent)[GROUP_COLUMNS]) const
    {
        const unsigned span = (GROUP_COLUMNS - 1) * lifting;
        const unsigned end = position < selection.filler_start
                                 ? selection.filler_start
                                 : selection.slots + selection.filler_count;
        sent[0] = sent_index(position);
        /* The usual case: no filler, wrap or end lies between the first and the last. */
        if (sent[0] < coded_bits && position + span < end &&
            selected_index(position) + span < coded_bits) {
#pragma unroll
            for (unsigned i = 1, before = sent[0] - 1; i < GROUP_COLUMNS; i++) {
                before = min(before + column_step, before + column_step - (coded_bits - 1));
                sent[i] = before + 1;
            }
        } else {
#pragma unroll
            for (unsigned i = 1; i < GROUP_COLUMNS; i++)
                sent[i] = sent_index(position + i * lifting);
        }
    }

  private:
    /* The index that bit selection gives a position, if that is in the buffer and no filler. */
    __device__ unsigned selected_index(unsigned position) const
    {
        unsigned slot = position - (position < selection.filler_start ? 0 : selection.filler_count);
        return min(slot - selection.first_slot, slot - selection.first_slot + selection.slots);
    }

    __device__ unsigned sent_index(unsigned position) const
    {
        unsigned selected = selected_index(position);
        bool is_sent = (position - selection.filler_start >= selection.filler_count) &
                       (position < buffer_bits) & (selected < coded_bits);
        /* Interleaving multiplies an index by Qm modulo E - 1. */
        unsigned bit = __umulhi(2 * selected, inverse_symbols);
        return is_sent ? selected * qm - bit * (coded_bits - 1) : NOT_SENT;
    }

    nr_selection selection;
    unsigned lifting, buffer_bits, qm, coded_bits;
    unsigned inverse_symbols; /* 2^31 over E / Qm, and a little more */
    unsigned column_step;     /* between the sent indices of positions a column apart */
};

/* Past the staged LLRs is a zero, for the positions that were not sent: a branch would cost more.
 */
constexpr unsigned STAGED_ZERO = MOST_STAGED_BYTES + STAGING_MARGIN;

template <class Llr>
class DirectRound
{
  public:
    /* The LLRs are staged at that offset in near memory. `flips` has room for a bit for each. */
    __device__ DirectRound(const ldpc_block &block, unsigned offset, uint32_t *flips)
        : block(block), offset(offset), flips(flips)
    {
    }

    /* Gives this thread's share of the strength, and ends in no barrier. */
    __device__ Strength measure(Team team)
    {
        const int skipped = int(offset % sizeof(uint4)), end = skipped + int(llr_bytes(block));
        Strength strength = {};
#pragma unroll 1
        for (int start = int(team.rank * sizeof(uint4)); start < end;
             start += int(team.size * sizeof(uint4))) {
            uint4 chunk = *near_memory<uint4>(offset - skipped + start);
            keep_bytes(chunk, skipped - start, end - start);
            add_strength(strength, chunk, Llr{});
        }
        for (unsigned word = team.rank; is_scrambled() && 32 * word < block.coded_bits;
             word += team.size)
            flips[word] = scrambling_bits(desk().launch.tables, block, 32 * word);
        strength.heard = strength.count;
        return strength;
    }

    __device__ void operator()(const unsigned (&sent)[GROUP_COLUMNS],
                               int (&soft)[GROUP_COLUMNS]) const
    {
#pragma unroll
        for (unsigned i = 0; i < GROUP_COLUMNS; i++)
            soft[i] = llr(sent[i]);
        if (is_scrambled()) {
#pragma unroll
            for (unsigned i = 0; i < GROUP_COLUMNS; i++) {
                unsigned index = min(sent[i], block.coded_bits - 1);
                soft[i] = flips[index / 32] >> index % 32 & 1 ? -soft[i] : soft[i];
            }
        }
    }

    /* Not yet descrambled. */
    __device__ int llr(unsigned sent) const
    {
        int value = *near_memory<Llr>(min(offset + sent * unsigned(sizeof(Llr)), STAGED_ZERO));
        return sizeof(Llr) == 1 ? value : max(value, -INT16_MAX);
    }

  private:
    __device__ bool is_scrambled() const
    {
        return block.flags & LDPC_SCRAMBLED;
    }

    const ldpc_block block;
    const unsigned offset;
    uint32_t *const flips;
};

} // namespace gpu

#endif
