#include "daemon/policy/scheduler.h"

#include <assert.h>
#include <stddef.h>

#include "proto/kinds.h"

#define ENTRY_OF(pointer, member)                                                                  \
    ((struct scheduled *)((char *)(pointer)-offsetof(struct scheduled, member)))

static_assert(SCHEDULER_TIERS <= 64, "waiting_tiers has a bit for each");

void scheduler_init(struct scheduler *scheduler)
{
    *scheduler = (struct scheduler){0};
    for (unsigned tier = 0; tier < SCHEDULER_TIERS; tier++)
        TAILQ_INIT(&scheduler->tiers[tier].flows);
}

void scheduler_tune(struct scheduler *scheduler, const struct scheduler_settings *settings)
{
    scheduler->settings = *settings;
}

/* Flows */

static struct scheduler_flow *flow_of(const struct scheduled *entry)
{
    return &entry->share->flows[entry->job_class];
}

static unsigned first_tier_of(enum phyd_class job_class)
{
    return class_rank(job_class) * SCHEDULER_CLASS_TIERS;
}

/* As bits of waiting_tiers. */
static uint64_t tiers_of(enum phyd_class job_class)
{
    return ((UINT64_C(1) << SCHEDULER_CLASS_TIERS) - 1) << first_tier_of(job_class);
}

static unsigned tier_of(const struct scheduler *scheduler, const struct scheduled *entry)
{
    unsigned priority = scheduler->settings.order == SCHEDULER_BY_PRIORITY ? entry->priority : 0;
    return first_tier_of(entry->job_class) + SCHEDULER_MAX_PRIORITY - priority;
}

/* A flow saves up nothing while it has no job. It does keep a debt, or a client could shed that by
 * running dry for a moment; but only while some other flow is there to be owed. */
static void begin_waiting(struct scheduler *scheduler, struct scheduler_flow *flow,
                          unsigned tier_index, uint64_t now_ns)
{
    struct scheduler_tier *tier = &scheduler->tiers[tier_index];
    if (TAILQ_EMPTY(&tier->flows))
        tier->floor_bytes = tier->ceiling_bytes;
    if (flow->tier != tier_index || flow->served_bytes < tier->floor_bytes)
        flow->served_bytes = tier->floor_bytes;
    flow->tier = tier_index;
    flow->waiting_since_ns = now_ns;
    TAILQ_INSERT_TAIL(&tier->flows, flow, in_tier);
    if (!(scheduler->waiting_tiers & tiers_of(PHYD_CLASS_URGENT)))
        scheduler->urgent_since_ns = now_ns;
    scheduler->waiting_tiers |= UINT64_C(1) << tier_index;
}

static void end_waiting(struct scheduler *scheduler, struct scheduler_flow *flow)
{
    struct scheduler_tier *tier = &scheduler->tiers[flow->tier];
    TAILQ_REMOVE(&tier->flows, flow, in_tier);
    if (TAILQ_EMPTY(&tier->flows))
        scheduler->waiting_tiers &= ~(UINT64_C(1) << flow->tier);
}

static uint64_t least_served_bytes(const struct scheduler_tier *tier)
{
    uint64_t least = UINT64_MAX;
    const struct scheduler_flow *flow;
    TAILQ_FOREACH (flow, &tier->flows, in_tier)
        if (flow->served_bytes < least)
            least = flow->served_bytes;
    return least;
}

static void charge(struct scheduler *scheduler, struct scheduler_flow *flow, uint64_t cost_bytes,
                   uint64_t now_ns)
{
    struct scheduler_tier *tier = &scheduler->tiers[flow->tier];
    flow->served_bytes += cost_bytes;
    if (flow->served_bytes > tier->ceiling_bytes)
        tier->ceiling_bytes = flow->served_bytes;
    tier->floor_bytes = least_served_bytes(tier);
    flow->waiting_since_ns = now_ns;
    TAILQ_REMOVE(&tier->flows, flow, in_tier);
    TAILQ_INSERT_TAIL(&tier->flows, flow, in_tier);
}

/* Entries */

static bool can_be_doomed(const struct scheduled *entry)
{
    return entry->cancelled || (entry->deadline_ns != SCHEDULER_NEVER && !entry->is_under_way);
}

