#include "client/cli/diagnosis/peak.h"

#include <math.h>

enum {
    TOP_STEPS = 9,
    BOUND_STEPS = 8,
};

/* Two standard deviations, where the curve is a parabola. */
static const double interval_drop = 2;

double curve_crossing(struct curve curve, double height, double from, double to, unsigned steps)
{
    while (steps-- > 0) {
        double middle = (from + to) / 2;
        if (curve.at(curve.context, middle) < height)
            from = middle;
        else
            to = middle;
    }
    return (from + to) / 2;
}

static struct peak point_of(struct curve curve, double x)
{
    return (struct peak){.x = x, .height = curve.at(curve.context, x)};
}

/* Golden-section search. `near` is the end that the best point is nearer to. */
struct peak curve_top(struct curve curve, double from, double to)
{
    const double section = 0.381966;
    double near = from;
    double far = to;
    struct peak best = point_of(curve, from + section * (to - from));
    for (unsigned step = 0; step < TOP_STEPS; step++) {
        struct peak next = point_of(curve, best.x + section * (far - best.x));
        if (next.height > best.height) {
            near = best.x;
            best = next;
        } else {
            far = near;
            near = next.x;
        }
    }
    return best;
}

static double bound_towards(struct curve curve, struct peak peak, double end, double step)
{
    double height = peak.height - interval_drop;
    double inside = peak.x;
    while ((end - inside) / step > 0) {
        if (curve.at(curve.context, inside + step) < height)
            return curve_crossing(curve, height, inside + step, inside, BOUND_STEPS);
        inside += step;
    }
    return copysign(INFINITY, step);
}

struct peak likelihood_peak(struct curve curve, double from, double to, unsigned points)
{
    double step = (to - from) / (points - 1);
    struct peak best = point_of(curve, from);
    for (unsigned i = 1; i < points; i++) {
        struct peak next = point_of(curve, from + i * step);
        if (next.height > best.height)
            best = next;
    }
    struct peak top = curve_top(curve, fmax(best.x - step, from), fmin(best.x + step, to));
    if (top.height > best.height)
        best = top;
    best.low = bound_towards(curve, best, from, -step);
    best.high = bound_towards(curve, best, to, step);
    return best;
}
