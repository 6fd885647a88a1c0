/* The rules of the search for the delay, which both backends follow. */
#ifndef KERNELS_PUSCH_DELAY_H
#define KERNELS_PUSCH_DELAY_H

#include "kernels/pusch/task.h"

enum {
    /* The first is enough if it shows a clear peak. */
    FEW_ROWS = 8,
    MOST_ROWS = 24,
    NO_DELAY = DELAY_STEPS / 2,
    PREFIX_STEPS = 14,
};

/* A UE's timing is mostly within half a prefix. A delay further off needs so much more evidence, in
 * natural units. */
#define MOST_DOUBT 4.0F
/* An earlier path counts from this share of the strongest, which its side lobes stay below. */
#define STRONG_SHARE 0.15F

#define CLEAR_SHARE 0.4F

/* By step: the mean share of a row's energy that a path there would explain. */
struct profile {
    int first, end;
    unsigned rows;
    float shares[DELAY_STEPS];
};

/* Either way. Further off, a port is taken for its pair, or type 2 for an echo of itself. */
HOST_DEVICE_INLINE int reach_of(const struct pusch_task *task, bool looks_far)
{
    if (task->pusch->dmrs_type == 2 && (task->shares_pilots || !looks_far))
        return DELAY_STEPS_IN_SYMBOL / 12;
    return DELAY_STEPS_IN_SYMBOL / (looks_far && !task->shares_pilots ? 4 : 8);
}

HOST_DEVICE_INLINE bool may_take_few_rows(const struct pusch_task *task)
{
    return task->window_prbs == WINDOW_PRBS && pusch_rows(task) > 2 * FEW_ROWS;
}

/* The nth of so many rows, spread over the band, with the antennas in turn. */
HOST_DEVICE_INLINE unsigned sampled_row(const struct pusch_task *task, unsigned n, unsigned count)
{
    unsigned antennas = task->grid.antennas;
    return n * pusch_rows(task) / count / antennas * antennas + n % antennas;
}

/* The log-likelihood of a path there. */
HOST_DEVICE_INLINE float step_score(const struct profile *profile, int step, unsigned pilots,
                                    bool looks_far)
{
    float off = (float)(step - NO_DELAY) / PREFIX_STEPS * 2;
    return -(float)(profile->rows * (pilots - 1)) * logf(fmaxf(1 - profile->shares[step], 1e-6F)) -
           (looks_far ? 0 : fminf(off * off / 2, MOST_DOUBT));
}

/* `noise` is the share that noise alone gives each step. */
HOST_DEVICE_INLINE int first_strong_step(const struct profile *profile, int strongest, float noise)
{
    const float *shares = profile->shares;
    int earliest = profile->first;
    float least = fmaxf(noise + STRONG_SHARE * (shares[strongest] - noise),
                        noise * (1 + 7 / sqrtf((float)profile->rows)));
    for (int step = earliest + 1 > strongest - PREFIX_STEPS ? earliest + 1
                                                            : strongest - PREFIX_STEPS;
         step < strongest; step++)
        if (shares[step] > least && shares[step] > shares[step - 1] &&
            shares[step] > shares[step + 1])
            return step;
    return strongest;
}

/* The top of the parabola through a step and its neighbours. */
HOST_DEVICE_INLINE float peak_near(const struct profile *profile, int step)
{
    if (step == profile->first || step == profile->end - 1)
        return (float)step;
    const float *at = &profile->shares[step];
    float bend = 2 * at[0] - at[-1] - at[1];
    return (float)step + (bend > 0 ? fminf(fmaxf((at[1] - at[-1]) / (2 * bend), -1), 1) : 0);
}

/* In symbols, from the step with the highest score. */
HOST_DEVICE_INLINE float delay_of(const struct pusch_task *task, const struct profile *profile,
                                  int likeliest)
{
    int step =
        first_strong_step(profile, likeliest, (1.0F + task->shares_pilots) / (float)task->pilots);
    bool has_pilots = profile->shares[step] > 0;
    return has_pilots ? (peak_near(profile, step) - NO_DELAY) / DELAY_STEPS_IN_SYMBOL : 0;
}

#endif
