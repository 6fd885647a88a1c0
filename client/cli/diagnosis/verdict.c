#include "client/cli/diagnosis/verdict.h"

#include "client/cli/diagnosis/pattern.h"
#include "client/cli/diagnosis/trial.h"

/* The blind estimates of noise reach this together about once in a hundred. */
static const double seen_nats = 4;
/* The magnitudes need this much to stand against the checks. */
static const double sure_nats = 7;
/* Each round's estimate finds about this much in noise. */
static const double free_nats = 0.4;

/* A block still fails now and then this far above the 1% point, and the fit has its error. */
static const double failing_margin_db = 0.75;
/* A short block still decodes now and then this far below it. */
static const double passing_margin_db = 1.5;
static const double telling_loss_db = 0.4;
/* The two blind estimates differ by up to this when both are right. */
static const double disagreement_db = 1;

static unsigned rounds_with_fit(const struct inquiry *inquiry, enum diagnosis_fit fit)
{
    unsigned rounds = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds)
        rounds |= (unsigned)(inquiry->result->rounds[round].fit == fit) << round;
    return rounds;
}

static bool may_be_too_weak(const struct diagnosis *result)
{
    return isfinite(result->needed_db) &&
           result->snr.low_db < result->needed_db + failing_margin_db;
}

/* Some of the rounds decode, and all together don't. */
static enum diagnosis_verdict verdict_of_subset(struct inquiry *inquiry)
{
    const struct diagnosis *result = inquiry->result;
    unsigned others = rounds_with_fit(inquiry, DIAGNOSIS_FIT_OTHER_BLOCK);
    /* The receiver had the block before the rounds that spoil it. */
    if (result->decoded_after && !result->passed_by_luck && !others && !inquiry->given.with_soft_in)
        return DIAGNOSIS_DECODES;
    unsigned left_out = inquiry->given.rounds & ~inquiry->finding->hypothesis.rounds;
    if (pattern_of_agreement(inquiry, left_out & ~others).kind)
        return DIAGNOSIS_NOT_DEMODULATED;
    bool all_carry = rounds_with_fit(inquiry, DIAGNOSIS_FIT_CARRIES) == inquiry->given.rounds;
    if (!all_carry || inquiry->given.with_soft_in)
        return DIAGNOSIS_STALE_HARQ;
    return may_be_too_weak(result) ? DIAGNOSIS_TOO_WEAK : DIAGNOSIS_STALE_HARQ;
}

/* A fault of the sending comes before whatever else it took to decode. */
static enum diagnosis_verdict verdict_of_changes(struct inquiry *inquiry, unsigned changes)
{
    if (inquiry->holds_in_parts || changes & DIAGNOSIS_CHANGED_AXES)
        return DIAGNOSIS_NOT_DEMODULATED;
    if (changes & DIAGNOSIS_CHANGED_SCRAMBLING)
        return DIAGNOSIS_WRONG_SCRAMBLING;
    if (changes & SIZE_CHANGES)
        return DIAGNOSIS_WRONG_SIZE;
    if (changes & DIAGNOSIS_CHANGED_RV)
        return DIAGNOSIS_WRONG_RV;
    if (changes & DIAGNOSIS_CHANGED_SIGN)
        return sign_verdict(inquiry);
    if (changes & DIAGNOSIS_CHANGED_OUTLIERS)
        return DIAGNOSIS_NOT_DEMODULATED;
    if (changes & DIAGNOSIS_CHANGED_ROUNDS)
        return verdict_of_subset(inquiry);
    if (changes & DIAGNOSIS_CHANGED_SATURATED)
        return DIAGNOSIS_LLR_CLIPPED;
    return changes ? DIAGNOSIS_TOO_FEW_ITERATIONS : DIAGNOSIS_DECODES;
}

void verdict_of_finding(struct inquiry *inquiry)
{
    struct diagnosis *result = inquiry->result;
    const struct hypothesis *found = &inquiry->finding->hypothesis;
    struct diagnosis_snr estimates[DIAGNOSIS_MAX_ROUNDS];
    unsigned count = 0;
    ROUNDS_FOREACH (round, found->rounds)
        estimates[count++] = result->rounds[round].snr;
    result->snr = snr_mean(estimates, count);
    result->changes = trial_changes(inquiry, found);
    if (result->changes || inquiry->holds_in_parts)
        result->pattern = pattern_of_agreement(
            inquiry, inquiry->given.rounds & ~rounds_with_fit(inquiry, DIAGNOSIS_FIT_OTHER_BLOCK));
    result->verdict = verdict_of_changes(inquiry, result->changes);
}

