/* The GPU backend's way with jobs that share launches. They gather in a batch, a batch runs in a
 * lane with a stream of its own, and each part's report is polled for in mapped memory. */
#ifndef DAEMON_CUDA_BATCHES_H
#define DAEMON_CUDA_BATCHES_H

#include "daemon/cuda/arenas.h"
#include "daemon/cuda/partition.h"
#include "daemon/cuda/stream_watch.h"
#include "kernels/ldpc/cuda/batch.h"

struct cuda_batches;

/* Adds to the backend's device_bytes. After a failure too, `batches` must be closed. */
cudaError_t cuda_batches_open(struct cuda_watchdog *watchdog, const struct cuda_arenas *arenas,
                              const struct cuda_partition *partition, struct ldpc_cuda *ldpc,
                              struct cuda_batches **batches);
void cuda_batches_close(struct cuda_batches *batches);

/* As struct backend_ops has them, but that a fault only sets the backend's `fault`. */
bool cuda_batches_start(struct cuda_batches *batches, struct job *job);
void cuda_batches_flush(struct cuda_batches *batches, bool has_more);
unsigned cuda_batches_reap(struct cuda_batches *batches, struct job **jobs, unsigned capacity);

/* True while a batch has run for longer than the watchdog allows. */
bool cuda_batches_are_overdue(const struct cuda_batches *batches);

#endif
