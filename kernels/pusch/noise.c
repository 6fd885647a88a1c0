/* The covariance of noise and interference between the antennas. It is measured in what the terms
 * leave of the pilots, and in the CDM groups that the UE leaves idle, where other UEs have their
 * pilots. A window has few samples, so it takes the whole hop's covariance unless its own clearly
 * differs, and the hop in turn takes white noise. */
#include "kernels/pusch/noise.h"

#include "kernels/pusch/stages.h"

static float trace_of(const struct antenna_matrix *matrix, unsigned antennas)
{
    float trace = 0;
    for (unsigned a = 0; a < antennas; a++)
        trace += matrix->at[a][a].i;
    return trace;
}

struct survey {
    const struct pusch_task *task;
    const struct pilot_row *pilots;
    float scale;
    unsigned hop;
    struct noise_samples samples;
    float idle_scales[WINDOW_SUBCARRIERS]; /* by subcarrier: `scale` if it is idle, or else 0 */
};

/* By the lower triangle's entry. */
typedef struct vector_sample antenna_sums[PHYD_MAX_UPLINK_ANTENNAS][PHYD_MAX_UPLINK_ANTENNAS];

/* `first` is the first antenna's row, and the next one's is `stride` floats further on. */
static ALWAYS_INLINE void add_products(antenna_sums sums, unsigned antennas, struct planes first,
                                       size_t stride, unsigned count, bool subtracts)
{
    for (unsigned a = 0; a < antennas; a++) {
        for (unsigned b = 0; b <= a; b++) {
            struct vector_sample sum = {0};
            for (size_t n = 0; n < count; n += VECTOR_SAMPLES)
                vector_accumulate(&sum, planes_load(first, a * stride + n),
                                  vector_conjugate(planes_load(first, b * stride + n)));
            sums[a][b] =
                subtracts ? vector_difference(sums[a][b], sum) : vector_sum(sums[a][b], sum);
        }
    }
}

#define ADD_PRODUCTS(sums, antennas, rows, count, subtracts)                                       \
    add_products(sums, antennas, PLANES(rows), sizeof *(rows) / sizeof(float), count, subtracts)

static float total_power(antenna_sums sums, unsigned antennas)
{
    vector_f32 sum = {0};
    for (unsigned a = 0; a < antennas; a++)
        sum += sums[a][a].i;
    return vector_total(sum) / (float)antennas;
}

static void add_idle(const struct survey *self, unsigned window, unsigned symbol, antenna_sums sums)
{
    const struct pusch_task *task = self->task;
    unsigned first = task->layout.hop[self->hop].rb_start + pusch_window_start(task, window);
    unsigned count = task->window_prbs * NR_PRB_SUBCARRIERS;
    struct window_row rows[PHYD_MAX_UPLINK_ANTENNAS];
    for (struct window_row *row = rows; row < rows + task->grid.antennas; row++) {
        pusch_read(task, (unsigned)(row - rows), symbol, first * NR_PRB_SUBCARRIERS, count, row);
        for (size_t k = 0; k < count; k += VECTOR_SAMPLES) {
            struct vector_sample sample = planes_load(PLANES(row), k);
            vector_f32 scales = vector_load_f32(self->idle_scales + k);
            sample = (struct vector_sample){sample.i * scales, sample.q * scales};
            planes_store(PLANES(row), k, vector_within(sample, LARGEST_IDLE));
        }
    }
    ADD_PRODUCTS(sums, task->grid.antennas, rows, count, false);
}

static float tail_power(const struct pusch_task *task, const struct term_row *rows, unsigned count)
{
    float sums[WINDOW_TERMS] = {0}, sum = 0;
    for (const struct term_row *row = rows; row < rows + count; row++)
        for (unsigned j = 0; j < WINDOW_TERMS; j++)
            sums[j] += row->i[j] * row->i[j] + row->q[j] * row->q[j];
    for (unsigned j = first_tail_term(task); j < task->basis_terms; j++)
        sum += sums[j];
    return sum / (float)(count * (task->basis_terms - first_tail_term(task)));
}

/* Fills the lower triangle. */
static struct window_powers measure(const struct survey *self, unsigned window,
                                    struct antenna_matrix *matrix)
{
    const struct pusch_task *task = self->task;
    const struct pusch_hop *hop = &task->layout.hop[self->hop];
    unsigned antennas = task->grid.antennas, first = pusch_row_of(task, self->hop, window);
    antenna_sums sums;
    for (unsigned a = 0; a < antennas; a++)
        for (unsigned b = 0; b <= a; b++)
            sums[a][b] = (struct vector_sample){0};

    struct window_powers powers;
    for (unsigned row = first; row < first + self->samples.series * antennas; row += antennas)
        ADD_PRODUCTS(sums, antennas, self->pilots + row, task->basis->pilots, false);
    powers.pilots =
        total_power(sums, antennas) / (float)(self->samples.series * task->basis->pilots);
    for (unsigned row = first; row < first + self->samples.series * antennas; row += antennas)
        ADD_PRODUCTS(sums, antennas, task->terms + row, task->basis->terms, true);
    powers.left = total_power(sums, antennas) / (float)self->samples.left;
    powers.tail = tail_power(task, task->terms + first, self->samples.series * antennas);
    for (unsigned symbol = hop->first_symbol; self->samples.idle && symbol < hop->end_symbol;
         symbol++)
        if (pusch_is_dmrs_symbol(task->pusch, symbol))
            add_idle(self, window, symbol, sums);

