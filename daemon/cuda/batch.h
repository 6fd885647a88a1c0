/* The jobs that go to the device together, on one stream, with room for each family of kernels. */
#ifndef DAEMON_CUDA_BATCH_H
#define DAEMON_CUDA_BATCH_H

#include "daemon/cuda/device.h"
#include "daemon/cuda/partition.h"
#include "kernels/gpu/gather.h"
#include "kernels/ldpc/cuda/batch.h"

enum {
    BATCH_LEAST_STAGED_BYTES = 128 << 10
};

struct cuda_batch {
    cudaStream_t stream;
    struct ldpc_cuda_batch *ldpc;
    struct turnstile *turnstile;
    struct gather gather; /* to the staging memory */
    size_t staging_bytes, staged_bytes;
    uint64_t input_bytes; /* staged or not */
    unsigned copies;      /* that it may still make by the copy engine; the owner sets it */
    cudaError_t error;    /* of a copy; the launch reports it */
};

/* Adds the device memory that it takes, beside the kernels' own, to `device_bytes`. After a failure
 * too, the batch must be closed. */
cudaError_t cuda_batch_open(struct cuda_batch *batch, struct ldpc_cuda *ldpc,
                            struct turnstile *turnstile, const struct cuda_partition *partition,
                            enum stream_rank rank, size_t *device_bytes);
void cuda_batch_close(struct cuda_batch *batch);

/* A batch's decoders start when all its input is in. False if a job with this much more is better
 * off in another batch; an empty one admits any. */
bool cuda_batch_admits(const struct cuda_batch *batch, uint64_t input_bytes);

/* Where kernels should read this input of an attached arena. A small one they read in place. A
 * large one is staged, which keeps the bus busy when every multiprocessor is: by the copy engine,
 * starting now, or else by the first launch. */
const uint8_t *cuda_batch_input(struct cuda_batch *batch, uint8_t *arena, uint64_t offset,
                                uint64_t bytes);

/* Makes one of its launches, and says whether that was the last. */
cudaError_t cuda_batch_launch_next(struct cuda_batch *batch, bool *is_launched);

/* Once every result is in. */
void cuda_batch_clear(struct cuda_batch *batch);

/* If the empty batch can stage input: has it stage BATCH_LEAST_STAGED_BYTES of mapped memory in
 * both ways, and waits. */
cudaError_t cuda_batch_warm(struct cuda_batch *batch, uint8_t *input);

#endif
