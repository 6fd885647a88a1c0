/* From each DM-RS position's terms to a channel for every symbol. The frequency offset is taken out
 * first, and what change is left becomes a polynomial in time. Each term is then weighed by how far
 * it stands above the noise in this very slot, so the estimate is as smooth as the channel lets it
 * be. Terms arrive whitened: their noise has unit power. */
#include "kernels/pusch/stages.h"

/* What a term is expected to have of the power of the one before it, in frequency and in time. */
#define PRIOR_SHARE 0.12F
#define TIME_SHARE 0.01F
/* That expectation counts as so many samples. */
#define PRIOR_WEIGHT 4.0F
/* So many standard deviations of a term's measured energy are put down to chance. */
#define MARGIN 2.0F
/* A weaker term is not worth its arithmetic. */
#define LEAST_POWER 0.2F
/* A change over the hop of this share of the noise, and of the signal, is not followed. */
#define NEGLIGIBLE_CHANGE 0.01F
/* A UE's usual frequency offset, in radians a symbol: half a percent of a subcarrier. */
#define USUAL_TURN 0.034F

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

/* Turns the mean energies of so many samples into the channel's part of them. Few samples say
 * little, so a term is also expected to have a small share of the one before it, and of `lower`,
 * the powers of the order before. */
static void find_powers(const struct pusch_task *task, float *energies, unsigned samples,
                        const float *lower)
{
    unsigned ports = 1U + task->shares_pilots;
    float count = (float)samples, margin = MARGIN / sqrtf(count);
    for (unsigned j = 0; j < task->basis->terms; j++) {
        if (j < ports && !lower) {
            energies[j] = fmaxf(energies[j] - 1, 0.1F);
            continue;
        }
        float expected = j < ports ? INFINITY : PRIOR_SHARE * energies[j - ports];
        expected = fminf(fminf(expected, lower ? TIME_SHARE * lower[j] : INFINITY), 2 * margin);
        float power =
            (count * (energies[j] - 1 - margin) + PRIOR_WEIGHT * expected) / (count + PRIOR_WEIGHT);
        energies[j] = power > LEAST_POWER ? power : 0;
    }
}

static float gain_for(float power)
{
    return power / (1 + power);
}

/* The frequency offset */

/* Sums for a weighted mean of the turn a symbol. */
struct turn_sums {
    float turn, weight;
    float certainty; /* one over its variance */
};

/* A turn is measured within half a circle over the widest gap. Aliases' ranges overlap a little. */
static float alias_step(const struct pusch_hop *hop)
{
    unsigned widest = 0;
    for (unsigned n = 1; n < hop->positions; n++)
        widest = max_unsigned(widest, hop->position_symbols[n] - hop->position_symbols[n - 1]);
    return 0.85F * 2 * (float)M_PI / (float)widest;
}

static void add_turns(const struct hop_terms *self, int alias, struct turn_sums *sums)
{
    const struct pusch_task *task = self->task;
    const struct pusch_hop *hop = self->hop;
    unsigned samples = task->windows * task->grid.antennas, last = hop->positions - 1U;
    struct sample lags[PUSCH_MAX_DMRS_SYMBOLS] = {0};
    float signal = 0, noise = 0;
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
                lags[position] =
                    sample_sum(lags[position],
                               sample_scaled(sample_of(mean.i[j], mean.q[j]), gain_for(powers[j])));
        }
        for (unsigned j = 0; j < task->basis->terms; j++) {
            signal += gain_for(powers[j]) * powers[j];
            noise += gain_for(powers[j]) * gain_for(powers[j]) * (powers[j] + 0.5F);
        }
    }

    float span = (float)(hop->position_symbols[last] - hop->position_symbols[0]);
    float centre = (float)alias * alias_step(hop);
    for (unsigned position = 0; position < last; position++) {
        float gap = (float)(hop->position_symbols[position + 1] - hop->position_symbols[position]);
        struct sample lag = sample_product(lags[position], sample_turned(-centre * gap));
        float weight = sqrtf(sample_power(lag));
        sums->turn += weight * (centre * gap + atan2f(lag.q, lag.i));
        sums->weight += weight * gap;
    }
    sums->certainty += (float)samples * signal * signal / noise * span * span;
}

