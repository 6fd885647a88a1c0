/* What the dispatcher counts. Any thread may read it. */
#ifndef DAEMON_COUNTERS_H
#define DAEMON_COUNTERS_H

#include <phyd/job.h>
#include <stdatomic.h>

#include "proto/clock.h"
#include "proto/kinds.h"
#include "proto/portable.h"

enum {
    LATENCY_STEP_BITS = 2, /* four buckets to each doubling */
    LATENCY_STEPS = 1 << LATENCY_STEP_BITS,
    LATENCY_BUCKETS = 92, /* the last starts at 14.7 s, and has no end */
};

static inline unsigned latency_bucket(uint64_t latency_ns)
{
    uint64_t us = latency_ns / NS_PER_US;
    unsigned shift = 63 - LATENCY_STEP_BITS - (unsigned)__builtin_clzll(us | LATENCY_STEPS);
    return min_unsigned(shift * LATENCY_STEPS + (unsigned)(us >> shift), LATENCY_BUCKETS - 1);
}

/* Where the next bucket starts. Every power of two is such a bound. */
static inline uint64_t latency_bucket_end_us(unsigned bucket)
{
    unsigned shift = bucket < LATENCY_STEPS ? 0 : bucket / LATENCY_STEPS - 1;
    return (uint64_t)(bucket - shift * LATENCY_STEPS + 1) << shift;
}

/* Of one class, or of one client. */
struct job_counters {
    _Atomic uint64_t jobs[PHYD_DEVICE_FAULT + 1]; /* by status */
    _Atomic uint64_t late, demoted;
    /* From submission to completion, of the jobs that ran to their ends on a backend. */
    _Atomic uint64_t latencies[LATENCY_BUCKETS];
    _Atomic uint64_t latency_sum_ns;
};

/* They include a job by the time that its completion can be seen. */
struct pipeline_counters {
    _Atomic uint64_t jobs[PHYD_DEVICE_FAULT + 1]; /* by status */
    _Atomic uint64_t kinds[KIND_LIMIT];           /* of those that have a result */
    _Atomic uint64_t late;
    _Atomic uint64_t deep_ran, deep_skipped;
    _Atomic uint64_t harq_entries, harq_bytes, harq_expired;
    _Atomic uint64_t weight_bytes, room_bytes, unplanned, routed;
    /* By the class that was asked for; a job that names none that exists counts as a slot job. */
    struct job_counters classes[PHYD_CLASS_BACKGROUND + 1];
};

static inline void set_counter(_Atomic uint64_t *counter, uint64_t value)
{
    atomic_store_explicit(counter, value, memory_order_relaxed);
}

/* With one writer there is no need for a locked instruction. */
static inline void add_to_counter(_Atomic uint64_t *counter, uint64_t amount)
{
    set_counter(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount);
}

static inline void count_one(_Atomic uint64_t *counter)
{
    add_to_counter(counter, 1);
}

#endif
