/* What is left of the input, and the view of it in which paths are sought. */
#include "kernels/prach/detector.h"

/* Of a waveform's energy, once the basis is taken from it. */
#define LEAST_NOVELTY 1e-5F

static void row_scale(struct planes row, float scale, size_t length)
{
    for (size_t k = 0; k < length; k += VECTOR_SAMPLES)
        planes_store(row, k, vector_scaled(planes_load(row, k), scale));
}

static void row_add(struct planes sum, struct planes row, struct sample factor, size_t length)
{
    for (size_t k = 0; k < length; k += VECTOR_SAMPLES) {
        struct vector_sample value = planes_load(sum, k);
        vector_accumulate(&value, planes_load(row, k), vector_sample_of(factor));
        planes_store(sum, k, value);
    }
}

/* Takes a row of unit energy out of another, and returns how much of it there was. */
static struct sample row_project_out(struct planes row, struct planes unit, size_t length)
{
    struct sample amount = row_product(row, unit, length);
    row_add(row, unit, sample_scaled(amount, -1), length);
    return amount;
}

bool residual_read(struct detector *self, const void *input, const struct grid_layout *grid,
                   unsigned first_subcarrier)
{
    unsigned length = self->search.length, symbols = self->search.symbols;
    vector_f32 sizes = {0};
    for (unsigned n = 0; n < self->search.antennas * symbols; n++) {
        struct planes row = row_of(self, self->residual, n);
        planes_read_grid(row, input, grid, n / symbols, n % symbols, first_subcarrier, length);
        for (size_t k = 0; k < length; k += VECTOR_SAMPLES) {
            struct vector_sample value = planes_load(row, k);
            sizes = vector_max_f32(sizes, vector_abs_f32(value.i) + vector_abs_f32(value.q));
        }
    }
    float largest = largest_lane(sizes);
    if (largest < LEAST_SAMPLE)
        return false;
    self->scale = view_scale(largest);
    for (unsigned n = 0; self->scale != 1 && n < self->search.antennas * symbols; n++)
        row_scale(row_of(self, self->residual, n), self->scale, length);

    self->floor = view_rounding_floor(&self->search, largest * self->scale);
    self->waveforms = self->tones = 0;
    self->view.is_current = false;
    return true;
}

/* What undoes a tuning's turn from one symbol to the next. */
static struct sample symbol_turn(const struct detector *self, int tuning)
{
    return sample_turned(-2 * (float)M_PI * prach_tuning_offset(&self->search, tuning));
}

bool residual_keep_novelty(struct detector *self)
{
    if (residual_is_full(self))
        return false;
    size_t length = self->search.length;
    struct planes row = waveform_row(self);
    float whole = row_energy(row, length), left = whole;
    /* Where most of it cancels, so does its precision, and a second pass restores that. */
    for (unsigned pass = 0; pass == 0 || (pass == 1 && left < whole / 4); pass++) {
        for (unsigned n = 0; n < self->waveforms; n++)
            row_project_out(row, row_of(self, self->basis, n), length);
        left = row_energy(row, length);
    }
    if (!(left > LEAST_NOVELTY * whole))
        return false;
    row_scale(row, 1 / sqrtf(left), length);
    return true;
}

float residual_remove(struct detector *self, int tuning)
{
    planes_copy(row_of(self, self->basis, self->waveforms++), waveform_row(self),
                self->tables->stride);
    struct sample turn = symbol_turn(self, tuning);
    float energy = 0;
    for (unsigned antenna = 0, n = 0; antenna < self->search.antennas; antenna++) {
        struct sample sum = {0}, phase = {1, 0};
        for (unsigned symbol = 0; symbol < self->search.symbols; symbol++, n++) {
            struct sample amount = row_project_out(row_of(self, self->residual, n),
                                                   waveform_row(self), self->search.length);
            sum = sample_accumulate(sum, amount, phase);
            phase = sample_product(phase, turn);
        }
        energy += sample_power(sum);
    }
    self->view.is_current = false;
    return energy;
}

/* The view */

