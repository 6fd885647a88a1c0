/* Rate recovery of an order's large code blocks. Their LLRs are staged in
 * near memory. Far memory has one block's sums, and then both blocks' priors. */
#ifndef KERNELS_LDPC_CUDA_RECOVER_LARGE_CUH
#define KERNELS_LDPC_CUDA_RECOVER_LARGE_CUH

#include "kernels/ldpc/cuda/recover_direct.cuh"
#include "kernels/ldpc/cuda/verdict.cuh"
#include "kernels/worker/worker.cuh"

namespace gpu
{

/* Past the lanes of the largest decoder too, which have 109 words each. */
constexpr unsigned PRIORS_OFFSET = 109 * 4 * NR_MAX_LIFTING - FAST_NEAR_BYTES;
constexpr unsigned PRIORS_BYTES = prior_groups(22, NR_MAX_ROWS) * NR_MAX_LIFTING * sizeof(uint2);
static_assert(PRIORS_OFFSET + MOST_DECODES * PRIORS_BYTES <= FAST_FAR_BYTES);
static_assert(sums_bytes(NR_MAX_BUFFER_BITS) <= PRIORS_OFFSET);
static_assert(NR_MAX_BUFFER_BITS * sizeof(int16_t) <= MOST_STAGED_BYTES,
              "a direct round is staged");

struct LargeDesk {
    ldpc_decode_task tasks[MOST_DECODES];
    Verdict<MOST_DECODES> verdict;
    uint4 shifts[DECODER_SHIFTS / 4];
    uint8_t prior_of_llr[MOST_DECODES][2 * 128 + 1];
};

__device__ inline LargeDesk &large_desk()
{
    return beside_desk<LargeDesk>();
}

template <class T>
__device__ inline T *fast_far_memory(unsigned offset = 0)
{
    return far_memory<T, FAST_NEAR_BYTES, FAST_FAR_BYTES>(offset);
}

__device__ inline uint2 *priors_of(unsigned index)
{
    return fast_far_memory<uint2>(PRIORS_OFFSET + index * PRIORS_BYTES);
}

/* Before a barrier. `llrs` is where the order's are to be read. */
__device__ inline void unfold_tasks(const void *llrs)
{
    const Order &order = desk().order;
    const unsigned index = FAST_THREADS - 1 - threadIdx.x;
    if (index >= order.count)
        return;
    ldpc_decode_task first = order.decode;
    first.llrs = llrs;
    ldpc_decode_task task = first;
    ldpc_run_move_decode(order.uncoded_step_bits, index, order.second_page, &first, &task);
    large_desk().tasks[index] = task;
}

/* A thread takes one bit of each of eight columns. `kept`, if any, gets the soft bits too. */
template <class SoftBits, class Scaling>
__device__ void write_priors(unsigned index, Team team, const Scale &scale,
                             const SoftBits &soft_bits, Scaling prior_of, ldpc_soft *kept)
{
    const ldpc_decode_task &task = large_desk().tasks[index];
    const unsigned lifting = task.block.code.lifting, soft_count = task.soft_count;
    const unsigned groups = prior_groups(nr_info_columns(task.block.code.base_graph),
                                         nr_rows_reached(&task.block.code, soft_count));
    const unsigned inverse_lifting = UINT32_MAX / lifting + 1;
    uint2 *priors = priors_of(index);
#pragma unroll 1
    for (unsigned at = team.rank; at < groups * lifting; at += team.size) {
        unsigned position = at + __umulhi(at, inverse_lifting) * (GROUP_COLUMNS - 1) * lifting;
        int soft[GROUP_COLUMNS];
        soft_bits(position, soft);
        uint32_t words[2] = {};
#pragma unroll
        for (unsigned i = 0; i < GROUP_COLUMNS; i++)
            words[i / 4] += prior_of(soft[i]) << i % 4 * 8;
        priors[at] = {words[0], words[1]};
        if (kept)
            store_strided(kept->bits, position, lifting, soft_count, soft,
                          [](int bit) { return bit; });
    }
    if (team.rank == team.size - 1) {
        large_desk().verdict.blocks[index] = recovered_of(task, scale.rule.multiplier, scale.heard);
        if (kept)
            kept->halvings = 0;
    }
}

/* The blocks of a pair go side by side, since much of the time is in waiting. */
template <class Llr>
__device__ void recover_directly(unsigned offset)
{
    const unsigned size = desk().order.count == 1 ? FAST_THREADS : FAST_THREADS / MOST_DECODES;
    const unsigned index = threadIdx.x >= size;
    const Team team = {threadIdx.x - index * size, size, index};
    const ldpc_decode_task &task = large_desk().tasks[index];
    DirectRound<Llr> round(task.block, offset + index * llr_bytes(task.block),
                           fast_far_memory<uint32_t>(index * NR_MAX_BUFFER_BITS / 8));
    Scale scale = team_scale(round.measure(team), task.block.code, team);
    even_out(
        scale.rule, task.block.code, task.block.coded_bits,
        [&](unsigned sent) { return round.llr(sent); }, team);
    if constexpr (sizeof(Llr) == 1) {
        /* A look-up is cheaper than scaling. */
        uint8_t *prior_of = large_desk().prior_of_llr[index] + 128;
#pragma unroll 1
        for (int llr = int(team.rank) - 128; llr <= 128; llr += int(team.size))
            prior_of[llr] = scale(llr);
        team_sync(team.size, team.number);
        write_priors(
            index, team, scale, round, [&](int llr) { return prior_of[llr]; }, task.soft);
    } else {
        write_priors(index, team, scale, round, scale, task.soft);
    }
}

__device__ inline void recover_by_sums(unsigned index)
{
    const ldpc_decode_task &task = large_desk().tasks[index];
    const unsigned lifting = task.block.code.lifting, soft_count = task.soft_count;
    int32_t *sums = fast_far_memory<int32_t>();
    Scale scale = recover_soft_bits<GROUP_COLUMNS>(task, sums, FAST_THREADS);
    auto soft_bits = [&](unsigned position, int(&soft)[GROUP_COLUMNS]) {
#pragma unroll
        for (unsigned i = 0; i < GROUP_COLUMNS; i++, position += lifting)
            soft[i] = position < soft_count ? sums[spread(position)] : 0;
    };
    write_priors(index, {threadIdx.x, FAST_THREADS}, scale, soft_bits, scale, nullptr);
}

/* Returns the offset of the order's LLRs in near memory, if they fit there. */
__device__ inline unsigned stage_llrs()
{
    const Order &order = desk().order;
    const unsigned bytes = order.count * llr_bytes(order.decode.block);
    if (bytes > MOST_STAGED_BYTES) {
        unfold_tasks(order.decode.llrs);
        __syncthreads();
        return 0;
    }
    turnstile &bus = desk().launch.ring.board->bus;
    if (order.is_paced)
        bus.enter(GPU_BUS_WINDOW, bytes);
    unsigned offset =
        BUS_LINE_BYTES + begin_staging(near_memory(BUS_LINE_BYTES), order.decode.llrs, bytes);
    if (threadIdx.x == FAST_THREADS - 1)
        *near_memory<uint4>() = {}; /* for DirectRound */
    unfold_tasks(near_memory(offset));
    ask_for_next_order();
    await_staging<1>();
    if (order.is_paced)
        bus.leave_with(bytes);
    return offset;
}

/* Fills the verdict's blocks and the priors, and ends in a barrier. */
static __device__ __noinline__ void recover_large()
{
    large_desk().verdict.clear();
    const unsigned offset = stage_llrs();
    const Order &order = desk().order;
    if (!is_direct(order.decode)) {
#pragma unroll 1
        for (unsigned index = 0; index < order.count; index++) {
            recover_by_sums(index);
            __syncthreads();
        }
        return;
    }
    if (order.decode.block.flags & LDPC_LLR_I16)
        recover_directly<int16_t>(offset);
    else
        recover_directly<int8_t>(offset);
    __syncthreads();
}

} // namespace gpu

#endif
