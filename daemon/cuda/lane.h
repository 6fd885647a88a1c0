/* A lane is a stream whose work reports through mapped memory. A kernel that faults or hangs never
 * reports, so CUDA is asked about the stream, but only once it has been slow. */
#ifndef DAEMON_CUDA_LANE_H
#define DAEMON_CUDA_LANE_H

#include "daemon/cuda/partition.h"

/* What all of a backend's lanes share. */
struct cuda_watchdog {
    struct backend *backend;
    uint64_t limit_ns;
    uint64_t progress_ns; /* when any work last finished on the device */
};

struct cuda_lane {
    cudaStream_t stream;
    uint64_t awaited_ns, queried_ns;
    bool is_overdue;
};

/* The second waits for its kernels, and takes a lane that was never opened too. */
cudaError_t cuda_lane_open(struct cuda_lane *lane, const struct cuda_partition *partition,
                           enum stream_rank rank);
void cuda_lane_close(struct cuda_lane *lane);

/* Starts the wait for another report. */
static inline void cuda_lane_await(struct cuda_lane *lane, uint64_t now_ns)
{
    lane->awaited_ns = lane->queried_ns = now_ns;
    lane->is_overdue = false;
}

/* While that report is missing: fails the backend if the device has faulted or hung. True if the
 * stream is found to have ended. */
bool cuda_lane_watch(struct cuda_lane *lane, const struct cuda_watchdog *watchdog, uint64_t now_ns);

#endif
