/* Each codeword bit gets a list of "terms": sums of LLRs that would equal it but for the
 * scrambling. A term is weighed like an equation, and has the same form. Two terms of one bit make
 * an equation, and so does a term of each bit of a check. */
#include <math.h>
#include <string.h>

#include "client/cli/diagnosis/checks.h"
#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/seed.h"
#include "client/cli/diagnosis/tally.h"

enum {
    MAX_TERMS = 16,
    SWEEPS = 3,
    /* Unless they show more, LLRs are taken to be this far above the SNR that the code needs. */
    ASSUMED_MARGIN_DB = 1,
};

struct terms {
    unsigned count;
    struct weighed best[MAX_TERMS]; /* heaviest first */
};

struct builder {
    struct shortlist *equations;
    unsigned reach;
    uint32_t masks[SAMPLE_LLRS];
    bool heard[MAX_CODEWORD_BITS];
    bool done[NR_MAX_ROWS * NR_MAX_LIFTING]; /* by check */
    struct terms terms[];                    /* by bit */
};

/* Returns false if the term is too light to be kept. */
static bool keep(struct terms *terms, struct weighed term)
{
    if (terms->count == MAX_TERMS && term.weight <= terms->best[MAX_TERMS - 1].weight)
        return false;
    terms->count += terms->count < MAX_TERMS;
    unsigned at = terms->count - 1;
    for (; at > 0 && terms->best[at - 1].weight < term.weight; at--)
        terms->best[at] = terms->best[at - 1];
    terms->best[at] = term;
    return true;
}

static struct weighed sum_of(struct weighed a, struct weighed b)
{
    return (struct weighed){a.weight * b.weight, a.value ^ b.value};
}

static void offer(struct builder *builder, struct weighed equation)
{
    if (equation.value & ~EQUATION_ODD)
        shortlist_offer(builder->equations, equation.weight, equation.value);
}

/* Rounds that send a bit at the same place scramble it alike, and so make one term. */
static void hear(struct builder *builder, unsigned bit, struct weighed term)
{
    struct terms *terms = &builder->terms[bit];
    builder->heard[bit] = true;
    for (unsigned i = 0; i < terms->count; i++) {
        struct weighed twin = terms->best[i];
        if ((twin.value ^ term.value) & ~EQUATION_ODD)
            continue;
        float other = twin.value == term.value ? twin.weight : -twin.weight;
        float both = (term.weight + other) / (1 + term.weight * other);
        term = (struct weighed){fminf(fabsf(both), 0.9999F), both < 0 ? twin.value : term.value};
        memmove(terms->best + i, terms->best + i + 1, (--terms->count - i) * sizeof twin);
        break;
    }
    keep(terms, term);
}

/* The key bits that flip each of the block's first `count` LLRs. */
static void find_masks(const struct inquiry *inquiry, uint32_t first_bit, unsigned count,
                       uint32_t *masks)
{
    uint8_t sequence[BITS_ROOM(SAMPLE_LLRS)];
    memset(masks, 0, count * sizeof *masks);
    for (uint32_t key = 1; key <= KEY_X1; key <<= 1) {
        struct scrambler scrambler = scrambling_start(&inquiry->jumps, seed_of_key(key), first_bit);
        if (key != KEY_X1)
            scrambler.x1 = 0;
        scrambling_generate(&scrambler, sequence, count);
        for (unsigned i = 0; i < count; i++)
            masks[i] |= key * (sequence[i / 8] >> i % 8 & 1U);
    }
}