    for (unsigned a = 0; a < antennas; a++)
        for (unsigned b = 0; b <= a; b++)
            matrix->at[a][b] = sample_scaled(sample_total(sums[a][b]),
                                             1 / (float)(self->samples.left + self->samples.idle));
    return powers;
}

/* Moves a covariance from so many samples towards `target`. Returns false if it has become the
 * target. */
static bool shrink(struct antenna_matrix *matrix, const struct antenna_matrix *target,
                   unsigned antennas, unsigned samples)
{
    float distance = 0;
    for (unsigned a = 0; a < antennas; a++)
        for (unsigned b = 0; b <= a; b++)
            distance += (a == b ? 1.0F : 2) *
                        sample_power(sample_difference(matrix->at[a][b], target->at[a][b]));
    float share = chance_share(distance, trace_of(matrix, antennas), trace_of(target, antennas),
                               antennas, samples);
    for (unsigned a = 0; a < antennas; a++)
        for (unsigned b = 0; b <= a; b++)
            matrix->at[a][b] = sample_sum(sample_scaled(matrix->at[a][b], 1 - share),
                                          sample_scaled(target->at[a][b], share));
    return share < 1;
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

/* Adds the hop's mean power of a pilot without its noise, and of the noise, to the estimate's. */
static void whiten_hop(const struct survey *self)
{
    const struct pusch_task *task = self->task;
    unsigned antennas = task->grid.antennas, samples = self->samples.left + self->samples.idle;
    struct window_estimate *windows = task->window + self->hop * task->windows;
    struct antenna_matrix pooled = {0}, white = {0};
    struct window_powers mean = {0};
    float floors[PUSCH_MAX_WINDOWS], share = 1 / (float)task->windows;
    for (unsigned w = 0; w < task->windows; w++) {
        struct window_powers powers = measure(self, w, &windows[w].whitener);
        floors[w] = noise_floor(powers.pilots, trace_of(&windows[w].whitener, antennas), antennas);
        mean = (struct window_powers){mean.pilots + powers.pilots * share,
                                      mean.left + powers.left * share,
                                      mean.tail + powers.tail * share};
        for (unsigned a = 0; a < antennas; a++)
            for (unsigned b = 0; b <= a; b++)
                pooled.at[a][b] =
                    sample_sum(pooled.at[a][b], sample_scaled(windows[w].whitener.at[a][b], share));
    }
    for (unsigned a = 0; a < antennas; a++)
        white.at[a][a].i = fmaxf(trace_of(&pooled, antennas), 0) / (float)antennas;
    task->estimate->signal += signal_power_of(task, mean);
    task->estimate->noise += white.at[0][0].i;
    bool is_coloured = shrink(&pooled, &white, antennas, samples * task->windows);
    float kinship = is_coloured ? 0 : 1;
    for (unsigned a = 0; is_coloured && a < antennas; a++)
        for (unsigned b = 0; b <= a; b++)
            kinship +=
                kinship_of(pooled.at[a][b], pooled.at[a][a].i, pooled.at[b][b].i, a == b, antennas);
    task->estimate->kinship = fmaxf(task->estimate->kinship, kinship);

    for (unsigned w = 0; w < task->windows; w++) {
        struct antenna_matrix *matrix = &windows[w].whitener;
        windows[w].is_white = !shrink(matrix, &pooled, antennas, samples) && !is_coloured;
        make_whitener(matrix, antennas, floors[w]);
        for (unsigned row = 0; row < self->samples.series * antennas; row += antennas)
            whiten_terms(&windows[w], task->terms + pusch_row_of(task, self->hop, w) + row,
                         antennas, task->basis->terms);
        for (unsigned a = 0; a < antennas; a++)
            for (unsigned b = 0; b <= a; b++)
                matrix->at[a][b] = sample_scaled(matrix->at[a][b], self->scale);
    }
}

void pusch_whiten(const struct pusch_task *task, const struct pilot_row *pilots, float scale)
{
    struct pusch_estimate *estimate = task->estimate;
    struct survey self = {task, pilots, .scale = scale};
    for (unsigned prb = 0; prb < task->window_prbs; prb++)
        for (unsigned k = 0; k < NR_PRB_SUBCARRIERS; k++)
            self.idle_scales[prb * NR_PRB_SUBCARRIERS + k] = task->idle_mask >> k & 1 ? scale : 0;
    estimate->signal = estimate->noise = estimate->kinship = 0;
    for (; self.hop < task->layout.hops; self.hop++) {
        self.samples = noise_samples_of(task, self.hop);
        whiten_hop(&self);
    }
    unscale_powers(task, scale, estimate);
}
