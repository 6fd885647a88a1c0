#include "client/cli/gnb_log/prach.h"

#include <math.h>
#include <stdlib.h>

#include "client/cli/report.h"

enum {
    NEIGHBOURS = 8, /* on each side */
    /* A phone picks its preamble at random each time, from at least 4. */
    LEAST_REPEATS = 5,
    RETRY_FRAMES = 200, /* the longest back-off, 1920 ms */
    /* Different delays that make noise likelier than phones; fewer do where noise is expected. */
    NOISE_DELAYS = 5,
    EXPECTED_NOISE_DELAYS = 3,
};

#define MARGINAL_DB 2.0
#define STRONG_DB 6.0
/* OAI's estimate starts at 0 dB, and stays there in a simulator that adds no noise. */
#define NO_FLOOR_DB 3.0
/* Noise peaks are this close to one another, in a detector that counts in steps of 3 dB too. */
#define ONE_LEVEL_DB 3.5
/* Power control brings all phones' preambles to about one level. */
#define LEAKAGE_DB 12.0
/* Frame numbers show nothing about lines that are half of their period apart. */
#define SAME_WRAP_NS (5 * NS_PER_SECOND)

/* The attempts of one cell and run that are nearest to one of them, in their order. */
struct around {
    const struct gnb_attempt *attempt;
    const struct gnb_attempt *const *begin, *const *end; /* with the attempt itself */
    const struct gnb_attempt *first;                     /* of the log, */
    const struct gnb_prach *judged;                      /* and what is known of each so far */
};

#define EACH_OTHER(other, around)                                                                  \
    for (const struct gnb_attempt *const *at = (around).begin, *(other); at < (around).end; at++)  \
        if (((other) = *at) != (around).attempt)

static double margin_db(const struct gnb_preamble *preamble)
{
    return preamble->metric > 0 ? 10 * log10(preamble->metric)
                                : preamble->energy_db - preamble->noise_db - preamble->threshold_db;
}

/* About a microsecond in either unit. */
static double delay_tolerance(const struct gnb_attempt *attempt)
{
    return attempt->stack == GNB_OAI ? 3 : 0.8;
}

static bool have_same_delay(const struct gnb_attempt *a, const struct gnb_attempt *b)
{
    return fabs(a->preamble.delay - b->preamble.delay) <= delay_tolerance(a);
}

static bool looks_false(struct around around, const struct gnb_attempt *attempt)
{
    return gnb_prach_is_false(&around.judged[attempt - around.first]);
}

/* Whether a slot of `b` is at most this long after one of `a`. */
static bool is_within(const struct gnb_attempt *a, struct gnb_slot from,
                      const struct gnb_attempt *b, struct gnb_slot to, unsigned slots)
{
    uint64_t apart_ns =
        a->first.ns > b->first.ns ? a->first.ns - b->first.ns : b->first.ns - a->first.ns;
    return from.slot != GNB_ABSENT && to.slot != GNB_ABSENT && gnb_slots_after(from, to) <= slots &&
           (a->first.clock != b->first.clock || apart_ns < SAME_WRAP_NS);
}

static bool follows(const struct gnb_attempt *a, const struct gnb_attempt *b, unsigned slots)
{
    return is_within(a, a->preamble.at, b, b->preamble.at, slots);
}

static bool is_repeated(struct around around)
{
    const struct gnb_attempt *attempt = around.attempt;
    /* srsRAN's UE always sends preamble 0. */
    if (attempt->preamble.index == 0 && attempt->preamble.delay <= delay_tolerance(attempt))
        return false;
    unsigned at_delay = 1, alike = 1;
    EACH_OTHER (other, around) {
        if (!have_same_delay(attempt, other))
            continue;
        at_delay++;
        if (other->preamble.index != attempt->preamble.index)
            continue;
        if (gnb_msg3_was_received(other))
            return false;
        alike++;
    }
    return alike >= LEAST_REPEATS && 4 * alike >= 3 * at_delay;
}

static bool have_same_level(const struct gnb_attempt *a, const struct gnb_attempt *b)
{
    const struct gnb_preamble *x = &a->preamble, *y = &b->preamble;
    return fabs(x->metric > 0 ? margin_db(x) - margin_db(y) : x->energy_db - y->energy_db) <=
           ONE_LEVEL_DB;
}

