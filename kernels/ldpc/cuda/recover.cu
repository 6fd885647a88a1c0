/* One thread block recovers one code block: it reads the LLRs once, where they lie, descrambles
 * them, sums them by position, adds the earlier rounds, and leaves the decoder its priors. */
#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cuda/output.cuh"
#include "kernels/ldpc/cuda/rate_matching.cuh"
#include "kernels/ldpc/cuda/scrambling.cuh"

namespace ldpc
{
namespace
{

constexpr unsigned THREADS = 512;

/* Threads scatter at strides that are powers of two. A spare word every 32 spreads them over the
 * banks of shared memory. */
__host__ __device__ unsigned spread(unsigned position)
{
    return position + position / 32;
}

/* Each thread takes aligned chunks of 16 bytes, so that the bus sees whole lines. */
template <class Llr, bool REPEATED>
__device__ void sum_round(const Tables *tables, const ldpc_decode_task &task, int32_t *sums)
{
    constexpr int CHUNK = sizeof(uint4) / sizeof(Llr);
    const ldpc_block block = task.block;
    int skipped = reinterpret_cast<uintptr_t>(task.llrs) % sizeof(uint4) / sizeof(Llr);
    const uint4 *chunks =
        reinterpret_cast<const uint4 *>(static_cast<const Llr *>(task.llrs) - skipped);
    unsigned chunk_count = divide_up(skipped + block.coded_bits, CHUNK);
    SentOrder sent(block);

    uint4 ahead = threadIdx.x < chunk_count ? chunks[threadIdx.x] : uint4{};
    for (unsigned chunk = threadIdx.x; chunk < chunk_count; chunk += THREADS) {
        Llr llrs[CHUNK];
        memcpy(llrs, &ahead, sizeof llrs);
        if (chunk + THREADS < chunk_count)
            ahead = chunks[chunk + THREADS];

        int start = int(chunk) * CHUNK - skipped;
        unsigned first = max(start, 0);
        uint32_t flips = scrambling_bits(tables, block, first) << (first - start);
        sent.seek(first);
#pragma unroll
        for (int i = 0; i < CHUNK; i++) {
            if (unsigned(start + i) >= block.coded_bits)
                continue;
            int llr = flips >> i & 1 ? -llrs[i] : llrs[i];
            int32_t *sum = sums + spread(sent.next());
            if (REPEATED)
                atomicAdd(sum, llr);
            else
                *sum = llr;
        }
    }
}

template <class Llr>
__device__ void sum_round(const Tables *tables, const ldpc_decode_task &task, int32_t *sums)
{
    if (task.block.coded_bits > task.block.selection.slots)
        sum_round<Llr, true>(tables, task, sums);
    else
        sum_round<Llr, false>(tables, task, sums);
}

struct Strength {
    uint32_t level_sum;
    uint32_t count; /* of the soft bits that are not zero */
    bool heard;     /* some sum of this round is not zero */
};

/* Turns the sums into soft bits, in place and wherever the task wants them. Gives this thread's
 * share of the strength. PLAIN is the common case: a first round with no gain and no soft_out. */
template <bool PLAIN>
__device__ Strength combine(const ldpc_decode_task &task, int32_t *sums)
{
    constexpr unsigned FLOAT_ONE_LEVEL = 16 * 127;
    const nr_selection selection = task.block.selection;
    const unsigned count = task.soft_count;
    int16_t *kept = task.soft;
    Strength strength = {};

#pragma unroll 2
    for (unsigned at = threadIdx.x; at < count; at += THREADS) {
        int sum = sums[spread(at)];
        int soft = max(min(sum, INT16_MAX), -INT16_MAX);
        if (!PLAIN) {
            bool filler = at - selection.filler_start < selection.filler_count;
            int earlier = at < task.soft_in_count && !filler ? task.soft_in[at] : 0;
            soft = ldpc_combine(earlier, sum, task.gain);
            if (task.soft_out)
                task.soft_out[at] = soft;
        }
        sums[spread(at)] = soft;
        if (kept)
            kept[at] = soft;
        strength.heard |= sum != 0;
        if (soft) {
            strength.level_sum += (__float_as_uint(abs(soft)) >> 19) - FLOAT_ONE_LEVEL;
            strength.count++;
        }
    }

    if (!PLAIN && task.soft_out) {
        for (unsigned at = count + threadIdx.x; at < task.block.code.buffer_bits; at += THREADS)
            task.soft_out[at] = 0;
        /* The report comes from another kernel, and must not overtake these. */
        __threadfence_system();
    }
    return strength;
}

/* `priors` gets whole words, and `sums` is zero up to the last of them. */
__device__ void write_priors(uint8_t *priors, const int32_t *sums, unsigned positions,
                             unsigned multiplier)
{
    for (unsigned at = 4 * threadIdx.x; at < positions; at += 4 * THREADS) {
        uint32_t word = 0;
#pragma unroll
        for (unsigned i = 0; i < 4; i++)
            word += (ldpc_prior(sums[spread(at) + i], multiplier) + PRIOR_BIAS) << 8 * i;
        *reinterpret_cast<uint32_t *>(priors + at) = word;
    }
}

__device__ void recall(const RecoverOrder &order)
{
    __shared__ uint32_t words[NR_MAX_BLOCK_BITS / 32 + 1];
    __shared__ ldpc_result result;
    const ldpc_decode_task &task = order.task;
    if (threadIdx.x == 0)
        result = {0, LDPC_PASSED, 0, {0, 0}};
    if (32 * threadIdx.x < task.output_bits)
        words[threadIdx.x] = swap_bytes(reinterpret_cast<uint32_t *>(task.kept_bits)[threadIdx.x]);
    __syncthreads();
    write_bits({task.output, task.output_first_bit, task.output_bits, false}, WordSource{words},
               result.edges, THREADS);
    __syncthreads();
    if (threadIdx.x == 0)
        publish(order.report, result);
}

__device__ void recover_block(const Tables *tables, const RecoverOrder &order, int32_t *sums)
{
    const ldpc_decode_task &task = order.task;
    const nr_code &code = task.block.code;
    unsigned rows = nr_rows_reached(&code, task.soft_count);
    unsigned positions = recovered_positions(task);

    for (unsigned i = threadIdx.x; 4 * i < spread(positions); i += THREADS)
        reinterpret_cast<int4 *>(sums)[i] = {};
    __syncthreads();

    if (task.block.flags & LDPC_LLR_I16)
        sum_round<int16_t>(tables, task, sums);
    else
        sum_round<int8_t>(tables, task, sums);
    __syncthreads();

    bool plain = task.soft_in_count == 0 && task.gain == PHYD_GAIN_ONE && !task.soft_out;
    Strength mine = plain ? combine<true>(task, sums) : combine<false>(task, sums);
    bool heard = __syncthreads_or(mine.heard);
    uint32_t level_sum = warp_sum(share_among_warps(warp_sum(mine.level_sum), THREADS));
    uint32_t count = warp_sum(share_among_warps(warp_sum(mine.count), THREADS));
    write_priors(order.priors, sums, positions,
                 count ? ldpc_multiplier(level_sum, count, nr_data_bits(&code)) : 0);

    if (threadIdx.x == 0)
        *order.recovered = {order.priors,
                            task.output,
                            task.kept_bits,
                            order.report,
                            code,
                            task.output_first_bit,
                            task.output_bits,
                            task.transport_bits,
                            uint8_t(rows),
                            uint8_t(count ? task.max_iterations : 0),
                            !(task.block.flags & LDPC_NO_EARLY_STOP),
                            heard,
                            order.has_partner};
}

template <bool SPILLED>
__global__ void __launch_bounds__(THREADS, 2)
    recover(const Tables *tables, const RecoverOrder *orders, int32_t *spilled_sums,
            unsigned sums_words)
{
    extern __shared__ int4 shared_sums[];
    __shared__ RecoverOrder order;
    if (!orders)
        return;
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    fetch(&order, orders + blockIdx.x);
    if (order.task.block.flags & LDPC_RECALL)
        recall(order);
    else if (SPILLED)
        recover_block(tables, order, spilled_sums + size_t(blockIdx.x) * sums_words);
    else
        recover_block(tables, order, reinterpret_cast<int32_t *>(shared_sums));
}

} // namespace

size_t recover_sums_bytes(unsigned positions)
{
    return divide_up(spread(positions), 4) * sizeof(int4);
}

cudaError_t recover_load(int *arch)
{
    if (cudaError_t error = load_kernel(recover<true>, 0, 0))
        return error;
    return load_kernel(recover<false>, SMALL_SHARED_SUMS_BYTES,
                       recover_sums_bytes(NR_MAX_BUFFER_BITS), arch);
}

cudaError_t recover_launch(const Tables *tables, const RecoverOrder *orders, unsigned count,
                           unsigned positions, int32_t *spilled_sums, cudaStream_t stream)
{
    size_t bytes = recover_sums_bytes(positions);
    if (spilled_sums)
        recover<true><<<count, THREADS, 0, stream>>>(tables, orders, spilled_sums, bytes / 4);
    else
        recover<false><<<count, THREADS, bytes, stream>>>(tables, orders, nullptr, 0);
    return cudaGetLastError();
}

} // namespace ldpc
