/* Whether a job ends sooner on the CPU workers or on the GPU; docs/scheduling.md gives the rules.
 * It does no I/O, reads no clock, and allocates nothing.
 *
 * A processor's time for a job is a sum of terms, each a measured cost times an amount. Parts run
 * in waves: as many at once as there are workers, or on the GPU all at once. */
#ifndef DAEMON_POLICY_ROUTER_H
#define DAEMON_POLICY_ROUTER_H

#include <limits.h>
#include <stdbool.h>

#include "kernels/job/load.h"

#define ROUTER_GPU_WIDTH UINT_MAX

enum cost_term {
    COST_OF_JOB,
    COST_OF_BYTE,
    /* These are paid in each wave, and the last two in each iteration. */
    COST_OF_CODED_BIT,
    COST_OF_EDGE,
    COST_OF_LANE,
    COST_TERMS,
};

struct costs {
    float ns[COST_TERMS];
};

struct timing {
    struct job_load load; /* it ran its most iterations */
    uint64_t ns;
};

/* The costs, none negative, with the least squared relative error on one sort's timings. `width`
 * parts ran at once. */
struct costs costs_fit(const struct timing *timings, unsigned count, unsigned width);

float costs_time_ns(const struct costs *costs, const struct job_load *load, unsigned iterations,
                    unsigned width);

struct route_costs {
    struct costs cpu[LOAD_SORTS], gpu[LOAD_SORTS];
};

/* Passes that wait for the workers or run on them. Zeroed is none. */
struct booking {
    uint64_t ns; /* one worker's time, if every block fails */
    uint32_t parts;
    uint32_t unknown; /* passes whose length nobody can tell */
};

struct router {
    struct route_costs costs;
    struct booking booked;
};

/* `workers` counts only those that need no waking. */
bool router_prefers_cpu(const struct router *router, const struct job_load *load, unsigned workers);

/* For every pass that goes to the workers, for whatever reason. `load` is NULL if unknown. */
struct booking router_book(struct router *router, const struct job_load *load);
/* Empties the booking, so a second call does nothing. */
void router_release(struct router *router, struct booking *booking);

#endif
