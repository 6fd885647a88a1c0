/* A PUSCH job's front end as a gang of GPU workers takes it: kernels/pusch/cuda/front_end.cuh. */
#ifndef KERNELS_PUSCH_BRIEF_H
#define KERNELS_PUSCH_BRIEF_H

#include "kernels/job/gang.h"
#include "kernels/pusch/delay.h"
#include "kernels/pusch/dmrs.h"
#include "kernels/signal/task.h"

enum {
    PUSCH_ALL_WINDOWS = PUSCH_MAX_HOPS * PUSCH_MAX_WINDOWS,
    /* A first attempt searches no further. */
    NEAR_DELAY_STEPS = DELAY_STEPS / 2,
};

struct window_sums {
    float evidence;
    float pilots, left; /* the power of one sample at one antenna */
    float trace;        /* of its covariance */
};

/* What each window's worker tells the others. */
struct pusch_survey {
    /* By hop, set, two positions and term: the sum over windows and antennas of the term at one
     * times its conjugate at the other. The imaginary part is where the later position comes
     * second. The orders' energies follow from these, but in floats a loud channel would drown
     * them. */
    double products[PUSCH_MAX_HOPS][NR_MAX_LAYERS][PUSCH_MAX_DMRS_SYMBOLS][PUSCH_MAX_DMRS_SYMBOLS]
                   [WINDOW_TERMS];
    float shares[FEW_ROWS + MOST_ROWS][NEAR_DELAY_STEPS]; /* of the rows of both samples */
    float largest[PUSCH_ALL_WINDOWS];                     /* pilot */
    struct window_sums sums[PUSCH_ALL_WINDOWS];
    float scale, delay;
};

struct pusch_brief {
    /* Its `estimate` and `errors` are in mapped memory, for the host. The rest of its room is on
     * the device, as are the arrays below. */
    struct pusch_task task;
    struct phyd_pusch pusch;
    struct hop_polynomials polynomials[PUSCH_MAX_HOPS];
    struct dmrs_recipe recipes[PUSCH_MAX_HOPS][PUSCH_MAX_DMRS_SYMBOLS];
    uint32_t scrambling_seed;

    /* The symbols that have no DM-RS cross the bus in runs of so many rows. */
    uint16_t run_rows, runs[PUSCH_MAX_HOPS];
    uint8_t plain_symbols[PUSCH_MAX_HOPS][NR_SLOT_SYMBOLS], plain_counts[PUSCH_MAX_HOPS];

    struct pusch_survey *survey;
    struct sample *grid;                /* the allocation's: by symbol, antenna and subcarrier */
    struct sample *pilots;              /* rows of WINDOW_PILOTS; task.terms has WINDOW_TERMS */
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
