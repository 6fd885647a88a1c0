/* The covariance of noise and interference between the antennas, from what the terms leave of the
 * pilots. A window has few pilots, so it takes the whole hop's covariance unless its own clearly
 * differs, and the hop in turn takes white noise. */
#include <float.h>

#include "kernels/pusch/stages.h"

/* Of the pilots' power: above the rounding of floats, and so the highest SNR, 55 dB. */
#define NOISE_FLOOR 3e-6F
#define LEAST_POWER 1e-20F

static float trace_of(const struct antenna_matrix *matrix, unsigned antennas)
{
    float trace = 0;
    for (unsigned a = 0; a < antennas; a++)
        trace += matrix->at[a][a].i;
    return trace;
}

/* Fills the lower triangle, and returns the pilots' mean power. */
static float measure(const struct pusch_task *task, const struct pilot_row *pilots,
                     const struct term_row *terms, unsigned series, struct antenna_matrix *matrix)
{
    const struct pusch_basis *basis = task->basis;
    unsigned antennas = task->grid.antennas;
    float weight = 1 / (float)(series * (basis->pilots - basis->terms)), energy = 0;
    for (unsigned a = 0; a < antennas; a++) {
        for (unsigned b = 0; b <= a; b++) {
            struct vector_sample all = {0}, explained = {0};
            for (unsigned row = 0; row < series * antennas; row += antennas) {
                for (size_t n = 0; n < basis->pilots; n += VECTOR_SAMPLES)
                    vector_accumulate(&all, planes_load(PLANES(&pilots[row + a]), n),
                                      vector_conjugate(planes_load(PLANES(&pilots[row + b]), n)));
                for (size_t j = 0; j < basis->terms; j += VECTOR_SAMPLES)
                    vector_accumulate(&explained, planes_load(PLANES(&terms[row + a]), j),
                                      vector_conjugate(planes_load(PLANES(&terms[row + b]), j)));
            }
            matrix->at[a][b] =
                sample_scaled(sample_total(vector_difference(all, explained)), weight);
            energy += a == b ? vector_total(all.i) : 0;
        }
    }
    return energy / (float)(series * antennas * basis->pilots);
}

/* Moves a covariance from so many samples towards `target`, by how likely their difference is to
 * be chance. Returns false if it has become the target. */
static bool shrink(struct antenna_matrix *matrix, const struct antenna_matrix *target,
                   unsigned antennas, unsigned samples)
{
    float distance = 0;
    for (unsigned a = 0; a < antennas; a++)
        for (unsigned b = 0; b <= a; b++)
            distance += (a == b ? 1.0F : 2) *
                        sample_power(sample_difference(matrix->at[a][b], target->at[a][b]));
    float chance = fabsf(trace_of(matrix, antennas) * trace_of(target, antennas)) / (float)samples *
                   (1 + 5 / (float)antennas);
    bool differs = distance > chance;
    float share = differs ? (chance / distance) * (chance / distance) : 1;
    for (unsigned a = 0; a < antennas; a++)
        for (unsigned b = 0; b <= a; b++)
            matrix->at[a][b] = sample_sum(sample_scaled(matrix->at[a][b], 1 - share),
                                          sample_scaled(target->at[a][b], share));
    return differs;
}

/* Turns a covariance into the inverse of its Cholesky factor, a row at a time. */
static void make_whitener(struct antenna_matrix *matrix, unsigned antennas, float floor)
{
    for (unsigned a = 0; a < antennas; a++) {
        struct sample *row = matrix->at[a], factor[PHYD_MAX_UPLINK_ANTENNAS] = {0};
        float left = row[a].i;
        for (unsigned b = 0; b < a; b++) {
            for (unsigned c = 0; c <= b; c++)
                factor[b] =
                    sample_accumulate(factor[b], row[c], sample_conjugate(matrix->at[b][c]));
            left -= sample_power(factor[b]);
        }
        float inverse = 1 / sqrtf(fmaxf(left, 0) + floor);
        for (unsigned c = 0; c < a; c++) {
            struct sample sum = {0};
            for (unsigned b = c; b < a; b++)
                sum = sample_accumulate(sum, factor[b], matrix->at[b][c]);
            row[c] = sample_scaled(sum, -inverse);
        }
        row[a] = sample_of(inverse, 0);
    }
}

