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
    SentIndices sent_indices;
    Scale scales[MOST_DECODES];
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
    large_desk().verdict.blocks[index] = recovered_of(task, true, true);
}

/* A thread takes one bit of each of eight columns: visit(at, position) has their place among the
 * priors, and the position of the first. */
template <class Visit>
__device__ inline void for_each_group(Visit visit)
{
    const Recovered &block = large_desk().verdict.blocks[0];
    const unsigned lifting = block.code.lifting;
    const unsigned groups = prior_groups(nr_info_columns(block.code.base_graph), block.rows);
    const unsigned inverse_lifting = UINT32_MAX / lifting + 1;
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < groups * lifting; at += FAST_THREADS)
        visit(at, at + __umulhi(at, inverse_lifting) * (GROUP_COLUMNS - 1) * lifting);
}

template <class Scaling>
__device__ inline uint2 scale_group(const int (&soft)[GROUP_COLUMNS], Scaling prior_of)
{
    uint32_t words[2] = {};
#pragma unroll
    for (unsigned i = 0; i < GROUP_COLUMNS; i++)
        words[i / 4] += prior_of(soft[i]) << i % 4 * 8;
    return {words[0], words[1]};
}

/* By one thread. */
__device__ inline void note_scale(unsigned index, const Scale &scale)
{
    Recovered &block = large_desk().verdict.blocks[index];
    large_desk().scales[index] = scale;
    block.heard = scale.heard;
    if (!scale.rule.multiplier)
        block.max_iterations = 0;
}

template <class Llr>
__device__ inline DirectRound<Llr> direct_round(unsigned index, unsigned offset)
{
    const ldpc_block &block = large_desk().tasks[index].block;
    return {block, offset + index * llr_bytes(block),
            fast_far_memory<uint32_t>(index * NR_MAX_BUFFER_BITS / 8)};
}

/* The blocks of a pair go side by side, since much of the time is in waiting. */
template <class Llr>
__device__ void find_scales(unsigned offset)
{
    const unsigned size = desk().order.count == 1 ? FAST_THREADS : FAST_THREADS / MOST_DECODES;
    const unsigned index = threadIdx.x >= size;
    const Team team = {threadIdx.x - index * size, size, index};
    const ldpc_decode_task &task = large_desk().tasks[index];
    DirectRound<Llr> round = direct_round<Llr>(index, offset);
    Scale scale = team_scale(round.measure(team), task.block.code, team);
    even_out(
        scale.rule, task.block.code, task.block.coded_bits,
        [&](unsigned sent) { return round.llr(sent); }, team);
    if constexpr (sizeof(Llr) == 1) {
        /* A look-up is cheaper than scaling. */
#pragma unroll 1
        for (unsigned i = team.rank; i <= 2 * 128; i += team.size)
            large_desk().prior_of_llr[index][i] = scale(int(i) - 128);
    }
    if (team.rank == team.size - 1) {
        note_scale(index, scale);
        if (task.soft)
            task.soft->halvings = 0;
    }
}

template <class Llr>
__device__ void recover_directly(unsigned offset)
{
    find_scales<Llr>(offset);
    __syncthreads();

    const LargeDesk &large = large_desk();
    const SentIndices sent_indices = large.sent_indices;
    const DirectRound<Llr> rounds[] = {direct_round<Llr>(0, offset), direct_round<Llr>(1, offset)};
    const Scale scales[] = {large.scales[0], large.scales[1]};
    const unsigned count = desk().order.count, lifting = large.tasks[0].block.code.lifting;
    const unsigned soft_count = large.tasks[0].soft_count;
    for_each_group([&](unsigned at, unsigned position) {
        unsigned sent[GROUP_COLUMNS];
        sent_indices(position, sent);
        all_of<MOST_DECODES>([&](auto index) {
            ldpc_soft *kept = large.tasks[index].soft;
            int soft[GROUP_COLUMNS];
            rounds[index](sent, soft);
            priors_of(index)[at] = scale_group(soft, [&](int llr) -> unsigned {
                return sizeof(Llr) == 1 ? large.prior_of_llr[index][128 + llr] : scales[index](llr);
            });
            if (kept)
                store_strided(kept->bits, position, lifting, soft_count, soft,
                              [](int bit) { return bit; });
            return index + 1 < count;
        });
    });
}

__device__ inline void recover_by_sums(unsigned index)
{
    const ldpc_decode_task &task = large_desk().tasks[index];
    const unsigned lifting = task.block.code.lifting, soft_count = task.soft_count;
    int32_t *sums = fast_far_memory<int32_t>();
    const Scale scale = recover_soft_bits<GROUP_COLUMNS>(task, sums, FAST_THREADS);
    if (threadIdx.x == FAST_THREADS - 1)
        note_scale(index, scale);
    for_each_group([&](unsigned at, unsigned position) {
        int soft[GROUP_COLUMNS];
#pragma unroll
        for (unsigned i = 0; i < GROUP_COLUMNS; i++, position += lifting)
            soft[i] = position < soft_count ? sums[spread(position)] : 0;
        priors_of(index)[at] = scale_group(soft, scale);
    });
}

/* Each edge's shift in bytes, for a SingleLane. */
__device__ inline void look_up_shifts(const nr_code &code, unsigned index)
{
    const unsigned lifting = code.lifting;
    ushort4 v =
        desk().launch.tables->decoder_shifts[code.base_graph - 1][lifting_set(lifting)][index];
    large_desk().shifts[index] = {v.x % lifting * 2, v.y % lifting * 2, v.z % lifting * 2,
                                  v.w % lifting * 2};
}

/* What needs no LLRs, each part in warps of its own. The first warp asks for the next order. */
__device__ inline void prepare(const void *llrs)
{
    const ldpc_block &block = desk().order.decode.block;
    unfold_tasks(llrs);
    if (threadIdx.x == WARP) {
        large_desk().sent_indices = SentIndices(block);
        *near_memory<uint32_t>(STAGED_ZERO) = 0;
    }
    if (unsigned index = threadIdx.x - 2 * WARP;
        index < DECODER_SHIFTS / 4 && desk().order.count == 1)
        look_up_shifts(block.code, index);
}

/* Returns the offset of the order's LLRs in near memory, if they fit there. */
__device__ inline unsigned stage_llrs()
{
    const Order &order = desk().order;
    const unsigned bytes = order.count * llr_bytes(order.decode.block);
    if (bytes > MOST_STAGED_BYTES) {
        prepare(order.decode.llrs);
        __syncthreads();
        return 0;
    }
    turnstile &bus = desk().launch.ring.board->bus;
    if (order.is_paced)
        bus.enter(GPU_BUS_WINDOW, bytes);
    unsigned offset = begin_staging(near_memory(), order.decode.llrs, bytes);
    prepare(near_memory(offset));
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
