/* From each DM-RS position's terms to a channel for every symbol. The frequency offset is taken out
 * first, and what change is left becomes a polynomial in time. Each term is then weighed by how far
 * it stands above the noise in this very slot, so the estimate is as smooth as the channel lets it
 * be. Terms arrive whitened: their noise has unit power. */
#include "kernels/pusch/smooth.h"

#include "kernels/pusch/stages.h"

struct hop_terms {
    const struct pusch_task *task;
    const struct pusch_hop *hop;
    struct term_row *rows;
    unsigned position_rows; /* a set's antennas, for each set */
};

static struct term_row *row_at(const struct hop_terms *self, unsigned window, unsigned position,
                               unsigned row)
{
    return &self->rows[(window * self->hop->positions + position) * self->position_rows + row];
}

/* For each term of a set: the mean of its value at one position times the conjugate at another. */
static void correlate(const struct hop_terms *self, unsigned set, unsigned position, unsigned other,
                      struct term_row *mean)
{
    unsigned antennas = self->task->grid.antennas;
    for (size_t j = 0; j < self->task->basis->terms; j += VECTOR_SAMPLES) {
        struct vector_sample sum = {0};
        for (unsigned w = 0; w < self->task->windows; w++)
            for (unsigned row = set * antennas; row < (set + 1) * antennas; row++)
                vector_accumulate(
                    &sum, planes_load(PLANES(row_at(self, w, position, row)), j),
                    vector_conjugate(planes_load(PLANES(row_at(self, w, other, row)), j)));
        planes_store(PLANES(mean), j,
                     vector_scaled(sum, 1 / (float)(self->task->windows * antennas)));
    }
}

/* Turns the mean energies of so many samples into the channel's part of them. `lower` has the
 * powers of the order before. */
static void find_powers(const struct pusch_task *task, float *energies, unsigned samples,
                        const float *lower)
{
    unsigned ports = 1U + task->shares_pilots;
    for (unsigned j = 0; j < task->basis->terms; j++)
        energies[j] = term_power(energies[j], samples, j < ports ? INFINITY : energies[j - ports],
                                 lower ? lower[j] : INFINITY);
}

/* The frequency offset */

static void add_turns(const struct hop_terms *self, int alias, struct turn_sums *sums)
{
    const struct pusch_task *task = self->task;
    const struct pusch_hop *hop = self->hop;
    unsigned samples = task->windows * task->grid.antennas, last = hop->positions - 1U;
    struct turn_evidence seen = {0};
    for (unsigned set = 0; set < task->sets; set++) {
        float powers[WINDOW_TERMS] = {0};
        struct term_row mean;
        for (unsigned position = 0; position <= last; position++) {
            correlate(self, set, position, position, &mean);
            for (unsigned j = 0; j < task->basis->terms; j++)
                powers[j] += mean.i[j] / (float)hop->positions;
        }
        find_powers(task, powers, samples * hop->positions, NULL);
        for (unsigned position = 0; position < last; position++) {
            correlate(self, set, position + 1, position, &mean);
            for (unsigned j = 0; j < task->basis->terms; j++)
                seen.lags[position] =
                    sample_sum(seen.lags[position],
                               sample_scaled(sample_of(mean.i[j], mean.q[j]), gain_for(powers[j])));
        }
        for (unsigned j = 0; j < task->basis->terms; j++)
            weigh_term(powers[j], &seen);
    }
    add_hop_turns(task, hop, &seen, alias, sums);
}

/* The change over time */

/* The rows of position n become those of order n. */
static void change_to_orders(const struct hop_terms *self, unsigned orders,
                             struct sample factors[][PUSCH_MAX_ORDERS])
{
    for (unsigned w = 0; w < self->task->windows; w++) {
        for (unsigned row = 0; row < self->position_rows; row++) {
            for (size_t j = 0; j < self->task->basis->terms; j += VECTOR_SAMPLES) {
                struct vector_sample sums[PUSCH_MAX_ORDERS] = {0};
                for (unsigned position = 0; position < self->hop->positions; position++)
                    for (unsigned order = 0; order < orders; order++)
                        vector_accumulate(&sums[order],
                                          planes_load(PLANES(row_at(self, w, position, row)), j),
                                          vector_sample_of(factors[position][order]));
                for (unsigned order = 0; order < orders; order++)
                    planes_store(PLANES(row_at(self, w, order, row)), j, sums[order]);
            }
        }
    }
}

