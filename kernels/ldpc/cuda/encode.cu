/* One thread block encodes one code block: CRCs, parity (TS 38.212 5.3.2), rate matching and
 * scrambling. The codeword lies in shared memory, a byte a bit, and thread z owns check z. */
#include "kernels/ldpc/cuda/crc.cuh"
#include "kernels/ldpc/cuda/lifted_graph.cuh"
#include "kernels/ldpc/cuda/output.cuh"
#include "kernels/ldpc/cuda/rate_matching.cuh"
#include "kernels/ldpc/cuda/scrambling.cuh"
#include "kernels/ldpc/task_run.h"

namespace ldpc
{
namespace
{

constexpr unsigned THREADS = NR_MAX_LIFTING;
constexpr unsigned DATA_WORDS = NR_MAX_BLOCK_BITS / 32 + 1;
static_assert(THREADS >= DATA_WORDS);

struct Encoder {
    EncodeOrder order;
    uint8_t output_edges[2];
    uint32_t transport_crc;
    uint32_t data[DATA_WORDS]; /* in memory's order */
    LiftedGraph graph;
    uint8_t bits[NR_MAX_COLUMNS * NR_MAX_LIFTING];

    __device__ unsigned lifting() const
    {
        return order.task.block.code.lifting;
    }

    /* Narrows a crew's order to this thread block. */
    __device__ void take_own_part(unsigned member)
    {
        if (threadIdx.x == 0 && order.task.transport_bytes) {
            order.share += member;
        } else if (threadIdx.x == 0) {
            const ldpc_run run = {CREW_BLOCKS, order.input_step_bits, nullptr};
            ldpc_run_move_encode(&run, member, &order.task, &order.task);
            order.report += member;
        }
        __syncthreads();
    }

    /* This thread's word of the input, with zeros after its end. */
    __device__ uint32_t read_data() const
    {
        const ldpc_encode_task &task = order.task;
        const uint8_t *first_byte = task.input + task.input_first_bit / 8;
        unsigned skipped = reinterpret_cast<uintptr_t>(first_byte) % 4;
        const uint32_t *words = reinterpret_cast<const uint32_t *>(first_byte - skipped);
        unsigned lead = 8 * skipped + task.input_first_bit % 8;

        int remaining = task.input_bits - int(32 * threadIdx.x);
        uint32_t high = remaining > 0 ? words[threadIdx.x] : 0;
        uint32_t low = lead && remaining > int(32 - lead) ? words[threadIdx.x + 1] : 0;
        return swap_bytes(
            leading_bits(__funnelshift_l(swap_bytes(low), swap_bytes(high), lead), remaining));
    }

    __device__ void append(unsigned at, uint32_t value, unsigned width)
    {
        if (threadIdx.x == 0) {
            uint64_t placed = uint64_t(value) << (64 - width - at % 32);
            data[at / 32] |= swap_bytes(uint32_t(placed >> 32));
            data[at / 32 + 1] |= swap_bytes(uint32_t(placed));
        }
        __syncthreads();
    }

    /* Adds this order's share. True, with the whole CRC, for the last order to do so. */
    __device__ bool sum_transport_crc(const Tables *tables)
    {
        const ldpc_encode_task &task = order.task;
        unsigned long long sum = team_transport_crc(tables, task.input, task.transport_bytes,
                                                    order.share, order.shares, THREADS);
        bool last = false;
        if (threadIdx.x == 0) {
            sum |= 1ULL << (32 + order.share);
            sum ^= atomicXor(order.transport_sum, sum);
            last = __popc(sum >> 32) == order.shares;
            if (last)
                *order.transport_sum = 0;
            transport_crc = uint32_t(sum);
        }
        return __syncthreads_or(last);
    }

    __device__ void attach_crcs(const Tables *tables)
    {
        const ldpc_encode_task &task = order.task;
        unsigned crc = task.block.code.crc;
        unsigned count = task.input_bits;
        if (task.transport_bytes) {
            append(count, transport_crc, nr_crc_bits(PHYD_CRC_24A));
            count += nr_crc_bits(PHYD_CRC_24A);
        }
        if (count < nr_data_bits(&task.block.code))
            append(count, team_xor(BlockCrc(tables, count, crc).warp_share(data), THREADS),
                   nr_crc_bits(crc));
    }

    /* Check z over some of a row's edges. */
    __device__ unsigned partial_check(unsigned first, unsigned end, unsigned z) const
    {
        unsigned sum = 0;
#pragma unroll 8
        for (unsigned edge = first; edge < end; edge++)
            sum ^= bits[graph.bit_of(edge, z)];
        return sum;
    }

