/* The deep pass of a large code block. It is rare and rate-limited, so it walks the graph in loops
 * and keeps its messages in device memory, a byte for each edge and z. */
#include "kernels/ldpc/cuda/deep.cuh"
#include "kernels/ldpc/cuda/lifted_graph.cuh"

namespace ldpc
{
namespace
{

/* Zc is a multiple of 8, so a row's lanes are whole warps. The largest rows take two turns. */
constexpr unsigned MOST_THREADS = CHECK_LANES * NR_MAX_LIFTING / 2;
constexpr unsigned PADDING_START = NR_MAX_COLUMNS * NR_MAX_LIFTING;
constexpr size_t SHARED_BYTES = (PADDING_START + MOST_THREADS) * sizeof(uint16_t);

__constant__ uint8_t ROW_ORDERS[2][NR_MAX_ROWS] = {{LDPC_BG1_ROW_ORDER}, {LDPC_BG2_ROW_ORDER}};

struct LargeChecks {
    const LiftedGraph &graph;
    uint16_t *posteriors;
    int8_t *messages;
    unsigned base_graph, threads;

    /* A lane with fewer than EDGES edges is padded. */
    template <unsigned EDGES>
    __device__ void update_row(unsigned first, unsigned end)
    {
        for (unsigned lane = threadIdx.x; lane < CHECK_LANES * graph.lifting; lane += threads) {
            unsigned z = lane / CHECK_LANES;
            unsigned own = first + lane % CHECK_LANES;
            int8_t *own_messages = messages + own * graph.lifting + z;
            EdgeState edges[EDGES];
#pragma unroll
            for (unsigned i = 0; i < EDGES; i++)
                edges[i] = own + CHECK_LANES * i < end
                               ? edge_state(graph.bit_of(own + CHECK_LANES * i, z),
                                            own_messages[CHECK_LANES * i * graph.lifting])
                               : edge_state(PADDING_START + threadIdx.x, 0);
            update_check<BoxPlus, EDGES>(posteriors, edges);
#pragma unroll
            for (unsigned i = 0; i < EDGES; i++)
                if (own + CHECK_LANES * i < end)
                    own_messages[CHECK_LANES * i * graph.lifting] = int8_t(edges[i]);
        }
    }

    __device__ void iterate(unsigned rows)
    {
        for (unsigned step = 0; step < nr_rows(base_graph); step++) {
            unsigned row = ROW_ORDERS[base_graph - 1][step];
            if (row >= rows)
                continue;
            unsigned first = graph.row_start[row], end = graph.row_start[row + 1];
            if (end - first <= CHECK_LANES)
                update_row<1>(first, end);
            else if (end - first <= 2 * CHECK_LANES)
                update_row<2>(first, end);
            else if (end - first <= 3 * CHECK_LANES)
                update_row<3>(first, end);
            else
                update_row<(LDPC_MAX_DEGREE + CHECK_LANES - 1) / CHECK_LANES>(first, end);
            __syncthreads();
        }
    }

    __device__ bool core_rows_hold() const
    {
        uint32_t failed = 0;
        for (unsigned check = threadIdx.x; check < NR_CORE_ROWS * graph.lifting; check += threads) {
            unsigned row = check / graph.lifting, z = check % graph.lifting;
            uint32_t sum = 0;
            for (unsigned edge = graph.row_start[row]; edge < graph.row_start[row + 1]; edge++)
                sum ^= posteriors[graph.bit_of(edge, z)];
            failed |= sum >> 15;
        }
        return !__syncthreads_or(failed);
    }
};

__host__ __device__ unsigned threads_for(unsigned lifting)
{
    return min_unsigned(CHECK_LANES * lifting, MOST_THREADS);
}

__global__ void __launch_bounds__(MOST_THREADS, 1)
    decode_deep(const Tables *tables, const __grid_constant__ Orders<DecodeOrder> orders)
{
    extern __shared__ uint16_t posteriors[];
    __shared__ DecodeOrder order;
    __shared__ Verdict<1> verdict;
    __shared__ LiftedGraph graph;
    if (!orders.all)
        return;
    verdict.clear();
    fetch_order(&order, orders);
    const nr_code code = order.task.block.code;
    const unsigned threads = threads_for(code.lifting);
    if (is_spare(threads))
        return;

    for (unsigned i = threadIdx.x; i < deep_message_bytes(code) / sizeof(uint2); i += threads)
        static_cast<uint2 *>(order.scratch)[i] = {};
    graph.load(tables, code, threads);
    bool any_prior = load_deep_priors(order.task, posteriors, threads);
    posteriors[PADDING_START + threadIdx.x] = BoxPlus::PADDING;
    if (threadIdx.x == 0)
        verdict.blocks[0] = recovered_of(order, any_prior, true);
    __syncthreads();

    LargeChecks checks = {graph, posteriors, static_cast<int8_t *>(order.scratch), code.base_graph,
                          threads};
    decode_one(tables, checks, verdict, posteriors, threads);
}

} // namespace

cudaError_t large_deep_load()
{
    return load_kernel(decode_deep, SHARED_BYTES, SHARED_BYTES);
}

cudaError_t large_deep_launch(const Tables *tables, const DecodeLaunch &launch, cudaStream_t stream)
{
    decode_deep<<<launch.count, threads_for(launch.lifting), SHARED_BYTES, stream>>>(
        tables, {launch.orders, launch.count});
    return cudaGetLastError();
}

} // namespace ldpc
