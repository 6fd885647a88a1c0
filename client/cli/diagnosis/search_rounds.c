/* Hypotheses on which rounds belong together, and on their redundancy versions. One that is right
 * for some rounds is enough: fit.c reads the others off the payload. */
#include "client/cli/diagnosis/search.h"

enum {
    RVS = 4,
    MAX_EXHAUSTED_ROUNDS = 4, /* with more, only likely subsets and orders are tried */
};

/* The input's rounds, missing ones too, take the versions of `order` from `start` on. */
static bool try_order(struct inquiry *inquiry, const uint8_t order[RVS], unsigned start)
{
    struct hypothesis hypothesis = inquiry->given;
    ROUNDS_FOREACH (round, hypothesis.rounds)
        hypothesis.codings[round].rv = order[(start + round) % RVS];
    return search_try(inquiry, NULL, &hypothesis);
}

bool search_rv_orders(struct inquiry *inquiry)
{
    static const struct {
        uint8_t rvs[RVS];
        unsigned period;
    } orders[] = {{{0, 0, 0, 0}, 1}, {{2, 2, 2, 2}, 1}, {{3, 3, 3, 3}, 1}, {{1, 1, 1, 1}, 1},
                  {{0, 2, 3, 1}, 4}, {{0, 1, 2, 3}, 4}, {{0, 3, 0, 3}, 2}};

    bool several = count_rounds(inquiry->given.rounds) > 1;
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        for (unsigned start = 0; start < orders[i].period; start++)
            if ((several || orders[i].period == 1) && try_order(inquiry, orders[i].rvs, start))
                return true;
    return false;
}

static struct hypothesis only(const struct inquiry *inquiry, unsigned rounds)
{
    struct hypothesis hypothesis = inquiry->given;
    hypothesis.rounds = rounds;
    hypothesis.with_soft_in = false;
    return hypothesis;
}

/* The latest rounds, the earliest, one alone, or all but one. */
static bool is_likely_subset(unsigned subset, unsigned all)
{
    unsigned rest = all & ~subset;
    return count_rounds(subset) == 1 || count_rounds(rest) <= 1 ||
           last_round(rest) < first_round(subset) || first_round(rest) > last_round(subset);
}

/* In falling order as numbers, so that the latest rounds, which hold the present block, go first.
 */
bool search_subsets(struct inquiry *inquiry)
{
    unsigned all = inquiry->given.rounds;
    for (unsigned subset = all; subset; subset = (subset - 1) & all) {
        if (count_rounds(all) > MAX_EXHAUSTED_ROUNDS && !is_likely_subset(subset, all))
            continue;
        struct hypothesis hypothesis = only(inquiry, subset);
        if (search_try(inquiry, NULL, &hypothesis))
            return true;
    }
    return false;
}

/* Gives `rounds` every choice of versions in which just `wrong` of them differ from the given. */
static bool try_versions(struct inquiry *inquiry, const struct allowance *allowance,
                         unsigned rounds, unsigned wrong)
{
    for (unsigned choice = 0; choice < 1U << 2 * count_rounds(rounds); choice++) {
        if (count_rounds((choice | choice >> 1) & 0x55555555) != wrong)
            continue;
        struct hypothesis hypothesis = only(inquiry, rounds);
        unsigned digits = choice;
        ROUNDS_FOREACH (round, rounds) {
            hypothesis.codings[round].rv ^= digits % RVS;
            digits /= RVS;
        }
        if (search_try(inquiry, allowance, &hypothesis))
            return true;
    }
    return false;
}

bool search_every_rv(struct inquiry *inquiry)
{
    unsigned rounds = inquiry->given.rounds;
    if (count_rounds(rounds) == 1)
        return false;
    struct allowance allowance = search_allowance(inquiry);
    ROUNDS_FOREACH (round, rounds)
        if (try_versions(inquiry, &allowance, 1U << round, 1))
            return true;

    rounds = first_rounds(rounds, MAX_EXHAUSTED_ROUNDS);
    for (unsigned wrong = 1; wrong <= count_rounds(rounds); wrong++) {
        allowance = search_allowance(inquiry);
        if (try_versions(inquiry, &allowance, rounds, wrong))
            return true;
    }
    return false;
}
