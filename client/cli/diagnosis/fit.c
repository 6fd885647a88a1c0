#include "client/cli/diagnosis/fit.h"

#include <string.h>

#include "client/cli/diagnosis/match.h"
#include "client/cli/diagnosis/pattern.h"
#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/search.h"
#include "client/cli/diagnosis/snr.h"
#include "client/cli/diagnosis/trial.h"

enum {
    MAX_PADDING_BYTES = 64,
    /* With fewer errors, the magnitudes say more of the SNR than the signs do. */
    TELLING_ERRORS = 30,
    /* What the best seed or buffer gains by chance, in a part of the slot that is noise. */
    LUCK_NATS = 20,
};

/* Whether the finding's block decodes and is explained, into inquiry->spare. */
static bool passes(struct inquiry *inquiry, struct hypothesis hypothesis)
{
    hypothesis.iterations = LDPC_DEFAULT_ITERATIONS;
    hypothesis.deep = true;
    inquiry->result->hypotheses++;
    inquiry->result->decodes++;
    return trial_decode(inquiry, &hypothesis, inquiry->finding->block, NULL) &&
           trial_explains(inquiry, &hypothesis);
}

/* The size */

static double strength_as_read(struct inquiry *inquiry, const struct finding *finding)
{
    double strength = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds)
        strength += match_strength(match_as_read(inquiry, finding, &finding->hypothesis, round));
    return strength;
}

static void try_size(struct inquiry *inquiry, uint32_t tbs)
{
    struct hypothesis resized = inquiry->finding->hypothesis;
    unsigned blocks = trial_blocks(&resized);
    bool smaller = tbs < coding_of(&resized)->tbs;
    bool given = coding_of(&resized)->tbs == coding_of(&inquiry->given)->tbs;
    ROUNDS_FOREACH (round, inquiry->given.rounds)
        resized.codings[round].tbs = tbs;
    if (trial_blocks(&resized) != blocks || !passes(inquiry, resized))
        return;
    double gain =
        strength_as_read(inquiry, inquiry->spare) - strength_as_read(inquiry, inquiry->finding);
    if (given ? gain > match_strength(CHANGE_MATCH) : gain > 0 || (gain == 0 && smaller))
        search_try(inquiry, NULL, &resized);
}

/* A block and its CRC, with zeros after them, pass for a longer block that has the same codeword.
 * Only the filler that is skipped differs. */
static void fit_size(struct inquiry *inquiry)
{
    const struct finding *finding = inquiry->finding;
    struct nr_code code = reading_code(&finding->hypothesis);
    uint32_t tbs = coding_of(&finding->hypothesis)->tbs;
    uint32_t step = 8 * trial_blocks(&finding->hypothesis);
    if (!tbs)
        return;
    unsigned bytes = nr_data_bits(&code) / 8;
    unsigned zeros = 0;
    while (zeros < MAX_PADDING_BYTES && step * (zeros + 1) < tbs &&
           finding->bits[bytes - 1 - zeros] == 0)
        zeros++;

    if (trial_changes(inquiry, &finding->hypothesis))
        try_size(inquiry, tbs + step);
    for (unsigned dropped = 1; dropped <= zeros; dropped++)
        try_size(inquiry, tbs - dropped * step);
}

/* Which rounds belong */

static unsigned rounds_that_carry(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    unsigned rounds = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds)
        rounds |=
            (unsigned)(match_as_read(inquiry, inquiry->finding, hypothesis, round) >= CARRIES_MATCH)
            << round;
    return rounds;
}

static struct hypothesis with_rounds(struct hypothesis hypothesis, unsigned rounds,
                                     bool with_soft_in)
{
    hypothesis.rounds = rounds;
    hypothesis.with_soft_in = with_soft_in;
    return hypothesis;
}

static bool hold_other_block(struct inquiry *inquiry, const struct hypothesis *reading,
                             unsigned rounds)
{
    return passes(inquiry, with_rounds(*reading, rounds, false)) &&
           memcmp(inquiry->spare->bits, inquiry->finding->bits, BLOCK_BYTES) != 0;
}

/* Tries each round alone, and together those that do not carry the finding's block. */
static unsigned rounds_of_other_blocks(struct inquiry *inquiry, const struct hypothesis *reading)
{
    unsigned all = inquiry->given.rounds;
    unsigned others = 0;
    ROUNDS_FOREACH (round, all)
        if (hold_other_block(inquiry, reading, 1U << round))
            others |= 1U << round;
    unsigned rest = all & ~others & ~rounds_that_carry(inquiry, reading);
    return count_rounds(rest) > 1 && hold_other_block(inquiry, reading, rest) ? others | rest
                                                                              : others;
}

/* Of two blocks in one chain, the later is the one that the receiver wanted. Returns the rounds of
 * the others, having left them out of the finding. */
static unsigned separate_blocks(struct inquiry *inquiry)
{
    if (count_rounds(inquiry->given.rounds) == 1)
        return 0;
    struct hypothesis reading = inquiry->finding->hypothesis;
    match_versions(inquiry, &reading, 0);
    unsigned others = rounds_of_other_blocks(inquiry, &reading);
    unsigned own = rounds_that_carry(inquiry, &reading) & ~others;
    if (!others || !own)
        return others;

    unsigned later = others >> last_round(own) << last_round(own);
    struct hypothesis wanted = with_rounds(reading, later ? later : own, false);
    if (search_try(inquiry, NULL, &wanted) && later)
        return rounds_of_other_blocks(inquiry, &reading) | own;
    return others;
}

