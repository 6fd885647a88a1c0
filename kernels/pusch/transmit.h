/* A UE's PUSCH, plainly and slowly, for tests, error-rate runs and diagnosis. */
#ifndef KERNELS_PUSCH_TRANSMIT_H
#define KERNELS_PUSCH_TRANSMIT_H

#include "kernels/job/run.h"

/* The samples of one antenna's or one layer's grid. */
static inline size_t pusch_grid_samples(const struct phyd_pusch *pusch)
{
    return (size_t)NR_SLOT_SYMBOLS * pusch->carrier_prbs * NR_PRB_SUBCARRIERS;
}

/* Fills [layer][symbol][subcarrier] of the whole carrier, with data at unit power and zeros outside
 * the allocation. `job` passed phyd_job_sizes(). `uci` has a byte for each coded bit, in the order
 * of a job's `uci` span, of which placeholders are ignored; NULL sends zeros. False when memory is
 * short. */
bool pusch_transmit(const struct cpu_workspace *cpu, const struct phyd_job *job,
                    const uint8_t *payload, const uint8_t *uci, struct sample *layers);

#endif
