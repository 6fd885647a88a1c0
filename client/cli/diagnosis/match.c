#include "client/cli/diagnosis/match.h"

#include <math.h>
#include <stdlib.h>

#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/search.h"
#include "client/cli/diagnosis/trial.h"
#include "kernels/ldpc/arithmetic.h"

enum {
    RVS = 4,
    /* A buffer is one of thousands, so the sum of the squared matches must rise by this; or by the
     * second, where some fault is known. */
    BUFFER_GAIN = 30,
    BUFFER_GAIN_AMONG_FAULTS = 10,
    MAX_BUFFER_ROUNDS = 4,
    OUTLIER_RATIO = 5, /* to the geometric mean; Gaussian LLRs hardly ever reach it */
};

struct round_llrs {
    const int16_t *selected;
    unsigned count;
    double norm;
};

/* In a sum of products, a few large wrong LLRs would outweigh all the others, and favour any
 * reading that misplaces them. The round's outlier_limit won't do: it is set only where outliers
 * hold half of the energy, and weaker ones already pass for a limited buffer. */
static void limit_outliers(int16_t *llrs, unsigned count)
{
    unsigned level_sum = 0, heard = 0;
    for (unsigned i = 0; i < count; i++) {
        level_sum += llrs[i] ? ldpc_level((unsigned)abs(llrs[i])) : 0;
        heard += llrs[i] != 0;
    }
    double typical = exp2((double)level_sum / (16 * max_unsigned(heard, 1)));
    int limit = (int)fmin(OUTLIER_RATIO * typical, INT16_MAX);
    for (unsigned i = 0; i < count; i++)
        llrs[i] = (int16_t)clamp_int(llrs[i], -limit, limit);
}

/* These last until the next are read. */
static struct round_llrs read_round(struct inquiry *inquiry, const struct hypothesis *hypothesis,
                                    unsigned round)
{
    struct ldpc_decode_task task =
        reading_task(inquiry, hypothesis, round, inquiry->finding->block);
    struct round_llrs llrs = {.selected = reading_selected(inquiry, hypothesis, round, &task),
                              .count = min_unsigned(task.block.coded_bits, SAMPLE_LLRS)};
    limit_outliers(inquiry->selected, llrs.count);
    int64_t squares = 0;
    for (unsigned i = 0; i < llrs.count; i++)
        squares += llrs.selected[i] * llrs.selected[i];
    llrs.norm = squares ? sqrt((double)squares) : 1;
    return llrs;
}

static double match_of(const struct finding *finding, struct round_llrs llrs,
                       struct nr_selection selection)
{
    if (selection.slots == 0)
        return 0;
    int32_t sum = 0;
    for (size_t done = 0, slot = selection.first_slot; done < llrs.count; slot = 0) {
        size_t run = min_unsigned(llrs.count - done, selection.slots - slot);
        for (size_t i = 0; i < run; i++)
            sum += llrs.selected[done + i] * finding->signs[slot + i];
        done += run;
    }
    return sum / llrs.norm;
}

double match_as_read(struct inquiry *inquiry, const struct finding *finding,
                     const struct hypothesis *hypothesis, unsigned round)
{
    struct nr_code code = reading_code(hypothesis);
    return match_of(finding, read_round(inquiry, hypothesis, round),
                    nr_select(&code, hypothesis->codings[round].rv));
}

/* Gives a round the version and sign that match best. The given ones stand unless others are
 * clearly better. The hypothesis's own need only `own_match`. */
static double fit_version(struct inquiry *inquiry, struct hypothesis *hypothesis, unsigned round,
                          double own_match)
{
    struct nr_code code = reading_code(hypothesis);
    struct phyd_ldpc *coding = &hypothesis->codings[round];
    unsigned found = coding->rv + RVS * (hypothesis->inverted >> round & 1);
    hypothesis->inverted &= ~(1U << round);
    struct round_llrs llrs = read_round(inquiry, hypothesis, round);

    unsigned best = inquiry->given.codings[round].rv;
    double best_match = match_of(inquiry->finding, llrs, nr_select(&code, best));
    double to_beat = match_strength(best_match);
    for (unsigned choice = 0; choice < 2 * RVS; choice++) {
        double match = match_of(inquiry->finding, llrs, nr_select(&code, choice % RVS));
        match = choice < RVS ? match : -match;
        double strength =
            match_strength(match) - match_strength(choice == found ? own_match : CHANGE_MATCH);
        if (strength > to_beat) {
            to_beat = strength;
            best = choice;
            best_match = match;
        }
    }
    coding->rv = (uint8_t)(best % RVS);
    hypothesis->inverted |= best / RVS << round;
    return match_strength(best_match);
}