/* Accepts the hypothesis with the least effort, from the receiver's own up, that decodes it. */
static bool accept_cheaply(struct inquiry *inquiry, struct hypothesis hypothesis)
{
    const struct hypothesis *given = &inquiry->given;
    const struct hypothesis *found = &inquiry->finding->hypothesis;
    uint8_t most = (uint8_t)max_unsigned(found->iterations, LDPC_DEFAULT_ITERATIONS);
    const struct {
        uint8_t iterations;
        bool deep;
    } efforts[] = {
        {given->iterations, given->deep}, {most, given->deep}, {given->iterations, true}};

    for (size_t i = 0; i < sizeof efforts / sizeof *efforts; i++) {
        hypothesis.iterations = efforts[i].iterations;
        hypothesis.deep = efforts[i].deep;
        if (trial_accept(inquiry, &hypothesis))
            return true;
    }
    return false;
}

/* Takes the best reading, with as many rounds as still decode. If none does, the finding stands,
 * unless that reading is the given one: then the change only nudged a block that nearly decoded. */
static bool refine(struct inquiry *inquiry, unsigned others)
{
    struct hypothesis best = match_best_reading(inquiry);
    unsigned all = inquiry->given.rounds & ~others;
    unsigned carrying = rounds_that_carry(inquiry, &best) & all;
    bool same_code = !(trial_changes(inquiry, &best) & SIZE_CHANGES & ~DIAGNOSIS_CHANGED_QM);
    bool with_soft_in = inquiry->given.with_soft_in && same_code;
    const struct hypothesis choices[] = {with_rounds(best, all, with_soft_in),
                                         with_rounds(best, carrying, best.with_soft_in), best};

    unsigned faults = trial_changes(inquiry, &inquiry->finding->hypothesis) & ~DECODER_CHANGES;
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        if (!choices[i].rounds)
            continue;
        /* Where more effort was enough, leaving a round out is no remedy. */
        unsigned changes = trial_changes(inquiry, &choices[i]) & ~DECODER_CHANGES;
        if (!changes && !faults)
            return true;
        inquiry->result->hypotheses++;
        inquiry->result->decodes++;
        if (accept_cheaply(inquiry, choices[i]))
            return true;
    }
    return !(faults & SENDING_CHANGES) || trial_changes(inquiry, &best) & SENDING_CHANGES;
}

/* Where some symbols are right and others inverted, one of very many seeds or buffers can happen to
 * mend enough of them. Then the given reading, taken part by part, explains more. */
static void drop_accidental_remedy(struct inquiry *inquiry, unsigned rounds)
{
    struct hypothesis found = inquiry->finding->hypothesis;
    unsigned changes = trial_changes(inquiry, &found);
    if (!rounds || !(changes & SENDING_CHANGES & ~DIAGNOSIS_CHANGED_SIGN) ||
        changes & (DIAGNOSIS_CHANGED_TBS | DIAGNOSIS_CHANGED_BASE_GRAPH))
        return;
    double nats = pattern_likelihood_nats(inquiry, rounds);
    if (pattern_of_agreement(inquiry, rounds).kind)
        nats -= LUCK_NATS;
    inquiry->finding->hypothesis = inquiry->given;
    inquiry->holds_in_parts = pattern_likelihood_nats(inquiry, rounds) > nats;
    if (!inquiry->holds_in_parts)
        inquiry->finding->hypothesis = found;
}

/* The report */

static void report_round(struct inquiry *inquiry, unsigned round, enum diagnosis_fit fit)
{
    struct tally tally = reading_agreement(inquiry, round).tally;
    unsigned qm = inquiry->finding->hypothesis.codings[round].qm;
    if (tally.heard == 0)
        return;

    struct diagnosis_round_report *report = &inquiry->result->rounds[round];
    report->fit = fit;
    report->disagreement = (double)tally.errors / tally.heard;
    if (fit != DIAGNOSIS_FIT_CARRIES ||
        (tally.errors < TELLING_ERRORS && report->snr.source == DIAGNOSIS_SNR_SHAPE))
        return;
    struct peak scale = tally_likeliest_scale(&tally, INFINITY);
    bool clipped = snr_is_clipped(inquiry, 1U << round);
    report->snr = snr_from_scale(inquiry, qm, &tally, scale, clipped);
    report->snr.source = DIAGNOSIS_SNR_PAYLOAD;
    if (clipped)
        inquiry->result->clipping_loss_db =
            fmax(inquiry->result->clipping_loss_db, snr_clipping_loss_db(inquiry, qm, &tally));
}

bool fit_rounds(struct inquiry *inquiry)
{
    fit_size(inquiry);
    unsigned others = separate_blocks(inquiry);
    if (trial_changes(inquiry, &inquiry->finding->hypothesis) && !refine(inquiry, others)) {
        inquiry->result->explained = false;
        return false;
    }

    drop_accidental_remedy(inquiry, inquiry->finding->hypothesis.rounds & ~others);
    const struct hypothesis *found = &inquiry->finding->hypothesis;
    if (trial_changes(inquiry, found) &
            (SENDING_CHANGES | DIAGNOSIS_CHANGED_OUTLIERS | DIAGNOSIS_CHANGED_ROUNDS) &&
        fit_leaves_a_bit_lost(inquiry, found->rounds & ~others)) {
        inquiry->result->explained = false;
        return false;
    }

    unsigned carrying = rounds_that_carry(inquiry, found);
    ROUNDS_FOREACH (round, inquiry->given.rounds) {
        enum diagnosis_fit fit =
            carrying >> round & 1 ? DIAGNOSIS_FIT_CARRIES : DIAGNOSIS_FIT_UNRELATED;
        report_round(inquiry, round, others >> round & 1 ? DIAGNOSIS_FIT_OTHER_BLOCK : fit);
    }
    return true;
}
