/* Maximum likelihood on the histogram of a round's magnitudes. The last bin is open, so saturation
 * costs precision and adds no bias. Of a QAM symbol, the strongest and the weakest bits are used.
 *
 * Distances are on an axis with points at the odd integers, as in capacity.h. */
#include <string.h>

#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/snr.h"

enum {
    MAX_EDGES = 20,
    NORMAL_REACH = 6, /* standard deviations */
    NORMAL_STEPS = 64,
    NORMAL_POINTS = 2 * NORMAL_REACH * NORMAL_STEPS + 1,
    HIGHEST_CLEARNESS_DB = 40,
    FAINTEST_DB = -15,
    CLEARNESS_POINTS = 14,
    UNIT_STEPS = 18,
};

/* The share of LLRs that a model may get wrong, and the least error that it is held to. */
static const double outlier_share = 0.002;
static const double model_error_nats = 0.0002;
static const double model_error_db = 0.2;

enum demapper {
    BINARY,  /* every bit on an axis of its own, as in BPSK and QPSK */
    UNIFORM, /* no demapper: random numbers */
    LINEAR,  /* QAM, by the distance to the nearest boundary */
    MAX_LOG,
    DEMAPPERS
};

/* Bin i starts at edges[i]. Zeros may be erasures, and are left out. */
struct histogram {
    unsigned bins;
    uint32_t total;
    double edges[MAX_EDGES + 1];
    uint32_t counts[MAX_EDGES + 1];
};

struct shape {
    struct histogram strongest, weakest; /* only `weakest`, if there is one level */
    unsigned points;                     /* on an axis */
    double normal[NORMAL_POINTS];
    uint32_t by_magnitude[INT16_MAX + 2];

    enum demapper demapper;
    bool silent;
    double deviation;
    double anchor_share; /* of the weakest level, below the edge that is nearest to its median */
    unsigned anchor_edge;
};

/* Edges lie midway between values that occur, at quantiles that are closer in the tails. */
static void fill_histogram(struct shape *shape, struct histogram *histogram, int limit)
{
    uint32_t below = 0;
    unsigned quantile = 0;
    for (int magnitude = 1, last = 0, step = 0; magnitude <= limit; magnitude++) {
        uint32_t count = shape->by_magnitude[magnitude];
        if (count == 0)
            continue;
        double place = acos(1 - 2.0 * below / histogram->total) / M_PI * MAX_EDGES;
        /* Saturation may have cut a step of the quantiser short. */
        step = magnitude == limit && step > magnitude - last ? step : magnitude - last;
        if (place >= quantile) {
            histogram->edges[histogram->bins++] = last + step / 2.0;
            quantile = (unsigned)place + 1;
        }
        histogram->counts[histogram->bins - 1] += count;
        below += count;
        last = magnitude;
    }
}

static void count_level(const struct inquiry *inquiry, unsigned round, unsigned level,
                        struct shape *shape, struct histogram *histogram)
{
    const struct diagnosis_round *given = &inquiry->input->rounds[round];
    unsigned qm = given->coding.qm;
    int limit = inquiry->saturation[round];
    if (!limit)
        limit = inquiry->result->rounds[round].histogram_limit;
    memset(shape->by_magnitude, 0, ((size_t)limit + 1) * sizeof *shape->by_magnitude);
    for (unsigned bit = 2 * level; bit < min_unsigned(2 * level + 2, qm); bit++) {
        for (size_t i = bit; i < given->coding.coded_bits; i += qm) {
            int magnitude = abs(reading_raw(given, i));
            shape->by_magnitude[magnitude < limit ? magnitude : limit]++;
            histogram->total += magnitude != 0;
        }
    }
    fill_histogram(shape, histogram, limit);
}

/* The models */

