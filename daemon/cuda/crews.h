/* Keeps one queue supplied with GPU workers. A standing crew stays between slots, so that an
 * ordinary one needs no launch. More workers are hired for a burst, and leave with it. */
#ifndef DAEMON_CUDA_CREWS_H
#define DAEMON_CUDA_CREWS_H

#include "daemon/cuda/lane.h"
#include "kernels/worker/queue.h"
#include "proto/clock.h"

/* What is left of a lease when it is renewed covers the gap between two TDD periods' uplinks. */
#define CREW_LEASE_NS (5 * NS_PER_MS)
#define CREW_RENEWAL_NS (2 * NS_PER_MS)
/* No other kernel can use a worker's multiprocessor, so those of a burst soon give theirs up. */
#define BURST_LEASE_NS NS_PER_MS
#define BURST_LINGER_NS (20 * NS_PER_US)

enum {
    CREW_LANES = 4
};

struct cuda_crews {
    const struct gpu_queue *queue;
    unsigned standing, most; /* workers */
    uint64_t renewed_ns;
    struct cuda_lane lanes[CREW_LANES];
    struct gpu_crew *crews[CREW_LANES];
};

/* With `most` set, and the rest zero. After a failure too, they must be closed. */
cudaError_t cuda_crews_open(struct cuda_crews *crews, struct gpu_queue *queue,
                            const struct cuda_partition *partition, enum stream_rank rank);
void cuda_crews_close(struct cuda_crews *crews);

/* Each makes one launch at most, and is to be called again and again while the queue has work. */

/* If that is due, the standing crew gives way to one of so many workers. */
cudaError_t cuda_crews_renew(struct cuda_crews *crews, unsigned workers, uint64_t now_ns);
/* With work or without: replaces a standing crew of more workers at once. */
cudaError_t cuda_crews_shrink(struct cuda_crews *crews, unsigned workers, uint64_t now_ns);
/* For so many unfinished orders, leaving `spared` multiprocessors to other kernels. */
cudaError_t cuda_crews_hire(struct cuda_crews *crews, unsigned orders, unsigned spared);

/* As cuda_lane_await() and cuda_lane_watch(), for the queue's oldest job, which any crew may have.
 */
void cuda_crews_await(struct cuda_crews *crews, uint64_t now_ns);
void cuda_crews_watch(struct cuda_crews *crews, const struct cuda_watchdog *watchdog,
                      uint64_t now_ns);
bool cuda_crews_are_overdue(const struct cuda_crews *crews);

#endif
