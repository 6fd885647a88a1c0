/* Which waiting job goes next; docs/scheduling.md gives the rules and their reasons. It does no
 * I/O, reads no clock, and allocates nothing.
 *
 * A client's ready jobs of one class are a flow. The flows of one class and priority are a tier,
 * and the first tier that has any is served. */
#ifndef DAEMON_POLICY_SCHEDULER_H
#define DAEMON_POLICY_SCHEDULER_H

#include <phyd/job.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "daemon/policy/heap.h"

#define SCHEDULER_NEVER UINT64_MAX

enum {
    SCHEDULER_MAX_PRIORITY = 16,
    SCHEDULER_CLASS_TIERS = SCHEDULER_MAX_PRIORITY + 1,
    SCHEDULER_TIERS = (PHYD_CLASS_BACKGROUND + 1) * SCHEDULER_CLASS_TIERS,
};

enum scheduler_order {
    SCHEDULER_BY_DEADLINE, /* then by arrival; priorities are ignored */
    SCHEDULER_BY_PRIORITY, /* then by arrival; deadlines only expire jobs */
};

struct scheduler_settings {
    enum scheduler_order order;
    /* A flow is passed over while it has had this much more than another of its tier that waits. */
    uint64_t lead_bytes;
    /* One that has waited this long goes next. A lesser one passes the urgent class only once
     * that has had entries waiting for as long, without a break. 0 for never. */
    uint64_t patience_ns;
};

struct scheduler_flow {
    struct heap ready;
    uint64_t served_bytes; /* on its tier's scale */
    uint64_t waiting_since_ns;
    unsigned tier;
    TAILQ_ENTRY(scheduler_flow) in_tier;
};

/* One for each client of each scheduler, which outlives the client's entries. Start from {0}. */
struct scheduler_share {
    struct scheduler_flow flows[PHYD_CLASS_BACKGROUND + 1];
};

struct scheduled {
    /* The caller's, set before scheduler_add(). */
    struct scheduler_share *share;
    enum phyd_class job_class;
    unsigned priority;    /* the same for all of a share; the highest goes first */
    uint64_t deadline_ns; /* or SCHEDULER_NEVER */
    bool is_under_way;    /* its deadline then orders it, but does not doom it */
    uint64_t cost_bytes;
    uint64_t arrival; /* breaks ties: the lowest goes first */

    /* The scheduler's. Start from 0. */
    bool ready, cancelled;
    struct heap_node in_flow, in_doom;
};

struct class_set {
    bool has[PHYD_CLASS_BACKGROUND + 1];
};

/* Its flows' served_bytes count only against each other. */
struct scheduler_tier {
    TAILQ_HEAD(, scheduler_flow) flows; /* the one that has waited longest is first */
    uint64_t floor_bytes;               /* no waiting flow is below it */
    uint64_t ceiling_bytes;             /* no flow at all is above it */
};

struct scheduler {
    struct scheduler_settings settings;
    uint64_t waiting_tiers;   /* a bit each */
    uint64_t urgent_since_ns; /* while urgent entries wait: when last none did */
    struct heap doom;         /* ready entries that have a deadline; a cancelled one's is 0 */
    struct scheduler_tier tiers[SCHEDULER_TIERS];
};

void scheduler_init(struct scheduler *scheduler);

/* At any time. Entries that are ready keep their order. */
void scheduler_tune(struct scheduler *scheduler, const struct scheduler_settings *settings);

void scheduler_add(struct scheduler *scheduler, struct scheduled *entry, uint64_t now_ns);

static inline bool scheduler_is_empty(const struct scheduler *scheduler)
{
    return !scheduler->waiting_tiers && !scheduler->doom.least;
}

/* Dooms an entry: now if it is ready, or else when it is next added. */
void scheduler_cancel(struct scheduler *scheduler, struct scheduled *entry);

/* A ready entry that was cancelled, or whose deadline is before `now_ns`; else NULL. */
struct scheduled *scheduler_doomed(const struct scheduler *scheduler, uint64_t now_ns);

/* The earliest deadline of any ready entry. */
uint64_t scheduler_next_deadline(const struct scheduler *scheduler);

/* The ready entry that should run next, or NULL. */
struct scheduled *scheduler_next(const struct scheduler *scheduler);

/* One that should go before that, since its flow is out of patience, and that is in none of the
 * `skipped` classes; or NULL. */
struct scheduled *scheduler_starved(const struct scheduler *scheduler, uint64_t now_ns,
                                    struct class_set skipped);

/* Both take a ready entry out of the order: the first to run it, at its flow's cost, and the second
 * to shed it. */
void scheduler_take(struct scheduler *scheduler, struct scheduled *entry, uint64_t now_ns);
void scheduler_drop(struct scheduler *scheduler, struct scheduled *entry);

#endif
