#include "daemon/policy/router.h"

/* A deep pass stays on the processor of the first. It is rare, so it may be this much slower on the
 * workers. */
#define DEEP_TOLERANCE 1.5F
/* The workers' time varies more than the GPU's, and they are few, so a close call goes to the GPU.
 */
#define CPU_HANDICAP 1.1F

enum {
    /* The terms are far from independent, so the fit converges slowly. */
    FIT_SWEEPS = 2000
};

struct amounts {
    float of[COST_TERMS];
};

static struct amounts amounts_of(const struct job_load *load, unsigned iterations, unsigned width)
{
    unsigned waves = (load->parts - 1) / width + 1;
    float edges = (float)(waves * iterations * load->edges);
    return (struct amounts){{[COST_OF_JOB] = 1,
                             [COST_OF_BYTE] = (float)load->bytes,
                             [COST_OF_CODED_BIT] = (float)(waves * load->coded_bits),
                             [COST_OF_EDGE] = edges,
                             [COST_OF_LANE] = edges * (float)load->lanes}};
}

static float total_ns(const struct costs *costs, const struct amounts *amounts)
{
    float ns = 0;
    for (enum cost_term term = 0; term < COST_TERMS; term++)
        ns += costs->ns[term] * amounts->of[term];
    return ns;
}

float costs_time_ns(const struct costs *costs, const struct job_load *load, unsigned iterations,
                    unsigned width)
{
    struct amounts amounts = amounts_of(load, iterations, width);
    return total_ns(costs, &amounts);
}

/* The best cost for one term, with the others as they are. */
static float refit(const struct costs *costs, enum cost_term term, const struct timing *timings,
                   unsigned count, unsigned width)
{
    float slope = 0, curvature = 0;
    for (const struct timing *timing = timings; timing < timings + count; timing++) {
        struct amounts amounts = amounts_of(&timing->load, timing->load.most_iterations, width);
        float ns = timing->ns ? (float)timing->ns : 1;
        float share = amounts.of[term] / ns;
        slope += share * (1 - total_ns(costs, &amounts) / ns);
        curvature += share * share;
    }
    float best = costs->ns[term] + slope / curvature;
    return best > 0 ? best : 0;
}

struct costs costs_fit(const struct timing *timings, unsigned count, unsigned width)
{
    struct costs costs = {0};
    for (unsigned sweep = 0; sweep < FIT_SWEEPS; sweep++)
        for (enum cost_term term = 0; term < COST_TERMS; term++)
            costs.ns[term] = refit(&costs, term, timings, count, width);
    return costs;
}

bool router_prefers_cpu(const struct router *router, const struct job_load *load, unsigned workers)
{
    const struct booking *booked = &router->booked;
    if (!workers || booked->unknown)
        return false;
    const struct costs *cpu = &router->costs.cpu[load->sort], *gpu = &router->costs.gpu[load->sort];
    float wait_ns = booked->parts + load->parts <= workers ? 0 : (float)booked->ns / (float)workers;
    unsigned usual = load->usual_iterations, deep = load->deep_iterations;
    if (CPU_HANDICAP * (wait_ns + costs_time_ns(cpu, load, usual, workers)) >=
        costs_time_ns(gpu, load, usual, ROUTER_GPU_WIDTH))
        return false;
    return !deep || costs_time_ns(cpu, load, deep, workers) <=
                        DEEP_TOLERANCE * costs_time_ns(gpu, load, deep, ROUTER_GPU_WIDTH);
}

struct booking router_book(struct router *router, const struct job_load *load)
{
    /* A crowded occasion takes a thousand times as long as an empty one. */
    struct booking booking = {.unknown = !load || load->sort == LOAD_DETECT};
    if (!booking.unknown) {
        const struct costs *costs = &router->costs.cpu[load->sort];
        booking.ns = (uint64_t)costs_time_ns(costs, load, load->most_iterations, 1);
        booking.parts = load->parts;
    }
    router->booked.ns += booking.ns;
    router->booked.parts += booking.parts;
    router->booked.unknown += booking.unknown;
    return booking;
}

void router_release(struct router *router, struct booking *booking)
{
    router->booked.ns -= booking->ns;
    router->booked.parts -= booking->parts;
    router->booked.unknown -= booking->unknown;
    *booking = (struct booking){0};
}
