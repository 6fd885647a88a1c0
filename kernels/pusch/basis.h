/* The functions of frequency in which the estimator describes a channel, over a window of PRBs.
 *
 * Each is the response of a path at a trial delay, less what the functions before it explain on the
 * pilots. So they are orthonormal there, the noise in their terms is white, and the first few hold
 * most of a real channel. Where two ports share their pilots, their paths take turns. */
#ifndef KERNELS_PUSCH_BASIS_H
#define KERNELS_PUSCH_BASIS_H

#include <stdalign.h>

#include "proto/pusch_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WINDOW_PRBS = 8,
    WINDOW_SUBCARRIERS = WINDOW_PRBS * NR_PRB_SUBCARRIERS,
    WINDOW_PILOTS = WINDOW_SUBCARRIERS / 2,
    WINDOW_TERMS = 32,
    WINDOW_BASES = WINDOW_PRBS * 4, /* by PRBs, DM-RS type, and whether ports share pilots */
    /* How far below its first pilot a CDM group's window can start. */
    WINDOW_LEAD = 4,
    WIDEST_VECTOR_SAMPLES = 16,
    /* The search for the delay covers a quarter of a symbol either way. */
    DELAY_STEPS_IN_SYMBOL = 2 * WINDOW_SUBCARRIERS,
    DELAY_STEPS = DELAY_STEPS_IN_SYMBOL / 2,
};

#define PLANES_OF(name, count)                                                                     \
    struct name {                                                                                  \
        alignas(WIDEST_VECTOR_SAMPLES * sizeof(float)) float i[count];                             \
        float q[count];                                                                            \
    }
#define PLANES(row) ((struct planes){(float *)(row)->i, (float *)(row)->q})

PLANES_OF(pilot_row, WINDOW_PILOTS);
PLANES_OF(term_row, WINDOW_TERMS);
PLANES_OF(window_row, WINDOW_SUBCARRIERS + WIDEST_VECTOR_SAMPLES);
PLANES_OF(delay_row, DELAY_STEPS);

struct pusch_basis {
    unsigned pilots, terms;
    uint8_t places[WINDOW_PILOTS]; /* each pilot's subcarrier, from the first pilot's */
    /* By pilot, and zero past the last term. A term is the sum of these times the pilots. */
    struct term_row analysis[WINDOW_PILOTS];
    /* By port of the pair, and by term: its response from WINDOW_LEAD below the first pilot. */
    struct window_row synthesis[2][WINDOW_TERMS];
};

HOST_DEVICE_INLINE unsigned pusch_basis_index(unsigned prbs, unsigned dmrs_type, bool is_shared)
{
    return (prbs - 1) * 4 + (dmrs_type - 1) * 2 + is_shared;
}

/* These tables are made at their first use, or all by pusch_basis_prepare(). */
const struct pusch_basis *pusch_basis_of(unsigned prbs, unsigned dmrs_type, bool is_shared);

/* By subcarrier: what undoes a delay of each step, from the earliest. */
const struct delay_row *pusch_delay_table(void);

void pusch_basis_prepare(void);

/* All WINDOW_BASES of them, side by side. */
const struct pusch_basis *pusch_bases(void);

#ifdef __cplusplus
}
#endif

#endif
