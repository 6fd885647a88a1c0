#include "daemon/cuda/lane.h"

#include "daemon/cuda/device.h"
#include "proto/clock.h"

#define QUERY_INTERVAL_NS NS_PER_MS

cudaError_t cuda_lane_open(struct cuda_lane *lane, const struct cuda_partition *partition,
                           enum stream_rank rank)
{
    return cuda_partition_stream(partition, rank, &lane->stream);
}

void cuda_lane_close(struct cuda_lane *lane)
{
    if (!lane->stream)
        return;
    cudaStreamSynchronize(lane->stream);
    cudaStreamDestroy(lane->stream);
}

/* Being overdue is a fault only at a second look, and so after the
 * caller has looked for the report again: it may be this thread that was held up. */
bool cuda_lane_watch(struct cuda_lane *lane, const struct cuda_watchdog *watchdog, uint64_t now_ns)
{
    if (now_ns - lane->queried_ns < QUERY_INTERVAL_NS)
        return false;
    lane->queried_ns = now_ns;

    cudaError_t state = cudaStreamQuery(lane->stream);
    if (state != cudaSuccess && state != cudaErrorNotReady)
        cuda_fail(watchdog->backend, "a kernel faulted", cudaGetErrorString(state));
    else if (lane->is_overdue && now_ns - watchdog->progress_ns > watchdog->limit_ns)
        cuda_fail(watchdog->backend, "a kernel hung",
                  "no job has finished in the time that the watchdog allows");
    lane->is_overdue = now_ns - lane->awaited_ns > watchdog->limit_ns;
    return state == cudaSuccess;
}
