/* The delay of the channel's first strong path, from a sample of the pilots. */
#include "kernels/pusch/delay.h"

#include "kernels/pusch/stages.h"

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

static int likeliest_step(const struct profile *profile, unsigned pilots, bool looks_far)
{
    int best = NO_DELAY;
    float most = -INFINITY;
    for (int step = profile->first; step < profile->end; step++) {
        float score = step_score(profile, step, pilots, looks_far);
        best = score > most ? step : best;
        most = fmaxf(most, score);
    }
    return best;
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

/* From so many rows. Returns the highest share. */
static float find_profile(const struct pusch_task *task, const struct pilot_row *pilots,
                          float scale, int reach, unsigned count, struct profile *profile)
{
    unsigned rows = pusch_rows(task);
    *profile =
        (struct profile){NO_DELAY - reach, NO_DELAY + reach, .rows = min_unsigned(rows, count)};
    for (unsigned i = 0; i < profile->rows; i++)
        add_row(task, &pilots[sampled_row(task, i, profile->rows)], scale, profile);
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
    if (!may_take_few_rows(task) ||
        find_profile(task, pilots, scale, reach, FEW_ROWS, &profile) < CLEAR_SHARE)
        find_profile(task, pilots, scale, reach, MOST_ROWS, &profile);
    task->estimate->delay =
        delay_of(task, &profile, likeliest_step(&profile, task->pilots, looks_far));
    make_ramp(task->estimate);
}
