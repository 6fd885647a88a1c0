/* How each kind of job runs on the GPU: in a batch with others, or in slices. */
#ifndef DAEMON_CUDA_GPU_KINDS_H
#define DAEMON_CUDA_GPU_KINDS_H

#include "kernels/job/kind.h"

struct cuda_batch;
struct cuda_slicing;

struct gpu_kind {
    /* Adds all parts to a batch that is not yet launched, or none and returns false. */
    bool (*add)(struct job *job, struct cuda_batch *batch);
    /* Stores results that the device has reported, from this part's on, and returns how many. */
    unsigned (*collect)(struct job *job, unsigned part, struct cuda_batch *batch);
    /* Instead of those two. */
    const struct cuda_slicing *slicing;
};

extern const struct gpu_kind ldpc_gpu_kind;
extern const struct cuda_slicing signal_slicing, upload_slicing, channel_slicing;

/* A family with no GPU code gets a row that can run no job, so the CPU workers take them. */
const struct gpu_kind *gpu_kind_of(const struct job *job);

#endif
