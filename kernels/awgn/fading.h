/* A seeded radio channel on a resource grid, for error-rate runs, benchmarks and tests. It holds
 * still during a symbol, so nothing leaks between symbols or subcarriers. */
#ifndef KERNELS_AWGN_FADING_H
#define KERNELS_AWGN_FADING_H

#include "kernels/signal/sample.h"

enum fading_profile {
    /* A gain of one, with a random phase at each antenna. Layers take the columns of a DFT. */
    FADING_NONE,
    /* TS 38.104 annex G: Rayleigh taps with a classical Doppler spectrum, uncorrelated. */
    FADING_TDLA30,
    FADING_TDLB100,
    FADING_TDLC300,
    FADING_PROFILES,
};

/* "AWGN", "TDLA30" and so on. */
const char *fading_name(enum fading_profile profile);

struct fading {
    uint64_t random; /* the generator's state: any seed */
    enum fading_profile profile;
    float doppler_hz, delay_us, cfo_hz;
    float spacing_hz;
    unsigned layers, antennas, subcarriers;
};

/* Draws a new channel, and adds what it makes of [layer][symbol][subcarrier] to
 * [antenna][symbol][subcarrier]. Layers of unit power arrive with this mean amplitude in all. */
void fading_add(struct fading *air, const struct sample *layers, float amplitude,
                struct sample *antennas);

/* Adds white noise of this RMS. Of `air` it takes only the generator. */
void fading_add_noise(struct fading *air, float amplitude, struct sample *samples, size_t count);

#endif
