/* A slot's FFTs as one OFDM job. Both directions are bare transforms with a gain of 1/sqrt(points):
 * the gNB goes on applying the phase term and undoing its window's advance. Unless the outcome is
 * OUTCOME_DONE, nothing of the gNB's has been written. */
#ifndef CLIENT_OFFLOAD_FRONT_END_H
#define CLIENT_OFFLOAD_FRONT_END_H

#include "client/offload/cell.h"
#include "client/offload/exchange.h"

/* From the samples to the grid with PHYD_OFDM_DEMODULATE, or back with PHYD_OFDM_MODULATE. The two
 * have as many antennas. */
enum outcome front_end_run(struct offload *offload, enum phyd_kind kind, const struct cell *cell,
                           unsigned slot, const struct cell_samples *samples,
                           const struct cell_grid *grid);

#endif
