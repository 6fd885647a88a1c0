/* One thread block takes a small code block from its LLRs to its report. Its time goes in waiting,
 * not in arithmetic, so each thread keeps its few edges in registers and does little between
 * barriers. */
#include "kernels/ldpc/cuda/deep.cuh"

namespace ldpc
{
namespace
{

constexpr unsigned MOST_THREADS = small_threads(LARGEST_SMALL_LIFTING);
constexpr unsigned MOST_CHUNKS = SMALL_SCHEDULE<1>.chunks();
static_assert(MOST_CHUNKS >= SMALL_SCHEDULE<2>.chunks());

template <class Rule, unsigned BASE_GRAPH>
class SmallChecks
{
  public:
    __device__ SmallChecks(uint16_t *posteriors, const uint4 (&offsets)[MOST_CHUNKS])
        : posteriors(posteriors)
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
            __syncthreads();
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
        return !any_check_fails(parities);
    }

  private:
    static constexpr unsigned STEPS = SMALL_SCHEDULE<BASE_GRAPH>.step_count;
    static constexpr unsigned LAYERS = SMALL_SCHEDULE<BASE_GRAPH>.layer_count;

    uint16_t *const posteriors;
    EdgeState edges[STEPS];
};

__device__ void load_offsets(uint4 (&offsets)[MOST_CHUNKS], const Tables *tables,
                             const nr_code &code, unsigned threads)
{
    constexpr unsigned BG2_CHUNKS = SMALL_SCHEDULE<2>.chunks();
    const uint4 *chunks = tables->small_offsets +
                          tables->small_start[code.base_graph - 1][code.lifting] + threadIdx.x;
#pragma unroll
    for (unsigned i = 0; i < MOST_CHUNKS; i++)
        offsets[i] = i < BG2_CHUNKS || code.base_graph == 1 ? chunks[i * threads] : uint4{};
}

__device__ Recovered load_priors(MinSum, const Tables *tables, const DecodeOrder &order,
                                 uint16_t *posteriors, unsigned threads)
{
    const ldpc_decode_task &task = order.task;
    __shared__ int4 work[66 * LARGEST_SMALL_LIFTING * 33 / 32 / 4 + 1];
    int32_t *sums = reinterpret_cast<int32_t *>(work);
    Scale scale = recover_soft_bits(tables, task, sums, threads);
    fill_posteriors<MinSum>(posteriors, task, threads, [&](unsigned position) {
        return uint16_t(bits_of(lower_priors(scale(sums[spread(position)]))));
    });
    return recovered_of(order, scale.rule.multiplier, scale.heard);
}

__device__ Recovered load_priors(BoxPlus, const Tables *, const DecodeOrder &order,
                                 uint16_t *posteriors, unsigned threads)
{
    return recovered_of(order, load_deep_priors(order.task, posteriors, threads), true);
}

template <class Rule>
__global__ void __launch_bounds__(MOST_THREADS, 1)
    decode_small(const Tables *tables, const __grid_constant__ Orders<DecodeOrder> orders)
{
    __shared__ DecodeOrder order;
    __shared__ Verdict<1> verdict;
    __shared__ uint16_t posteriors[SMALL_POSTERIORS];
    if (!orders.all)
        return;
    verdict.clear();
    fetch_order(&order, orders);
    const nr_code code = order.task.block.code;
    const unsigned threads = small_threads(code.lifting);
    if (is_spare(threads))
        return;

    /* They arrive while the LLRs do. */
    uint4 offsets[MOST_CHUNKS];
    load_offsets(offsets, tables, code, threads);

    Recovered block = load_priors(Rule{}, tables, order, posteriors, threads);
    posteriors[SMALL_PADDING_START + threadIdx.x] = Rule::PADDING;
    if (threadIdx.x == 0)
        verdict.blocks[0] = block;
    __syncthreads();

    if (code.base_graph == 1) {
        SmallChecks<Rule, 1> checks(posteriors, offsets);
        decode_one(tables, checks, verdict, posteriors, threads);
    } else {
        SmallChecks<Rule, 2> checks(posteriors, offsets);
        decode_one(tables, checks, verdict, posteriors, threads);
    }
}

} // namespace

cudaError_t small_load()
{
    cudaError_t error = load_kernel(decode_small<MinSum>, 0, 0);
    return error ? error : load_kernel(decode_small<BoxPlus>, 0, 0);
}

cudaError_t small_launch(const Tables *tables, const DecodeLaunch &launch, bool deep,
                         cudaStream_t stream)
{
    auto kernel = deep ? decode_small<BoxPlus> : decode_small<MinSum>;
    kernel<<<launch.count, small_threads(launch.lifting), 0, stream>>>(
        tables, {launch.orders, launch.count});
    return cudaGetLastError();
}

} // namespace ldpc
