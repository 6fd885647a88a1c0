/* Chooses the values of Es/N0 at which a curve is measured. */
#ifndef CLIENT_CLI_BLER_SWEEP_H
#define CLIENT_CLI_BLER_SWEEP_H

#include "client/cli/bler/run.h"

/* Start from {0}. */
struct bler_sweep {
    unsigned count;
    double esn0_db[BLER_MAX_POINTS]; /* rising */
};

/* Reads the value of --esn0 or --snr into the row's target. A bad one ends the program. */
void bler_sweep_read(const struct option_row *row, const char *text);

/* From where about nine blocks in ten fail, upwards in round steps that suit the curve's slope.
 * Ends the program if blocks fail at every level. */
void bler_sweep_find(struct bler_sweep *sweep, struct bler_run *run);

#endif
