/* The watchdog over a stream whose work reports through mapped memory. A kernel that faults or
 * hangs never reports, so CUDA is asked about the stream, but only once it has been slow. */
#ifndef DAEMON_CUDA_STREAM_WATCH_H
#define DAEMON_CUDA_STREAM_WATCH_H

#include <cuda_runtime_api.h>

#include "daemon/backend.h"

/* What all of a backend's watches share. */
struct cuda_watchdog {
    struct backend *backend;
    uint64_t limit_ns;
    uint64_t progress_ns; /* when any work last finished on the device */
};

struct stream_watch {
    uint64_t launched_ns, queried_ns;
    bool is_overdue;
};

/* At each launch. */
static inline struct stream_watch stream_watch_from(uint64_t now_ns)
{
    return (struct stream_watch){.launched_ns = now_ns, .queried_ns = now_ns};
}

/* Fails the backend if the stream has faulted or hung. True if it is found to have ended: its
 * reports must then all be in, or the caller uses stream_watch_miss_report(). */
bool stream_watch_finds_end(struct stream_watch *watch, const struct cuda_watchdog *watchdog,
                            cudaStream_t stream, uint64_t now_ns);

void stream_watch_miss_report(const struct cuda_watchdog *watchdog);

#endif
