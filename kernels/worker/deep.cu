/* The worker of deep passes. They are rare and rate-limited, so for a large block it walks the
 * graph in loops, and keeps its messages in far memory, a byte for each edge and z. */
#include "kernels/ldpc/cuda/decode_small.cuh"
#include "kernels/ldpc/cuda/lifted_graph.cuh"
#include "kernels/worker/worker.cuh"

namespace gpu
{
namespace
{

/* A large Zc is a multiple of 8, so a row's lanes are whole warps. The largest rows take three
 * turns. */
constexpr unsigned THREADS = CHECK_LANES * NR_MAX_LIFTING / 3;
constexpr unsigned PADDING_START = NR_MAX_COLUMNS * NR_MAX_LIFTING;
constexpr unsigned NEAR_BYTES = (PADDING_START + THREADS) * sizeof(uint16_t);
constexpr unsigned FAR_BYTES = LDPC_MAX_EDGES * NR_MAX_LIFTING;
static_assert(small_threads(LARGEST_SMALL_LIFTING) <= THREADS && sizeof(SmallMemory) <= NEAR_BYTES);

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
            team_sync(threads);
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
        return !team_any(failed, threads);
    }
};

struct LargeDesk {
    Verdict<1> verdict;
    LiftedGraph graph;
};

__device__ __noinline__ void decode_large()
{
    auto &[verdict, graph] = beside_desk<LargeDesk>();
    const ldpc_decode_task &task = desk().order.decode;
    const nr_code code = task.block.code;
    uint16_t *posteriors = near_memory<uint16_t>();
    int8_t *messages = far_memory<int8_t, NEAR_BYTES, FAR_BYTES>();
    verdict.clear();
    for (unsigned i = threadIdx.x; i < LDPC_MAX_EDGES * code.lifting / sizeof(uint2); i += THREADS)
        reinterpret_cast<uint2 *>(messages)[i] = {};
    graph.load(desk().launch.tables, code, THREADS,
               [&](unsigned column) { return column * code.lifting; });
    bool any_prior = load_deep_priors(task, posteriors, THREADS);
    posteriors[PADDING_START + threadIdx.x] = BoxPlus::PADDING;
    if (threadIdx.x == 0)
        verdict.blocks[0] = recovered_of(task, any_prior, true);
    __syncthreads();

    const unsigned threads = min(CHECK_LANES * code.lifting, THREADS);
    LargeChecks checks = {graph, posteriors, messages, code.base_graph, threads};
    if (is_in_team(threads))
        decode_one(checks, verdict, posteriors, threads);
}

__global__ void __launch_bounds__(THREADS, 1) deep_worker(const __grid_constant__ Launch launch)
{
    work(launch, [] {
        if (is_small(desk().order.decode.block, THREADS))
            decode_small<BoxPlus, THREADS>();
        else
            decode_large();
    });
}

} // namespace

const WorkerKernel DEEP_WORKER = {deep_worker, THREADS, NEAR_BYTES, FAR_BYTES};

} // namespace gpu
