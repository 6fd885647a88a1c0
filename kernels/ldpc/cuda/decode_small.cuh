/* One worker takes a small code block from its LLRs to its report. Its time goes in waiting, not in
 * arithmetic, so each thread keeps its few edges in registers and does little between barriers. */
#ifndef KERNELS_LDPC_CUDA_DECODE_SMALL_CUH
#define KERNELS_LDPC_CUDA_DECODE_SMALL_CUH

#include "kernels/ldpc/cuda/deep.cuh"

namespace gpu
{

/* In near memory. */
struct SmallMemory {
    int4 sums[sums_bytes(66 * LARGEST_SMALL_LIFTING) / sizeof(int4)];
    uint16_t posteriors[SMALL_POSTERIORS];
    Verdict<1> verdict;
};

constexpr unsigned MOST_CHUNKS = SMALL_SCHEDULE<1>.chunks();
static_assert(MOST_CHUNKS >= SMALL_SCHEDULE<2>.chunks());

template <class Rule, unsigned BASE_GRAPH>
class SmallChecks
{
  public:
    __device__ SmallChecks(uint16_t *posteriors, const uint4 (&offsets)[MOST_CHUNKS],
                           unsigned threads)
        : posteriors(posteriors), threads(threads)
    {
#pragma unroll
        for (unsigned step = 0; step < STEPS; step++) {
            uint32_t two = (&offsets[step / 8].x)[step / 2 % 4];
            edges[step] = step % 2 ? two & 0xffff0000 : two << 16;
        }
    }

    __device__ void iterate(unsigned rows)
    {
        unrolled<LAYERS>([&](auto index) {
            constexpr SmallSchedule::Layer LAYER = SMALL_SCHEDULE<BASE_GRAPH>.layers[index];
            if (LAYER.lowest_row >= NR_CORE_ROWS && LAYER.lowest_row >= rows)
                return;
            update_check<Rule, LAYER.steps>(posteriors, edges + LAYER.first_step);
            team_sync(threads);
        });
    }

    /* A core row shares a column with every other, so it has its layer to itself. */
    __device__ bool core_rows_hold() const
    {
        uint32_t parities = 0;
        unrolled<LAYERS>([&](auto index) {
            constexpr SmallSchedule::Layer LAYER = SMALL_SCHEDULE<BASE_GRAPH>.layers[index];
            if constexpr (LAYER.lowest_row < NR_CORE_ROWS) {
                uint32_t sum = 0;
#pragma unroll
                for (unsigned step = 0; step < LAYER.steps; step++)
                    sum ^= posterior_of(posteriors, edges[LAYER.first_step + step]);
                parities = 2 * parities + (sum >> 15);
            }
        });
        return !any_check_fails(parities, threads);
    }

  private:
    static constexpr unsigned STEPS = SMALL_SCHEDULE<BASE_GRAPH>.step_count;
    static constexpr unsigned LAYERS = SMALL_SCHEDULE<BASE_GRAPH>.layer_count;

    uint16_t *const posteriors;
    const unsigned threads;
    EdgeState edges[STEPS];
};

__device__ inline void load_offsets(uint4 (&offsets)[MOST_CHUNKS], const Tables *tables,
                                    const nr_code &code, unsigned threads)
{
    constexpr unsigned BG2_CHUNKS = SMALL_SCHEDULE<2>.chunks();
    const uint4 *chunks = tables->small_offsets +
                          tables->small_start[code.base_graph - 1][code.lifting] +
                          min(threadIdx.x, threads - 1);
#pragma unroll
    for (unsigned i = 0; i < MOST_CHUNKS; i++)
        offsets[i] = i < BG2_CHUNKS || code.base_graph == 1 ? chunks[i * threads] : uint4{};
}

__device__ inline Recovered load_priors(MinSum, SmallMemory &memory, unsigned threads)
{
    const ldpc_decode_task &task = desk().order.decode;
    int32_t *sums = reinterpret_cast<int32_t *>(memory.sums);
    Scale scale = recover_soft_bits<2>(task, sums, threads);
    fill_posteriors<MinSum>(memory.posteriors, task, threads, [&](unsigned position) {
        return uint16_t(bits_of(lower_priors(scale(sums[spread(position)]))));
    });
    return recovered_of(task, scale.rule.multiplier, scale.heard);
}

__device__ inline Recovered load_priors(BoxPlus, SmallMemory &memory, unsigned threads)
{
    const ldpc_decode_task &task = desk().order.decode;
    return recovered_of(task, load_deep_priors(task, memory.posteriors, threads), true);
}

template <class Rule, unsigned WORKER_THREADS>
__device__ __noinline__ void decode_small()
{
    SmallMemory &memory = *near_memory<SmallMemory>();
    const nr_code code = desk().order.decode.block.code;
    const unsigned threads = small_threads(code.lifting);
    memory.verdict.clear();

    /* They arrive while the LLRs do. */
    uint4 offsets[MOST_CHUNKS];
    load_offsets(offsets, desk().launch.tables, code, threads);

    Recovered block = load_priors(Rule{}, memory, WORKER_THREADS);
    if (threadIdx.x < threads)
        memory.posteriors[SMALL_PADDING_START + threadIdx.x] = Rule::PADDING;
    if (threadIdx.x == 0)
        memory.verdict.blocks[0] = block;
    __syncthreads();

    if (!is_in_team(threads))
        return;
    if (code.base_graph == 1) {
        SmallChecks<Rule, 1> checks(memory.posteriors, offsets, threads);
        decode_one(checks, memory.verdict, memory.posteriors, threads);
    } else {
        SmallChecks<Rule, 2> checks(memory.posteriors, offsets, threads);
        decode_one(checks, memory.verdict, memory.posteriors, threads);
    }
}

} // namespace gpu

#endif
