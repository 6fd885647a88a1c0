/* What the batch hands to each kernel, and how it launches them.
 *
 * Encoding is one kernel, and so is decoding a small block. Decoding a large one is two: rate
 * recovery leaves its priors in device memory, and a decoder takes two blocks of one graph and Zc
 * at a time. */
#ifndef KERNELS_LDPC_CUDA_STAGES_CUH
#define KERNELS_LDPC_CUDA_STAGES_CUH

#include <cuda_runtime.h>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cuda/tables.cuh"
#include "kernels/ldpc/task.h"

namespace ldpc
{

constexpr unsigned WHOLE_WARP = 0xffffffff;

/* A struct ldpc_result as one store. Zero until the task is over. */
using Report = unsigned long long;
static_assert(sizeof(Report) == sizeof(ldpc_result));

/* The task that attaches a transport block's CRC has several thread blocks. Each sums a share of
 * the payload, and the last to do so encodes the block. */
constexpr unsigned TRANSPORT_SHARE_BYTES = 6144;
constexpr unsigned MOST_TRANSPORT_SHARES = 32; /* each has a bit in transport_sum */

/* An encode's order is for one thread block, or for a crew of so many: a run of tasks, or of one
 * task's shares. No block is idle, since one could fetch its order after the batch is reused. */
constexpr unsigned CREW_BLOCKS = 8;

struct alignas(16) EncodeOrder {
    ldpc_encode_task task;
    Report *report;
    /* In device memory: the shares so far, under a bit for each. Zero before and after. */
    unsigned long long *transport_sum;
    uint16_t input_step_bits;
    uint8_t share, shares; /* the first, and all */
};

/* What a decoder needs of a task, once the block's soft bits are known. */
struct alignas(16) Recovered {
    const uint2 *priors; /* only for the decoders of pairs; see prior_groups() */
    uint8_t *output;
    uint8_t *kept_bits;
    Report *report;
    nr_code code;
    uint32_t output_first_bit;
    uint16_t output_bits;
    uint16_t transport_bits;
    uint8_t rows;
    uint8_t max_iterations; /* 0 if every prior is zero */
    bool early_stop;
    bool ends_leniently;
    bool heard;
    bool has_partner; /* in the first of a pair: the second is there too */
};

struct alignas(16) DecodeOrder {
    ldpc_decode_task task;
    Report *report;
    Recovered *recovered; /* where rate recovery leaves the block for a decoder of pairs */
    void *scratch;        /* for its priors, or a large deep block's messages */
    bool has_partner;
};

__device__ inline Recovered recovered_of(const DecodeOrder &order, bool any_prior, bool heard)
{
    const ldpc_decode_task &task = order.task;
    return {static_cast<const uint2 *>(order.scratch),
            task.output,
            task.kept_bits,
            order.report,
            task.block.code,
            task.output_first_bit,
            task.output_bits,
            task.transport_bits,
            uint8_t(nr_rows_reached(&task.block.code, task.soft_count)),
            uint8_t(any_prior ? task.max_iterations : 0),
            !(task.block.flags & LDPC_NO_EARLY_STOP),
            ldpc_ends_leniently(&task.block.code),
            heard,
            order.has_partner};
}

/* Priors go to a decoder of pairs as its threads want them: bit z of eight columns in a uint2, by
 * group of columns and then z. Each is a byte, raised by LDPC_LIMIT. */
constexpr unsigned GROUP_COLUMNS = 8;

constexpr __host__ __device__ unsigned prior_groups(unsigned info_columns, unsigned rows)
{
    return (info_columns - NR_PUNCTURED_COLUMNS + rows + GROUP_COLUMNS - 1) / GROUP_COLUMNS;
}

/* A launch's orders, one a thread block, in mapped host memory. The first few travel in the launch
 * too, which saves a small launch a round trip across the bus. */
template <class Order>
struct Orders {
    static constexpr unsigned CARRIED = 4;
    Order carried[CARRIED];
    const Order *all;

