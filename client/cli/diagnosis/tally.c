#include "client/cli/diagnosis/tally.h"

#include <math.h>

enum {
    BINS_AN_OCTAVE = 16,
    EXACT_BINS = 5 * BINS_AN_OCTAVE, /* each holds one magnitude at most */
    /* The geometric mean of true LLRs is taken to lie between these powers of two. */
    WEAKEST_LOG2 = -5,
    STRONGEST_LOG2 = 6,
    SCALE_POINTS = 2 * (STRONGEST_LOG2 - WEAKEST_LOG2) + 1,
    SCALE_STEPS = 12,
};

static double magnitude_of(unsigned bin)
{
    double mantissa = BINS_AN_OCTAVE + bin % BINS_AN_OCTAVE + (bin < EXACT_BINS ? 0 : 0.5);
    return mantissa * (1U << bin / BINS_AN_OCTAVE) / BINS_AN_OCTAVE;
}

void tally_certainties(double scale, float certainties[TALLY_BINS])
{
    const float surest = 0.9999F;
    double factor = exp2(scale);
    for (unsigned bin = 0; bin < TALLY_BINS; bin++)
        certainties[bin] = fminf(tanhf((float)(factor * magnitude_of(bin) / 2)), surest);
}

struct scale_range tally_scales(const struct tally *tally)
{
    double typical_log2 = 0;
    for (unsigned bin = 0; bin < TALLY_BINS; bin++)
        if (tally->counts[bin])
            typical_log2 += log2(magnitude_of(bin)) * tally->counts[bin] / tally->heard;
    return (struct scale_range){WEAKEST_LOG2 - typical_log2, STRONGEST_LOG2 - typical_log2};
}

static double mean_of(const struct tally *tally, double scale, double (*measure)(double llr))
{
    double factor = exp2(scale);
    double sum = tally->zeros * measure(0);
    for (unsigned bin = 0; bin < TALLY_BINS; bin++)
        if (tally->counts[bin])
            sum += tally->counts[bin] * measure(factor * magnitude_of(bin));
    return sum / (tally->heard + tally->zeros);
}

static double error_probability(double llr)
{
    return exp(-llr) / (1 + exp(-llr));
}

static double information_of(double llr)
{
    return 1 - (log1p(exp(-llr)) + llr * error_probability(llr)) / M_LN2;
}

double tally_information(const struct tally *tally, double scale)
{
    return mean_of(tally, scale, information_of);
}

double tally_error_share(const struct tally *tally, double scale)
{
    return mean_of(tally, scale, error_probability);
}

static double information_at(void *tally, double scale)
{
    return tally_information(tally, scale);
}

double tally_scale_for(const struct tally *tally, double information)
{
    struct scale_range range = tally_scales(tally);
    return curve_crossing((struct curve){information_at, (void *)tally}, information, range.from,
                          range.to, SCALE_STEPS);
}

double tally_mean_magnitude(const struct tally *tally)
{
    return mean_of(tally, 0, fabs);
}

double tally_median_magnitude(const struct tally *tally)
{
    unsigned bin = 0;
    for (uint32_t below = tally->counts[0]; 2 * below < tally->heard; below += tally->counts[bin])
        bin++;
    return magnitude_of(bin);
}

double tally_sign_nats(double agreement, double surest)
{
    double llr = fmin(fabs(agreement), surest);
    return M_LN2 - log1p(exp(-llr)) - (agreement < 0 ? llr : 0);
}

static double likelihood_of(const struct tally *tally, double scale, double surest)
{
    double factor = exp2(scale);
    double sum = 0;
    for (unsigned bin = 0; bin < TALLY_BINS; bin++) {
        if (tally->counts[bin] == 0)
            continue;
        double llr = fmin(factor * magnitude_of(bin), surest);
        sum += tally->counts[bin] * tally_sign_nats(llr, surest) - tally->against[bin] * llr;
    }
    return sum;
}

struct trust {
    const struct tally *tally;
    double surest;
};

static double likelihood_at(void *context, double scale)
{
    const struct trust *trust = context;
    return likelihood_of(trust->tally, scale, trust->surest);
}

struct peak tally_likeliest_scale(const struct tally *tally, double surest)
{
    struct scale_range range = tally_scales(tally);
    struct trust trust = {tally, surest};
    return likelihood_peak((struct curve){likelihood_at, &trust}, range.from, range.to,
                           SCALE_POINTS);
}

double tally_evidence_bits(const struct tally *tally)
{
    /* Taken at their word, a few large wrong LLRs would outweigh all the others. */
    static const struct {
        double surest, weight;
    } trusts[] = {{INFINITY, 0.9}, {6, 0.025}, {4.5, 0.025}, {3, 0.025}, {2, 0.025}};

    struct scale_range range = tally_scales(tally);
    double total = -INFINITY;
    for (size_t trust = 0; trust < sizeof trusts / sizeof *trusts; trust++) {
        for (unsigned i = 0; i < SCALE_POINTS; i++) {
            double scale = range.from + (range.to - range.from) * i / (SCALE_POINTS - 1);
            double next =
                likelihood_of(tally, scale, trusts[trust].surest) + log(trusts[trust].weight);
            total = fmax(total, next) + log1p(exp(-fabs(total - next)));
        }
    }
    return (total - log(SCALE_POINTS)) / M_LN2;
}
