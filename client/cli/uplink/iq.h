/* What a receiver's antennas heard, in a file: .npy, complex or with a last axis of I and Q; raw
 * .cs16 or .cf32, one antenna after another; or SigMF. Functions complain and return an enum
 * exit_status. */
#ifndef CLIENT_CLI_UPLINK_IQ_H
#define CLIENT_CLI_UPLINK_IQ_H

#include "client/cli/signal/samples.h"
#include "client/cli/uplink/sigmf.h"

/* For --help. */
#define IQ_FORMATS_HELP                                                                            \
    "  .npy          complex, or with a last axis of I and Q\n"                                    \
    "  .cs16, .cf32  raw I and Q as int16 or float32, one antenna after another\n"                 \
    "  .sigmf-meta   or .sigmf-data: SigMF, with a channel for each antenna\n"

struct iq {
    struct samples samples; /* its format is that of iq_copy(), and its shape has no I and Q */
    struct sigmf sigmf;     /* zeros for other files */
    /* Set by iq_as_grid() or iq_as_time(). */
    unsigned antennas;
    uint64_t antenna_samples;
};

/* Also tells output_add_input() of its files. Call iq_close() either way. */
int iq_open(const char *path, struct iq *iq);
void iq_close(struct iq *iq);

/* It must be (antennas, symbols, subcarriers), or one antenna's (symbols, subcarriers), or have one
 * axis that whole antennas fill. A single symbol needs no axis. `reason` ends the complaint, as in
 * "carrier_prbs is 51". */
int iq_as_grid(struct iq *iq, unsigned symbols, unsigned subcarriers, const char *reason);

/* It must be (antennas, samples); the caller limits the antennas. A file with one axis is shared
 * among `raw_antennas`. */
int iq_as_time(struct iq *iq, unsigned raw_antennas);

/* For a text report. Prints a line only if the file itself does not state its antennas. */
void iq_print_antennas(const struct iq *iq);

/* Gives [antenna][sample], with this run of each antenna's samples. Refuses NaN and infinity. */
int iq_copy(const struct iq *iq, uint64_t first, uint64_t count, void *destination);

#endif