static double normal_below(const struct shape *shape, double deviations)
{
    double place = (deviations + NORMAL_REACH) * NORMAL_STEPS;
    if (place <= 0 || place >= NORMAL_POINTS - 1)
        return place > 0;
    unsigned point = (unsigned)place;
    return shape->normal[point] +
           (place - point) * (shape->normal[point + 1] - shape->normal[point]);
}

/* The probability that a received value is nearer to zero than `distance`. */
static double received_within(const struct shape *shape, double distance)
{
    double sharpness = 1 / shape->deviation;
    if (shape->silent)
        return 2 * normal_below(shape, distance * sharpness) - 1;
    unsigned points = shape->demapper == BINARY ? 2 : shape->points;
    double below = 0;
    for (unsigned i = 0; i < points; i++)
        below += normal_below(shape, (distance - (2.0 * i + 1 - points)) * sharpness);
    return 2 * below / points - 1;
}

/* The probability of a magnitude below `llr`, in units of distance. */
static double share_below(const struct shape *shape, const struct histogram *level, double llr)
{
    if (shape->demapper == UNIFORM)
        return fmin(llr, 1);
    if (shape->demapper == BINARY)
        return received_within(shape, llr);
    if (level == &shape->strongest) {
        /* Max-log grows steeper at each point that it passes. */
        unsigned passed = 0;
        while (shape->demapper == MAX_LOG && passed + 1 < shape->points / 2 &&
               llr > (passed + 1) * (passed + 2))
            passed++;
        return received_within(shape, llr / (passed + 1) + passed);
    }
    /* The weakest bit changes at 2, 6, 10 and so on. */
    if (llr >= 2)
        return received_within(shape, shape->points - 2 + llr);
    double share = 0;
    for (unsigned boundary = 2; boundary < shape->points; boundary += 4)
        share += received_within(shape, boundary + llr) - received_within(shape, boundary - llr);
    return share;
}

static double level_likelihood(const struct shape *shape, const struct histogram *level,
                               double unit)
{
    if (level->bins == 0)
        return 0;
    double below = share_below(shape, level, level->edges[0] * unit);
    double heard = fmax(1 - below, outlier_share);
    double sum = 0;
    for (unsigned bin = 0; bin < level->bins; bin++) {
        double next =
            bin + 1 < level->bins ? share_below(shape, level, level->edges[bin + 1] * unit) : 1;
        double outliers = outlier_share * level->counts[bin] / level->total;
        sum += level->counts[bin] *
               log(fmax(next - below, 0) / heard * (1 - outlier_share) + outliers);
        below = next;
    }
    return sum;
}

/* Two levels come from the same received values, so each counts for half. */
static double likelihood_at_unit(void *context, double unit_log2)
{
    const struct shape *shape = context;
    double sum = level_likelihood(shape, &shape->strongest, exp2(unit_log2)) +
                 level_likelihood(shape, &shape->weakest, exp2(unit_log2));
    return shape->points > 2 ? sum / 2 : sum;
}

static double share_below_anchor(void *context, double unit_log2)
{
    const struct shape *shape = context;
    const struct histogram *level = &shape->weakest;
    double erased = share_below(shape, level, level->edges[0] * exp2(unit_log2));
    double below = share_below(shape, level, level->edges[shape->anchor_edge] * exp2(unit_log2));
    return erased < 1 - outlier_share ? (below - erased) / (1 - erased) : 1;
}

/* The best over the unknown scale, which is sought near the one that puts the median right. */
static double likelihood_at_clearness(void *context, double clearness_db)
{
    struct shape *shape = context;
    shape->deviation = pow(10, -clearness_db / 20);
    double centre = -log2(shape->weakest.edges[shape->anchor_edge]);
    double unit_log2 = curve_crossing((struct curve){share_below_anchor, shape},
                                      shape->anchor_share, centre - 10, centre + 10, UNIT_STEPS);
    double reach = fmin(shape->deviation, 0.4);
    return curve_top((struct curve){likelihood_at_unit, shape}, unit_log2 - reach,
                     unit_log2 + reach)
        .height;
}

