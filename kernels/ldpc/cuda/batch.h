/* LDPC on a CUDA device. A batch gathers tasks of any sizes, runs them in a few launches, and
 * reports each task's result through mapped host memory as soon as its output is whole.
 *
 * Every pointer in a task must be one that the device can address. The device may read, but never
 * writes, the rest of the aligned 16 bytes at either end of an input. */
#ifndef KERNELS_LDPC_CUDA_BATCH_H
#define KERNELS_LDPC_CUDA_BATCH_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "kernels/ldpc/task_run.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The kernels and their tables on the current device. */
struct ldpc_cuda;
struct ldpc_cuda_batch;

/* Loads every kernel and runs it once, so that no later launch has to. */
cudaError_t ldpc_cuda_create(struct ldpc_cuda **cuda);
void ldpc_cuda_destroy(struct ldpc_cuda *cuda);

/* The device memory that the tables and all batches hold. */
size_t ldpc_cuda_device_bytes(const struct ldpc_cuda *cuda);

/* A `deep` batch takes only LDPC_DEEP tasks, and another takes all but those. */
cudaError_t ldpc_cuda_batch_create(struct ldpc_cuda *cuda, unsigned capacity, bool deep,
                                   struct ldpc_cuda_batch **batch);
void ldpc_cuda_batch_destroy(struct ldpc_cuda_batch *batch);

/* Tasks are numbered from 0 as they are added; adding needs room. */
unsigned ldpc_cuda_batch_size(const struct ldpc_cuda_batch *batch);
unsigned ldpc_cuda_batch_room(const struct ldpc_cuda_batch *batch);
void ldpc_cuda_batch_add_encodes(struct ldpc_cuda_batch *batch,
                                 const struct ldpc_encode_task *first, struct ldpc_run run);
void ldpc_cuda_batch_add_decodes(struct ldpc_cuda_batch *batch,
                                 const struct ldpc_decode_task *first, struct ldpc_run run);

/* Optional, between the last task and the first launch. Kernels read their orders from mapped host
 * memory, or from where stage() says that a copy of those bytes will be. */
void ldpc_cuda_batch_stage_orders(struct ldpc_cuda_batch *batch,
                                  const void *(*stage)(void *context, const void *orders,
                                                       size_t bytes),
                                  void *context);

/* For a batch with tasks, and always on the same stream. The first makes all of its launches. The
 * second makes one, and says whether that was the last. */
cudaError_t ldpc_cuda_batch_launch(struct ldpc_cuda_batch *batch, cudaStream_t stream);
cudaError_t ldpc_cuda_batch_launch_next(struct ldpc_cuda_batch *batch, cudaStream_t stream,
                                        bool *is_launched);

/* Of `count` tasks from `first`, at least one: once the device has reported the last, stores the
 * results that come before any that it has not. Returns how many. Makes no CUDA call. */
unsigned ldpc_cuda_batch_results(const struct ldpc_cuda_batch *batch, unsigned first,
                                 unsigned count, struct ldpc_result *results);

/* Empties a batch whose results are all in. */
void ldpc_cuda_batch_clear(struct ldpc_cuda_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