    Orders(const Order *orders, unsigned count, const Order *staged = nullptr)
        : carried(), all(staged ? staged : orders)
    {
        for (unsigned i = 0; orders && i < count && i < CARRIED; i++)
            carried[i] = orders[i];
    }
};

/* Whether code compiled for `arch` (90 for sm_90) may count on 227 KiB of shared memory. */
constexpr __host__ __device__ bool shared_is_large(int arch)
{
    return arch == 90 || arch == 100 || arch == 103;
}

/* Loads a kernel, gives it the dynamic shared memory that it needs on a small or a large
 * architecture, and tells which one's source it was compiled from. */
template <class Kernel>
cudaError_t load_kernel(Kernel kernel, size_t small_bytes, size_t large_bytes, int *arch = nullptr)
{
    cudaFuncAttributes attributes;
    if (cudaError_t error = cudaFuncGetAttributes(&attributes, kernel))
        return error;
    if (arch)
        *arch = attributes.ptxVersion;
    bool large = shared_is_large(attributes.ptxVersion);
    if (cudaError_t error =
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 int(large ? large_bytes : small_bytes)))
        return error;
    /* Kernels that divide L1 alike can share a multiprocessor. Small ones need it for spills. */
    return large ? cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                        cudaSharedmemCarveoutMaxShared)
                 : cudaSuccess;
}

constexpr bool can_start_early(int arch)
{
    return arch >= 90;
}

struct LaunchShape {
    unsigned blocks, threads, shared_bytes;
    /* It may start once the kernel before it allows that, and must itself wait for that one's end.
     */
    bool starts_early;
};

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(void (*kernel)(Parameters...), LaunchShape shape, cudaStream_t stream,
                          Arguments... arguments)
{
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;

    cudaLaunchConfig_t config = {};
    config.gridDim = shape.blocks;
    config.blockDim = shape.threads;
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = stream;
    config.attrs = &overlap;
    config.numAttrs = shape.starts_early;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

/* Each launch does nothing when its orders or pairs are null, which serves to warm it. */

struct EncodeOrders {
    EncodeOrder *orders;
    unsigned count;
    const EncodeOrder *staged; /* null, or a copy of the orders for the kernel to read */
};

struct EncodeLaunch {
    EncodeOrders singles, crews;

    unsigned blocks() const
    {
        return singles.count + CREW_BLOCKS * crews.count;
    }
};

cudaError_t encode_load();
/* It may start early only behind a decoder of its own batch: by then its input is in. */
cudaError_t encode_launch(const Tables *tables, const EncodeLaunch &launch, bool starts_early,
                          cudaStream_t stream);

/* Orders for one kernel, and the most that any of them needs. */
struct DecodeLaunch {
    DecodeOrder *orders;
    unsigned count;
    unsigned lifting;
    unsigned work_bytes;       /* rate recovery's */
    const DecodeOrder *staged; /* as in EncodeOrders */
};

unsigned recover_work_bytes(const ldpc_decode_task &task);
/* The most that it can give, and what fits shared memory on every architecture. */
constexpr unsigned MOST_WORK_BYTES = 103 * 1024;
constexpr unsigned SMALL_SHARED_WORK_BYTES = 60 * 1024;
cudaError_t recover_load(int *arch);
/* `spilled_work` is null to work in shared memory, or has room for all orders. */
cudaError_t recover_launch(const Tables *tables, const DecodeLaunch &launch, char *spilled_work,
                           cudaStream_t stream);

/* Decodes blocks of up to LARGEST_SMALL_LIFTING, of either base graph. */
cudaError_t small_load();
cudaError_t small_launch(const Tables *tables, const DecodeLaunch &launch, bool deep,
                         cudaStream_t stream);

/* Each order's scratch has this much room, a multiple of 8. */
inline __host__ __device__ unsigned deep_message_bytes(const nr_code &code)
{
    return LDPC_MAX_EDGES * code.lifting;
}

cudaError_t large_deep_load();
cudaError_t large_deep_launch(const Tables *tables, const DecodeLaunch &launch,
                              cudaStream_t stream);

/* The decoders of pairs differ in the codes that they take. */
constexpr unsigned DECODERS = 8;
/* The fastest one for a block. */
unsigned decoder_for(const nr_code &code, unsigned rows);
cudaError_t decoder_load(unsigned decoder);
/* `lifting` is the largest of the pairs'; `arch` is what recover_load() gave. */
cudaError_t decoder_launch(unsigned decoder, int arch, const Tables *tables, const Recovered *pairs,
                           unsigned pair_count, unsigned lifting, bool lets_next_start,
                           cudaStream_t stream);

} // namespace ldpc

#endif