    /* The sum of the core rows leaves one shift of the first parity column, as two of its three
     * edges cancel. Each of the next three columns is then the last, unshifted edge of a row. */
    __device__ void add_core_parity(unsigned z, bool active)
    {
        const unsigned block_bits = nr_block_bits(&order.task.block.code);
        unsigned first_parity[NR_CORE_ROWS], data_sums[NR_CORE_ROWS];
        if (active) {
            unsigned sum = 0, bit = 0;
#pragma unroll
            for (unsigned row = 0; row < NR_CORE_ROWS; row++) {
                /* A core row ends in two or three parity edges. */
                unsigned edge = graph.row_start[row + 1] - 3;
                edge += graph.edges[edge].x < block_bits;
                first_parity[row] = edge;
                data_sums[row] = partial_check(graph.row_start[row], edge, z);
                sum ^= data_sums[row];
                bit ^= graph.edges[edge].x == block_bits ? graph.bit_of(edge, z) : 0;
            }
            bits[bit] = sum;
        }
        __syncthreads();
        if (active) {
#pragma unroll
            for (unsigned row = 0; row < NR_CORE_ROWS - 1; row++)
                bits[block_bits + (row + 1) * lifting() + z] =
                    data_sums[row] ^
                    partial_check(first_parity[row], graph.row_start[row + 1] - 1, z);
        }
        __syncthreads();
    }

    __device__ void add_parity()
    {
        const ldpc_block &block = order.task.block;
        unsigned block_bits = nr_block_bits(&block.code);
        for (unsigned i = threadIdx.x; i < block_bits; i += THREADS)
            bits[i] = data[i / 32] >> (i % 32 ^ 7) & 1;
        __syncthreads();

        add_core_parity(threadIdx.x, threadIdx.x < lifting());

        /* The other rows depend on the core alone, so all threads share their checks. */
        unsigned core_bits = NR_CORE_ROWS * lifting();
        unsigned rows =
            nr_rows_reached(&block.code, nr_selection_reach(&block.selection, block.coded_bits));
        for (unsigned i = core_bits + threadIdx.x; i < rows * lifting(); i += THREADS) {
            unsigned row = i / lifting();
            bits[block_bits + i] =
                partial_check(graph.row_start[row], graph.row_start[row + 1] - 1, i % lifting());
        }
        __syncthreads();
    }

    __device__ void send(const Tables *tables)
    {
        const ldpc_block block = order.task.block;
        const uint8_t *buffer = bits + NR_PUNCTURED_COLUMNS * lifting();
        SentOrder sent(block);
        auto source = [&](unsigned index) {
            uint32_t word = 0;
            sent.seek(index);
#pragma unroll 8
            for (unsigned i = 0; i < 32; i++)
                word = __funnelshift_r(word, buffer[sent.next()], 1);
            return __brev(word ^ scrambling_bits(tables, block, index));
        };
        write_bits({order.task.output, block.first_coded_bit, block.coded_bits,
                    (block.flags & LDPC_LSB_FIRST) != 0},
                   source, output_edges, THREADS);
    }
};

__device__ void encode_block(const Tables *tables, const Orders<EncodeOrder> &singles,
                             unsigned single_count, const EncodeOrder *crews)
{
    __shared__ Encoder encoder;
    if (threadIdx.x < 2)
        encoder.output_edges[threadIdx.x] = 0;
    if (blockIdx.x < single_count) {
        fetch_order(&encoder.order, singles);
    } else {
        fetch(&encoder.order, crews + (blockIdx.x - single_count) / CREW_BLOCKS);
        encoder.take_own_part((blockIdx.x - single_count) % CREW_BLOCKS);
    }
    if (encoder.order.task.transport_bytes && !encoder.sum_transport_crc(tables))
        return;
    /* The data crosses the bus while the graph loads. */
    uint32_t word = encoder.read_data();
    encoder.graph.load(tables, encoder.order.task.block.code, THREADS);
    if (threadIdx.x < DATA_WORDS)
        encoder.data[threadIdx.x] = word;
    __syncthreads();
    encoder.attach_crcs(tables);
    encoder.add_parity();
    encoder.send(tables);
    report_passed(encoder.order.report, encoder.output_edges);
}

__global__ void __launch_bounds__(THREADS, 2)
    encode(const Tables *tables, const __grid_constant__ Orders<EncodeOrder> singles,
           unsigned single_count, const EncodeOrder *crews)
{
    if (singles.all)
        encode_block(tables, singles, single_count, crews);
#if __CUDA_ARCH__ >= 900
    /* It needs nothing from the decoder before it, but the stream must not end before that does. */
    if (blockIdx.x == gridDim.x - 1)
        cudaGridDependencySynchronize();
#endif
}

} // namespace

cudaError_t encode_load()
{
    return load_kernel(encode, 0, 0);
}

cudaError_t encode_launch(const Tables *tables, const EncodeLaunch &launch, bool starts_early,
                          cudaStream_t stream)
{
    const EncodeOrders &singles = launch.singles, &crews = launch.crews;
    return launch_kernel(encode, {launch.blocks(), THREADS, 0, starts_early}, stream, tables,
                         Orders<EncodeOrder>(singles.orders, singles.count, singles.staged),
                         singles.count, crews.staged ? crews.staged : crews.orders);
}

} // namespace ldpc