/* What is worth correcting. A weak signal's measured offset is mostly noise. */
static float trusted_turn(float turn, float certainty)
{
    float variance = 1 / certainty, prior = fmaxf(USUAL_TURN * USUAL_TURN, turn * turn - variance);
    return turn * prior / (prior + variance);
}

/* The change over time */

/* Orthonormal over the positions. A double symbol counts at its middle. */
static void make_polynomials(const struct pusch_hop *hop, float middle, unsigned orders,
                             float at_positions[][PUSCH_MAX_ORDERS], struct hop_estimate *estimate)
{
    float values[NR_SLOT_SYMBOLS + PUSCH_MAX_DMRS_SYMBOLS][PUSCH_MAX_ORDERS];
    unsigned end = NR_SLOT_SYMBOLS + hop->positions;
    for (unsigned order = 0; order < orders; order++) {
        for (unsigned n = 0; n < end; n++) {
            float time = n < NR_SLOT_SYMBOLS
                             ? (float)n
                             : (float)hop->position_symbols[n - NR_SLOT_SYMBOLS] + middle;
            values[n][order] = order ? values[n][order - 1] * time : 1;
        }
        for (unsigned other = 0; other <= order; other++) {
            float overlap = 0;
            for (unsigned n = NR_SLOT_SYMBOLS; n < end; n++)
                overlap += values[n][order] * values[n][other];
            float factor = other < order ? overlap : 1 - 1 / sqrtf(overlap);
            for (unsigned n = 0; n < end; n++)
                values[n][order] -= factor * values[n][other];
        }
    }
    memcpy(estimate->polynomials, values, sizeof estimate->polynomials);
    memcpy(at_positions, values + NR_SLOT_SYMBOLS, hop->positions * sizeof *values);
}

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
    unsigned orders = min_unsigned(hop->positions, PUSCH_MAX_ORDERS);
    float middle = (float)(task->layout.dmrs_length - 1) / 2;
    float at_positions[PUSCH_MAX_DMRS_SYMBOLS][PUSCH_MAX_ORDERS];
    struct sample factors[PUSCH_MAX_DMRS_SYMBOLS][PUSCH_MAX_ORDERS];
    *estimate = (struct hop_estimate){0};
    make_polynomials(hop, middle, orders, at_positions, estimate);
    for (unsigned position = 0; position < hop->positions; position++) {
        struct sample back =
            sample_turned(-turn * ((float)hop->position_symbols[position] + middle));
        for (unsigned order = 0; order < orders; order++)
            factors[position][order] = sample_scaled(back, at_positions[position][order]);
    }
    change_to_orders(self, orders, factors);

    float gains[NR_MAX_LAYERS][PUSCH_MAX_ORDERS][WINDOW_TERMS] = {0}, terms = 0;
    float powers[PUSCH_MAX_ORDERS] = {0};
    for (unsigned set = 0; set < task->sets; set++)
        terms += find_gains(self, orders, set, gains[set], estimate, powers);
    float boost = task->estimate->boost;
    /* A channel that is as strong as the noise gives a term this power. */
    float unit = boost * (float)(task->basis->pilots * hop->positions);
    estimate->varies = powers[1] + powers[2] > NEGLIGIBLE_CHANGE * fminf(unit, powers[0]);
    /* To the data, the estimate's error is more noise. */
    float quieter = 1 / sqrtf(1 + terms / unit);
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
    estimate->has_turn = sums.weight > 0;
    estimate->turn = estimate->has_turn ? sums.turn / sums.weight : 0;
    estimate->corrected_turn = estimate->has_turn && !alias
                                   ? trusted_turn(estimate->turn, sums.certainty)
                                   : estimate->turn;
    for (unsigned i = 0; i < task->layout.hops; i++)
        smooth_hop(&hops[i], estimate->corrected_turn, &estimate->hop[i]);
}