/* As close as the tries of one phone mostly are. */
static bool have_same_place(const struct gnb_attempt *a, const struct gnb_attempt *b)
{
    return fabs(a->preamble.delay - b->preamble.delay) <= delay_tolerance(a) / 3;
}

/* Noise is detected at one level and at any delay. So is a crowd of phones, but well over the
 * floor. One preamble's margin can't tell which: OAI's floor starts at 0 dB and rises towards the
 * noise, and a low threshold adds to every margin. GNB_PRACH_UNMEASURED if it is not noise. */
static enum gnb_prach_kind kind_of_noise(struct around around)
{
    const struct gnb_attempt *attempt = around.attempt;
    unsigned peers = 0, here = 0, places = 0;
    double least_db = INFINITY;
    bool is_starting = false;
    for (const struct gnb_attempt *const *at = around.begin; at < around.end; at++) {
        const struct gnb_preamble *peer = &(*at)->preamble;
        if (!have_same_level(attempt, *at))
            continue;
        if (gnb_msg3_was_received(*at) && have_same_delay(attempt, *at))
            return GNB_PRACH_UNMEASURED;
        const struct gnb_attempt *const *earlier = around.begin;
        while (earlier < at &&
               !(have_same_level(attempt, *earlier) && have_same_place(*earlier, *at)))
            earlier++;
        peers++;
        places += earlier == at;
        here += have_same_place(attempt, *at);
        least_db =
            fmin(least_db, margin_db(peer) - fmax(0, GNB_USUAL_PRACH_DB - peer->threshold_db));
        is_starting |= peer->noise_db < NO_FLOOR_DB;
    }
    bool is_low = attempt->preamble.threshold_db < GNB_LOW_PRACH_DB;
    if (2 * here > peers || least_db >= (is_starting ? STRONG_DB : MARGINAL_DB) ||
        places < (is_starting || is_low ? EXPECTED_NOISE_DELAYS : NOISE_DELAYS))
        return GNB_PRACH_UNMEASURED;
    return is_starting && !is_low ? GNB_PRACH_NO_FLOOR : GNB_PRACH_NOISE;
}

/* A phone whose attempt failed tries again, from the same place. */
static bool recurs(struct around around)
{
    const unsigned slots = RETRY_FRAMES * GNB_SLOT_STRIDE;
    EACH_OTHER (other, around)
        if (have_same_delay(around.attempt, other) &&
            (follows(around.attempt, other, slots) || follows(other, around.attempt, slots)))
            return true;
    return false;
}

static const struct gnb_attempt *much_stronger(struct around around)
{
    const struct gnb_attempt *attempt = around.attempt;
    EACH_OTHER (other, around)
        if (follows(attempt, other, 0) &&
            other->preamble.energy_db >= attempt->preamble.energy_db + LEAKAGE_DB)
            return other;
    return NULL;
}

/* A PUSCH that reaches into the PRACH's resources is detected at any delay, often several times. */
static const struct gnb_attempt *sender_of_msg3(struct around around)
{
    const struct gnb_attempt *attempt = around.attempt;
    bool has_company = false;
    EACH_OTHER (other, around)
        has_company |= follows(attempt, other, 0);
    EACH_OTHER (other, around) {
        if (other > attempt || looks_false(around, other) ||
            !(margin_db(&other->preamble) >= STRONG_DB) ||
            (!has_company && have_same_delay(attempt, other)))
            continue;
        for (unsigned i = 0; i < other->rounds; i++)
            if (is_within(other, other->msg3[i], attempt, attempt->preamble.at, 0))
                return other;
    }
    return NULL;
}

/* phyd's detector all but never takes noise for a preamble, and the margin in the log is not its
 * own. So a faint preamble of phyd's is a phone's. */
static enum gnb_prach_kind kind_of(struct around around, bool by_phyd, struct gnb_prach *prach)
{
    const struct gnb_attempt *attempt = around.attempt;
    if (isnan(attempt->preamble.delay))
        return GNB_PRACH_UNMEASURED;
    if (!gnb_msg3_was_received(attempt)) {
        enum gnb_prach_kind noise = kind_of_noise(around);
        if (!by_phyd && noise != GNB_PRACH_UNMEASURED && !sender_of_msg3(around))
            return noise;
        if (!by_phyd && attempt->preamble.noise_db < NO_FLOOR_DB && prach->margin_db < STRONG_DB)
            return GNB_PRACH_NO_FLOOR;
        if (is_repeated(around))
            return GNB_PRACH_REPEATED;
        if ((prach->other = much_stronger(around)))
            return GNB_PRACH_BESIDE_STRONGER;
        if ((prach->other = sender_of_msg3(around)))
            return GNB_PRACH_UNDER_MSG3;
        if (prach->margin_db < MARGINAL_DB)
            return by_phyd || recurs(around) ? GNB_PRACH_MARGINAL : GNB_PRACH_LONE;
    }
    return prach->margin_db >= STRONG_DB ? GNB_PRACH_STRONG : GNB_PRACH_MODERATE;
}

