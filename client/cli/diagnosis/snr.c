#include "client/cli/diagnosis/snr.h"

enum {
    SEEN_NATS = 8 /* four standard deviations */
};

static const double clipped_share = 0.1;

static double db_at_scale(struct inquiry *inquiry, unsigned qm, const struct tally *tally,
                          double scale, bool clipped)
{
    if (isinf(scale))
        return scale;
    if (clipped)
        return capacity_snr_db_at_errors(&inquiry->capacity, qm, tally_error_share(tally, scale));
    return capacity_snr_db(&inquiry->capacity, qm, tally_information(tally, scale));
}

struct diagnosis_snr snr_from_scale(struct inquiry *inquiry, unsigned qm, const struct tally *tally,
                                    struct peak scale, bool clipped)
{
    /* With no error in sight, every higher scale is as likely as the best. */
    double best = isinf(scale.high) && isfinite(scale.low) ? scale.low : scale.x;
    return (struct diagnosis_snr){.db = db_at_scale(inquiry, qm, tally, best, clipped),
                                  .low_db = db_at_scale(inquiry, qm, tally, scale.low, clipped),
                                  .high_db = db_at_scale(inquiry, qm, tally, scale.high, clipped)};
}

double snr_clipping_loss_db(struct inquiry *inquiry, unsigned qm, const struct tally *tally)
{
    double needed_db = inquiry->result->needed_db;
    if (isinf(needed_db))
        return 0;
    double scale = tally_scale_for(tally, capacity_of(&inquiry->capacity, qm, needed_db));
    return fmax(db_at_scale(inquiry, qm, tally, scale, true) - needed_db, 0);
}

bool snr_is_clipped(const struct inquiry *inquiry, unsigned rounds)
{
    double sum = 0;
    ROUNDS_FOREACH (round, rounds)
        sum += inquiry->result->rounds[round].saturated_share;
    return sum >= clipped_share * count_rounds(rounds);
}

struct diagnosis_snr snr_of_round(struct inquiry *inquiry, unsigned round)
{
    struct blind_estimate best = snr_from_shape(inquiry, round);
    struct blind_estimate faded = snr_from_angles(inquiry, round);
    if (faded.evidence_nats >= SEEN_NATS &&
        (best.evidence_nats < SEEN_NATS || faded.snr.low_db > best.snr.high_db))
        best = faded;
    inquiry->shapes[round] = best;
    return best.evidence_nats >= SEEN_NATS ? best.snr : snr_unseen(best.snr.high_db);
}

static double power_of(double db)
{
    return pow(10, db / 10);
}

/* The rounds' errors are independent, so they add as squares. */
struct diagnosis_snr snr_mean(const struct diagnosis_snr *estimates, unsigned count)
{
    enum diagnosis_snr_source source = DIAGNOSIS_SNR_NONE;
    double sum = 0;
    double below = 0;
    double above = 0;
    for (const struct diagnosis_snr *snr = estimates; snr < estimates + count; snr++) {
        double power = power_of(snr->db);
        source = snr->source > source ? snr->source : source;
        sum += power;
        below = hypot(below, power - power_of(snr->low_db));
        /* A signal may be just out of sight in every round. */
        above = isinf(snr->low_db) ? above + power_of(snr->high_db) - power
                                   : hypot(above, power_of(snr->high_db) - power);
    }
    return (struct diagnosis_snr){.source = source,
                                  .db = 10 * log10(sum / count),
                                  .low_db = 10 * log10(fmax(sum - below, 0) / count),
                                  .high_db = 10 * log10((sum + above) / count)};
}
