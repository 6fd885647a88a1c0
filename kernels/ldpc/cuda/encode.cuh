/* Encoding: CRCs, parity (TS 38.212 5.3.2), rate matching and scrambling, on 32 bits at a time. The
 * blocks of an order go side by side, each with a team of whole warps. A word's first bit is its
 * highest. */
#ifndef KERNELS_LDPC_CUDA_ENCODE_CUH
#define KERNELS_LDPC_CUDA_ENCODE_CUH

#include "kernels/ldpc/cuda/crc.cuh"
#include "kernels/ldpc/cuda/lifted_graph.cuh"
#include "kernels/ldpc/cuda/output.cuh"
#include "kernels/ldpc/cuda/scrambling.cuh"
#include "kernels/ldpc/transport_crc.h"

namespace gpu
{

/* A word more than the bits need, since any 32 of them are read as two words. */
constexpr unsigned DATA_WORDS = NR_MAX_BLOCK_BITS / 32 + 1, COLUMN_WORDS = NR_MAX_LIFTING / 32 + 1;

struct Codeword {
    /* The data bits; then each parity column, from a word of its own; then, likewise, each core
     * row's sum over the data. What follows a column's last bit is anything. */
    uint32_t words[DATA_WORDS + (NR_MAX_ROWS + NR_CORE_ROWS) * COLUMN_WORDS];
    /* The coded bits before interleaving, for once round the buffer and a little more. */
    uint32_t selected[NR_MAX_BUFFER_BITS / 32 + 2];
    uint32_t crc, transport_crc; /* of its input */
};

/* In near memory. */
struct Encoder {
    uint32_t input[(MOST_ENCODES * NR_MAX_BLOCK_BITS / 8 + STAGING_MARGIN) / 4];
    uint32_t spread[256]; /* a byte's bits, Qm apart */
    LiftedGraph graph;
    Codeword codewords[MOST_ENCODES];
    uint8_t output_edges[MOST_ENCODES][2];
};

__device__ inline uint32_t bits_at(const uint32_t *words, unsigned index)
{
    return __funnelshift_l(words[index / 32 + 1], words[index / 32], index);
}

__device__ constexpr unsigned parity_word(unsigned row)
{
    return DATA_WORDS + row * COLUMN_WORDS;
}

__device__ inline unsigned column_start(const nr_code &code, unsigned column)
{
    unsigned info_columns = nr_info_columns(code.base_graph);
    return column < info_columns ? column * code.lifting : 32 * parity_word(column - info_columns);
}

/* One block's encoding, as one thread of its team sees it. All teams share every barrier. */
class BlockEncoder
{
  public:
    __device__ BlockEncoder(unsigned index, Team team)
        : encoder(*near_memory<Encoder>()), codeword(encoder.codewords[index]), index(index),
          team(team), task(desk().order.encode), lifting(task.block.code.lifting),
          column_words(divide_up(lifting, 32))
    {
        const ldpc_run run = {desk().order.count, desk().order.uncoded_step_bits, nullptr};
        ldpc_run_move_encode(&run, index, &desk().order.encode, &task);
        if (team.rank == 0)
            codeword.crc = codeword.transport_crc = encoder.output_edges[index][0] =
                encoder.output_edges[index][1] = 0;
    }

