#include "kernels/prach/search.h"

enum {
    DEFAULT_CFO_HZ = 500
};

/* A UE at the mast is measured a little early as often as late, and may also send early. */
#define MOST_EARLY_CHIPS 2.0F

static int steps_of(const struct phyd_prach *prach, unsigned symbols)
{
    float aliases = prach->restricted_set, scs_hz = (float)prach->scs_hz;
    float offset =
        prach->max_cfo_hz ? (float)prach->max_cfo_hz / scs_hz : aliases + DEFAULT_CFO_HZ / scs_hz;
    /* Half a subcarrier past its last alias, a preamble can't be told from another. */
    float most = (2 * aliases + 1) * (float)symbols - 1;
    return (int)fminf(roundf(offset * 2 * (float)symbols), most);
}

static unsigned tunings_of(int steps, unsigned symbols)
{
    return min_unsigned(2 * (unsigned)steps + 1, 2 * symbols);
}

unsigned prach_search_about_roots(const struct phyd_prach *prach)
{
    const struct nr_prach_format *format = &nr_prach_formats[prach->format];
    int step =
        nr_prach_shift_step(prach->scs_hz, prach->restricted_set, prach->zero_correlation_zone);
    /* A restricted set leaves room for each preamble's aliases. */
    unsigned each = step ? format->length / (step * (2 * prach->restricted_set + 1)) : 1;
    return divide_up(PHYD_PRACH_PREAMBLES, max_unsigned(each, 1)) *
           tunings_of(steps_of(prach, format->symbols), format->symbols);
}

void prach_search_init(struct prach_search *search, const struct phyd_prach *prach)
{
    const struct nr_prach_format *format = &nr_prach_formats[prach->format];
    int step =
        nr_prach_shift_step(prach->scs_hz, prach->restricted_set, prach->zero_correlation_zone);
    float length = format->length, zone = step ? (float)step : length;
    float prefix = length * (float)format->prefix_time / (float)format->symbol_time;
    float early = fminf((zone + 2) / 8, MOST_EARLY_CHIPS);

    nr_prach_preambles(prach, search->preambles);
    search->length = format->length;
    search->symbols = format->symbols;
    search->antennas = prach->grid.antennas;
    search->points = prach_points(format->length);
    search->density = (float)search->points / length;
    search->shift_step = step;
    search->chip_us = 1e6F / (length * (float)prach->scs_hz);
    search->earliest = -early;
    search->zone_end = zone - early;
    search->latest = fminf(search->zone_end, prefix + early);
    search->steps = steps_of(prach, format->symbols);
    search->tunings = tunings_of(search->steps, format->symbols);
    search->first_tuning = -(int)(search->tunings / 2);
    search->false_alarms = prach->false_alarms != 0 ? prach->false_alarms : PHYD_PRACH_FALSE_ALARMS;
}
