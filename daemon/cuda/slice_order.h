/* Whose slice goes to the device next: by class, and then by deadline, as in the scheduler.
 * Background jobs take turns. Nothing partitions the bus, so they keep to the gaps between pressing
 * jobs: those of the urgent and slot classes. This is plain C, and reads no clock. */
#ifndef DAEMON_CUDA_SLICE_ORDER_H
#define DAEMON_CUDA_SLICE_ORDER_H

#include "kernels/job/kind.h"
#include "proto/clock.h"

/* With no gap for this long, one background slice goes ahead of all but urgent ones. */
#define SLICE_PATIENCE_NS (2 * NS_PER_MS)
/* For this long after a pressing job, another is expected. */
#define TRAFFIC_MEMORY_NS (100 * NS_PER_MS)

enum {
    /* Of each class. Any more wait in the scheduler, where deadlines still expire them. */
    SLICED_CLASS_JOBS = 8,
    /* Of background jobs in queues, while traffic is expected. One job alone may have more. */
    GAP_QUEUED_PARTS = 64,
    /* Once urgent jobs have waited through so many slices, one in each period may be another's. */
    FLOOD_SLICES = 256,
    FLOOD_PERIOD = 16,
};

/* Start from {0}. */
struct slice_order {
    struct job *waiting; /* those with slices to launch, most pressing first, through run.next */
    unsigned class_jobs[PHYD_CLASS_BACKGROUND + 1]; /* that run in slices */
    const struct job *extra; /* a newcomer that is not counted there; or NULL */
    unsigned pressing_jobs;  /* on the device, in slices or not */
    unsigned urgent_streak;  /* slices taken since no urgent job waited */
    uint64_t expected_until_ns, slices_expected_until_ns;
    uint64_t background_launched_ns;
    unsigned queued_parts; /* of background jobs on the device */
    uint64_t queued_ns;    /* when the last of those started */
};

/* For every job on the device. */
void slice_order_job_starts(struct slice_order *order, const struct job *job);
void slice_order_job_ends(struct slice_order *order, const struct job *job, uint64_t now_ns);

bool slice_order_expects_traffic(const struct slice_order *order, uint64_t now_ns);

/* True after any slice, for as long. */
bool slice_order_expects_slices(const struct slice_order *order, uint64_t now_ns);

/* For a job that runs whole, from a queue. A background one counts as one slice. */
bool slice_order_lets_queue(const struct slice_order *order, const struct job *job,
                            uint64_t now_ns);
void slice_order_queued(struct slice_order *order, const struct job *job, uint64_t now_ns);
void slice_order_dequeued(struct slice_order *order, const struct job *job);

/* One that `is_newcomer` is offered after all the others, and so has a place that they can't take.
 */
bool slice_order_has_place(const struct slice_order *order, const struct job *job,
                           bool is_newcomer);

/* For a job that has a place, with its parts set. */
void slice_order_add(struct slice_order *order, struct job *job);

/* NULL if no slice may go now. */
struct job *slice_order_next(const struct slice_order *order, bool has_background_lane,
                             uint64_t now_ns);

/* Returns the number of the job's next slice, which the caller launches. */
unsigned slice_order_take(struct slice_order *order, struct job *job, uint64_t now_ns);

/* True if that was its last one. */
bool slice_order_finish(struct slice_order *order, struct job *job);

#endif
