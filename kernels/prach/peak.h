/* What both backends know of a peak in a root's correlation: where to look, and how to climb it. */
#ifndef KERNELS_PRACH_PEAK_H
#define KERNELS_PRACH_PEAK_H

#include "kernels/prach/view.h"

enum {
    MOST_CLIMBS = 6
};

/* Of the threshold. A peak between two points of the profile shows down to 0.55 of its share. */
#define CANDIDATE_BAR 0.62F
/* A sender whose first path has this much of the view may have enough more to hide another. */
#define LOUD_SHARE 0.1F

/* In chips. */
#define LONGEST_CLIMB 0.3F
#define SETTLED_CLIMB 0.03F

#define PLATEAU_SHARE 0.4F
#define PLATEAU_FLATNESS 0.8F

struct peak {
    float delay; /* from the origin that it was sought at */
    float share;
    float energy; /* before the antennas were made orthonormal */
};

/* A profile has a root's shares at search.points lags. This is the point nearest to a lag, counted
 * from a turn earlier so that none is negative. */
HOST_DEVICE_INLINE int profile_point(const struct prach_search *search, float lag)
{
    return (int)(lag * search->density + (float)search->points + 0.5F);
}

/* The rough peak at such a point, whose place in the profile is `at`. With none, its share is 0. */
HOST_DEVICE_INLINE struct peak profile_peak(const struct prach_search *search, const float *profile,
                                            int point, int at, float origin)
{
    int points = (int)search->points;
    float before = profile[at ? at - 1 : points - 1], after = profile[at + 1 < points ? at + 1 : 0];
    float lean = (sqrtf(after) - sqrtf(before)) / (2 * sqrtf(profile[at]));
    struct peak peak = {((float)(point - points) + lean) / search->density - origin,
                        profile[at] > before && profile[at] >= after ? profile[at] : 0, 0};
    return peak;
}

HOST_DEVICE_INLINE bool peak_is_within(struct peak peak, float earliest, float latest)
{
    return peak.delay >= earliest && peak.delay < latest;
}

/* A row's correlation with a path, weighted by the frequency to the powers 0, 1 and 2. Those give
 * its derivatives by the lag. The frequency is in radians a chip, from the middle subcarrier. */
struct moments {
    struct sample of[3];
};

/* A power near one lag, with its derivative and the negative of its second. */
struct curve {
    float power, slope, bend;
};

HOST_DEVICE_INLINE void curve_add(struct curve *curve, struct moments moments)
{
    const struct sample *z = moments.of;
    curve->power += sample_power(z[0]);
    curve->slope += 2 * (z[0].q * z[1].i - z[0].i * z[1].q);
    curve->bend += 2 * (z[0].i * z[2].i + z[0].q * z[2].q - sample_power(z[1]));
}

/* Of an antenna's own row, from those of the view's rows. */
HOST_DEVICE_INLINE struct moments mixed_moments(const struct view *view,
                                                const struct moments rows[], unsigned antenna)
{
    struct moments sum = {{{0, 0}}};
    for (unsigned row = 0; row <= antenna; row++)
        for (unsigned n = 0; n < 3; n++)
            sum.of[n] = sample_accumulate(sum.of[n], view->mixture[antenna][row], rows[row].of[n]);
    return sum;
}

struct curves {
    struct curve share, energy;
};

/* Adds one antenna's part. */
HOST_DEVICE_INLINE void curves_add(struct curves *curves, const struct view *view,
                                   const struct moments rows[], unsigned antenna)
{
    curve_add(&curves->share, rows[antenna]);
    curve_add(&curves->energy, mixed_moments(view, rows, antenna));
}

HOST_DEVICE_INLINE float curve_at(struct curve curve, float step)
{
    return curve.power + (curve.slope - curve.bend * step / 2) * step;
}

/* Newton's method, on the power's logarithm, which is nearer to a parabola. */
HOST_DEVICE_INLINE float curve_step_to_top(struct curve curve)
{
    float bend = curve.bend + curve.slope / curve.power * curve.slope;
    return bend * LONGEST_CLIMB > fabsf(curve.slope) ? curve.slope / bend
                                                     : copysignf(LONGEST_CLIMB, curve.slope);
}

/* From a rough peak to the one beside it. */
struct climb {
    struct peak near, now;
    unsigned steps;
    bool by_energy;
};

/* With several antennas, each path of a loud preamble can fill a row of the view, and its share is
 * then a plateau. The energy still peaks at the strongest path, unless interference rules it. */
HOST_DEVICE_INLINE bool peak_may_be_plateau(struct peak peak, unsigned antennas)
{
    return peak.share > PLATEAU_SHARE && antennas > 1;
}

HOST_DEVICE_INLINE struct climb climb_from(struct peak near, bool by_energy)
{
    struct climb climb = {near, {near.delay, 0, 0}, 0, by_energy};
    return climb;
}

/* Takes the view's curves at the delay of `now`. False once that is the peak, or has a share of 0
 * since there is none. */
HOST_DEVICE_INLINE bool climb_on(struct climb *climb, struct curves curves, unsigned length)
{
    float step = curve_step_to_top(climb->by_energy ? curves.energy : curves.share);
    climb->now.delay += step;
    if (fabsf(step) < SETTLED_CLIMB) {
        climb->now.share = curve_at(curves.share, step) / (float)length;
        climb->now.energy = curve_at(curves.energy, step) / (float)length;
    } else if (++climb->steps < MOST_CLIMBS) {
        return true;
    }
    if (!climb->by_energy || climb->now.share > PLATEAU_FLATNESS * climb->near.share)
        return false;
    *climb = climb_from(climb->near, false);
    return true;
}

#endif
