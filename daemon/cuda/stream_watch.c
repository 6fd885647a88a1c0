#include "daemon/cuda/stream_watch.h"

#include "daemon/cuda/device.h"
#include "proto/clock.h"

#define QUERY_INTERVAL_NS NS_PER_MS

bool stream_watch_finds_end(struct stream_watch *watch, const struct cuda_watchdog *watchdog,
                            cudaStream_t stream, uint64_t now_ns)
{
    if (now_ns - watch->queried_ns < QUERY_INTERVAL_NS)
        return false;
    watch->queried_ns = now_ns;

    cudaError_t state = cudaStreamQuery(stream);
    if (state == cudaSuccess)
        return true;
    watch->is_overdue = now_ns - watch->launched_ns > watchdog->limit_ns;
    if (state != cudaErrorNotReady)
        cuda_fail(watchdog->backend, "a kernel faulted", cudaGetErrorString(state));
    else if (watch->is_overdue && now_ns - watchdog->progress_ns > watchdog->limit_ns)
        cuda_fail(watchdog->backend, "a kernel hung",
                  "no job has finished in the time that the watchdog allows");
    return false;
}

void stream_watch_miss_report(const struct cuda_watchdog *watchdog)
{
    cuda_fail(watchdog->backend, "a kernel ended early", "it gave no result for a part of its job");
}
