/* Where an occasion's preambles can lie, in delay and in frequency, and how far noise gets there.
 *
 * Time is in chips, the L samples of a sequence. A lag is a place in a root's cyclic correlation:
 * a preamble's is its delay less its cyclic shift. Frequency is in subcarriers. */
#ifndef KERNELS_PRACH_SEARCH_H
#define KERNELS_PRACH_SEARCH_H

#include <stdbool.h>

#include "proto/nr/prach.h"

struct prach_search {
    struct nr_preamble preambles[PHYD_PRACH_PREAMBLES];
    unsigned length, symbols;
    unsigned shift_step; /* N_CS; 0 if each root has one preamble */
    float chip_us;
    /* Delays from `earliest`, which is negative, to `latest` are searched. No other preamble has
     * those up to `zone_end`. */
    float earliest, latest, zone_end;
    /* Offsets are searched in steps of 1 / (2 symbols), this many each way. Whole subcarriers, the
     * aliases, only move the lag. What is left is a tuning, of -symbols to symbols - 1 steps. */
    int steps;
    float false_alarms;
};

void prach_search_init(struct prach_search *search, const struct phyd_prach *prach);

static inline float prach_tuning_offset(const struct prach_search *search, int tuning)
{
    return (float)tuning / (float)(2 * search->symbols);
}

/* The lag, from 0 to L, of a preamble that has no delay. */
static inline float prach_origin(const struct prach_search *search, unsigned index, int alias)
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
 * many dimensions. */
float prach_threshold(const struct prach_search *search, unsigned rank, unsigned dimensions);

#endif
