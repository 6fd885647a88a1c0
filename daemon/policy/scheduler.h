/* Which waiting job goes next; docs/scheduling.md gives the rules and their reasons. It does no
 * I/O, reads no clock, and allocates only when it is made.
 *
 * A client's ready jobs of one class are a flow. The flows of one class and priority are a tier,
 * and the first tier that has any is served. */
#ifndef DAEMON_POLICY_SCHEDULER_H
#define DAEMON_POLICY_SCHEDULER_H

#include <phyd/job.h>
#include <sys/queue.h>

#include "daemon/policy/heap.h"
#include "daemon/policy/sequences.h"

#define SCHEDULER_NEVER UINT64_MAX

enum {
    SCHEDULER_MAX_PRIORITY = 16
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
    uint64_t cost_bytes;
    bool in_sequence;
    struct sequence_member sequence;

    /* The scheduler's. */
    bool ready, cancelled;
    uint64_t arrival;
    bool keeps_arrival; /* for the next scheduler_add() */
    struct heap_node in_flow, in_doom;
};

struct class_set {
    bool has[PHYD_CLASS_BACKGROUND + 1];
};

struct scheduler;

/* `capacity` is about the most entries that it will hold. NULL when memory is short. */
struct scheduler *scheduler_create(unsigned capacity);
void scheduler_destroy(struct scheduler *scheduler);

/* At any time. Entries that are ready keep their order. */
void scheduler_tune(struct scheduler *scheduler, const struct scheduler_settings *settings);

void scheduler_add(struct scheduler *scheduler, struct scheduled *entry, uint64_t now_ns);

/* The entry will be added later, and then counts as having arrived now. */
void scheduler_note_arrival(struct scheduler *scheduler, struct scheduled *entry);

/* Dooms an entry that has not been taken. It keeps its place in its sequence. */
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
 * to shed it. It holds up its sequence until it is finished. */
void scheduler_take(struct scheduler *scheduler, struct scheduled *entry, uint64_t now_ns);
void scheduler_drop(struct scheduler *scheduler, struct scheduled *entry);

/* A second call does nothing. */
void scheduler_finish(struct scheduler *scheduler, struct scheduled *entry, uint64_t now_ns);

#endif
