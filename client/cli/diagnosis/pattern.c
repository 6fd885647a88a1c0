/* Each resource element is scored under a few models, against what an even round would give. The
 * elements are then cut into parts, each of which may follow a model of its own. LLRs don't tell
 * the grant's width, so every width that fits their number is tried. */
#include "client/cli/diagnosis/pattern.h"

#include <string.h>

#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/snr.h"

enum {
    MODELS = 7,
    PRB_SUBCARRIERS = 12,
    MAX_SUBCARRIERS = 275 * PRB_SUBCARRIERS,
    MAX_ELEMENTS = DIAGNOSIS_MAX_SYMBOLS * MAX_SUBCARRIERS,
    PARTS_OF_NO_GRID = 8,
    /* An even round gives one cut this much with a probability of e^-12, and there are hundreds. */
    PROVED_NATS = 12,
    SUREST_LLR = 4, /* so that a few large wrong LLRs make no pattern */
};

struct part {
    float nats[MODELS]; /* the log of how much likelier each model is than the even round */
    uint32_t heard, right;
};

struct grid {
    unsigned count;
    bool whole; /* the elements are all of a slot's */
    /* One of the first so many models, for all the elements, is no pattern. It gains these nats. */
    unsigned benign_models;
    float uniform_nats;
    struct part elements[MAX_ELEMENTS];
    struct part parts[MAX_SUBCARRIERS];

    struct diagnosis_pattern best[DIAGNOSIS_BY_SUBCARRIER + 1];
};

/* Cutting */

static void add_part(struct part *sum, const struct part *part)
{
    for (unsigned model = 0; model < MODELS; model++)
        sum->nats[model] += part->nats[model];
    sum->heard += part->heard;
    sum->right += part->right;
}

static float top_nats(const struct part *part, unsigned models)
{
    float top = 0;
    for (unsigned model = 0; model < models; model++)
        top = fmaxf(top, part->nats[model]);
    return top;
}

/* If each part leaves the even round for one of the models with that probability. */
static double nats_of_parts(const struct part *parts, unsigned count, double uneven_share)
{
    double total = 0;
    for (const struct part *part = parts; part < parts + count; part++) {
        float top = top_nats(part, MODELS);
        double sum = (1 - uneven_share) * expf(-top);
        for (unsigned model = 0; model < MODELS; model++)
            sum += uneven_share / MODELS * expf(part->nats[model] - top);
        total += top + log(sum);
    }
    return total;
}

/* Runs of `run` elements go to `count` parts in turn. */
static void try_cut(struct grid *grid, struct diagnosis_pattern cut, unsigned run, unsigned count)
{
    memset(grid->parts, 0, count * sizeof *grid->parts);
    for (unsigned i = 0; i < grid->count; i++)
        add_part(&grid->parts[i / run % count], &grid->elements[i]);
    /* A few parts are off, such as the band's edges; or most are. */
    double nats =
        fmax(nats_of_parts(grid->parts, count, 0.05), nats_of_parts(grid->parts, count, 0.7)) -
        grid->uniform_nats;
    if (nats <= grid->best[cut.kind].evidence_nats)
        return;

    cut.evidence_nats = nats;
    cut.least = 1;
    for (unsigned i = 0; i < count; i++) {
        const struct part *part = &grid->parts[i];
        double share = part->heard ? (double)part->right / part->heard : 0.5;
        cut.least = fmin(cut.least, share);
        cut.most = fmax(cut.most, share);
        if (cut.kind == DIAGNOSIS_BY_SYMBOL)
            cut.by_symbol[i] = share;
    }
    grid->best[cut.kind] = cut;
}

static void try_cuts(struct grid *grid)
{
    static const unsigned runs[] = {1, 2, 3, 4, 6, 12, 24, 48};
    struct part all = {0};
    for (unsigned i = 0; i < grid->count; i++)
        add_part(&all, &grid->elements[i]);
    grid->uniform_nats = top_nats(&all, grid->benign_models);

    bool has_width = false;
    for (unsigned symbols = 2; grid->whole && symbols <= DIAGNOSIS_MAX_SYMBOLS; symbols++) {
        unsigned width = grid->count / symbols;
        if (grid->count % (symbols * PRB_SUBCARRIERS) != 0 || width > MAX_SUBCARRIERS)
            continue;
        has_width = true;
        struct diagnosis_pattern cut = {DIAGNOSIS_BY_SYMBOL, .symbols = symbols,
                                        .subcarriers = width};
        try_cut(grid, cut, width, symbols);
        cut.kind = DIAGNOSIS_BY_SUBCARRIER;
        for (size_t i = 0; i < sizeof runs / sizeof *runs && runs[i] < width; i++)
            if (width % runs[i] == 0)
                try_cut(grid, cut, runs[i], width / runs[i]);
    }
    if (!has_width)
        try_cut(grid, (struct diagnosis_pattern){DIAGNOSIS_BY_SYMBOL, .symbols = PARTS_OF_NO_GRID},
                divide_up(grid->count, PARTS_OF_NO_GRID), PARTS_OF_NO_GRID);
}

/* Scoring */

typedef void round_scorer(struct inquiry *inquiry, unsigned round, struct grid *grid);

static void set_size(struct grid *grid, const struct phyd_ldpc *coding, uint32_t llr_count)
{
    unsigned count = llr_count / (coding->qm * max_unsigned(coding->layers, 1));
    grid->count = min_unsigned(count, MAX_ELEMENTS);
    grid->whole = coding->tbs && llr_count == coding->coded_bits && count == grid->count;
}

