/* When background work may use the device. Nothing partitions the bus, so it keeps to the gaps
 * between pressing jobs: those of the urgent and slot classes. This reads no clock. */
#ifndef DAEMON_CUDA_TRAFFIC_H
#define DAEMON_CUDA_TRAFFIC_H

#include <phyd/job.h>
#include <stdbool.h>

#include "proto/clock.h"

/* With no gap for this long, one background launch goes ahead anyway. */
#define TRAFFIC_PATIENCE_NS (2 * NS_PER_MS)
/* For this long after a pressing job, another is expected. */
#define TRAFFIC_MEMORY_NS (100 * NS_PER_MS)

/* Start from {0}. */
struct traffic {
    unsigned pressing_jobs; /* on the device */
    uint64_t expected_until_ns;
    uint64_t background_launched_ns;
};

static inline void traffic_job_starts(struct traffic *traffic, enum phyd_class served)
{
    traffic->pressing_jobs += served != PHYD_CLASS_BACKGROUND;
}

static inline void traffic_job_ends(struct traffic *traffic, enum phyd_class served,
                                    uint64_t now_ns)
{
    if (served == PHYD_CLASS_BACKGROUND)
        return;
    traffic->pressing_jobs--;
    traffic->expected_until_ns = now_ns + TRAFFIC_MEMORY_NS;
}

static inline bool traffic_is_expected(const struct traffic *traffic, uint64_t now_ns)
{
    return traffic->pressing_jobs || now_ns < traffic->expected_until_ns;
}

/* True if a background launch may go now, which the caller must then make. */
static inline bool traffic_admit_background(struct traffic *traffic, uint64_t now_ns)
{
    if (traffic->pressing_jobs && now_ns - traffic->background_launched_ns < TRAFFIC_PATIENCE_NS)
        return false;
    traffic->background_launched_ns = now_ns;
    return true;
}

#endif