    /* The order's input is being staged from this bit on. Tables are read meanwhile. */
    __device__ void take_data(unsigned staged_bit)
    {
        const Tables *tables = desk().launch.tables;
        const unsigned crc = task.block.code.crc, width = nr_crc_bits(crc);
        const unsigned before_crc =
            task.input_bits + (task.transport_bytes ? TRANSPORT_CRC_BITS : 0);
        const bool adds_crc = before_crc < nr_data_bits(&task.block.code);
        const bool has_share = desk().order.payload_bits;
        const unsigned later_bits =
            desk().order.payload_bits - task.input_first_bit - task.input_bits;
        const unsigned first_bit = staged_bit + index * desk().order.uncoded_step_bits;
        const uint32_t lane_power = adds_crc ? overflow_power(tables, crc) : 0;
        const uint32_t transport_lane_power = overflow_power(tables, PHYD_CRC_24A);
        const uint32_t later_power = has_share ? tables->transport_powers[later_bits / 8] : 0;

        auto powers_of = [&](unsigned word) {
            unsigned after = max(int(task.input_bits) - int(32 * word) - 32, 0);
            return uint2{
                adds_crc ? crc_power(tables, crc, after + before_crc - task.input_bits + width) : 0,
                crc_power(tables, PHYD_CRC_24A, after + later_bits % 8 + TRANSPORT_CRC_BITS)};
        };
        uint2 next_powers = powers_of(team.rank);
        load_tables();
        await_staging();

        uint64_t own = 0, transport = 0;
        for (unsigned i = team.rank; 32 * i < nr_block_bits(&task.block.code); i += team.size) {
            const uint2 powers = next_powers;
            next_powers = powers_of(i + team.size);
            int remaining = int(task.input_bits) - int(32 * i);
            uint32_t word = 0;
            if (remaining > 0) {
                word = leading_bits(WordSource{encoder.input}(first_bit + 32 * i), remaining);
                uint32_t value = word >> max(32 - remaining, 0);
                own ^= carryless_product(value, powers.x);
                if (has_share)
                    transport ^= carryless_product(value, powers.y);
            }
            codeword.words[i] = word;
        }
        uint32_t own_share = warp_remainder(own, width, lane_power), transport_share = 0;
        if (has_share)
            transport_share =
                warp_multiply(warp_remainder(transport, TRANSPORT_CRC_BITS, transport_lane_power),
                              later_power, TRANSPORT_CRC_BITS, transport_lane_power);
        if (team.rank % WARP == 0) {
            atomicXor(&codeword.crc, own_share);
            atomicXor(&codeword.transport_crc, transport_share);
        }
        __syncthreads();

        uint32_t block_crc = codeword.crc;
        if (task.transport_bytes) {
            uint32_t whole = codeword.transport_crc ^ take_earlier_shares();
            append(task.input_bits, whole, TRANSPORT_CRC_BITS);
            block_crc ^= warp_multiply(whole, crc_power(tables, crc, width), width, lane_power);
        } else if (has_share && team.rank == 0) {
            share_of(0) = SHARE_IS_IN | codeword.transport_crc;
        }
        if (adds_crc)
            append(before_crc, block_crc, width);
        __syncthreads();
    }

    /* The sum of the core rows leaves one shift of the first parity column, as two of its three
     * edges cancel. Each of the next three columns is then the last, unshifted edge of a row. */
    __device__ void add_core_parity()
    {
        uint32_t *const words = codeword.words;
        for (unsigned i = team.rank; i < NR_CORE_ROWS * column_words; i += team.size) {
            unsigned row = i % NR_CORE_ROWS, word = i / NR_CORE_ROWS;
            words[parity_word(NR_MAX_ROWS + row) + word] =
                sum_of_edges(encoder.graph.row_start[row], first_parity_edge(row), word);
        }
        __syncthreads();

        const unsigned word = team.rank;
        ushort2 firsts[NR_CORE_ROWS];
        if (word < column_words) {
            unsigned shift = 0;
#pragma unroll
            for (unsigned row = 0; row < NR_CORE_ROWS; row++) {
                firsts[row] = encoder.graph.edges[first_parity_edge(row)];
                shift ^= firsts[row].x == 32 * parity_word(0) ? firsts[row].y : 0;
            }
            uint32_t sum = 0;
#pragma unroll
            for (unsigned row = 0; row < NR_CORE_ROWS; row++)
                sum ^=
                    rotated(32 * parity_word(NR_MAX_ROWS + row), shift ? lifting - shift : 0, word);
            words[parity_word(0) + word] = sum;
        }
        __syncthreads();

        if (word < column_words) {
            uint32_t sum = 0;
#pragma unroll
            for (unsigned row = 0; row < NR_CORE_ROWS - 1; row++) {
                sum ^= words[parity_word(NR_MAX_ROWS + row) + word];
                if (firsts[row].x == 32 * parity_word(0))
                    sum ^= rotated(firsts[row].x, firsts[row].y, word);
                words[parity_word(row + 1) + word] = sum;
            }
        }
        __syncthreads();
    }

