/* A block decodes with its LLRs negated. Is that the demapper's sign? A timing or frequency error
 * can also turn QPSK half round, in most of a slot. */
#include "client/cli/diagnosis/verdict.h"

#include <math.h>

#include "client/cli/diagnosis/reading.h"

/* Shares of wrong signs. A fault that turns a whole slot brings more noise than the first. Up to
 * the second, it would show as a pattern in a round of this many LLRs. */
static const double clean_share = 0.006, fair_share = 0.2;
static const unsigned long_round = 1024;
/* Over what the code needs. Below it, luck in the noise picks which inputs get this far. */
static const double sound_margin_db = 1.2;

/* Short of proof, a pattern still casts doubt. */
static const double hinted_nats = 4;

/* Each is a sum of terms with a mean of 0 and a variance of 1, if the noise is white and Gaussian.
 */
enum symptom {
    I_AGAINST_Q, /* a wrong phase gives to one what it takes from the other */
    /* Any real channel estimate has some of the rest. */
    KURTOSIS,   /* it multiplies noise by noise */
    NEIGHBOURS, /* the radii of subcarriers share it, and leak into each other */
    HALVES,     /* so do those of a grant's two symbols, which one frequency can both invert */
    SYMPTOMS
};

/* Plain noise passes this sum of the symptoms' squares 199 times in 200. */
static const double plain_squares = 15;

/* Its LLRs are de-interleaved: all of I, then all of Q. */
static double radius_at(const struct agreement *agreement, unsigned point)
{
    unsigned points = agreement->count / 2;
    return hypot(agreement->llrs[point % points], agreement->llrs[points + point % points]);
}

static void add_symptoms(const struct agreement *agreement, double sums[SYMPTOMS])
{
    unsigned points = agreement->count / 2;
    double mean = 0, square = 0, radius = 0;
    for (unsigned point = 0; point < points; point++) {
        mean += (agreement->llrs[point] + agreement->llrs[points + point]) / (2.0 * points);
        radius += radius_at(agreement, point) / points;
        square += pow(radius_at(agreement, point), 2) / points;
    }
    double deviation = sqrt(square / 2 - mean * mean), spread = square - radius * radius;
    for (unsigned point = 0; deviation > 0 && point < points; point++) {
        double i = (agreement->llrs[point] - mean) / deviation;
        double q = (agreement->llrs[points + point] - mean) / deviation;
        sums[KURTOSIS] += (pow(i, 4) + pow(q, 4) - 6) / sqrt(48);
        sums[I_AGAINST_Q] += i * q;
        /* Hard decisions have one radius. */
        double own = spread > 1e-9 * square ? (radius_at(agreement, point) - radius) / spread : 0;
        sums[NEIGHBOURS] += own * (radius_at(agreement, point + 1) - radius);
        sums[HALVES] += own * (radius_at(agreement, point + points / 2) - radius) / M_SQRT2;
    }
}

static bool noise_is_plain(struct inquiry *inquiry, unsigned rounds, unsigned symptoms)
{
    double sums[SYMPTOMS] = {0};
    unsigned points = 0;
    ROUNDS_FOREACH (round, rounds) {
        struct agreement agreement = reading_agreement(inquiry, round);
        agreement.count = agreement.count / 2 * 2;
        add_symptoms(&agreement, sums);
        points += agreement.count / 2;
    }
    double squares = 0;
    for (unsigned symptom = 0; symptom < symptoms; symptom++)
        squares += sums[symptom] * sums[symptom] / points;
    /* In a long round, the rounding of the LLRs would show. */
    const double rounding = 1e-4;
    return squares <= plain_squares + rounding * points;
}

enum diagnosis_verdict sign_verdict(struct inquiry *inquiry)
{
    const struct diagnosis *result = inquiry->result;
    const struct hypothesis *found = &inquiry->finding->hypothesis;
    /* No turn negates the inner bits of a larger constellation. */
    if (coding_of(found)->qm > 2)
        return DIAGNOSIS_LLR_INVERTED;
    if (result->pattern.kind)
        return DIAGNOSIS_NOT_DEMODULATED;
    unsigned inverted = found->inverted & found->rounds;
    double disagreement = 0;
    ROUNDS_FOREACH (round, inverted)
        disagreement += result->rounds[round].disagreement / count_rounds(inverted);
    bool fair = disagreement <= fair_share && coding_of(found)->coded_bits >= long_round;
    bool sound = disagreement <= clean_share ||
                 (result->snr.db >= result->needed_db + sound_margin_db &&
                  result->pattern.evidence_nats < hinted_nats &&
                  noise_is_plain(inquiry, inverted, fair ? I_AGAINST_Q + 1 : SYMPTOMS));
    return sound && inquiry->finding->whole ? DIAGNOSIS_LLR_INVERTED : DIAGNOSIS_UNDETERMINED;
}
