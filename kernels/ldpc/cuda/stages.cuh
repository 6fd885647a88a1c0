/* What the batch hands to each kernel, and how it launches them.
 *
 * Encoding is one kernel. Decoding is two: rate recovery leaves each block's priors in device
 * memory, and a decoder then takes two blocks of one code at a time. */
#ifndef KERNELS_LDPC_CUDA_STAGES_CUH
#define KERNELS_LDPC_CUDA_STAGES_CUH

#include <cuda_runtime.h>

#include "kernels/ldpc/cuda/tables.cuh"
#include "kernels/ldpc/task.h"

namespace ldpc
{

constexpr unsigned WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffff;

/* A prior is stored as a byte, plus this. */
constexpr unsigned PRIOR_BIAS = 128;

/* A struct ldpc_result as one store. Zero until the task is over. */
using Report = unsigned long long;
static_assert(sizeof(Report) == sizeof(ldpc_result));

struct alignas(16) EncodeOrder {
    ldpc_encode_task task;
    Report *report;
};

/* A block on its way from rate recovery to a decoder. */
struct alignas(16) Recovered {
    uint8_t *priors; /* by position, up to the end of the last column in use */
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
    bool heard;
    bool has_partner; /* in the first of a pair: the second is there too */
};

struct alignas(16) RecoverOrder {
    ldpc_decode_task task;
    Report *report;
    Recovered *recovered; /* unused by a recall */
    uint8_t *priors;
    bool has_partner;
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

/* Each launch does nothing when its orders or pairs are null, which serves to warm it. */

cudaError_t encode_load();
cudaError_t encode_launch(const Tables *tables, const EncodeOrder *orders, unsigned count,
                          cudaStream_t stream);

/* The positions that get a prior: whole columns, then whole words. */
inline __host__ __device__ unsigned recovered_positions(const ldpc_decode_task &task)
{
    const nr_code *code = &task.block.code;
    unsigned columns = nr_info_columns(code->base_graph) + nr_rows_reached(code, task.soft_count);
    return 4 * divide_up((columns - NR_PUNCTURED_COLUMNS) * code->lifting, 4);
}

/* The int32 sums of a block with that many positions. */
size_t recover_sums_bytes(unsigned positions);
/* What fits shared memory on every architecture. */
constexpr size_t SMALL_SHARED_SUMS_BYTES = 60 * 1024;
cudaError_t recover_load(int *arch);
/* `positions` is the most of any block. `spilled_sums` is null to sum in shared memory; otherwise
 * it has room for the sums of `count` such blocks. */
cudaError_t recover_launch(const Tables *tables, const RecoverOrder *orders, unsigned count,
                           unsigned positions, int32_t *spilled_sums, cudaStream_t stream);

/* Decoders differ in the codes that they take. */
constexpr unsigned DECODERS = 8;
/* The fastest one for a block. */
unsigned decoder_for(const nr_code &code, unsigned rows);
cudaError_t decoder_load(unsigned decoder);
/* `lifting` is the largest of the pairs'; `arch` is what recover_load() gave. */
cudaError_t decoder_launch(unsigned decoder, int arch, const Tables *tables, const Recovered *pairs,
                           unsigned pair_count, unsigned lifting, cudaStream_t stream);

} // namespace ldpc

#endif
