#include "client/cli/bler/sweep.h"

#include <math.h>
#include <stdlib.h>

#include "client/cli/report.h"

/* The search counts in hundredths of a dB. */
enum {
    PER_DB = 100,
    SEARCH_FROM = -50 * PER_DB,
    SEARCH_TO = 70 * PER_DB,
    SEARCH_PRECISION = 2,
    FINEST_STEP = 5,
    /* At least this many steps lead from nine errors in ten blocks to one. */
    WATERFALL_STEPS = 3,
};

static const struct bler_limit nine_in_ten = {.errors = 14, .blocks = 16};
static const struct bler_limit one_in_ten = {.errors = 4, .blocks = 40};

static _Noreturn void refuse(const char *text, const char *rule)
{
    exit(bad_input("--%s is '%s', but %s", option_is_given("snr") ? "snr" : "esn0", text, rule));
}

/* Reads a value at *next, and leaves that at the character after it. */
static double read_db(const char *text, const char **next)
{
    char *end;
    double value = strtod(*next, &end);
    if (end == *next || !(fabs(value) <= BLER_MAX_DB))
        refuse(text, "must list dB from -100 to 100, as in -7,-6.5 or as FIRST:STEP:LAST");
    *next = end;
    return value;
}

static void add(struct bler_sweep *sweep, const char *text, double esn0_db)
{
    /* So that a range gives exactly the values that a list of them would. */
    esn0_db = round(esn0_db * 1e6) / 1e6;
    if (sweep->count == BLER_MAX_POINTS)
        refuse(text, "may give at most 200 points");
    if (sweep->count > 0 && esn0_db <= sweep->esn0_db[sweep->count - 1])
        refuse(text, "its values must rise");
    sweep->esn0_db[sweep->count++] = esn0_db;
}

/* *next is at the colon that follows `first`. */
static void add_range(struct bler_sweep *sweep, const char *text, double first, const char **next)
{
    ++*next;
    double step = read_db(text, next);
    if (*(*next)++ != ':')
        refuse(text, "a range is FIRST:STEP:LAST, as in -8:0.5:-5");
    double last = read_db(text, next);
    if (step <= 0 || last < first)
        refuse(text, "a range is FIRST:STEP:LAST, and must rise");
    for (unsigned i = 0; first + i * step <= last + step / 1e6; i++)
        add(sweep, text, first + i * step);
}

void bler_sweep_read(const struct option_row *row, const char *text)
{
    struct bler_sweep *sweep = row->target;
    sweep->count = 0;
    for (const char *next = text;; next++) {
        double first = read_db(text, &next);
        if (*next == ':')
            add_range(sweep, text, first, &next);
        else
            add(sweep, text, first);
        if (!*next)
            return;
        if (*next != ',')
            refuse(text, "must have commas between its values, and no unit");
    }
}

/* From `level` up, by bisection, the last at which a point still reaches the limit's errors. */
static int search(struct bler_run *run, struct bler_limit limit, int level)
{
    for (int clear = SEARCH_TO; clear - level > SEARCH_PRECISION;) {
        int middle = (level + clear) / 2;
        struct bler_point point =
            bler_run_point(run, (double)middle / PER_DB, limit, "searching at");
        *(point.errors == limit.errors ? &level : &clear) = middle;
    }
    if (level < SEARCH_TO - SEARCH_PRECISION)
        return level;
    if (bler_is_prach(&run->link))
        exit(check_failed("preambles are missed even at %d dB (lower the delay or the frequency "
                          "offset, or measure it anyway with --snr)",
                          SEARCH_TO / PER_DB));
    exit(check_failed("blocks fail even at %d dB (%s)", SEARCH_TO / PER_DB,
                      bler_is_pusch(&run->link)
                          ? "lower the rate, the delay, the frequency offset or the Doppler "
                            "shift, or start with rv 0; or measure it anyway with --snr"
                          : "send more coded bits, start with --rv 0 or raise --magnitude; or "
                            "measure it anyway with --esn0"));
}

static int round_step(int waterfall)
{
    static const int steps[] = {200, 100, 50, 25, 10};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i] * WATERFALL_STEPS <= waterfall)
            return steps[i];
    return FINEST_STEP;
}

void bler_sweep_find(struct bler_sweep *sweep, struct bler_run *run)
{
    int top = search(run, nine_in_ten, SEARCH_FROM);
    int foot = search(run, one_in_ten, top);

    int step = round_step(foot - top);
    int level = top - (top - SEARCH_FROM) % step;
    for (sweep->count = 0; sweep->count < BLER_MAX_POINTS && level <= SEARCH_TO; level += step)
        sweep->esn0_db[sweep->count++] = (double)level / PER_DB;
}
