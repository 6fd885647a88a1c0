/* A PUSCH job's front end with its data: from the grid to the LLRs of the transport block.
 *
 * The allocation is cut into windows of a few PRBs. The estimate looks at all of them, and leaves
 * each its channel and its noise in the job's room. Windows are then equalised independently. */
#ifndef KERNELS_PUSCH_TASK_H
#define KERNELS_PUSCH_TASK_H

#include "kernels/pusch/basis.h"
#include "kernels/signal/task.h"
#include "proto/pusch_layout.h"

enum {
    PUSCH_MAX_WINDOWS = (PHYD_MAX_PRBS + WINDOW_PRBS - 1) / WINDOW_PRBS, /* of one hop */
    /* A channel changes over a hop as a polynomial in time with so many terms, at most. */
    PUSCH_MAX_ORDERS = 3,
};

/* The pilots that one port, or a pair that differ only in frequency, are sent on. */
struct pilot_set {
    uint8_t shift; /* of its CDM group */
    bool flips_in_time, flips_in_frequency;
};

/* Orthonormal over a hop's positions. By symbol of the slot, and after those by position. */
struct hop_polynomials {
    float at[NR_SLOT_SYMBOLS + PUSCH_MAX_DMRS_SYMBOLS][PUSCH_MAX_ORDERS];
};

struct hop_estimate {
    bool varies; /* by more than a common phase */
    /* By order of the polynomial, and by set: the leading terms that hold any of the channel. */
    uint8_t used[PUSCH_MAX_ORDERS][NR_MAX_LAYERS];
    struct hop_polynomials polynomials;
    struct sample unturn[NR_SLOT_SYMBOLS]; /* undoes the frequency offset */
};

struct pusch_estimate {
    struct window_row ramp; /* the delay's, from WINDOW_LEAD below the first pilot */
    struct hop_estimate hop[PUSCH_MAX_HOPS];
    float delay; /* in symbols without their prefix */
    float turn,
        corrected_turn; /* the frequency offset, in radians a symbol: measured, and taken out */
    bool has_turn;
    float boost;         /* the power of a pilot's row over a data element's */
    float signal, noise; /* as in struct phyd_pusch_result */
    float kinship;       /* so many antennas have the same noise, in the hop where most do */
    /* How far the DM-RS stands out, in standard deviations of what noise gives at one delay. */
    float evidence;
    bool heard; /* noise seldom gives as much, at any delay that was tried */
};

struct antenna_matrix {
    struct sample at[PHYD_MAX_UPLINK_ANTENNAS][PHYD_MAX_UPLINK_ANTENNAS];
};

struct window_estimate {
    /* Lower triangular. It turns the antennas' noise into white noise of unit power. */
    struct antenna_matrix whitener;
    bool is_white; /* the whitener is a multiple of the identity */
};

/* What the estimator takes for granted. An attempt after a failure has others. */
struct pusch_guess {
    bool looks_far; /* for the delay */
    int alias;      /* the frequency offset makes so many whole turns between DM-RS positions */
    const struct pusch_expected *expected; /* optional: see expect.h */
};

struct pusch_task {
    const struct phyd_pusch *pusch;
    struct pusch_layout layout;
    const uint8_t *input;
    int16_t *uci;           /* or NULL */
    struct weights weights; /* if the job combines; the caller sets them */

    const struct pusch_basis *basis;
    unsigned pilots, basis_terms;  /* as it has them */
    unsigned idle_mask;            /* of a PRB's subcarriers that hold nothing in a DM-RS symbol */
    unsigned window_prbs, windows; /* of each hop; the last overlaps the one before */
    unsigned sets;
    bool shares_pilots;
    struct pilot_set set[NR_MAX_LAYERS];
    uint8_t layer_set[NR_MAX_LAYERS], layer_port[NR_MAX_LAYERS]; /* its port of the pair */

    /* The grid: the input, or for time samples a part of the room. */
    const uint8_t *samples;
    struct grid_layout grid;

    /* In the room. */
    struct pusch_estimate *estimate;
    struct window_estimate *window; /* by hop, then window */
    float *errors; /* likewise, from the equaliser: the sum of the symbols' mean square errors */
    struct term_row *terms; /* see pusch_row_of() */
    int16_t *mixed;         /* the LLRs of all elements; without UCI, `llrs` itself */
    int16_t *llrs;
};

/* `job` passed phyd_job_check(), and outlives the task. Returns the bytes of its room. */
size_t pusch_task_init(struct pusch_task *task, const struct phyd_job *job, uint8_t *arena);

/* `room` is aligned to a cache line. */
size_t pusch_task_place(struct pusch_task *task, uint8_t *room);

/* Of the hop's PRBs. */
HOST_DEVICE_INLINE unsigned pusch_window_start(const struct pusch_task *task, unsigned window)
{
    return min_unsigned(window * task->window_prbs, task->pusch->rb_count - task->window_prbs);
}

/* Pilots and terms are held in rows, by hop, window, DM-RS position, set and antenna. This gives
 * the first of a window's. Once the estimate is made, the terms have orders for positions. */
HOST_DEVICE_INLINE unsigned pusch_row_of(const struct pusch_task *task, unsigned hop,
                                         unsigned window)
{
    const struct pusch_hop *hops = task->layout.hop;
    return (hop * task->windows * hops[0].positions + window * hops[hop].positions) * task->sets *
           task->grid.antennas;
}

HOST_DEVICE_INLINE unsigned pusch_all_windows(const struct pusch_task *task)
{
    return task->layout.hops * task->windows;
}

/* The rows of all hops. */
HOST_DEVICE_INLINE unsigned pusch_rows(const struct pusch_task *task)
{
    return pusch_row_of(task, task->layout.hops - 1U, task->windows);
}

HOST_DEVICE_INLINE unsigned pusch_orders(const struct pusch_hop *hop)
{
    return min_unsigned(hop->positions, PUSCH_MAX_ORDERS);
}

/* In symbols. A double symbol counts at its middle. */
HOST_DEVICE_INLINE float pusch_position_time(const struct pusch_task *task,
                                             const struct pusch_hop *hop, unsigned position)
{
    return (float)hop->position_symbols[position] + (float)(task->layout.dmrs_length - 1) / 2;
}

void pusch_make_polynomials(const struct pusch_task *task, const struct pusch_hop *hop,
                            struct hop_polynomials *polynomials);

/* For time samples, once it is placed. */
void pusch_task_demodulation(const struct pusch_task *task, struct signal_task *ofdm);

/* With all windows equalised: the measurements of struct phyd_pusch_result. */
void pusch_task_report(const struct pusch_task *task, struct phyd_pusch_result *result);

#endif
