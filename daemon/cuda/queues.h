/* The GPU backend's way with LDPC and uplink jobs. A job's orders go to a queue for its class and
 * pass, from which GPU workers take them. */
#ifndef DAEMON_CUDA_QUEUES_H
#define DAEMON_CUDA_QUEUES_H

#include "daemon/cuda/lane.h"
#include "kernels/worker/queue.h"

enum {
    /* Of one queue: a slot of 20 cells. Any more wait in the scheduler, where deadlines still order
     * and expire them. One job alone may have more input. */
    QUEUE_BLOCKS = 4096,
    QUEUE_INPUT_BYTES = 14 << 20,
};

struct cuda_queues;

/* Without `keeps_crews`, no worker waits for the next slot. After a failure too, `queues` must be
 * closed. */
cudaError_t cuda_queues_open(struct cuda_watchdog *watchdog, const struct cuda_partition *partition,
                             unsigned multiprocessors, bool keeps_crews,
                             struct gpu_kernels *kernels, struct cuda_queues **queues);
void cuda_queues_close(struct cuda_queues *queues);

/* As struct backend_ops has them, but that a fault only sets the backend's `fault`. */
bool cuda_queues_start(struct cuda_queues *queues, struct job *job, uint64_t now_ns);
unsigned cuda_queues_reap(struct cuda_queues *queues, struct job **jobs, unsigned capacity);

/* On every turn: launches the workers that are lacking. With `expects_slices` they leave a part of
 * the device to other kernels. */
void cuda_queues_staff(struct cuda_queues *queues, bool expects_slices, uint64_t now_ns);

/* True while a job has run for longer than the watchdog allows. */
bool cuda_queues_are_overdue(const struct cuda_queues *queues);

#endif
