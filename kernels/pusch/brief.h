/* A PUSCH job's front end as a gang of GPU workers takes it: kernels/pusch/cuda/front_end.cuh. */
#ifndef KERNELS_PUSCH_BRIEF_H
#define KERNELS_PUSCH_BRIEF_H

#include "kernels/job/gang.h"
#include "kernels/pusch/dmrs.h"
#include "kernels/pusch/noise.h"

enum {
    PUSCH_ALL_WINDOWS = PUSCH_MAX_HOPS * PUSCH_MAX_WINDOWS,
    /* The items that bring the DM-RS to the grid. */
    MOST_ARRIVALS = 128,
};

struct window_sums {
    float evidence;
    struct window_powers powers;
    float trace; /* of its covariance */
};

/* What each window's worker tells the others. */
struct pusch_survey {
    /* By hop, set, two positions and term: the sum over windows and antennas of the term at one
     * times its conjugate at the other. The imaginary part is where the later position comes
     * second. The orders' energies follow from these, but in floats a loud channel would drown
     * them. */
    double products[PUSCH_MAX_HOPS][NR_MAX_LAYERS][PUSCH_MAX_DMRS_SYMBOLS][PUSCH_MAX_DMRS_SYMBOLS]
                   [WINDOW_TERMS];
    /* Of the pilots that each warp brought to the grid, by the item that it did. */
    float largest[MOST_ARRIVALS * GANG_WARPS];
    struct window_sums sums[PUSCH_ALL_WINDOWS];
    float scale, delay, kinships[PUSCH_MAX_HOPS];
};

/* Symbols cross the bus in runs of rows, each of one hop. A row is an antenna's part of a symbol.
 */
struct pusch_runs {
    uint8_t rows; /* of a whole run */
    uint8_t counts[PUSCH_MAX_HOPS];
    uint8_t symbols[PUSCH_MAX_HOPS][NR_SLOT_SYMBOLS], symbol_counts[PUSCH_MAX_HOPS];
};

HOST_DEVICE_INLINE unsigned pusch_run_count(const struct pusch_runs *runs)
{
    return runs->counts[0] + runs->counts[1];
}

struct pusch_brief {
    /* Its `estimate` and `errors` are in mapped memory, for the host. The rest of its room is on
     * the device, as are the arrays below. */
    struct pusch_task task;
    struct phyd_pusch pusch;
    struct hop_polynomials polynomials[PUSCH_MAX_HOPS];
    struct dmrs_recipe recipes[PUSCH_MAX_HOPS][PUSCH_MAX_DMRS_SYMBOLS];
    uint32_t scrambling_seed;

    struct pusch_runs dmrs,
        plain; /* the symbols with DM-RS, and the others; none for time samples */

    struct pusch_survey *survey;
    struct sample *grid;                /* the allocation's: by symbol, antenna and subcarrier */
    struct sample *radio_grid;          /* the same before it is combined */
    struct antenna_matrix *covariances; /* by hop, then window */
    /* With transform precoding, by element: what the equaliser gave, and its squared error. */
    struct sample *precoded;
    float *precoded_errors;
    int16_t *kept_llrs; /* in the host's memory, to receive a copy; or NULL */

    struct signal_task ofdm; /* last, since only time samples have it */
};

/* What a gang's two rooms hold. */
struct pusch_rooms {
    size_t brief_bytes, device_bytes;
};

/* For a task that is not placed. With no memory it only counts. */
struct pusch_rooms pusch_brief_place(struct pusch_task *task, uint8_t *mapped, uint8_t *device);

/* After that. `kept_llrs` may be NULL. */
struct gang_task pusch_brief_write(const struct pusch_task *task, uint8_t *mapped,
                                   int16_t *kept_llrs);

#endif
