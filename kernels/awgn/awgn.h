/* A seeded radio channel, for demos, benchmarks and tests. */
#ifndef KERNELS_AWGN_AWGN_H
#define KERNELS_AWGN_AWGN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct awgn {
    uint64_t random; /* the generator's state: any seed */
    double esn0_db;
    double scale; /* LLR units per natural-log LLR */
    unsigned qm;
    /* Rayleigh block fading, unless 0: each send, and each run of this many symbols in it, has a
     * gain of its own, which the receiver knows. Es/N0 is then the mean. */
    unsigned fade_symbols;
    /* So many LLRs of each send, at most all, get the wrong sign and the format's largest
     * magnitude, as from an overflow in a demapper. The others stay as they would be without. */
    unsigned wrong_llrs;
    bool silent; /* nothing is sent, and the receiver demaps the noise */
};

uint64_t awgn_random(uint64_t *state);
void awgn_random_bytes(uint64_t *state, uint8_t *bytes, size_t count);

/* Two independent values of unit variance. */
void awgn_gaussian_pair(uint64_t *state, float pair[2]);

/* The odd amplitude that `label` has on one axis. The first bit sent is the label's lowest. */
float awgn_amplitude(unsigned label, unsigned axis_bits);

/* Sets the scale at which the LLRs have that mean magnitude, over all fades and before
 * they are rounded and saturated. */
void awgn_set_magnitude(struct awgn *air, double magnitude);

/* Maps `count` bits (packed most significant first; a multiple of qm) to symbols as TS 38.211 5.1
 * does, adds white Gaussian noise, and gives max-log LLRs, rounded and saturated. */
void awgn_send_i16(struct awgn *air, const uint8_t *bits, size_t count, int16_t *llrs);
void awgn_send_i8(struct awgn *air, const uint8_t *bits, size_t count, int8_t *llrs);

#endif
