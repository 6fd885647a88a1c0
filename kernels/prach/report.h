/* From what either backend found, in the unit of its scaled input, to what a client gets. */
#ifndef KERNELS_PRACH_REPORT_H
#define KERNELS_PRACH_REPORT_H

#include "kernels/prach/search.h"

struct prach_report {
    const struct prach_search *search;
    unsigned numerology;
    float scale; /* that the input was multiplied by */
    float noise; /* the power of one sample, without all that was removed */
    struct phyd_preamble *preambles;
    struct phyd_prach_result result;
};

/* Starts the result, with no preamble. */
void prach_report_noise(struct prach_report *report);

/* By rising index. The delay is in chips, the energy is in a view, and the margin is a ratio. */
void prach_report_preamble(struct prach_report *report, unsigned index, float delay, float energy,
                           float margin);

#endif
