#include "daemon/cuda/partition.h"

#include <cuda.h>
#include <stdio.h>

#include "daemon/cuda/device.h"
#include "proto/portable.h"

/* The first CUDA whose green contexts have streams. */
#define GREEN_VERSION 12050

#if CUDA_VERSION >= GREEN_VERSION

enum {
    USUAL_ONE_IN = 16
};

static CUresult reserve(struct cuda_partition *partition, CUdevice device, unsigned wanted)
{
    if (!CUDA_DRIVER(cuGreenCtxStreamCreate))
        return CUDA_ERROR_NOT_SUPPORTED;
    CUdevResource all, reserved, rest = {0};
    CUresult result = CUDA_DRIVER(cuDeviceGetDevResource)(device, &all, CU_DEV_RESOURCE_TYPE_SM);
    if (result)
        return result;
    if (wanted == BACKEND_USUAL_RESERVE)
        wanted = max_unsigned(all.sm.smCount / USUAL_ONE_IN, 1);

    unsigned groups = 1;
    CUdevResourceDesc description;
    result = CUDA_DRIVER(cuDevSmResourceSplitByCount)(&reserved, &groups, &all, &rest, 0, wanted);
    if (!result && (groups == 0 || rest.sm.smCount == 0))
        result = CUDA_ERROR_INVALID_VALUE;
    if (!result)
        result = CUDA_DRIVER(cuDevResourceGenerateDesc)(&description, &rest, 1);
    if (!result)
        result = CUDA_DRIVER(cuGreenCtxCreate)(&partition->rest, description, device,
                                               CU_GREEN_CTX_DEFAULT_STREAM);
    if (!result)
        partition->reserved = all.sm.smCount - rest.sm.smCount;
    return result;
}

static void release(struct cuda_partition *partition)
{
    CUDA_DRIVER(cuGreenCtxDestroy)(partition->rest);
}

static CUresult open_confined(const struct cuda_partition *partition, int priority,
                              cudaStream_t *stream)
{
    return CUDA_DRIVER(cuGreenCtxStreamCreate)(stream, partition->rest, CU_STREAM_NON_BLOCKING,
                                               priority);
}

#else

#define reserve(partition, device, wanted) ((void)(device), CUDA_ERROR_NOT_SUPPORTED)
#define release(partition) ((void)0)
#define open_confined(partition, priority, stream) CUDA_ERROR_NOT_SUPPORTED

#endif

void cuda_partition_open(struct cuda_partition *partition, int device, unsigned wanted,
                         char why_not[BACKEND_ERROR_BYTES])
{
    *partition = (struct cuda_partition){0};
    why_not[0] = '\0';
    CUresult result = wanted ? reserve(partition, device, wanted) : CUDA_SUCCESS;
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        snprintf(why_not, BACKEND_ERROR_BYTES,
                 "that needs a GPU with green contexts, and CUDA 12.5 or later in both the driver "
                 "and the build");
    else if (result)
        snprintf(why_not, BACKEND_ERROR_BYTES,
                 "the driver gave error %d (lower [cuda] urgent_multiprocessors)", result);
}

void cuda_partition_close(struct cuda_partition *partition)
{
    if (partition->rest)
        release(partition);
}

cudaError_t cuda_partition_stream(const struct cuda_partition *partition, enum stream_rank rank,
                                  cudaStream_t *stream)
{
    int lowest = 0; /* lower numbers are higher priorities */
    cudaError_t error = cudaDeviceGetStreamPriorityRange(&lowest, NULL);
    int priority = lowest - (STREAM_BACKGROUND - (int)rank);
    if (error)
        return error;
    /* The runtime and the driver number their errors alike. */
    if (partition->rest && rank >= STREAM_SLOT)
        return (cudaError_t)open_confined(partition, priority, stream);
    return cudaStreamCreateWithPriority(stream, cudaStreamNonBlocking, priority);
}
