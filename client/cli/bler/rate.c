#include "client/cli/bler/rate.h"

#include <math.h>

/* 95% of a normal distribution lies within this many standard deviations. */
static const double z = 1.959964;

double bler_rate(const struct bler_point *point)
{
    return (double)point->errors / (double)point->blocks;
}

struct bler_interval bler_interval(const struct bler_point *point)
{
    double errors = (double)point->errors;
    double blocks = (double)point->blocks;
    double centre = (errors + z * z / 2) / (blocks + z * z);
    double reach = z * sqrt(errors * (blocks - errors) / blocks + z * z / 4) / (blocks + z * z);
    return (struct bler_interval){.low = point->errors > 0 ? centre - reach : 0,
                                  .high = point->errors < point->blocks ? centre + reach : 1};
}

double bler_delay_error_us(const struct bler_point *point)
{
    return point->delivered ? sqrt(point->square_delay_errors / (double)point->delivered) : NAN;
}

double bler_crossing(const struct bler_point *points, unsigned count, double rate)
{
    for (unsigned i = 1; i < count; i++) {
        double above = bler_rate(&points[i - 1]);
        double below = bler_rate(&points[i]);
        if (above >= rate && below < rate && below > 0) {
            double share = log(above / rate) / log(above / below);
            return points[i - 1].esn0_db + share * (points[i].esn0_db - points[i - 1].esn0_db);
        }
    }
    return NAN;
}
