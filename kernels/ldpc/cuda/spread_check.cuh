/* One code block to a worker, with each check spread over four threads. Posteriors are 16
 * bits each, in shared memory, in the codeword's order. A rule gives the arithmetic. */
#ifndef KERNELS_LDPC_CUDA_SPREAD_CHECK_CUH
#define KERNELS_LDPC_CUDA_SPREAD_CHECK_CUH

#include "kernels/ldpc/cuda/half_integers.cuh"
#include "kernels/ldpc/cuda/verdict.cuh"

namespace gpu
{

/* An edge as its thread holds it: the posterior's offset in bytes, above the last message. */
using EdgeState = uint32_t;

__device__ inline EdgeState edge_state(unsigned bit, int message)
{
    return bit * sizeof(uint16_t) << 16 | uint16_t(message);
}

__device__ inline uint16_t &posterior_of(uint16_t *posteriors, EdgeState edge)
{
    return *reinterpret_cast<uint16_t *>(reinterpret_cast<char *>(posteriors) + (edge >> 16));
}

/* Effort fast. Only the low half of a value counts. */
struct MinSum {
    static constexpr uint16_t CERTAIN = HALF_INFINITY;
    static constexpr uint16_t PADDING = HALF_INFINITY;

    __device__ static uint32_t subtract(uint16_t posterior, EdgeState edge)
    {
        return bits_of(__hsub2_rn(half2_of(posterior), half2_of(edge)));
    }

    __device__ static uint32_t input(uint32_t difference)
    {
        return difference;
    }

    __device__ static uint32_t join(uint32_t a, uint32_t b)
    {
        return bits_of(min_sum(half2_of(a), half2_of(b)));
    }

    /* The limit joins here, where it lengthens no chain. */
    __device__ static uint32_t join_others(uint32_t a, uint32_t b, uint32_t c)
    {
        return join(join(a, bits_of(__float2half2_rn(LDPC_LIMIT))), join(b, c));
    }

    __device__ static uint32_t message(uint32_t joined)
    {
        return bits_of(unbias(normalise_biased(half2_of(joined))));
    }

    __device__ static uint16_t add(uint32_t difference, uint32_t message)
    {
        return uint16_t(bits_of(__hadd2_rn(half2_of(difference), half2_of(message))));
    }
};

/* Every column's posteriors, received or not. `prior_at` takes a position below soft_count. */
template <class Rule, class Priors>
__device__ inline void fill_posteriors(uint16_t *posteriors, const ldpc_decode_task &task,
                                       unsigned threads, Priors prior_at)
{
    const nr_code code = task.block.code;
    const unsigned punctured = NR_PUNCTURED_COLUMNS * code.lifting;
    const unsigned soft_count = task.soft_count;
#pragma unroll 4
    for (unsigned bit = threadIdx.x; bit < punctured + nr_full_buffer_bits(&code); bit += threads) {
        /* With no branch around them, the unrolled loads and products overlap. */
        uint16_t prior = prior_at(min(bit - punctured, soft_count - 1));
        prior = bit - punctured < soft_count ? prior : 0;
        posteriors[bit] = bit - nr_data_bits(&code) < code.filler_bits ? Rule::CERTAIN : prior;
    }
}

/* This lane's share of a check, by whole warps. */
template <class Rule, unsigned EDGES>
__device__ inline void update_check(uint16_t *posteriors, EdgeState *edges)
{
    uint32_t differences[EDGES], inputs[EDGES], up_to[EDGES];
#pragma unroll
    for (unsigned i = 0; i < EDGES; i++) {
        differences[i] = Rule::subtract(posterior_of(posteriors, edges[i]), edges[i]);
        inputs[i] = Rule::input(differences[i]);
        up_to[i] = i ? Rule::join(up_to[i - 1], inputs[i]) : inputs[i];
    }

    uint32_t total = up_to[EDGES - 1];
    uint32_t others = Rule::join_others(__shfl_xor_sync(WHOLE_WARP, total, 1),
                                        __shfl_xor_sync(WHOLE_WARP, total, 2),
                                        __shfl_xor_sync(WHOLE_WARP, total, 3));
    uint32_t after = inputs[EDGES - 1];
#pragma unroll
    for (int i = EDGES - 1; i >= 0; i--) {
        bool last = i == EDGES - 1;
        uint32_t joined = others;
        if (EDGES > 1)
            joined = Rule::join(last ? up_to[max(i - 1, 0)]
                                : i  ? Rule::join(up_to[i - 1], after)
                                     : after,
                                others);
        if (!last)
            after = Rule::join(inputs[i], after);
        uint32_t message = Rule::message(joined);
        posterior_of(posteriors, edges[i]) = Rule::add(differences[i], message);
        edges[i] = __byte_perm(message, edges[i], 0x7610);
    }
}

/* From each lane's parities, a bit a check: whether any check of the team fails. */
__device__ inline bool any_check_fails(uint32_t parities, unsigned threads)
{
    parities ^= __shfl_xor_sync(WHOLE_WARP, parities, 1);
    parities ^= __shfl_xor_sync(WHOLE_WARP, parities, 2);
    return team_any(parities, threads);
}

/* Packs the hard decisions, and returns whether any posterior is zero. */
template <class PosteriorAt>
__device__ inline bool decide(uint32_t *decisions, unsigned bits, unsigned threads,
                              PosteriorAt posterior_at)
{
    bool undecided = false;
    for (unsigned i = threadIdx.x; i < whole_warps(bits); i += threads) {
        /* A byte's first bit is its highest. */
        int posterior = (i ^ 7) < bits ? int16_t(posterior_at(i ^ 7)) : 1;
        undecided |= posterior == 0;
        uint32_t word = __ballot_sync(WHOLE_WARP, posterior < 0);
        if (i % WARP == 0)
            decisions[i / WARP] = word;
    }
    return team_any(undecided, threads);
}

/* Iterates until the block has ended. `checks` has iterate() and core_rows_hold(). */
template <class Checks>
__device__ inline void decode_one(Checks &checks, Verdict<1> &verdict, const uint16_t *posteriors,
                                  unsigned threads)
{
    const Recovered &block = verdict.blocks[0];
    for (unsigned iterations = 0;; iterations++) {
        bool last = iterations == block.max_iterations;
        bool candidate = iterations && (last || block.early_stop) && checks.core_rows_hold();
        if (candidate || last) {
            candidate &= !decide(verdict.decisions[0], nr_data_bits(&block.code), threads,
                                 [&](unsigned bit) { return posteriors[bit]; });
            if (verdict.conclude(candidate, last, iterations, threads))
                return;
        }
        checks.iterate(block.rows);
    }
}

} // namespace gpu

#endif
