/* The deep pass's rule and priors, for blocks of any size. */
#ifndef KERNELS_LDPC_CUDA_DEEP_CUH
#define KERNELS_LDPC_CUDA_DEEP_CUH

#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/cuda/recover.cuh"
#include "kernels/ldpc/cuda/spread_check.cuh"

namespace gpu
{

static_assert(CHECK_LANES == LDPC_DEEP_LANES);

/* Values are signed integers. A padding posterior is far above any other, and is kept there. */
struct BoxPlus {
    static constexpr uint16_t CERTAIN = LDPC_CERTAIN;
    static constexpr uint16_t PADDING = INT16_MAX;
    static constexpr int LARGEST_REAL = LDPC_CERTAIN + LDPC_DEEP_MAX_POSTERIOR;
    static_assert(PADDING - LDPC_DEEP_IDENTITY > LARGEST_REAL);

    __device__ static uint32_t subtract(uint16_t posterior, EdgeState edge)
    {
        return int16_t(posterior) - int16_t(edge);
    }

    __device__ static uint32_t input(int difference)
    {
        return difference > LARGEST_REAL ? LDPC_DEEP_IDENTITY : ldpc_deep_clamp(difference);
    }

    __device__ static uint32_t join(int a, int b)
    {
        return ldpc_box_plus(a, b);
    }

    __device__ static uint32_t join_others(int a, int b, int c)
    {
        return join(a, join(b, c));
    }

    __device__ static uint32_t message(uint32_t joined)
    {
        return joined;
    }

    __device__ static uint16_t add(int difference, int message)
    {
        return difference > LARGEST_REAL ? PADDING : difference + message;
    }
};

/* ldpc_deep_scale(), with a warp's lanes sharing the bins. */
__device__ inline ldpc_scale warp_deep_scale(const uint32_t histogram[2 * WARP], unsigned count,
                                             unsigned data_bits)
{
    const unsigned bin = threadIdx.x % WARP;
    const uint32_t threshold = ldpc_deep_threshold(count, data_bits);
    unsigned low = 0, high = LDPC_DEEP_STEPS - 1;
    while (low < high) {
        unsigned step = (low + high) / 2;
        uint32_t share = histogram[bin] * ldpc_deep_information(bin, step) +
                         histogram[bin + WARP] * ldpc_deep_information(bin + WARP, step);
        if (warp_sum(share) >= threshold)
            high = step;
        else
            low = step + 1;
    }
    return ldpc_deep_step(low, ldpc_deep_prior_limit(count, data_bits));
}

/* Fills the posteriors from a deep task's soft bits, and returns whether any is not zero. */
__device__ inline bool load_deep_priors(const ldpc_decode_task &task, uint16_t *posteriors,
                                        unsigned threads)
{
    static_assert(LDPC_DEEP_BINS <= 2 * WARP);
    uint32_t *histogram = desk().values;
    const nr_selection selection = task.block.selection;
    auto soft_at = [&, soft = task.soft_in](unsigned at) {
        return at - selection.filler_start < selection.filler_count ? 0 : saturate(soft[at]);
    };

    for (unsigned bin = threadIdx.x; bin < 2 * WARP; bin += threads)
        histogram[bin] = 0;
    __syncthreads();
#pragma unroll 4
    for (unsigned at = threadIdx.x; at < task.soft_count; at += threads)
        if (int soft = soft_at(at))
            atomicAdd(&histogram[level_of(soft) >> LDPC_DEEP_BIN_SHIFT], 1);
    __syncthreads();

    unsigned count = warp_sum(histogram[threadIdx.x % WARP] + histogram[threadIdx.x % WARP + WARP]);
    ldpc_scale scale =
        count ? warp_deep_scale(histogram, count, nr_data_bits(&task.block.code)) : ldpc_scale{};
    fill_posteriors<BoxPlus>(posteriors, task, threads,
                             [&](unsigned at) { return uint16_t(ldpc_prior(soft_at(at), scale)); });
    return count;
}

} // namespace gpu

#endif
