/* One thread block recovers one large code block, and leaves its priors to a decoder of pairs. */
#include <algorithm>

#include "kernels/ldpc/cuda/output.cuh"
#include "kernels/ldpc/cuda/recover_direct.cuh"

namespace ldpc
{
namespace
{

constexpr unsigned CROWD_BLOCKS = 256, CROWD_WORK_BYTES = 26 * 1024, CROWD_THREADS = 128;

/* A thread takes one bit of each column. `kept`, if any, gets the soft bits too. */
template <class SoftBits, class Scaling>
__device__ void write_priors(const DecodeOrder &order, const Scale &scale,
                             const SoftBits &soft_bits, Scaling prior_of, ldpc_soft *kept,
                             unsigned threads)
{
    const nr_code code = order.task.block.code;
    const unsigned soft_count = order.task.soft_count;
    const unsigned groups =
        prior_groups(nr_info_columns(code.base_graph), nr_rows_reached(&code, soft_count));

    uint2 *priors = static_cast<uint2 *>(order.scratch);

#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    if (threadIdx.x == 0) {
        *order.recovered = recovered_of(order, scale.rule.multiplier, scale.heard);
        if (kept)
            kept->halvings = 0;
    }
#pragma unroll 1
    for (unsigned z = threadIdx.x; z < code.lifting; z += threads)
#pragma unroll 1
        for (unsigned group = 0; group < groups; group++) {
            unsigned position = group * GROUP_COLUMNS * code.lifting + z;
            int soft[GROUP_COLUMNS];
            soft_bits(position, soft);
            uint32_t words[2] = {};
#pragma unroll
            for (unsigned i = 0; i < GROUP_COLUMNS; i++)
                words[i / 4] += prior_of(soft[i]) << i % 4 * 8;
            priors[group * code.lifting + z] = {words[0], words[1]};
            if (kept) {
#pragma unroll
                for (unsigned i = 0; i < GROUP_COLUMNS; i++)
                    if (position + i * code.lifting < soft_count)
                        kept->bits[position + i * code.lifting] = int16_t(soft[i]);
            }
        }
}

template <class Llr>
__device__ void recover_directly(const Tables *tables, const DecodeOrder &order, char *work,
                                 unsigned threads)
{
    DirectRound<Llr> round(order.task, work);
    Scale scale = team_scale(round.stage(tables, threads), order.task.block.code, threads);
    even_out(
        scale.rule, order.task.block.code, order.task.block.coded_bits,
        [&](unsigned sent) { return round.llr(sent); }, threads);
    if constexpr (sizeof(Llr) == 1) {
        /* A look-up is cheaper than scaling. */
        __shared__ uint8_t priors[2 * 128 + 1];
        for (int llr = threadIdx.x - 128; llr <= 128; llr += threads)
            priors[llr + 128] = scale(llr);
        __syncthreads();
        write_priors(
            order, scale, round, [&](int llr) { return priors[llr + 128]; }, order.task.soft,
            threads);
    } else {
        write_priors(order, scale, round, scale, order.task.soft, threads);
    }
}

__device__ void recover_by_sums(const Tables *tables, const DecodeOrder &order, int32_t *sums,
                                unsigned threads)
{
    const ldpc_decode_task &task = order.task;
    Scale scale = recover_soft_bits(tables, task, sums, threads);
    auto soft_bits = [&](unsigned position, int(&soft)[GROUP_COLUMNS]) {
#pragma unroll
        for (unsigned i = 0; i < GROUP_COLUMNS; i++, position += task.block.code.lifting)
            soft[i] = position < task.soft_count ? sums[spread(position)] : 0;
    };
    write_priors(order, scale, soft_bits, scale, nullptr, threads);
}

__device__ void recall(const DecodeOrder &order, unsigned threads)
{
    __shared__ uint32_t words[NR_MAX_BLOCK_BITS / 32 + 1];
    __shared__ uint8_t edges[2];
    const ldpc_decode_task &task = order.task;
    if (threadIdx.x < 2)
        edges[threadIdx.x] = 0;
    for (unsigned i = threadIdx.x; 32 * i < task.output_bits; i += threads)
        words[i] = reinterpret_cast<const uint32_t *>(task.kept_bits)[i];
    __syncthreads();
    write_bits({task.output, task.output_first_bit, task.output_bits, false}, WordSource{words},
               edges, threads);
    report_passed(order.report, edges);
}

#if __CUDA_ARCH__ >= 800
constexpr unsigned RESIDENT_BLOCKS = 3;
#else
constexpr unsigned RESIDENT_BLOCKS = 2; /* a multiprocessor has only 1024 threads */
#endif

template <bool SPILLED>
__global__ void __launch_bounds__(NR_MAX_LIFTING, RESIDENT_BLOCKS)
    recover(const Tables *tables, const __grid_constant__ Orders<DecodeOrder> orders,
            char *spilled_work, unsigned work_bytes)
{
    extern __shared__ int4 shared_work[];
    __shared__ DecodeOrder order;
    if (!orders.all)
        return;
    fetch_order(&order, orders);
    const ldpc_block &block = order.task.block;
    const unsigned threads = min(whole_warps(block.code.lifting), blockDim.x);
    if (is_spare(threads))
        return;

    char *work = SPILLED ? spilled_work + size_t(blockIdx.x) * work_bytes
                         : reinterpret_cast<char *>(shared_work);
    if (block.flags & LDPC_RECALL)
        recall(order, threads);
    else if (!is_direct(order.task))
        recover_by_sums(tables, order, reinterpret_cast<int32_t *>(work), threads);
    else if (block.flags & LDPC_LLR_I16)
        recover_directly<int16_t>(tables, order, work, threads);
    else
        recover_directly<int8_t>(tables, order, work, threads);
}

} // namespace

unsigned recover_work_bytes(const ldpc_decode_task &task)
{
    static_assert(4 * (NR_MAX_BUFFER_BITS + NR_MAX_BUFFER_BITS / 32) <= MOST_WORK_BYTES);
    if (task.block.flags & LDPC_RECALL)
        return 0;
    return is_direct(task) ? direct_bytes(task.block) : sums_bytes(task.soft_count);
}

cudaError_t recover_load(int *arch)
{
    if (cudaError_t error = load_kernel(recover<true>, 0, 0))
        return error;
    return load_kernel(recover<false>, SMALL_SHARED_WORK_BYTES, MOST_WORK_BYTES, arch);
}

cudaError_t recover_launch(const Tables *tables, const DecodeLaunch &launch, char *spilled_work,
                           cudaStream_t stream)
{
    Orders<DecodeOrder> orders(launch.orders, launch.count, launch.staged);
    /* A block spends its time waiting for its order and its LLRs. When there are many, small teams
     * let more of them wait at once, as far as shared memory allows. */
    bool crowded = launch.count >= CROWD_BLOCKS && launch.work_bytes <= CROWD_WORK_BYTES;
    unsigned threads = std::min(whole_warps(launch.lifting), crowded ? CROWD_THREADS : ~0U);
    if (spilled_work)
        recover<true>
            <<<launch.count, threads, 0, stream>>>(tables, orders, spilled_work, launch.work_bytes);
    else
        recover<false>
            <<<launch.count, threads, launch.work_bytes, stream>>>(tables, orders, nullptr, 0);
    return cudaGetLastError();
}

} // namespace ldpc