static bool is_retried_early(struct around around, const struct gnb_attempt *attempt)
{
    unsigned slots = gnb_slots_after(attempt->preamble.at, attempt->msg3[attempt->rounds - 1]);
    around.attempt = attempt;
    EACH_OTHER (other, around)
        if (other > attempt && !looks_false(around, other) && have_same_delay(attempt, other) &&
            follows(attempt, other, slots) && !follows(attempt, other, 0))
            return true;
    return false;
}

static bool mostly_retries_early(struct around around)
{
    unsigned failed = 0, early = 0;
    for (const struct gnb_attempt *const *at = around.begin; at < around.end; at++)
        if ((*at)->rounds > 0 && !looks_false(around, *at) &&
            have_same_delay(around.attempt, *at)) {
            bool is_early = is_retried_early(around, *at);
            /* The log may end before the retry. */
            failed += is_early || (*at)->outcome != GNB_UNFINISHED;
            early += is_early;
        }
    /* Of two phones that take turns, one overlaps the other half of the time. */
    return early > 0 && 3 * early > 2 * failed;
}

static bool shares_msg3_slot(struct around around)
{
    const struct gnb_attempt *attempt = around.attempt;
    EACH_OTHER (other, around)
        for (unsigned i = 0; i < attempt->rounds; i++)
            for (unsigned j = 0; j < other->rounds; j++)
                if (is_within(attempt, attempt->msg3[i], other, other->msg3[j], 0))
                    return true;
    return false;
}

static int compare_cells(const struct gnb_attempt *a, const struct gnb_attempt *b)
{
    if (a->run != b->run)
        return a->run < b->run ? -1 : 1;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

static int compare_attempts(const void *left, const void *right)
{
    const struct gnb_attempt *a = *(const struct gnb_attempt *const *)left;
    const struct gnb_attempt *b = *(const struct gnb_attempt *const *)right;
    int order = compare_cells(a, b);
    return order ? order : (a > b) - (a < b);
}

static struct around around_of(const struct gnb_log *log, const struct gnb_attempt **sorted,
                               size_t i, const struct gnb_prach *judged)
{
    size_t begin = i, end = i + 1;
    while (begin > 0 && i - begin < NEIGHBOURS && !compare_cells(sorted[begin - 1], sorted[i]))
        begin--;
    while (end < log->attempt_count && end - i <= NEIGHBOURS &&
           !compare_cells(sorted[end], sorted[i]))
        end++;
    return (struct around){sorted[i], sorted + begin, sorted + end, log->attempts, judged};
}

struct gnb_prach *gnb_prach_judge_all(const struct gnb_log *log)
{
    const struct gnb_attempt **sorted = allocate(log->attempt_count, sizeof(void *));
    for (size_t i = 0; i < log->attempt_count; i++)
        sorted[i] = &log->attempts[i];
    qsort((void *)sorted, log->attempt_count, sizeof(void *), compare_attempts);

    struct gnb_prach *all = allocate(log->attempt_count, sizeof *all);
    for (size_t i = 0; i < log->attempt_count; i++) {
        struct gnb_prach *prach = &all[sorted[i] - log->attempts];
        prach->margin_db = margin_db(&sorted[i]->preamble);
        prach->kind =
            kind_of(around_of(log, sorted, i, all), log->runs[sorted[i]->run].prach_by_phyd, prach);
    }
    for (size_t i = 0; i < log->attempt_count; i++) {
        struct around around = around_of(log, sorted, i, all);
        struct gnb_prach *prach = &all[sorted[i] - log->attempts];
        prach->retries_early = mostly_retries_early(around);
        prach->shares_msg3_slot = shares_msg3_slot(around);
    }
    free((void *)sorted);
    return all;
}
