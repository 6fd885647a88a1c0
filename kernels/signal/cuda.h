/* FFT, beamforming and OFDM on a CUDA device.
 *
 * A task runs in slices of a few rows. Each slice reads its input from the host, is transformed in
 * a lane's scratch memory, and writes its output to the host. Slices on different lanes overlap, so
 * the bus carries one while the next is computed.
 *
 * Every pointer must be one that the device can address. */
#ifndef KERNELS_SIGNAL_CUDA_H
#define KERNELS_SIGNAL_CUDA_H

#include <cuda_runtime_api.h>

#include "kernels/fft/cuda_plans.h"
#include "kernels/signal/task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What one slice at a time needs. */
struct signal_lane;

/* Loads every kernel, so that no later launch has to. Adds the memory that it takes to
 * `device_bytes`. After a failure too, the lane must be destroyed; the stream stays the caller's.
 */
cudaError_t signal_lane_create(struct fft_cuda_plans *plans, cudaStream_t stream,
                               size_t *device_bytes, struct signal_lane **lane);
void signal_lane_destroy(struct signal_lane *lane);

cudaStream_t signal_lane_stream(const struct signal_lane *lane);

/* How many slices a task takes, if its size has a plan, and each one's rows. Long slices are
 * quicker where there are any, but hold the bus for as long as the whole task does. */
unsigned signal_cuda_slices(const struct signal_layout *layout, bool may_be_long);
struct row_range signal_cuda_rows(const struct signal_task *task, unsigned slice, bool may_be_long);

cudaError_t signal_lane_launch(struct signal_lane *lane, const struct signal_task *task,
                               struct row_range rows);

/* Copies to two places. The pointers and the length are multiples of 4. */
cudaError_t signal_lane_copy(struct signal_lane *lane, const void *from, void *to, void *also_to,
                             size_t bytes);

/* For other work on the lane's stream: a counter in device memory that it may add to, and a launch
 * that reports it, with that count. */
unsigned *signal_lane_clipped(const struct signal_lane *lane);
cudaError_t signal_lane_report(struct signal_lane *lane);

/* False until the output of the last launch, copy or report is whole. Makes no CUDA call. */
bool signal_lane_result(const struct signal_lane *lane, unsigned *clipped);

#ifdef __cplusplus
}
#endif

#endif