/* Rounds that are each too faint to prove the hypothesis's versions may do so together. */
double match_versions(struct inquiry *inquiry, struct hypothesis *hypothesis, unsigned counted)
{
    struct hypothesis as_given = *hypothesis;
    as_given.inverted = 0;
    double gain = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds) {
        as_given.codings[round].rv = inquiry->given.codings[round].rv;
        gain += match_strength(match_as_read(inquiry, inquiry->finding, hypothesis, round)) -
                match_strength(match_as_read(inquiry, inquiry->finding, &as_given, round));
    }
    double own_match = gain >= match_strength(CHANGE_MATCH) ? CARRIES_MATCH : CHANGE_MATCH;
    double strength = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds)
        strength += fit_version(inquiry, hypothesis, round, own_match) * (counted >> round & 1);
    return strength;
}

/* Adds a round's strength under each size of the buffer, with its given version. */
static void add_buffer_strengths(struct inquiry *inquiry, const struct hypothesis *hypothesis,
                                 unsigned round, double *strengths)
{
    struct nr_code code = reading_code(hypothesis);
    struct round_llrs llrs = read_round(inquiry, hypothesis, round);
    unsigned last_start = UINT32_MAX;
    double strength = 0;
    for (unsigned bits = nr_full_buffer_bits(&code); bits >= nr_data_bits(&code); bits--) {
        code.buffer_bits = (uint16_t)bits;
        struct nr_selection selection = nr_select(&code, hypothesis->codings[round].rv);
        if (selection.first_slot != last_start ||
            selection.first_slot + llrs.count > selection.slots)
            strength = match_strength(match_of(inquiry->finding, llrs, selection));
        last_start = selection.first_slot;
        strengths[bits] += strength;
    }
}

/* Sets the buffer that matches `rounds` best, and returns its strength. Of equals it takes the
 * hypothesis's own, or else the largest. */
static double fit_buffer(struct inquiry *inquiry, struct hypothesis *hypothesis, unsigned rounds)
{
    double *strengths = allocate(NR_MAX_BUFFER_BITS + 1, sizeof *strengths);
    ROUNDS_FOREACH (round, rounds)
        add_buffer_strengths(inquiry, hypothesis, round, strengths);

    struct nr_code code = reading_code(hypothesis);
    unsigned best = code.buffer_bits;
    for (unsigned bits = nr_full_buffer_bits(&code); bits > 0; bits--)
        best = strengths[bits] > strengths[best] ? bits : best;
    double strength = strengths[best];
    free(strengths);
    if (best != code.buffer_bits)
        search_set_buffer(inquiry, hypothesis, best);
    return strength;
}

struct hypothesis match_best_reading(struct inquiry *inquiry)
{
    const struct hypothesis *given = &inquiry->given;
    struct hypothesis versions = inquiry->finding->hypothesis;
    struct hypothesis buffer = versions;
    bool limited = trial_changes(inquiry, &buffer) & DIAGNOSIS_CHANGED_BUFFER;
    ROUNDS_FOREACH (round, given->rounds) {
        buffer.codings[round].rv = given->codings[round].rv;
        versions.codings[round].nref = given->codings[round].nref;
        versions.codings[round].buffer_bits = given->codings[round].buffer_bits;
    }
    unsigned compared = first_rounds(given->rounds, MAX_BUFFER_ROUNDS);
    double gain =
        fit_buffer(inquiry, &buffer, compared) - match_versions(inquiry, &versions, compared);
    bool faulty = limited || trial_changes(inquiry, &versions) & DIAGNOSIS_CHANGED_RV;
    return gain > (faulty ? BUFFER_GAIN_AMONG_FAULTS : BUFFER_GAIN) ? buffer : versions;
}