static void whiten_terms(const struct window_estimate *window, struct term_row *terms,
                         unsigned antennas, unsigned count)
{
    for (unsigned a = antennas; a-- > 0;) {
        for (size_t j = 0; j < count; j += VECTOR_SAMPLES) {
            struct vector_sample sum = {0};
            for (unsigned b = window->is_white ? a : 0; b <= a; b++)
                vector_accumulate(&sum, planes_load(PLANES(&terms[b]), j),
                                  vector_sample_of(window->whitener.at[a][b]));
            planes_store(PLANES(&terms[a]), j, sum);
        }
    }
}

/* Adds the hop's mean power of a pilot, and of its noise, to the estimate's. */
static void whiten_hop(const struct pusch_task *task, unsigned hop, const struct pilot_row *pilots,
                       float scale)
{
    unsigned antennas = task->grid.antennas, series = task->layout.hop[hop].positions * task->sets;
    unsigned samples = series * (task->basis->pilots - task->basis->terms);
    struct window_estimate *windows = task->window + hop * task->windows;
    struct antenna_matrix pooled = {0}, white = {0};
    float powers[PUSCH_MAX_WINDOWS], share = 1 / (float)task->windows;
    for (unsigned w = 0; w < task->windows; w++) {
        unsigned row = pusch_row_of(task, hop, w);
        powers[w] = measure(task, pilots + row, task->terms + row, series, &windows[w].whitener);
        task->estimate->signal += powers[w] * share;
        for (unsigned a = 0; a < antennas; a++)
            for (unsigned b = 0; b <= a; b++)
                pooled.at[a][b] =
                    sample_sum(pooled.at[a][b], sample_scaled(windows[w].whitener.at[a][b], share));
    }
    for (unsigned a = 0; a < antennas; a++)
        white.at[a][a].i = fmaxf(trace_of(&pooled, antennas), 0) / (float)antennas;
    task->estimate->noise += white.at[0][0].i;
    bool is_coloured = shrink(&pooled, &white, antennas, samples * task->windows);

    for (unsigned w = 0; w < task->windows; w++) {
        struct antenna_matrix *matrix = &windows[w].whitener;
        windows[w].is_white = !shrink(matrix, &pooled, antennas, samples) && !is_coloured;
        make_whitener(matrix, antennas, NOISE_FLOOR * powers[w] + LEAST_POWER);
        for (unsigned row = 0; row < series * antennas; row += antennas)
            whiten_terms(&windows[w], task->terms + pusch_row_of(task, hop, w) + row, antennas,
                         task->basis->terms);
        for (unsigned a = 0; a < antennas; a++)
            for (unsigned b = 0; b <= a; b++)
                matrix->at[a][b] = sample_scaled(matrix->at[a][b], scale);
    }
}

void pusch_whiten(const struct pusch_task *task, const struct pilot_row *pilots, float scale)
{
    struct pusch_estimate *estimate = task->estimate;
    estimate->signal = estimate->noise = 0;
    for (unsigned hop = 0; hop < task->layout.hops; hop++)
        whiten_hop(task, hop, pilots, scale);
    estimate->noise += NOISE_FLOOR * estimate->signal;
    double unit = 1 / ((double)scale * scale * task->layout.hops);
    double signal = fmax(estimate->signal - estimate->noise, 0) * task->sets / estimate->boost;
    estimate->signal = (float)fmin(signal * unit, FLT_MAX);
    estimate->noise = (float)fmin(estimate->noise * unit, FLT_MAX);
}
