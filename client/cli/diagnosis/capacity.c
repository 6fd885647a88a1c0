#include "client/cli/diagnosis/capacity.h"

#include <math.h>

enum {
    STEPS_A_DEVIATION = 8,
    REACH_DEVIATIONS = 8,
};

static const double step_db =
    (double)(CAPACITY_HIGHEST_DB - CAPACITY_LOWEST_DB) / (CAPACITY_POINTS - 1);

double capacity_offset_db(unsigned qm)
{
    double points = 1U << capacity_levels(qm);
    return 10 * log10(qm == 1 ? 0.5 : (points * points - 1) / 3);
}

/* Adds what one received value, of weight `width`, leaves in doubt. The labels are a Gray code. */
static void add_doubt(struct capacity_curves *curves, unsigned levels, unsigned point,
                      double received, double deviation, double width)
{
    unsigned count = 1U << levels;
    double densities[CAPACITY_MAX_LEVELS][2] = {0};
    for (unsigned i = 0; i < count; i++) {
        double distance = (received - (2.0 * i + 1 - count)) / deviation;
        if (fabs(distance) > REACH_DEVIATIONS)
            continue;
        double density = exp(-distance * distance / 2) / (deviation * sqrt(2 * M_PI) * count);
        for (unsigned level = 0; level < levels; level++)
            densities[level][(i ^ i >> 1) >> (levels - 1 - level) & 1] += density;
    }
    for (unsigned level = 0; level < levels; level++) {
        double zero = densities[level][0];
        double one = densities[level][1];
        if (zero == 0 || one == 0)
            continue;
        curves->levels[level][point] -=
            width * (zero * log2(1 + one / zero) + one * log2(1 + zero / one));
        curves->right_share[point] -= width * fmin(zero, one) / levels;
    }
}

/* The axis is symmetric, so one half of it is integrated. */
static void fill_point(struct capacity_curves *curves, unsigned levels, unsigned point)
{
    double deviation = pow(10, -(CAPACITY_LOWEST_DB + point * step_db) / 20);
    double step = deviation / STEPS_A_DEVIATION;
    unsigned steps = (unsigned)((1U << levels) / step) + REACH_DEVIATIONS * STEPS_A_DEVIATION;

    curves->right_share[point] = 1;
    for (unsigned level = 0; level < levels; level++)
        curves->levels[level][point] = 1;
    for (unsigned i = 0; i < steps; i++)
        add_doubt(curves, levels, point, (i + 0.5) * step, deviation, 2 * step);
    for (unsigned level = 0; level < levels; level++)
        curves->information[point] += curves->levels[level][point] / levels;
}

static const struct capacity_curves *curves_of(struct capacity *capacity, unsigned qm)
{
    struct capacity_curves *curves = &capacity->by_levels[capacity_levels(qm) - 1];
    for (unsigned point = 0; point < CAPACITY_POINTS && !curves->filled; point++)
        fill_point(curves, capacity_levels(qm), point);
    curves->filled = true;
    return curves;
}

static double value_at(const double curve[CAPACITY_POINTS], unsigned qm, double snr_db)
{
    double place = fmax((snr_db - capacity_offset_db(qm) - CAPACITY_LOWEST_DB) / step_db, 0);
    if (place >= CAPACITY_POINTS - 1)
        return curve[CAPACITY_POINTS - 1];
    unsigned point = (unsigned)place;
    return curve[point] + (place - point) * (curve[point + 1] - curve[point]);
}

static double snr_db_at(const double curve[CAPACITY_POINTS], unsigned qm, double value)
{
    unsigned point = 0;
    while (point < CAPACITY_POINTS - 2 && curve[point + 1] < value)
        point++;
    double part = fmin(fmax((value - curve[point]) / (curve[point + 1] - curve[point]), 0), 1);
    return CAPACITY_LOWEST_DB + (point + part) * step_db + capacity_offset_db(qm);
}

double capacity_of_level(struct capacity *capacity, unsigned qm, unsigned level, double snr_db)
{
    return value_at(curves_of(capacity, qm)->levels[level], qm, snr_db);
}

double capacity_of(struct capacity *capacity, unsigned qm, double snr_db)
{
    return value_at(curves_of(capacity, qm)->information, qm, snr_db);
}

double capacity_snr_db(struct capacity *capacity, unsigned qm, double information)
{
    return snr_db_at(curves_of(capacity, qm)->information, qm, information);
}

double capacity_snr_db_at_errors(struct capacity *capacity, unsigned qm, double error_share)
{
    return snr_db_at(curves_of(capacity, qm)->right_share, qm, 1 - error_share);
}
