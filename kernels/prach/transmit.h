/* A UE's preamble, and what a gNB receives of it: for tests, self-tests and measurements. */
#ifndef KERNELS_PRACH_TRANSMIT_H
#define KERNELS_PRACH_TRANSMIT_H

#include "kernels/awgn/fading.h"
#include "proto/nr/prach.h"

enum {
    PRACH_MOST_SAMPLES = PHYD_MAX_UPLINK_ANTENNAS * 4 * NR_PRACH_LONG
};

/* All take a valid occasion. Received samples are [antenna][symbol][subcarrier], with no gaps. */
size_t prach_samples(const struct phyd_prach *prach);

/* The L subcarriers of y_u,v, TS 38.211 6.3.3.1, at an amplitude of one. */
void prach_sequence(const struct phyd_prach *prach, unsigned index, struct sample *subcarriers);

/* Adds a preamble, through a new draw of the channel. Of `air` this takes the generator, profile,
 * Doppler, delay and frequency offset. That offset also leaks between subcarriers. */
void prach_add_preamble(const struct phyd_prach *prach, unsigned index, float amplitude,
                        struct fading *air, struct sample *received);

#endif
