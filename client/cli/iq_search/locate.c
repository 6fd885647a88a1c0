/* A hop of a round at one antenna is taken for one path with its own gain, in noise of any power.
 * With noise alone, its nats at one place are then exponential with a mean of one. Antennas may
 * share their noise, so they are averaged; hops and rounds add up. */
#include "client/cli/iq_search/locate.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"
#include "kernels/pusch/transmit.h"

enum {
    /* Of a wider allocation only so many are used, which bounds the work. */
    MOST_PRBS = 24,
    /* The samples are demodulated so many times to a symbol of delay, and to a subcarrier of
     * offset. What lies between is only a turn of the grid's points. */
    VIEWS = 8,
    STEPS_IN_PEAK = 2, /* of delay */
    MOST_DELAY_REACH = MOST_PRBS * NR_PRB_SUBCARRIERS * STEPS_IN_PEAK / VIEWS / 2,
    OFFSET_REACH = IQ_OFFSET_STEPS / VIEWS / 2,
    MOST_DELAYS = 2 * MOST_DELAY_REACH + 1,
    MOST_OFFSETS = 2 * OFFSET_REACH + 1,
    REFINING_STEPS = 8, /* in one of a survey's */
};

/* Noise stands out in fewer than one search in e to this power. */
#define SURE_NATS 7

/* The places around one view. A reach is in steps, either way. */
struct scan {
    struct iq_place centre;
    int delay_reach, offset_reach;
    double delay_step, offset_step;
    float nats[MOST_OFFSETS][MOST_DELAYS];
};

static unsigned used_subcarriers(const struct iq_slot *slot)
{
    return min_unsigned(slot->job.pusch.rb_count, MOST_PRBS) * NR_PRB_SUBCARRIERS;
}

/* What was sent */

static void erase_data(const struct iq_slot *slot, struct sample *sent)
{
    const struct phyd_pusch *pusch = &slot->job.pusch;
    for (unsigned symbol = 0; symbol < NR_SLOT_SYMBOLS; symbol++) {
        unsigned mask = pusch_data_mask(pusch, &slot->layout, symbol);
        for (unsigned k = 0; k < pusch->carrier_prbs * NR_PRB_SUBCARRIERS; k++, sent++)
            if (mask >> k % NR_PRB_SUBCARRIERS & 1)
                *sent = sample_of(0, 0);
    }
}

void iq_expect(struct iq_locator *locator, const uint8_t *payload, int prbs)
{
    locator->prbs = prbs;
    for (unsigned i = 0; i < locator->count; i++) {
        const struct iq_slot *slot = &locator->slots[i];
        struct phyd_job job = iq_slot_job(slot, prbs);
        if (!locator->sent[i])
            locator->sent[i] =
                allocate(job.pusch.layers * pusch_grid_samples(&job.pusch), sizeof(struct sample));
        uint8_t *zeros = allocate(job.pusch.tbs / 8, 1);
        if (!pusch_transmit(slot->cpu, &job, payload ? payload : zeros, NULL, locator->sent[i]))
            out_of_memory();
        free(zeros);
        locator->symbols[i] = payload ? IQ_ALL_SYMBOLS : job.pusch.dmrs_symbol_mask;
        if (!payload)
            erase_data(slot, locator->sent[i]);
    }
}

void iq_locator_free(struct iq_locator *locator)
{
    for (unsigned i = 0; i < locator->count; i++)
        free(locator->sent[i]);
}

/* One view */

struct correlation {
    struct sample sums[NR_SLOT_SYMBOLS][MOST_DELAYS];
    unsigned symbols; /* a bit for each that has sums */
    unsigned elements;
    double received_energy, sent_energy;
};

static float circles(double count)
{
    return (float)(2 * M_PI * count);
}

/* By Horner's rule, from the highest subcarrier down. */
static void correlate(const struct scan *scan, const struct sample *received,
                      const struct sample *sent, unsigned count, unsigned symbol,
                      struct correlation *found)
{
    struct sample strides[MOST_DELAYS], *sums = found->sums[symbol];
    int delays = 2 * scan->delay_reach + 1;
    for (int d = 0; d < delays; d++)
        strides[d] = sample_turned(circles((d - scan->delay_reach) * scan->delay_step));
    for (unsigned k = count; k-- > 0;) {
        struct sample product = sample_product(received[k], sample_conjugate(sent[k]));
        for (int d = 0; d < delays; d++)
            sums[d] = sample_accumulate(product, sums[d], strides[d]);
        if (sample_power(sent[k]) == 0)
            continue;
        found->elements++;
        found->received_energy += sample_power(received[k]);
        found->sent_energy += sample_power(sent[k]);
    }
    found->symbols |= 1U << symbol;
}

static void add_nats(struct scan *scan, const struct correlation *found, unsigned antennas)
{
    const float most_share = 1 - 1e-5F;
    float scale = (float)(1 / sqrt(found->received_energy * found->sent_energy));
    float weight = (float)(found->elements - 1) / (float)antennas;
    int delays = 2 * scan->delay_reach + 1;
    for (int f = 0; scale > 0 && isfinite(scale) && f <= 2 * scan->offset_reach; f++) {
        struct sample totals[MOST_DELAYS] = {0};
        double turn = (scan->offset_reach - f) * scan->offset_step * NR_SYMBOL_PERIOD;
        for (unsigned left = found->symbols; left; left &= left - 1) {
            int symbol = __builtin_ctz(left);
            struct sample back = sample_scaled(sample_turned(circles(turn * symbol)), scale);
            for (int d = 0; d < delays; d++)
                totals[d] = sample_accumulate(totals[d], found->sums[symbol][d], back);
        }
        for (int d = 0; d < delays; d++)
            scan->nats[f][d] -= weight * logf(1 - fminf(sample_power(totals[d]), most_share));
    }
}

