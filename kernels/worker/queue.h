/* The workers of a CUDA device. The host puts tasks of any sizes in a queue in mapped memory.
 * Workers, each a thread block with a multiprocessor to itself, take them in order, and report each
 * result through mapped memory as soon as its output is whole. Adding a task makes no CUDA call.
 *
 * Every pointer in a task must be one that the device can address. The device may read, but never
 * writes, the rest of the aligned 16 bytes at either end of an input. */
#ifndef KERNELS_WORKER_QUEUE_H
#define KERNELS_WORKER_QUEUE_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "kernels/job/gang.h"
#include "kernels/ldpc/task_run.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Bytes asked of the bus at once. More would not make it faster, and would be ahead of every
     * other read. */
    GPU_BUS_WINDOW = 256 << 10
};

/* The kernels and their tables on the current device. */
struct gpu_kernels;
struct gpu_queue;
struct ldpc_work;
/* The workers of one launch. */
struct gpu_crew;

/* Loads the kernels. */
cudaError_t gpu_kernels_create(struct gpu_kernels **cuda);
void gpu_kernels_destroy(struct gpu_kernels *cuda);

/* The device memory that the tables, queues and crews hold. */
size_t gpu_kernels_device_bytes(const struct gpu_kernels *cuda);

/* A `deep` queue takes only LDPC_DEEP tasks, and another takes all but those. `capacity` is a power
 * of two. After a failure too, the queue must be destroyed. */
cudaError_t gpu_queue_create(struct gpu_kernels *cuda, unsigned capacity, bool deep,
                             struct gpu_queue **queue);
void gpu_queue_destroy(struct gpu_queue *queue);

/* The number of the next task. Before a task is added, the result of the one `capacity` earlier
 * must have been taken. */
uint32_t gpu_queue_tasks(const struct gpu_queue *queue);

/* How a run of tasks is shared out. */
struct gpu_sharing {
    unsigned
        together;  /* the most that one worker takes at once: quicker for all, slower for each */
    bool is_paced; /* decodes and gangs keep to GPU_BUS_WINDOW */
};

/* Each returns the number of orders that it made; a worker takes one order at a time.
 *
 * If the last task of a transport block attaches its CRC, all of its tasks must be added one after
 * another, with the size of its payload. Else `payload_bits` is 0. */
unsigned gpu_queue_encodes(struct gpu_queue *queue, const struct ldpc_encode_task *first,
                           struct ldpc_run run, uint32_t payload_bits, struct gpu_sharing sharing);
unsigned gpu_queue_decodes(struct gpu_queue *queue, const struct ldpc_decode_task *first,
                           struct ldpc_run run, struct gpu_sharing sharing);
/* All parts of its present pass, in their order. */
unsigned gpu_queue_work(struct gpu_queue *queue, const struct ldpc_work *work, unsigned parts,
                        struct gpu_sharing sharing);

/* A task for each of so many workers. Their results say only that they have ended. */
unsigned gpu_queue_gang(struct gpu_queue *queue, const struct gang_task *task, unsigned workers,
                        bool is_paced);

/* Of `count` tasks from `first`, at least one: once the device has reported the last, stores the
 * results that come before any that it has not, unless `results` is NULL. Returns how many. */
unsigned gpu_queue_results(const struct gpu_queue *queue, uint32_t first, unsigned count,
                           struct ldpc_result *results);

/* True if a worker has left for lack of work since the last task was added. */
bool gpu_queue_is_drained(const struct gpu_queue *queue);

/* After a failure too, the crew must be destroyed. */
cudaError_t gpu_crew_create(struct gpu_queue *queue, unsigned most_workers, struct gpu_crew **crew);
void gpu_crew_destroy(struct gpu_crew *crew);

/* A worker looks for an order at least once, and leaves only between orders. */
struct gpu_lease {
    unsigned workers;
    uint32_t lease_ns;  /* from a worker's start */
    uint32_t linger_ns; /* it leaves sooner if it finds no order for so long */
    /* A standing crew that starts ends the leases of the earlier ones. */
    bool is_standing;
};

/* For a crew with no worker present, and always on the same stream. */
cudaError_t gpu_crew_launch(struct gpu_crew *crew, struct gpu_lease lease, cudaStream_t stream);

/* Its workers that have not left, whether or not they have started. Makes no CUDA call. */
unsigned gpu_crew_present(const struct gpu_crew *crew);

#ifdef __cplusplus
}
#endif

#endif
