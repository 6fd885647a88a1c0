/* The rules for reading the DM-RS, and for whether it is there, which both backends follow. */
#ifndef KERNELS_PUSCH_PILOTS_H
#define KERNELS_PUSCH_PILOTS_H

#include "kernels/pusch/dmrs.h"
#include "kernels/pusch/task.h"

enum {
    MOST_SCALE_EXPONENT = 100
};

/* What a set's pilot n has on top of the sequence. Half of a double symbol counts for less, so that
 * the noise keeps its power. */
HOST_DEVICE_INLINE float pilot_cover(const struct pusch_task *task, unsigned set, bool is_second,
                                     unsigned n)
{
    float size = task->layout.dmrs_length == 2 ? (float)M_SQRT1_2 : 1;
    bool flips =
        (is_second && task->set[set].flips_in_time) != (n % 2 && task->set[set].flips_in_frequency);
    return flips ? -size : size;
}

HOST_DEVICE_INLINE float pilot_boost(const struct pusch_task *task)
{
    return dmrs_boost(task->pusch) * task->layout.dmrs_length;
}

/* A power of two. */
HOST_DEVICE_INLINE float scale_to_one(float largest)
{
    int exponent;
    frexpf(largest, &exponent);
    return ldexpf(1, -clamp_int(exponent, -MOST_SCALE_EXPONENT, MOST_SCALE_EXPONENT));
}

/* With noise alone, of any power, this is exponential with a mean of one. */
HOST_DEVICE_INLINE float evidence_of(struct sample term, unsigned port, unsigned pilots,
                                     float *energy_left)
{
    float energy = sample_power(term);
    float before = *energy_left;
    *energy_left = fmaxf(before - energy, before * 1e-6F);
    return before > 1e-30F ? (float)(pilots - 1 - port) * logf(before / *energy_left) : 0;
}

/* The sum of those, for all rows and ports, as a normal deviate, by Wilson and Hilferty's cube
 * root. Pilots in two windows count twice, and antennas with the same noise as one, which widens
 * its spread. */
HOST_DEVICE_INLINE float deviates_of(const struct pusch_task *task, float sum, float kinship)
{
    float count = (float)(pusch_rows(task) * (1U + task->shares_pilots));
    float spread = 1 / (3 * sqrtf(count / kinship)),
          prbs = (float)(task->windows * task->window_prbs);
    float overlap = (prbs - task->pusch->rb_count) / prbs;
    return ((cbrtf(sum / count) - 1) / spread + spread) / sqrtf(1 + 2 * overlap);
}

/* The evidence that noise passes in fewer than 1 slot of 1000, at its best delay. The chance goes
 * as the delays that a window tells apart, times exp(-evidence^2 / 2); the factor is measured. */
HOST_DEVICE_INLINE float threshold_for(const struct pusch_task *task, bool looks_far)
{
    float delays = (float)(task->window_prbs * NR_PRB_SUBCARRIERS) * (looks_far ? 0.5F : 0.25F);
    return sqrtf(2 * logf(700 * delays));
}

#endif