static void scan_hop(const struct iq_locator *locator, unsigned round, const struct pusch_hop *hop,
                     struct scan *scan)
{
    const struct iq_slot *slot = &locator->slots[round];
    unsigned antennas = slot->job.pusch.grid.antennas;
    size_t first = (size_t)(hop->rb_start + locator->prbs) * NR_PRB_SUBCARRIERS;
    for (unsigned antenna = 0; antenna < antennas; antenna++) {
        struct correlation found = {0};
        for (unsigned symbol = hop->first_symbol; symbol < hop->end_symbol; symbol++) {
            const struct sample *sent =
                locator->sent[round] + (iq_slot_row(slot, 0, symbol) - slot->grid);
            if (locator->symbols[round] >> symbol & 1)
                correlate(scan, iq_slot_row(slot, antenna, symbol) + first, sent + first,
                          used_subcarriers(slot), symbol, &found);
        }
        add_nats(scan, &found, antennas);
    }
}

static void run_scan(struct iq_locator *locator, struct scan *scan)
{
    memset(scan->nats, 0, sizeof scan->nats);
    locator->places += (uint64_t)(2 * scan->delay_reach + 1) * (2 * scan->offset_reach + 1);
    for (unsigned i = 0; i < locator->count; i++) {
        struct iq_slot *slot = &locator->slots[i];
        iq_slot_view(slot, scan->centre, locator->symbols[i]);
        for (unsigned hop = 0; hop < slot->layout.hops; hop++)
            scan_hop(locator, i, &slot->layout.hop[hop], scan);
    }
}

/* Replaces `best` if the scan has a likelier place at that offset. */
static void take_peak(const struct scan *scan, int f, struct iq_peak *best)
{
    for (int d = 0; d <= 2 * scan->delay_reach; d++) {
        if (scan->nats[f][d] <= best->nats)
            continue;
        *best = (struct iq_peak){scan->centre, scan->nats[f][d]};
        best->place.delay += (d - scan->delay_reach) * scan->delay_step;
        best->place.offset += (f - scan->offset_reach) * scan->offset_step;
    }
}

static void take_highest_peak(struct iq_locator *locator, struct scan *scan, struct iq_peak *best)
{
    run_scan(locator, scan);
    for (int f = 0; f <= 2 * scan->offset_reach; f++)
        take_peak(scan, f, best);
}

/* Searches */

static struct scan whole_view(const struct iq_locator *locator, struct iq_place centre)
{
    unsigned steps = used_subcarriers(locator->slots) * STEPS_IN_PEAK;
    centre.prbs = locator->prbs;
    return (struct scan){.centre = centre,
                         .delay_reach = (int)divide_up(steps, 2 * VIEWS),
                         .offset_reach = OFFSET_REACH,
                         .delay_step = 1.0 / steps,
                         .offset_step = 1.0 / IQ_OFFSET_STEPS};
}

void iq_survey(struct iq_locator *locator, double delay, double reach,
               struct iq_peak by_offset[IQ_OFFSETS])
{
    memset(by_offset, 0, IQ_OFFSETS * sizeof *by_offset);
    int views = (int)(reach * VIEWS);
    for (int late = -views; late <= views; late++) {
        for (int high = 0; high <= VIEWS; high++) {
            struct iq_place centre = {.delay = delay + (double)late / VIEWS,
                                      .offset = (double)high / VIEWS - 0.5};
            struct scan scan = whole_view(locator, centre);
            run_scan(locator, &scan);
            for (int f = 0; f < MOST_OFFSETS; f++)
                take_peak(&scan, f, &by_offset[high * 2 * OFFSET_REACH + f]);
        }
    }
}

struct iq_place iq_refine(struct iq_locator *locator, struct iq_place place)
{
    struct scan scan = whole_view(locator, place);
    scan.delay_reach = scan.offset_reach = REFINING_STEPS;
    scan.delay_step /= REFINING_STEPS;
    scan.offset_step /= REFINING_STEPS;
    struct iq_peak best = {.place = place};
    take_highest_peak(locator, &scan, &best);
    return best.place;
}

static bool has_room(const struct iq_locator *locator, int prbs)
{
    for (unsigned i = 0; i < locator->count; i++) {
        const struct phyd_pusch *pusch = &locator->slots[i].job.pusch;
        if (pusch->flags & PHYD_PUSCH_FREQUENCY_HOPPING || pusch->rb_start + prbs < 0 ||
            pusch->rb_start + prbs + pusch->rb_count > pusch->carrier_prbs)
            return false;
    }
    return true;
}

struct iq_peak iq_survey_prbs(struct iq_locator *locator)
{
    struct iq_peak best = {0};
    for (int prbs = -PHYD_MAX_PRBS; prbs < PHYD_MAX_PRBS; prbs++) {
        if (prbs == 0 || !has_room(locator, prbs))
            continue;
        iq_expect(locator, NULL, prbs);
        struct scan scan = whole_view(locator, (struct iq_place){0});
        take_highest_peak(locator, &scan, &best);
    }
    return best;
}

/* By Chernoff's bound on a sum of exponentials. */
bool iq_stands_out(const struct iq_locator *locator, struct iq_peak peak)
{
    double terms = 0;
    for (unsigned i = 0; i < locator->count; i++)
        terms += locator->slots[i].layout.hops;
    return peak.nats > terms && peak.nats - terms - terms * log(peak.nats / terms) >
                                    log((double)locator->places) + SURE_NATS;
}
