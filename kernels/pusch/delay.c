/* The delay of the channel's first strong path, from a sample of the pilots. */
#include "kernels/pusch/stages.h"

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
static int reach_of(const struct pusch_task *task, bool looks_far)
{
    if (task->pusch->dmrs_type == 2 && (task->shares_pilots || !looks_far))
        return DELAY_STEPS_IN_SYMBOL / 12;
    return DELAY_STEPS_IN_SYMBOL / (looks_far && !task->shares_pilots ? 4 : 8);
}

/* The sum over even pilots, plus or less that over odd ones, gives each port of a pair. */
static void add_row(const struct pusch_task *task, const struct pilot_row *row, float scale,
                    struct profile *profile)
{
    const struct pusch_basis *basis = task->basis;
    const struct delay_row *table = pusch_delay_table();
    struct sample pilots[WINDOW_PILOTS] = {0};
    float energy = 1e-30F;
    for (unsigned n = 0; n < basis->pilots; n++) {
        pilots[n] = sample_of(row->i[n] * scale, row->q[n] * scale);
        energy += sample_power(pilots[n]);
    }
    for (int step = profile->first; step < profile->end; step += VECTOR_SAMPLES) {
        struct vector_sample sums[2] = {0};
        for (unsigned n = 0; n < basis->pilots; n += 2)
            for (unsigned odd = 0; odd < 2; odd++)
                vector_accumulate(&sums[odd],
                                  planes_load(PLANES(&table[basis->places[n + odd]]), (size_t)step),
                                  vector_sample_of(pilots[n + odd]));
        vector_f32 power = vector_power(vector_sum(sums[0], sums[1]));
        if (task->shares_pilots)
            power += vector_power(vector_difference(sums[0], sums[1]));
        vector_store_f32(profile->shares + step, vector_load_f32(profile->shares + step) +
                                                     power / (energy * (float)basis->pilots));
    }
}

static int likeliest_step(const struct profile *profile, unsigned pilots, int reach, bool looks_far)
{
    int best = NO_DELAY;
    float most = -INFINITY;
    for (int step = NO_DELAY - reach; step < NO_DELAY + reach; step++) {
        float off = (float)(step - NO_DELAY) / PREFIX_STEPS * 2;
        float score =
            -(float)(profile->rows * (pilots - 1)) * logf(fmaxf(1 - profile->shares[step], 1e-6F)) -
            (looks_far ? 0 : fminf(off * off / 2, MOST_DOUBT));
        best = score > most ? step : best;
        most = fmaxf(most, score);
    }
    return best;
}

/* `noise` is the share that noise alone gives each step. */
static int first_strong_step(const struct profile *profile, int strongest, int earliest,
                             float noise)
{
    const float *shares = profile->shares;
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
static float peak_near(const struct profile *profile, int step)
{
    if (step == profile->first || step == profile->end - 1)
        return (float)step;
    const float *at = &profile->shares[step];
    float bend = 2 * at[0] - at[-1] - at[1];
    return (float)step + (bend > 0 ? fminf(fmaxf((at[1] - at[-1]) / (2 * bend), -1), 1) : 0);
}

static void make_ramp(struct pusch_estimate *estimate)
{
    double angle = -2 * M_PI * estimate->delay;
    struct vector_sample ramp;
    for (int lane = 0; lane < VECTOR_SAMPLES; lane++) {
        ramp.i[lane] = cosf((float)(angle * (lane - WINDOW_LEAD)));
        ramp.q[lane] = sinf((float)(angle * (lane - WINDOW_LEAD)));
    }
    float stride = (float)(angle * VECTOR_SAMPLES);
    for (size_t k = 0; k < WINDOW_LEAD + WINDOW_SUBCARRIERS; k += VECTOR_SAMPLES) {
        planes_store(PLANES(&estimate->ramp), k, ramp);
        ramp = vector_times(ramp, sample_of(cosf(stride), sinf(stride)));
    }
}

/* From so many rows, spread over the band, with the antennas in turn. Returns the highest share. */
static float find_profile(const struct pusch_task *task, const struct pilot_row *pilots,
                          float scale, int reach, unsigned count, struct profile *profile)
{
    unsigned rows = pusch_rows(task), antennas = task->grid.antennas;
    *profile =
        (struct profile){NO_DELAY - reach, NO_DELAY + reach, .rows = min_unsigned(rows, count)};
    for (unsigned i = 0; i < profile->rows; i++)
        add_row(task, &pilots[i * rows / profile->rows / antennas * antennas + i % antennas], scale,
                profile);
    float highest = 0;
    for (int step = profile->first; step < profile->end; step++) {
        profile->shares[step] /= (float)profile->rows;
        highest = profile->shares[step] > highest ? profile->shares[step] : highest;
    }
    return highest;
}

void pusch_find_delay(const struct pusch_task *task, const struct pilot_row *pilots, float scale,
                      bool looks_far)
{
    int reach = reach_of(task, looks_far);
    struct profile profile;
    bool is_wide = task->window_prbs == WINDOW_PRBS && pusch_rows(task) > 2 * FEW_ROWS;
    if (!is_wide || find_profile(task, pilots, scale, reach, FEW_ROWS, &profile) < CLEAR_SHARE)
        find_profile(task, pilots, scale, reach, MOST_ROWS, &profile);

    unsigned count = task->basis->pilots;
    int step = first_strong_step(&profile, likeliest_step(&profile, count, reach, looks_far),
                                 profile.first, (1.0F + task->shares_pilots) / (float)count);
    bool has_pilots = profile.shares[step] > 0;
    task->estimate->delay =
        has_pilots ? (peak_near(&profile, step) - NO_DELAY) / DELAY_STEPS_IN_SYMBOL : 0;
    make_ramp(task->estimate);
}
