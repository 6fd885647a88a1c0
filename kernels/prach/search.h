/* Where an occasion's preambles can lie, in delay and in frequency, and how far noise gets there.
 *
 * Time is in chips, the L samples of a sequence. A lag is a place in a root's cyclic correlation:
 * a preamble's is its delay less its cyclic shift. Frequency is in subcarriers. */
#ifndef KERNELS_PRACH_SEARCH_H
#define KERNELS_PRACH_SEARCH_H

#include <math.h>
#include <stdbool.h>

#include "proto/nr/prach.h"
#include "proto/portable.h"

enum {
    LONG_POINTS = 1024, /* of the transforms */
    SHORT_POINTS = 192,
    MOST_TUNINGS = 2 * NR_PRACH_MOST_SYMBOLS,
    THRESHOLD_ITERATIONS = 6,
};

/* The formula for the threshold is good to about a tenth, and the rate is a promise. */
#define FALSE_ALARM_RESERVE 0.8F

struct prach_search {
    struct nr_preamble preambles[PHYD_PRACH_PREAMBLES];
    unsigned length, symbols, antennas, points;
    float density;       /* points in a chip */
    unsigned shift_step; /* N_CS; 0 if each root has one preamble */
    float chip_us;
    /* Delays from `earliest`, which is negative, to `latest` are searched. No other preamble has
     * those up to `zone_end`. */
    float earliest, latest, zone_end;
    /* Offsets are searched in steps of 1 / (2 symbols), this many each way. Whole subcarriers, the
     * aliases, only move the lag. What is left is a tuning, of -symbols to symbols - 1 steps. */
    int steps, first_tuning;
    unsigned tunings;
    float false_alarms;
};

/* Where a first search can have candidates: by tuning, from the first, and by preamble. */
struct prach_leads {
    bool by_tuning[MOST_TUNINGS][PHYD_PRACH_PREAMBLES];
};

void prach_search_init(struct prach_search *search, const struct phyd_prach *prach);

/* Over all tunings. It is quick, and rough for a restricted set. */
unsigned prach_search_about_roots(const struct phyd_prach *prach);

static inline unsigned prach_points(unsigned length)
{
    return length == NR_PRACH_LONG ? LONG_POINTS : SHORT_POINTS;
}

HOST_DEVICE_INLINE bool prach_has_alias(const struct prach_search *search, int tuning, int alias)
{
    int step = tuning + 2 * (int)search->symbols * alias;
    return step >= -search->steps && step <= search->steps;
}

HOST_DEVICE_INLINE float prach_tuning_offset(const struct prach_search *search, int tuning)
{
    return (float)tuning / (float)(2 * search->symbols);
}

/* The lag, from 0 to L, of a preamble that has no delay. */
HOST_DEVICE_INLINE float prach_origin(const struct prach_search *search, unsigned index, int alias)
{
    const struct nr_preamble *preamble = &search->preambles[index];
    int lag = alias * preamble->inverse - preamble->shift;
    while (lag < 0)
        lag += (int)search->length;
    while (lag >= (int)search->length)
        lag -= (int)search->length;
    return (float)lag;
}

/* The share of a view that a path must hold, if the view has `rank` rows of noise in a space of so
 * many dimensions.
 *
 * At one lag, the share t that Gaussian noise has of r orthonormal rows in D dimensions follows
 * Beta(r, D - r), whatever its power and its correlation between antennas. By Rice's formula it
 * rises through t, in each chip, this often:
 *
 *     sqrt(pi / 3 D) (D - 1) ... (D - r) / (r - 1)!  t^(r - 1/2) (1 - t)^(D - r - 1/2)
 */
HOST_DEVICE_INLINE float prach_threshold(const struct prach_search *search, unsigned rank,
                                         unsigned dimensions)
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

#endif