    /* These rows depend on the core alone. */
    __device__ void add_other_parity()
    {
        const ldpc_block &block = task.block;
        const uint16_t *row_start = encoder.graph.row_start;
        unsigned rows =
            nr_rows_reached(&block.code, nr_selection_reach(&block.selection, block.coded_bits));
        for (unsigned i = team.rank; i < (rows - NR_CORE_ROWS) * column_words; i += team.size) {
            unsigned row = NR_CORE_ROWS + i / column_words, word = i % column_words;
            codeword.words[parity_word(row) + word] =
                sum_of_edges(row_start[row], row_start[row + 1] - 1, word);
        }
        __syncthreads();
    }

    /* TS 38.212 5.4.2.1. A word is made of stretches that end at a column, the filler or Ncb. */
    __device__ void select()
    {
        const nr_selection &selection = task.block.selection;
        const unsigned count = min(task.block.coded_bits, unsigned(selection.slots)) / 32 + 2;
        for (unsigned i = team.rank; i < count; i += team.size) {
            unsigned slot = (selection.first_slot + 32 * i) % selection.slots;
            uint32_t word = 0;
            for (unsigned have = 0; have < 32;) {
                unsigned position = nr_slot_position(&selection, slot), z = position % lifting;
                unsigned start =
                    column_start(task.block.code, NR_PUNCTURED_COLUMNS + position / lifting);
                unsigned end =
                    slot < selection.filler_start ? selection.filler_start : selection.slots;
                unsigned length = min(lifting - z, end - slot);
                word |= leading_bits(bits_at(codeword.words, start + z), int(length)) >> have;
                have += length;
                slot = slot + length == selection.slots ? 0 : slot + length;
            }
            codeword.selected[i] = word;
        }
        __syncthreads();
    }

    /* TS 38.212 5.4.2.2: the selected bits are Qm rows, and each symbol takes a bit of each. */
    __device__ void send()
    {
        const ldpc_block &block = task.block;
        const unsigned qm = block.qm, symbols = block.coded_bits / qm,
                       slots = block.selection.slots;
        auto source = [&](unsigned sent) {
            const unsigned symbol = sent / qm, first_row = sent % qm;
            uint32_t flips = __brev(scrambling_bits(desk().launch.tables, block, sent)), word = 0;
#pragma unroll 2
            for (unsigned row = 0; row < qm; row++) {
                bool is_past = row < first_row;
                unsigned from = row * symbols + symbol + is_past;
                if (from >= slots)
                    from %= slots;
                uint32_t bits = bits_at(codeword.selected, from);
#pragma unroll 1
                for (unsigned at = row - first_row + (is_past ? qm : 0); at < 32; at += 8 * qm) {
                    word |= encoder.spread[bits >> 24] >> at;
                    bits <<= 8;
                }
            }
            return word ^ flips;
        };
        write_bits({task.output, block.first_coded_bit, block.coded_bits,
                    (block.flags & LDPC_LSB_FIRST) != 0},
                   source, encoder.output_edges[index], team);
    }

  private:
    /* Each block but the last leaves its share of the transport block's CRC in Ring::crc_shares, so
     * that the payload crosses the bus only once. The last takes them, and leaves zeros. */
    static constexpr uint32_t SHARE_IS_IN = 1U << TRANSPORT_CRC_BITS;

    __device__ volatile uint32_t &share_of(unsigned tasks_earlier) const
    {
        const Ring &ring = desk().launch.ring;
        return ring.crc_shares[ring.place(desk().order.first_task + index - tasks_earlier)];
    }

