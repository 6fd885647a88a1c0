/* The worker of all but deep passes. One kernel holds the encoder, every decoder and the
 * gangs' work, so that no order waits for another sort's turn. */
#include "kernels/ldpc/cuda/decode_large.cuh"
#include "kernels/ldpc/cuda/decode_small.cuh"
#include "kernels/ldpc/cuda/encode.cuh"
#include "kernels/ldpc/cuda/lane_pair.cuh"
#include "kernels/ldpc/cuda/lane_single.cuh"
#include "kernels/worker/gang_sorts.cuh"

namespace gpu
{
namespace
{

template <class... Lanes>
__device__ inline void decode_with_first_fit()
{
    const Recovered &block = large_desk().verdict.blocks[0];
    const unsigned base_graph = block.code.base_graph, rows = block.rows;
    ((base_graph == Lanes::BASE_GRAPH && rows <= Lanes::ROWS && (decode_large<Lanes>(), true)) ||
     ...);
}

__device__ inline void decode()
{
    recover_large();
    if (desk().order.count == 1)
        decode_with_first_fit<SingleLane<1, 6, 4>, SingleLane<1, 13, 2>, SingleLane<1, 46, 0, 22>,
                              SingleLane<2, 42, 4>>();
    else
        decode_with_first_fit<PairLane<PairShape<1, 6, 6>>, PairLane<PairShape<1, 13, 5>>,
                              PairLane<PairShape<1, 46, 0, Storage::SHARED>>,
                              PairLane<PairShape<2, 42, 10>>>();
}

__device__ __noinline__ void recall()
{
    auto &edges = large_desk().verdict.edges;
    large_desk().verdict.clear();
    unfold_tasks(nullptr);
    __syncthreads();
    for (unsigned i = 0; i < desk().order.count; i++) {
        const ldpc_decode_task &task = large_desk().tasks[i];
        write_bits({task.output, task.output_first_bit, task.output_bits, false},
                   WordSource{reinterpret_cast<const uint32_t *>(task.kept_bits)}, edges[i],
                   {threadIdx.x, FAST_THREADS});
    }
    report_passed(edges);
}

__device__ inline void work_in_gang()
{
    join_gang();
    const uint8_t no_edges[1][2] = {};
    report_passed(no_edges);
}

__global__ void __launch_bounds__(FAST_THREADS, 1)
    fast_worker(const __grid_constant__ Launch launch)
{
    work(launch, [] {
        const ldpc_block &block = desk().order.decode.block;
        if (desk().order.is_encode)
            encode();
        else if (desk().order.is_gang)
            work_in_gang();
        else if (block.flags & LDPC_RECALL)
            recall();
        else if (is_small(block, FAST_THREADS))
            decode_small<MinSum, FAST_THREADS>();
        else
            decode();
    });
}

static_assert(sizeof(Encoder) <= FAST_NEAR_BYTES && sizeof(SmallMemory) <= FAST_NEAR_BYTES);

} // namespace

const WorkerKernel FAST_WORKER = {fast_worker, FAST_THREADS, FAST_NEAR_BYTES, FAST_FAR_BYTES};

} // namespace gpu
