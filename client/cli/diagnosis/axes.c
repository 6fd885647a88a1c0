/* Faults that treat the bits of a modulation symbol differently, such as a negated Q. The
 * interleaver gives each of those bits its own run of the circular buffer, so one sound bit can
 * decode alone, under a limited buffer or a version that was never used. */
#include <math.h>

#include "client/cli/diagnosis/fit.h"
#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/search.h"
#include "client/cli/diagnosis/trial.h"

enum {
    MAX_QM = 10,
    SUREST_LLR = 4,
};

/* A bit is lost if this share of its signs is wrong, and by so much more than its magnitudes
 * allow: as a share, and in standard deviations. */
static const double lost_share = 0.35, excess_share = 0.25, excess_deviations = 4;
/* Past the two signs, a max-log demapper is too sure of itself at a low SNR. */
static const double inner_excess_share = 0.38;

static bool try_axes(struct inquiry *inquiry)
{
    struct hypothesis hypothesis = inquiry->given;
    unsigned qm = coding_of(&hypothesis)->qm;
    /* With QPSK, negating both is the wrong sign. */
    unsigned tried = qm == 2 ? DIAGNOSIS_NEGATES_I | DIAGNOSIS_NEGATES_Q : 0;
    for (hypothesis.axes = 1; qm > 1 && hypothesis.axes <= DIAGNOSIS_ALL_AXES; hypothesis.axes++)
        if (hypothesis.axes != tried && search_try(inquiry, NULL, &hypothesis))
            return true;
    return false;
}

bool search_axes(struct inquiry *inquiry)
{
    if (!inquiry->result->explained)
        return try_axes(inquiry);
    if (!(trial_changes(inquiry, &inquiry->finding->hypothesis) & SENDING_CHANGES))
        return false;
    struct finding *rival = allocate(1, sizeof *rival);
    *rival = *inquiry->finding;
    bool wins = try_axes(inquiry) && inquiry->finding->evidence_bits > rival->evidence_bits;
    if (!wins)
        *inquiry->finding = *rival;
    free(rival);
    return wins;
}

static bool has_lost_bit(struct inquiry *inquiry, unsigned round)
{
    struct agreement agreement = reading_agreement(inquiry, round);
    unsigned qm = inquiry->finding->hypothesis.codings[round].qm, points = agreement.count / qm;
    struct tally tallies[MAX_QM] = {0};
    for (unsigned i = 0; i < agreement.count; i++)
        tally_add(&tallies[i / points], agreement.llrs[i]);

    /* The best bit shows what the magnitudes are worth. */
    struct peak scale = {0};
    for (const struct tally *bit = tallies; bit < tallies + qm; bit++) {
        struct peak own = bit->heard ? tally_likeliest_scale(bit, SUREST_LLR) : scale;
        scale = own.height > scale.height ? own : scale;
    }
    for (const struct tally *bit = tallies; scale.height > 0 && bit < tallies + qm; bit++) {
        if (!bit->heard)
            continue;
        double wrong = (double)bit->errors / bit->heard;
        double excess = wrong - tally_error_share(bit, scale.x);
        if (wrong >= lost_share &&
            excess >= (bit - tallies < 2 ? excess_share : inner_excess_share) &&
            2 * excess * sqrt(bit->heard) >= excess_deviations)
            return true;
    }
    return false;
}

bool fit_leaves_a_bit_lost(struct inquiry *inquiry, unsigned rounds)
{
    ROUNDS_FOREACH (round, rounds)
        if (has_lost_bit(inquiry, round))
            return true;
    return false;
}