void scheduler_add(struct scheduler *scheduler, struct scheduled *entry, uint64_t now_ns)
{
    entry->ready = true;
    if (can_be_doomed(entry))
        heap_add(&scheduler->doom, &entry->in_doom,
                 (struct heap_key){entry->cancelled ? 0 : entry->deadline_ns, entry->arrival});
    if (entry->cancelled)
        return;
    struct scheduler_flow *flow = flow_of(entry);
    if (!flow->ready.least)
        begin_waiting(scheduler, flow, tier_of(scheduler, entry), now_ns);
    bool by_deadline = scheduler->settings.order == SCHEDULER_BY_DEADLINE;
    heap_add(&flow->ready, &entry->in_flow,
             (struct heap_key){by_deadline ? entry->deadline_ns : SCHEDULER_NEVER, entry->arrival});
}

void scheduler_drop(struct scheduler *scheduler, struct scheduled *entry)
{
    entry->ready = false;
    if (can_be_doomed(entry))
        heap_remove(&scheduler->doom, &entry->in_doom);
    if (entry->cancelled)
        return;
    struct scheduler_flow *flow = flow_of(entry);
    heap_remove(&flow->ready, &entry->in_flow);
    if (!flow->ready.least)
        end_waiting(scheduler, flow);
}

void scheduler_take(struct scheduler *scheduler, struct scheduled *entry, uint64_t now_ns)
{
    charge(scheduler, flow_of(entry), entry->cost_bytes, now_ns);
    scheduler_drop(scheduler, entry);
}

void scheduler_cancel(struct scheduler *scheduler, struct scheduled *entry)
{
    bool was_ready = entry->ready;
    if (was_ready)
        scheduler_drop(scheduler, entry);
    entry->cancelled = true;
    if (was_ready)
        scheduler_add(scheduler, entry, 0);
}

/* Choosing */

struct scheduled *scheduler_doomed(const struct scheduler *scheduler, uint64_t now_ns)
{
    if (!scheduler->doom.least)
        return NULL;
    struct scheduled *entry = ENTRY_OF(scheduler->doom.least, in_doom);
    return entry->cancelled || entry->deadline_ns < now_ns ? entry : NULL;
}

uint64_t scheduler_next_deadline(const struct scheduler *scheduler)
{
    return scheduler->doom.least ? scheduler->doom.least->key.major : SCHEDULER_NEVER;
}

struct scheduled *scheduler_next(const struct scheduler *scheduler)
{
    if (!scheduler->waiting_tiers)
        return NULL;
    const struct scheduler_tier *tier =
        &scheduler->tiers[__builtin_ctzll(scheduler->waiting_tiers)];
    uint64_t least_bytes = least_served_bytes(tier);
    struct heap_node *best = NULL;
    const struct scheduler_flow *flow;
    TAILQ_FOREACH (flow, &tier->flows, in_tier)
        if (flow->served_bytes - least_bytes <= scheduler->settings.lead_bytes &&
            (!best || heap_precedes(flow->ready.least, best)))
            best = flow->ready.least;
    return ENTRY_OF(best, in_flow);
}

struct scheduled *scheduler_starved(const struct scheduler *scheduler, uint64_t now_ns,
                                    struct class_set skipped)
{
    uint64_t tiers = scheduler->waiting_tiers, patience_ns = scheduler->settings.patience_ns;
    if (tiers & tiers_of(PHYD_CLASS_URGENT) && scheduler->urgent_since_ns + patience_ns >= now_ns)
        tiers &= tiers_of(PHYD_CLASS_URGENT);
    for (unsigned job_class = 0; job_class <= PHYD_CLASS_BACKGROUND; job_class++)
        if (skipped.has[job_class])
            tiers &= ~tiers_of(job_class);
    const struct scheduler_flow *oldest = NULL;
    for (; tiers; tiers &= tiers - 1) {
        const struct scheduler_flow *flow =
            TAILQ_FIRST(&scheduler->tiers[__builtin_ctzll(tiers)].flows);
        if (!oldest || flow->waiting_since_ns < oldest->waiting_since_ns)
            oldest = flow;
    }
    bool is_starved = oldest && patience_ns && oldest->waiting_since_ns + patience_ns < now_ns;
    return is_starved ? ENTRY_OF(oldest->ready.least, in_flow) : NULL;
}
