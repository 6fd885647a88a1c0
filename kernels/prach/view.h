/* What both backends know of a view: an input's symbols summed at one tuning, and its antennas made
 * orthonormal. A path's share of a view, from 0 to 1, therefore depends on no scale. */
#ifndef KERNELS_PRACH_VIEW_H
#define KERNELS_PRACH_VIEW_H

#include "kernels/prach/search.h"
#include "kernels/signal/sample.h"

/* An input whose largest sample is less counts as all zeros. */
#define LEAST_SAMPLE 1e-36F
/* Samples between these need no scaling for their squares, and sums of those, to fit a float. */
#define LEAST_PLAIN_SAMPLE 1e-6F
#define LARGEST_PLAIN_SAMPLE 1e6F
/* Of the largest sample's power. Below it lies our own rounding, which is not Gaussian. */
#define ROUNDING_FLOOR 1e-9F
/* No model is exact, so the noise at a lag is taken to be at least this much of any path. */
#define MODEL_FLOOR 1.5e-6F
/* Of the mean of a subcarrier. Noise gets there once in a million. */
#define TONE_RATIO 14
/* A tuning this small costs under 0.1 dB within a symbol, so it only turns whole symbols. */
#define LEAST_OFFSET 0.07F

struct view {
    int tuning;
    bool is_current;
    float threshold;
    /* The antennas' rows are this lower triangle times the view's. */
    struct sample mixture[PHYD_MAX_UPLINK_ANTENNAS][PHYD_MAX_UPLINK_ANTENNAS];
};

/* What to multiply an input by, from its largest |I| + |Q|. */
HOST_DEVICE_INLINE float view_scale(float largest)
{
    return largest > LEAST_PLAIN_SAMPLE && largest < LARGEST_PLAIN_SAMPLE ? 1 : 1 / largest;
}

/* A floor is the least energy that noise is taken to have in a row. The first is from the largest
 * sample once it is scaled, and the second from the energy of a path that was removed. */

HOST_DEVICE_INLINE float view_rounding_floor(const struct prach_search *search, float largest)
{
    return ROUNDING_FLOOR * largest * largest * (float)(search->length * search->symbols);
}

HOST_DEVICE_INLINE float view_model_floor(const struct prach_search *search, float energy)
{
    return MODEL_FLOOR * energy * (float)search->length / (float)search->antennas;
}

/* An antenna that is dead, or repeats others, sinks under the floor and so drops out. */
HOST_DEVICE_INLINE bool view_row_counts(float energy, float floor)
{
    return energy > floor / 16;
}

/* From the power of the strongest subcarrier and of all, in the summed symbols. */
HOST_DEVICE_INLINE bool view_has_tone(const struct prach_search *search, float peak, float total,
                                      float floor)
{
    return peak * (float)search->length > TONE_RATIO * (total + floor);
}

#endif