static void sum_symbols(struct detector *self, int tuning)
{
    size_t length = self->search.length, symbols = self->search.symbols;
    struct sample turn = symbol_turn(self, tuning);
    for (size_t antenna = 0; antenna < self->search.antennas; antenna++) {
        struct planes sum = row_of(self, self->view_rows, antenna);
        planes_copy(sum, row_of(self, self->residual, antenna * symbols),
                    length + -length % VECTOR_SAMPLES);
        struct sample phase = turn;
        for (size_t symbol = 1; symbol < symbols; symbol++) {
            row_add(sum, row_of(self, self->residual, antenna * symbols + symbol), phase, length);
            phase = sample_product(phase, turn);
        }
    }
}

/* Gram-Schmidt. */
static void finish_view(struct detector *self, int tuning)
{
    struct view *view = &self->view;
    unsigned length = self->search.length, rank = 0;
    for (unsigned antenna = 0; antenna < self->search.antennas; antenna++) {
        struct planes row = row_of(self, self->view_rows, antenna);
        waveform_modulate(self, row, -prach_tuning_offset(&self->search, tuning), 0);
        for (unsigned other = 0; other < antenna; other++)
            view->mixture[antenna][other] =
                row_project_out(row, row_of(self, self->view_rows, other), length);
        float energy = row_energy(row, length), size = sqrtf(energy + self->floor);
        row_scale(row, 1 / size, length);
        view->mixture[antenna][antenna] = sample_of(size, 0);
        rank += view_row_counts(energy, self->floor);
    }
    view->threshold =
        prach_threshold(&self->search, max_unsigned(rank, 1), length - self->waveforms);
    view->tuning = tuning;
    view->is_current = true;
}

void residual_view(struct detector *self, int tuning)
{
    if (self->view.is_current && self->view.tuning == tuning)
        return;
    sum_symbols(self, tuning);
    finish_view(self, tuning);
}

/* Tones. They are sought in the summed symbols. */

/* The subcarrier that stands out, or -1. */
static int find_tone(struct detector *self)
{
    vector_f32 total = {0}, peaks = {0};
    for (size_t k = 0; k < self->search.length; k += VECTOR_SAMPLES) {
        vector_f32 power = {0};
        for (unsigned antenna = 0; antenna < self->search.antennas; antenna++)
            power += vector_power(planes_load(row_of(self, self->view_rows, antenna), k));
        vector_store_f32(self->profile + k, power);
        total += power;
        peaks = vector_max_f32(peaks, power);
    }
    float peak = largest_lane(peaks);
    if (!view_has_tone(&self->search, peak, vector_total(total), self->floor))
        return -1;
    int subcarrier = 0;
    while (self->profile[subcarrier] < peak)
        subcarrier++;
    return subcarrier;
}

/* A neighbour's amplitude over the peak's. */
static float leak_to(struct detector *self, int peak, int neighbour)
{
    float product = 0;
    if (neighbour < 0 || neighbour >= (int)self->search.length)
        return 0;
    for (unsigned antenna = 0; antenna < self->search.antennas; antenna++) {
        struct planes row = row_of(self, self->view_rows, antenna);
        product += row.i[peak] * row.i[neighbour] + row.q[peak] * row.q[neighbour];
    }
    return fminf(product / self->profile[peak], 1.0F / 3);
}

/* A tone that is d above its subcarrier leaks d / (d - n) to the nth above that. */
static void make_tone(struct detector *self, int peak)
{
    float above = leak_to(self, peak, peak + 1), below = leak_to(self, peak, peak - 1);
    float offset = fabsf(above) > fabsf(below) ? above / (above - 1) : below / (1 - below);
    struct planes row = waveform_row(self);
    planes_clear(row, self->tables->stride);
    for (int k = 0; k < (int)self->search.length; k++)
        row.i[k] = k == peak ? 1 : offset / (offset - (float)(k - peak));
}

void residual_remove_tones(struct detector *self, int tuning)
{
    /* Most of the room is kept for preambles. */
    unsigned most = min_unsigned(self->search.length / 6, MOST_WAVEFORMS / 3);
    sum_symbols(self, tuning);
    for (int peak; self->tones < most && (peak = find_tone(self)) >= 0; self->tones++) {
        make_tone(self, peak);
        if (!residual_keep_novelty(self))
            break;
        residual_remove(self, tuning);
        sum_symbols(self, tuning);
    }
    finish_view(self, tuning);
}