static struct blind_estimate shape_of_all(const struct inquiry *inquiry)
{
    struct diagnosis_snr estimates[DIAGNOSIS_MAX_ROUNDS];
    unsigned count = 0;
    double sum = 0;
    double most = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds) {
        estimates[count++] = inquiry->shapes[round].snr;
        sum += inquiry->shapes[round].evidence_nats;
        most = fmax(most, inquiry->shapes[round].evidence_nats);
    }
    return (struct blind_estimate){
        .snr = snr_mean(estimates, count),
        .evidence_nats = fmax(fmax(sum - free_nats * (count - 1), most - log(count)), 0)};
}

static double width_of(struct diagnosis_snr snr)
{
    return snr.high_db - snr.low_db;
}

/* Clipping is the cause if the signal may have been enough without it, and not enough with it. */
static bool clipping_may_be_cause(const struct diagnosis *result)
{
    double clipped_needs_db = result->needed_db + result->clipping_loss_db;
    return result->clipping_loss_db >= telling_loss_db &&
           result->snr.high_db > result->needed_db - passing_margin_db &&
           result->snr.low_db < clipped_needs_db + 2 * failing_margin_db;
}

static enum diagnosis_verdict verdict_of_nothing_seen(const struct diagnosis *result,
                                                      const struct blind_estimate *shape)
{
    if (clipping_may_be_cause(result))
        return DIAGNOSIS_LLR_CLIPPED;
    /* Hard decisions have no magnitudes to show that there is no signal of any kind. */
    return isinf(shape->snr.high_db) && result->clipping_loss_db >= telling_loss_db
               ? DIAGNOSIS_UNDETERMINED
               : DIAGNOSIS_NO_SIGNAL;
}

/* The magnitudes say whether there is a signal, and the checks whether it is this code's. */
static void judge_signal(struct inquiry *inquiry, const struct blind_estimate *checks)
{
    struct diagnosis *result = inquiry->result;
    struct blind_estimate shape = shape_of_all(inquiry);
    result->clipping_loss_db = checks->clipping_loss_db;
    bool disagree = shape.snr.low_db > checks->snr.high_db + disagreement_db;
    if (disagree && shape.evidence_nats < sure_nats) {
        shape = (struct blind_estimate){.snr = snr_unseen(shape.snr.high_db)};
        disagree = false;
    }
    if (shape.evidence_nats + checks->evidence_nats < seen_nats) {
        result->snr = snr_unseen(fmin(shape.snr.high_db, checks->snr.high_db));
        result->verdict = verdict_of_nothing_seen(result, &shape);
        return;
    }

    result->snr = shape.snr;
    if (disagree) {
        bool hopeless = isfinite(result->needed_db) &&
                        shape.snr.high_db < result->needed_db - passing_margin_db;
        result->verdict = hopeless ? DIAGNOSIS_TOO_WEAK : DIAGNOSIS_UNDETERMINED;
        return;
    }
    /* Fading misleads the magnitudes, which then fall short of what the checks show. */
    if (checks->evidence_nats > shape.evidence_nats || shape.snr.high_db < checks->snr.low_db ||
        width_of(checks->snr) < width_of(shape.snr))
        result->snr = checks->snr;
    if (clipping_may_be_cause(result))
        result->verdict = DIAGNOSIS_LLR_CLIPPED;
    else
        result->verdict = may_be_too_weak(result) ? DIAGNOSIS_TOO_WEAK : DIAGNOSIS_UNDETERMINED;
}

void verdict_of_signal(struct inquiry *inquiry, const struct blind_estimate *checks)
{
    judge_signal(inquiry, checks);
    inquiry->result->pattern = pattern_of_angles(inquiry);
    if (inquiry->result->pattern.kind)
        inquiry->result->verdict = DIAGNOSIS_NOT_DEMODULATED;
    else if (inquiry->has_suspect)
        inquiry->result->verdict = DIAGNOSIS_UNDETERMINED;
}