/* Returns the sum of the gains: how many terms' noise the estimate has. Adds up the powers by
 * order. */
static float find_gains(const struct hop_terms *self, unsigned orders, unsigned set,
                        float gains[][WINDOW_TERMS], struct hop_estimate *estimate, float *sums)
{
    const struct pusch_task *task = self->task;
    struct term_row powers[PUSCH_MAX_ORDERS];
    float total = 0;
    for (unsigned order = 0; order < orders; order++) {
        correlate(self, set, order, order, &powers[order]);
        find_powers(task, powers[order].i, task->windows * task->grid.antennas,
                    order ? powers[order - 1].i : NULL);
        for (unsigned j = 0; j < task->basis->terms; j++) {
            sums[order] += powers[order].i[j];
            total += gains[order][j] = gain_for(powers[order].i[j]);
            if (gains[order][j] > 0)
                estimate->used[order][set] = (uint8_t)(j + 1);
        }
    }
    return total;
}

static void apply_gains(const struct hop_terms *self, unsigned order, unsigned set,
                        const float *gains, unsigned used, float scale)
{
    unsigned antennas = self->task->grid.antennas;
    for (unsigned w = 0; w < self->task->windows; w++) {
        for (unsigned row = set * antennas; row < (set + 1) * antennas; row++) {
            struct planes terms = PLANES(row_at(self, w, order, row));
            for (size_t j = 0; j < used; j += VECTOR_SAMPLES) {
                struct vector_sample term = planes_load(terms, j);
                vector_f32 gain = vector_load_f32(gains + j) * scale;
                planes_store(terms, j, (struct vector_sample){term.i * gain, term.q * gain});
            }
        }
    }
}

static void smooth_hop(const struct hop_terms *self, float turn, struct hop_estimate *estimate)
{
    const struct pusch_task *task = self->task;
    const struct pusch_hop *hop = self->hop;
    unsigned orders = pusch_orders(hop);
    struct sample factors[PUSCH_MAX_DMRS_SYMBOLS][PUSCH_MAX_ORDERS];
    *estimate = (struct hop_estimate){0};
    pusch_make_polynomials(task, hop, &estimate->polynomials);
    for (unsigned position = 0; position < hop->positions; position++)
        order_factors(task, hop, &estimate->polynomials, turn, position, factors[position]);
    change_to_orders(self, orders, factors);

    float gains[NR_MAX_LAYERS][PUSCH_MAX_ORDERS][WINDOW_TERMS] = {0}, terms = 0;
    float powers[PUSCH_MAX_ORDERS] = {0};
    for (unsigned set = 0; set < task->sets; set++)
        terms += find_gains(self, orders, set, gains[set], estimate, powers);
    float boost = task->estimate->boost, quieter = quieter_for(task, hop, boost, terms);
    estimate->varies = channel_varies(task, hop, boost, powers);
    for (unsigned set = 0; set < task->sets; set++)
        for (unsigned order = 0; order < orders; order++)
            apply_gains(self, order, set, gains[set][order], estimate->used[order][set],
                        quieter / sqrtf(boost));
    for (unsigned symbol = hop->first_symbol; symbol < hop->end_symbol; symbol++)
        estimate->unturn[symbol] = sample_scaled(sample_turned(-turn * (float)symbol), quieter);
}

void pusch_smooth(const struct pusch_task *task, int alias)
{
    struct pusch_estimate *estimate = task->estimate;
    struct hop_terms hops[PUSCH_MAX_HOPS];
    struct turn_sums sums = {0};
    for (unsigned i = 0; i < task->layout.hops; i++) {
        hops[i] =
            (struct hop_terms){task, &task->layout.hop[i], task->terms + pusch_row_of(task, i, 0),
                               task->sets * task->grid.antennas};
        if (hops[i].hop->positions > 1)
            add_turns(&hops[i], alias, &sums);
    }
    settle_turn(&sums, alias, estimate);
    for (unsigned i = 0; i < task->layout.hops; i++)
        smooth_hop(&hops[i], estimate->corrected_turn, &estimate->hop[i]);
}
