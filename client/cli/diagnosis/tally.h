/* LLRs counted by magnitude, and by whether their signs agree with a codeword.
 *
 * Callers' LLRs have any scale. A "scale" here is the log2 of the factor that makes them true
 * natural-log LLRs, and each function takes the LLRs at their word under it. */
#ifndef CLIENT_CLI_DIAGNOSIS_TALLY_H
#define CLIENT_CLI_DIAGNOSIS_TALLY_H

#include <stdlib.h>

#include "client/cli/diagnosis/peak.h"
#include "kernels/ldpc/arithmetic.h"

enum {
    TALLY_BINS = 15 * 16
};

struct tally {
    uint32_t counts[TALLY_BINS];
    uint32_t against[TALLY_BINS]; /* of those */
    uint32_t heard, zeros, errors;
};

struct scale_range {
    double from, to;
};

/* Of an LLR that is not zero. */
static inline unsigned tally_bin(int llr)
{
    return ldpc_level(min_unsigned((unsigned)abs(llr), INT16_MAX));
}

/* `agreement` is the LLR, negated if the codeword's bit is 1. */
static inline void tally_add(struct tally *tally, int agreement)
{
    if (agreement == 0) {
        tally->zeros++;
        return;
    }
    unsigned bin = tally_bin(agreement);
    tally->heard++;
    tally->errors += agreement < 0;
    tally->counts[bin]++;
    tally->against[bin] += agreement < 0;
}

/* For each bin, tanh(LLR / 2): the mean of a bit as +1 or -1. It stays below one. */
void tally_certainties(double scale, float certainties[TALLY_BINS]);

/* The scales from a signal far too weak to see to one with no errors. */
struct scale_range tally_scales(const struct tally *tally);

/* Means over the LLRs. These two look at magnitudes alone. */
double tally_information(const struct tally *tally, double scale); /* in bits */
double tally_error_share(const struct tally *tally, double scale);
double tally_scale_for(const struct tally *tally, double information);

double tally_mean_magnitude(const struct tally *tally);
double tally_median_magnitude(const struct tally *tally); /* of those that are not zero */

/* The log of how much likelier a sign is than a toss of a coin, if `agreement` is a true LLR. None
 * is trusted beyond `surest`. */
double tally_sign_nats(double agreement, double surest);

/* The scale at which the codeword is likeliest. */
struct peak tally_likeliest_scale(const struct tally *tally, double surest);

/* log2 of how much likelier the signs are if the codeword was sent than if they are tosses of a
 * coin, averaged over scales and limits. For such tosses the ratio's mean is one, whatever the
 * magnitudes. */
double tally_evidence_bits(const struct tally *tally);

#endif
