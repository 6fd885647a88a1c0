/* phyctl prach --simulate: how often the detector misses a preamble, and how often it invents one.
 */
#ifndef CLIENT_CLI_PRACH_SIMULATE_H
#define CLIENT_CLI_PRACH_SIMULATE_H

#include <phyd/job.h>

#include "kernels/awgn/fading.h"

struct simulation {
    double snr_db, delay_us, cfo_hz;
    uint32_t occasions, seed;
    uint8_t antennas;
    struct fading channel;
};

/* Also sets the defaults. */
void simulation_add_options(struct simulation *simulation);

/* The name of one of those options that was given, or NULL. */
const char *simulation_given_option(void);

/* Runs the job of occasion_read() many times, and reports. Returns an enum exit_status. */
int simulation_run(const struct simulation *simulation, struct phyd_job job);

#endif