static void score_agreement(struct inquiry *inquiry, unsigned round, struct grid *grid)
{
    /* A model is the true LLR, in nats, that one of the round's mean magnitude stands for. */
    static const double models[MODELS] = {-3, -1.2, -0.5, 0, 0.5, 1.2, 3};

    struct agreement agreement = reading_agreement(inquiry, round);
    const struct phyd_ldpc *coding = &inquiry->finding->hypothesis.codings[round];
    set_size(grid, coding, agreement.count);
    grid->benign_models = MODELS;
    if (agreement.tally.heard == 0)
        return;
    double even = exp2(tally_likeliest_scale(&agreement.tally, SUREST_LLR).x);
    double unit = 1 / tally_mean_magnitude(&agreement.tally);
    bool inverted = inquiry->finding->hypothesis.inverted >> round & 1;

    unsigned points = agreement.count / coding->qm, layers = max_unsigned(coding->layers, 1);
    for (unsigned i = 0; i < agreement.count; i++) {
        int llr = agreement.llrs[i];
        if (llr == 0 || i % points / layers >= grid->count)
            continue;
        struct part *element = &grid->elements[i % points / layers];
        double as_even = tally_sign_nats(even * llr, SUREST_LLR);
        for (unsigned model = 0; model < MODELS; model++)
            element->nats[model] +=
                (float)(tally_sign_nats(models[model] * unit * llr, SUREST_LLR) - as_even);
        element->heard++;
        element->right += (llr > 0) != inverted;
    }
}

static void score_angles(struct inquiry *inquiry, unsigned round, struct grid *grid)
{
    const struct phyd_ldpc *coding = &inquiry->given.codings[round];
    set_size(grid, coding, coding->coded_bits);
    /* Noise with long tails, or with more power in I than in Q, leans to the axes a little. */
    grid->benign_models = 3;
    struct angles angles = snr_angles_of(inquiry, round);
    unsigned layers = max_unsigned(coding->layers, 1);
    for (unsigned point = 0; point < grid->count * layers; point++) {
        double alignment;
        /* A quantiser that truncates puts twice the share of points exactly on an axis. */
        if (!snr_alignment_at(&angles, point, &alignment) || alignment == -1)
            continue;
        struct part *element = &grid->elements[point / layers];
        for (unsigned model = 0; model < MODELS; model++)
            element->nats[model] += (float)log(1 - (0.11 + 0.14 * model) * alignment);
        element->heard++;
        element->right += alignment > 0;
    }
}

static void try_rounds(struct inquiry *inquiry, unsigned rounds, round_scorer *score,
                       struct grid *grid)
{
    unsigned most =
        min_unsigned(inquiry->given.codings[first_round(rounds)].coded_bits, MAX_ELEMENTS);
    memset(grid->elements, 0, most * sizeof *grid->elements);
    ROUNDS_FOREACH (round, rounds)
        score(inquiry, round, grid);
    if (grid->count > 0)
        try_cuts(grid);
}

/* A radio's fault is the same in rounds of one size, and interference is not. */
static struct diagnosis_pattern find_pattern(struct inquiry *inquiry, unsigned rounds,
                                             round_scorer *score)
{
    if (!rounds)
        return (struct diagnosis_pattern){0};
    struct grid *grid = allocate(1, sizeof *grid);
    const struct phyd_ldpc *codings = inquiry->given.codings,
                           *first = &codings[first_round(rounds)];
    unsigned alike = 0;
    ROUNDS_FOREACH (round, rounds) {
        try_rounds(inquiry, 1U << round, score, grid);
        if (codings[round].coded_bits == first->coded_bits && codings[round].qm == first->qm &&
            codings[round].layers == first->layers)
            alike |= 1U << round;
    }
    if (count_rounds(alike) > 1)
        try_rounds(inquiry, alike, score, grid);
    /* Any channel estimate has errors of its own by subcarrier, which favour that cut. */
    const double clearly = 1.25;
    struct diagnosis_pattern pattern = grid->best[DIAGNOSIS_BY_SYMBOL];
    double nats = grid->best[DIAGNOSIS_BY_SUBCARRIER].evidence_nats;
    if (nats > clearly * pattern.evidence_nats)
        pattern = grid->best[DIAGNOSIS_BY_SUBCARRIER];
    pattern.evidence_nats = fmax(pattern.evidence_nats, nats);
    if (pattern.evidence_nats < PROVED_NATS)
        pattern = (struct diagnosis_pattern){.evidence_nats = pattern.evidence_nats};
    free(grid);
    return pattern;
}

struct diagnosis_pattern pattern_of_agreement(struct inquiry *inquiry, unsigned rounds)
{
    return find_pattern(inquiry, rounds, score_agreement);
}

double pattern_likelihood_nats(struct inquiry *inquiry, unsigned rounds)
{
    double nats = pattern_of_agreement(inquiry, rounds).evidence_nats;
    ROUNDS_FOREACH (round, rounds) {
        struct tally tally = reading_agreement(inquiry, round).tally;
        nats += tally.heard ? tally_likeliest_scale(&tally, SUREST_LLR).height : 0;
    }
    return nats;
}

struct diagnosis_pattern pattern_of_angles(struct inquiry *inquiry)
{
    unsigned rounds = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds)
        rounds |= (unsigned)(inquiry->given.codings[round].qm == 2) << round;
    return find_pattern(inquiry, rounds, score_angles);
}