static void hear_round(struct inquiry *inquiry, struct builder *builder, unsigned round)
{
    struct ldpc_decode_task task =
        reading_task(inquiry, &inquiry->given, round, inquiry->screened_block);
    const struct ldpc_block *block = &task.block;
    const int16_t *llrs = reading_llrs(inquiry, &inquiry->given, round, &task);
    unsigned count = min_unsigned(block->coded_bits, SAMPLE_LLRS);
    find_masks(inquiry, block->first_coded_bit, count, builder->masks);
    builder->reach = max_unsigned(builder->reach, task.soft_count);

    struct tally tally = {0};
    for (unsigned i = 0; i < count; i++)
        if (llrs[i])
            tally_add(&tally, llrs[i]);
    if (tally.heard == 0)
        return;
    double snr_db = fmax(inquiry->result->needed_db + ASSUMED_MARGIN_DB,
                         inquiry->result->rounds[round].snr.low_db);
    double information = capacity_of(&inquiry->capacity, block->qm, snr_db);
    float certainties[TALLY_BINS];
    tally_certainties(tally_scale_for(&tally, information), certainties);

    for (unsigned i = 0; i < count; i++) {
        if (llrs[i] == 0)
            continue;
        hear(builder, codeword_bit(block, i),
             (struct weighed){certainties[tally_bin(llrs[i])],
                              builder->masks[i] | (llrs[i] < 0 ? EQUATION_ODD : 0)});
    }
}

static void add_repetitions(struct builder *builder, const struct terms *terms)
{
    for (unsigned i = 0; i < terms->count; i++)
        for (unsigned j = 0; j < i; j++)
            offer(builder, sum_of(terms->best[i], terms->best[j]));
}

/* Makes `sums` the heaviest sums of one of its own terms and one of a bit's. Weights only fall, so
 * a sum that could not get into the shortlist is of no further use. */
static void add_bit(const struct builder *builder, struct terms *sums, unsigned bit)
{
    const struct terms *terms = &builder->terms[bit];
    float floor = shortlist_floor(builder->equations);
    struct terms before = *sums;
    sums->count = 0;
    for (unsigned i = 0; i < before.count; i++) {
        for (unsigned j = 0; j < terms->count; j++) {
            struct weighed sum = sum_of(before.best[i], terms->best[j]);
            if (sum.weight <= floor || !keep(sums, sum))
                break;
        }
    }
}

/* Offers a check's equations, and gives terms to its bits that were not sent. Each check is used
 * once, after the terms that it draws on, so that no equation is found twice. Returns false if it
 * has to wait for more terms. */
static bool add_check(struct builder *builder, const struct check_walk *check)
{
    uint16_t unsent[LDPC_MAX_DEGREE];
    unsigned unsent_count = 0;
    unsigned unknown = 0;
    for (unsigned i = 0; i < check->degree; i++) {
        unknown += builder->terms[check->bits[i]].count == 0;
        if (!builder->heard[check->bits[i]])
            unsent[unsent_count++] = check->bits[i];
    }
    if (unknown > 1)
        return false;

    struct terms sums = {.count = 1, .best = {{1, 0}}};
    for (unsigned i = 0; i < check->degree && sums.count; i++)
        if (builder->heard[check->bits[i]])
            add_bit(builder, &sums, check->bits[i]);

    struct terms derived[LDPC_MAX_DEGREE];
    for (unsigned i = 0; i < unsent_count; i++) {
        derived[i] = sums;
        for (unsigned j = i + 1; j < unsent_count; j++)
            add_bit(builder, &derived[i], unsent[j]);
        add_bit(builder, &sums, unsent[i]);
    }
    for (unsigned i = 0; i < sums.count; i++)
        offer(builder, sums.best[i]);
    for (unsigned i = 0; i < unsent_count; i++)
        for (unsigned j = 0; j < derived[i].count; j++)
            keep(&builder->terms[unsent[i]], derived[i].best[j]);
    return true;
}

void seed_equations(struct inquiry *inquiry, struct shortlist *equations)
{
    struct nr_code code = reading_code(&inquiry->given);
    size_t bits = NR_PUNCTURED_COLUMNS * code.lifting + nr_full_buffer_bits(&code);
    struct builder *builder = allocate(1, sizeof *builder + bits * sizeof(struct terms));
    builder->equations = equations;

    ROUNDS_FOREACH (round, inquiry->given.rounds)
        hear_round(inquiry, builder, round);
    for (size_t bit = 0; bit < bits; bit++)
        add_repetitions(builder, &builder->terms[bit]);
    for (unsigned sweep = 0; sweep < SWEEPS; sweep++) {
        struct check_walk walk = check_walk_of(&code, builder->reach);
        for (bool *done = builder->done; check_walk_next(&walk); done++)
            *done = *done || add_check(builder, &walk);
    }
    shortlist_sort(equations);
    free(builder);
}
