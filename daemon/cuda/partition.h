/* Multiprocessors that only urgent work can use. A stream's priority does not preempt a running
 * block, so all other streams belong to a green context, which lacks those multiprocessors. */
#ifndef DAEMON_CUDA_PARTITION_H
#define DAEMON_CUDA_PARTITION_H

#include <cuda_runtime_api.h>

#include "daemon/backend.h"

/* From the highest priority down. */
enum stream_rank {
    STREAM_URGENT,
    STREAM_URGENT_SECOND_PASS,
    STREAM_SLOT,
    STREAM_SLOT_SECOND_PASS,
    STREAM_BACKGROUND,
};

struct cuda_partition {
    struct CUgreenCtx_st *rest; /* NULL when nothing is reserved */
    unsigned reserved;          /* multiprocessors */
};

/* On this thread's device. `wanted` is as in struct backend_options, and the device may round it
 * up. If it can't reserve them, streams have only their priorities, and `why_not` says why. */
void cuda_partition_open(struct cuda_partition *partition, int device, unsigned wanted,
                         char why_not[BACKEND_ERROR_BYTES]);

/* After its streams were destroyed. */
void cuda_partition_close(struct cuda_partition *partition);

cudaError_t cuda_partition_stream(const struct cuda_partition *partition, enum stream_rank rank,
                                  cudaStream_t *stream);

#endif
