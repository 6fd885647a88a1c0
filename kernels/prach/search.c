#include "kernels/prach/search.h"

#include <math.h>

enum {
    DEFAULT_CFO_HZ = 500,
    THRESHOLD_ITERATIONS = 6,
};

/* A UE at the mast is measured a little early as often as late, and may also send early. */
#define MOST_EARLY_CHIPS 2.0F
/* The formula for the threshold is good to about a tenth, and the rate is a promise. */
#define FALSE_ALARM_RESERVE 0.8F

static int steps_of(const struct phyd_prach *prach, unsigned symbols)
{
    float aliases = prach->restricted_set, scs_hz = (float)prach->scs_hz;
    float offset =
        prach->max_cfo_hz ? (float)prach->max_cfo_hz / scs_hz : aliases + DEFAULT_CFO_HZ / scs_hz;
    /* Half a subcarrier past its last alias, a preamble can't be told from another. */
    float most = (2 * aliases + 1) * (float)symbols - 1;
    return (int)fminf(roundf(offset * 2 * (float)symbols), most);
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
    search->shift_step = step;
    search->chip_us = 1e6F / (length * (float)prach->scs_hz);
    search->earliest = -early;
    search->zone_end = zone - early;
    search->latest = fminf(search->zone_end, prefix + early);
    search->steps = steps_of(prach, format->symbols);
    search->false_alarms = prach->false_alarms != 0 ? prach->false_alarms : PHYD_PRACH_FALSE_ALARMS;
}

/* At one lag, the share t that Gaussian noise has of r orthonormal rows in D dimensions follows
 * Beta(r, D - r), whatever its power and its correlation between antennas. By Rice's formula it
 * rises through t, in each chip, this often:
 *
 *     sqrt(pi / 3 D) (D - 1) ... (D - r) / (r - 1)!  t^(r - 1/2) (1 - t)^(D - r - 1/2)
 */
float prach_threshold(const struct prach_search *search, unsigned rank, unsigned dimensions)
{
    double chips =
        (search->latest - search->earliest) * PHYD_PRACH_PREAMBLES * (2.0 * search->steps + 1);
    double crossings = chips * sqrt(M_PI / (3 * dimensions)) * rank;
    for (unsigned row = 1; row <= rank; row++)
        crossings *= (double)(dimensions - row) / row;
    float excess = (float)log(crossings / (search->false_alarms * FALSE_ALARM_RESERVE));
    float rising = (float)rank - 0.5F, falling = (float)(dimensions - rank) - 0.5F;
    float share = (16 + 2 * (float)rank) / (float)dimensions;
    for (unsigned i = 0; i < THRESHOLD_ITERATIONS; i++)
        share = 1 - expf(-(excess + rising * logf(share)) / falling);
    return share;
}
