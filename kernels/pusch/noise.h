/* The rules for the covariance of the noise, which both backends follow: see noise.c. */
#ifndef KERNELS_PUSCH_NOISE_H
#define KERNELS_PUSCH_NOISE_H

#include <float.h>

#include "kernels/pusch/task.h"

/* Of the pilots' power: above the rounding of floats, and so the highest SNR, 55 dB. */
#define NOISE_FLOOR 3e-6F
/* Beside pilots of about 1, a larger sample is no radio's. */
#define LARGEST_IDLE 1e6F
#define LEAST_POWER 1e-20F

/* Of a window, for each antenna. */
struct noise_samples {
    unsigned series;     /* its rows */
    unsigned left, idle; /* its samples: of the pilots, and of idle groups */
};

HOST_DEVICE_INLINE struct noise_samples noise_samples_of(const struct pusch_task *task,
                                                         unsigned hop)
{
    unsigned positions = task->layout.hop[hop].positions, series = positions * task->sets;
    struct noise_samples samples = {series, series * (task->pilots - task->basis_terms),
                                    positions * task->layout.dmrs_length * task->window_prbs *
                                        count_ones(task->idle_mask)};
    return samples;
}

/* Means over a window, of one sample at one antenna. */
struct window_powers {
    float pilots;
    float left; /* by the terms */
    float tail; /* of the last terms, from first_tail_term() */
};

HOST_DEVICE_INLINE unsigned first_tail_term(const struct pusch_task *task)
{
    return task->basis_terms - divide_up(task->basis_terms, 4);
}

/* Of a pilot without its noise, from the means over a hop. What the terms leave is taken to be in
 * them too, unless the last ones show that it is not: a UE on the pair's other port is in none. */
HOST_DEVICE_INLINE float signal_power_of(const struct pusch_task *task, struct window_powers mean)
{
    float outside = fmaxf(mean.left - 2 * mean.tail, 0);
    return fmaxf(mean.pilots - mean.left + outside * (float)task->basis_terms / (float)task->pilots,
                 0);
}

/* One entry's part in how many antennas have the same noise, which is 1 if that is white. The other
 * two are the diagonal's entries in its row and its column. */
HOST_DEVICE_INLINE float kinship_of(struct sample entry, float row, float column, bool is_diagonal,
                                    unsigned antennas)
{
    float alike =
        row > 0 && column > 0
            ? fminf(sqrtf(sample_power(sample_scaled(entry, 1 / row)) * (row / column)), 1)
            : 0;
    return (is_diagonal ? 1 : 2 * alike) / (float)antennas;
}

HOST_DEVICE_INLINE float noise_floor(float pilot_power, float trace, unsigned antennas)
{
    return NOISE_FLOOR * (pilot_power + trace / (float)antennas) + LEAST_POWER;
}

/* How far a covariance from so many samples moves towards a target at that squared distance: by how
 * likely their difference is to be chance. With 1 it becomes the target. */
HOST_DEVICE_INLINE float chance_share(float distance, float trace, float target_trace,
                                      unsigned antennas, unsigned samples)
{
    float chance = fabsf(trace * target_trace) / (float)samples * (1 + 5 / (float)antennas);
    return distance > chance ? (chance / distance) * (chance / distance) : 1;
}

/* Turns a covariance into the inverse of its Cholesky factor, a row at a time. */
HOST_DEVICE_INLINE void make_whitener(struct antenna_matrix *matrix, unsigned antennas, float floor)
{
    for (unsigned a = 0; a < antennas; a++) {
        struct sample *row = matrix->at[a], factor[PHYD_MAX_UPLINK_ANTENNAS] = {{0, 0}};
        float left = row[a].i;
        for (unsigned b = 0; b < a; b++) {
            for (unsigned c = 0; c <= b; c++)
                factor[b] =
                    sample_accumulate(factor[b], row[c], sample_conjugate(matrix->at[b][c]));
            left -= sample_power(factor[b]);
        }
        float inverse = 1 / sqrtf(fmaxf(left, 0) + floor);
        for (unsigned c = 0; c < a; c++) {
            struct sample sum = {0, 0};
            for (unsigned b = c; b < a; b++)
                sum = sample_accumulate(sum, factor[b], matrix->at[b][c]);
            row[c] = sample_scaled(sum, -inverse);
        }
        row[a] = sample_of(inverse, 0);
    }
}

/* From the sums over the hops of a scaled pilot's power without its noise, and of that noise. */
HOST_DEVICE_INLINE void unscale_powers(const struct pusch_task *task, float scale,
                                       struct pusch_estimate *estimate)
{
    float pilot = estimate->signal;
    double unit = 1 / ((double)scale * scale * task->layout.hops);
    estimate->signal =
        (float)fmin((double)pilot * task->sets / estimate->boost * unit, (double)FLT_MAX);
    estimate->noise = (float)fmin((estimate->noise + NOISE_FLOOR * pilot) * unit, (double)FLT_MAX);
}

#endif
