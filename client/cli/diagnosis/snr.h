/* Estimates of Es/N0. Those that rest on signs give the Es/N0 at which white noise would leave as
 * much information, so they hold under fading too. */
#ifndef CLIENT_CLI_DIAGNOSIS_SNR_H
#define CLIENT_CLI_DIAGNOSIS_SNR_H

#include <math.h>

#include "client/cli/diagnosis/inquiry.h"
#include "client/cli/diagnosis/tally.h"

static inline struct diagnosis_snr snr_unseen(double high_db)
{
    return (struct diagnosis_snr){DIAGNOSIS_SNR_NONE, -INFINITY, -INFINITY, high_db};
}

/* From one round's magnitudes, which no mistake in the parameters changes. */
struct blind_estimate snr_from_shape(struct inquiry *inquiry, unsigned round);

/* The same, from the angles of QPSK symbols, which fading does not change either. */
struct blind_estimate snr_from_angles(const struct inquiry *inquiry, unsigned round);

/* A QPSK round, with the radii between which its points have a true angle. */
struct angles {
    const struct diagnosis_round *round;
    double smallest, limit;
};

struct angles snr_angles_of(const struct inquiry *inquiry, unsigned round);

/* From 1 on a diagonal to -1 on an axis. False if the point has no true angle. */
bool snr_alignment_at(const struct angles *angles, size_t point, double *alignment);

/* From how well the signs of the traced block satisfy the code, if the parameters are right. */
struct blind_estimate snr_from_checks(struct inquiry *inquiry);

/* Sets inquiry->shapes[round] to the better of the first two, and returns what can be said of it.
 */
struct diagnosis_snr snr_of_round(struct inquiry *inquiry, unsigned round);

/* From the scale that makes the tallied LLRs true ones. Clipping takes information and changes no
 * sign, so the channel of `clipped` LLRs is judged by their errors instead. */
struct diagnosis_snr snr_from_scale(struct inquiry *inquiry, unsigned qm, const struct tally *tally,
                                    struct peak scale, bool clipped);

/* How much stronger a signal must be to decode from magnitudes like these. */
double snr_clipping_loss_db(struct inquiry *inquiry, unsigned qm, const struct tally *tally);

/* Whether enough of those rounds' LLRs saturate to matter. */
bool snr_is_clipped(const struct inquiry *inquiry, unsigned rounds);

struct diagnosis_snr snr_mean(const struct diagnosis_snr *estimates, unsigned count);

/* See diagnosis.needed_db. */
double snr_needed_db(struct inquiry *inquiry, const struct hypothesis *hypothesis);

/* See diagnosis.rvs_that_decode_alone. */
unsigned snr_rvs_that_decode_alone(struct inquiry *inquiry, unsigned round);

#endif