static void choose_anchor(struct shape *shape)
{
    const struct histogram *level = &shape->weakest;
    uint32_t below = 0;
    for (unsigned edge = 1; edge < level->bins; edge++) {
        below += level->counts[edge - 1];
        double share = (double)below / level->total;
        if (edge == 1 || fabs(share - 0.5) < fabs(shape->anchor_share - 0.5)) {
            shape->anchor_edge = edge;
            shape->anchor_share = share;
        }
    }
}

static struct peak fit(struct shape *shape, enum demapper demapper, bool silent, unsigned qm)
{
    shape->demapper = demapper;
    shape->silent = silent;
    /* With no thresholds to measure it against, noise of any size has one shape. */
    if (silent && demapper < LINEAR)
        return (struct peak){.height = likelihood_at_clearness(shape, 0)};
    double lowest = FAINTEST_DB - (demapper == BINARY ? 0 : capacity_offset_db(qm));
    return likelihood_peak((struct curve){likelihood_at_clearness, shape}, lowest,
                           silent ? 0 : HIGHEST_CLEARNESS_DB, CLEARNESS_POINTS);
}

/* Binary LLRs under a larger Qm, as simple simulations make, go by the information that they hold.
 */
static double snr_db_of(struct inquiry *inquiry, enum demapper demapper, unsigned qm,
                        double clearness_db)
{
    if (demapper != BINARY || qm <= 2 || isinf(clearness_db) ||
        clearness_db > CAPACITY_HIGHEST_DB - 2)
        return clearness_db + capacity_offset_db(qm);
    return capacity_snr_db(&inquiry->capacity, qm,
                           capacity_of(&inquiry->capacity, 2, clearness_db));
}

static struct blind_estimate estimate(struct inquiry *inquiry, struct shape *shape, unsigned qm)
{
    for (unsigned i = 0; i < NORMAL_POINTS; i++)
        shape->normal[i] = erfc((NORMAL_REACH - (double)i / NORMAL_STEPS) / M_SQRT2) / 2;
    choose_anchor(shape);

    double noise = -INFINITY;
    struct peak signal = {.height = -INFINITY};
    enum demapper best = BINARY;
    for (enum demapper demapper = BINARY; demapper < (qm > 2 ? DEMAPPERS : LINEAR); demapper++) {
        noise = fmax(noise, fit(shape, demapper, true, qm).height);
        struct peak next = demapper == UNIFORM ? signal : fit(shape, demapper, false, qm);
        if (next.height > signal.height) {
            signal = next;
            best = demapper;
        }
    }
    double error_db = model_error_db * capacity_levels(qm);
    double error_nats = model_error_nats * shape->weakest.total * capacity_levels(qm);
    return (struct blind_estimate){
        .snr = {.source = DIAGNOSIS_SNR_SHAPE,
                .db = snr_db_of(inquiry, best, qm, signal.x),
                .low_db = snr_db_of(inquiry, best, qm, signal.low) - error_db,
                .high_db = snr_db_of(inquiry, best, qm, signal.high) + error_db},
        .evidence_nats = fmax(signal.height - noise - error_nats, 0)};
}

struct blind_estimate snr_from_shape(struct inquiry *inquiry, unsigned round)
{
    struct blind_estimate result = {.snr = snr_unseen(INFINITY)};
    struct shape *shape = allocate(1, sizeof *shape);
    unsigned qm = inquiry->input->rounds[round].coding.qm;
    shape->points = 1U << capacity_levels(qm);
    count_level(inquiry, round, capacity_levels(qm) - 1, shape, &shape->weakest);
    if (qm > 2)
        count_level(inquiry, round, 0, shape, &shape->strongest);
    /* Two bins fit any noise, at some scale. */
    if (shape->weakest.bins > 2)
        result = estimate(inquiry, shape, qm);
    free(shape);
    return result;
}