    /* The last block has its order to itself. Orders are taken in turn, so those that it waits for
     * are running. */
    __device__ uint32_t take_earlier_shares() const
    {
        const unsigned blocks = task.input_first_bit / (task.input_bits + TRANSPORT_CRC_BITS);
        uint32_t sum = 0;
        for (unsigned earlier = 1 + threadIdx.x; earlier <= blocks; earlier += FAST_THREADS) {
            uint32_t share;
            while (!(share = share_of(earlier)))
                continue;
            share_of(earlier) = 0;
            sum ^= share ^ SHARE_IS_IN;
        }
        return warp_xor(share_among_warps(warp_xor(sum), team));
    }

    /* For all teams. */
    __device__ void load_tables()
    {
        const nr_code code = task.block.code;
        encoder.graph.load(desk().launch.tables, code, FAST_THREADS,
                           [&](unsigned column) { return column_start(code, column); });
        if (threadIdx.x < 256) {
            uint32_t spread = 0;
#pragma unroll
            for (unsigned bit = 0; bit < 8; bit++)
                spread |= __funnelshift_rc(threadIdx.x >> (7 - bit) << 31, 0, bit * task.block.qm);
            encoder.spread[threadIdx.x] = spread;
        }
    }

    __device__ void append(unsigned at, uint32_t value, unsigned width)
    {
        if (team.rank == 0) {
            uint64_t placed = uint64_t(value) << (64 - width - at % 32);
            codeword.words[at / 32] |= uint32_t(placed >> 32);
            codeword.words[at / 32 + 1] |= uint32_t(placed);
        }
    }

    /* A word of the column at `start`, shifted. */
    __device__ uint32_t rotated(unsigned start, unsigned shift, unsigned word) const
    {
        unsigned z = min(32 * word + shift, 32 * word + shift - lifting);
        return leading_bits(bits_at(codeword.words, start + z), int(lifting - z)) |
               __funnelshift_rc(bits_at(codeword.words, start), 0, lifting - z);
    }

    __device__ uint32_t sum_of_edges(unsigned first, unsigned end, unsigned word) const
    {
        uint32_t sum = 0;
#pragma unroll 4
        for (unsigned edge = first; edge < end; edge++)
            sum ^= rotated(encoder.graph.edges[edge].x, encoder.graph.edges[edge].y, word);
        return sum;
    }

    /* A core row ends in two or three parity edges. */
    __device__ unsigned first_parity_edge(unsigned row) const
    {
        unsigned edge = encoder.graph.row_start[row + 1] - 3;
        return edge + (encoder.graph.edges[edge].x < 32 * parity_word(0));
    }

    Encoder &encoder;
    Codeword &codeword;
    const unsigned index;
    const Team team;
    ldpc_encode_task task;
    const unsigned lifting, column_words;
};

/* The last team has the warps that are left over. */
__device__ inline BlockEncoder join_team(unsigned count)
{
    unsigned size = FAST_THREADS / WARP / count * WARP, index = min(threadIdx.x / size, count - 1);
    return {index,
            {threadIdx.x - index * size, index + 1 < count ? size : FAST_THREADS - index * size}};
}

static __device__ __noinline__ void encode()
{
    Encoder &encoder = *near_memory<Encoder>();
    const Order &order = desk().order;
    const ldpc_encode_task &first = order.encode;
    const unsigned lead = first.input_first_bit % 8;
    const unsigned bits = lead + (order.count - 1) * order.uncoded_step_bits + first.input_bits;
    const unsigned offset =
        begin_staging(reinterpret_cast<char *>(encoder.input),
                      first.input + first.input_first_bit / 8, divide_up(bits, 8));
    BlockEncoder block = join_team(order.count);
    block.take_data(8 * offset + lead);
    block.add_core_parity();
    block.add_other_parity();
    block.select();
    block.send();
    report_passed(encoder.output_edges);
}

} // namespace gpu

#endif
