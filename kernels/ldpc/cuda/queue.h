/* LDPC on a CUDA device. The host puts tasks of any sizes in a queue in mapped memory. Workers,
 * each a thread block with a multiprocessor to itself, take them in order, and report each result
 * through mapped memory as soon as its output is whole. Adding a task makes no CUDA call.
 *
 * Every pointer in a task must be one that the device can address. The device may read, but never
 * writes, the rest of the aligned 16 bytes at either end of an input. */
#ifndef KERNELS_LDPC_CUDA_QUEUE_H
#define KERNELS_LDPC_CUDA_QUEUE_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "kernels/ldpc/task_run.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Bytes asked of the bus at once. More would not make it faster, and would be ahead of every
     * other read. */
    LDPC_CUDA_BUS_WINDOW = 256 << 10
};

/* The kernels and their tables on the current device. */
struct ldpc_cuda;
struct ldpc_cuda_queue;
struct ldpc_work;
/* The workers of one launch. */
struct ldpc_cuda_crew;

/* Loads the kernels. */
cudaError_t ldpc_cuda_create(struct ldpc_cuda **cuda);
void ldpc_cuda_destroy(struct ldpc_cuda *cuda);

/* The device memory that the tables, queues and crews hold. */
size_t ldpc_cuda_device_bytes(const struct ldpc_cuda *cuda);

/* A `deep` queue takes only LDPC_DEEP tasks, and another takes all but those. `capacity` is a power
 * of two. After a failure too, the queue must be destroyed. */
cudaError_t ldpc_cuda_queue_create(struct ldpc_cuda *cuda, unsigned capacity, bool deep,
                                   struct ldpc_cuda_queue **queue);
void ldpc_cuda_queue_destroy(struct ldpc_cuda_queue *queue);

/* The number of the next task. Before a task is added, the result of the one `capacity` earlier
 * must have been taken. */
uint32_t ldpc_cuda_queue_tasks(const struct ldpc_cuda_queue *queue);

/* How a run of tasks is shared out. */
struct ldpc_cuda_sharing {
    unsigned
        together;  /* the most that one worker takes at once: quicker for all, slower for each */
    bool is_paced; /* decodes keep to LDPC_CUDA_BUS_WINDOW */
};

/* Each returns the number of orders that it made; a worker takes one order at a time.
 *
 * If the last task of a transport block attaches its CRC, all of its tasks must be added one after
 * another, with the size of its payload. Else `payload_bits` is 0. */
unsigned ldpc_cuda_queue_encodes(struct ldpc_cuda_queue *queue,
                                 const struct ldpc_encode_task *first, struct ldpc_run run,
                                 uint32_t payload_bits, struct ldpc_cuda_sharing sharing);
unsigned ldpc_cuda_queue_decodes(struct ldpc_cuda_queue *queue,
                                 const struct ldpc_decode_task *first, struct ldpc_run run,
                                 struct ldpc_cuda_sharing sharing);
/* All parts of its present pass, in their order. */
unsigned ldpc_cuda_queue_work(struct ldpc_cuda_queue *queue, const struct ldpc_work *work,
                              unsigned parts, struct ldpc_cuda_sharing sharing);

/* Of `count` tasks from `first`, at least one: once the device has reported the last, stores the
 * results that come before any that it has not. Returns how many. */
unsigned ldpc_cuda_queue_results(const struct ldpc_cuda_queue *queue, uint32_t first,
                                 unsigned count, struct ldpc_result *results);

/* True if a worker has left for lack of work since the last task was added. */
bool ldpc_cuda_queue_is_drained(const struct ldpc_cuda_queue *queue);

/* After a failure too, the crew must be destroyed. */
cudaError_t ldpc_cuda_crew_create(struct ldpc_cuda_queue *queue, unsigned most_workers,
                                  struct ldpc_cuda_crew **crew);
void ldpc_cuda_crew_destroy(struct ldpc_cuda_crew *crew);

/* A worker looks for an order at least once, and leaves only between orders. */
struct ldpc_cuda_lease {
    unsigned workers;
    uint32_t lease_ns;  /* from a worker's start */
    uint32_t linger_ns; /* it leaves sooner if it finds no order for so long */
    /* A standing crew that starts ends the leases of the earlier ones. */
    bool is_standing;
};

/* For a crew with no worker present, and always on the same stream. */
cudaError_t ldpc_cuda_crew_launch(struct ldpc_cuda_crew *crew, struct ldpc_cuda_lease lease,
                                  cudaStream_t stream);

/* Its workers that have not left, whether or not they have started. Makes no CUDA call. */
unsigned ldpc_cuda_crew_present(const struct ldpc_cuda_crew *crew);

#ifdef __cplusplus
}
#endif

#endif
