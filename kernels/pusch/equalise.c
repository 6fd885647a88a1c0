/* The MMSE equaliser, on whitened antennas, so that it also rejects interference. A window's
 * weights are made once if its channel holds still, and otherwise for each symbol. */
#include "kernels/pusch/mmse.h"
#include "kernels/pusch/stages.h"

struct window {
    const struct pusch_task *task;
    struct pusch_memory *memory;
    const struct pusch_hop *hop;
    const struct hop_estimate *estimate;
    const struct window_estimate *own;
    float *error;
    const struct term_row *terms;
    unsigned start;                   /* its first subcarrier, of the hop's */
    unsigned first, end;              /* those of its subcarriers that no earlier window has */
    float errors[WINDOW_SUBCARRIERS]; /* summed over the layers */
    struct equalised equalised;
};

static size_t first_vector(const struct window *self)
{
    return self->first / VECTOR_SAMPLES * VECTOR_SAMPLES;
}

static void synthesise(const struct window *self, unsigned order, unsigned layer)
{
    const struct pusch_task *task = self->task;
    unsigned set = task->layer_set[layer], antennas = task->grid.antennas;
    unsigned used = self->estimate->used[order][set], lead = WINDOW_LEAD - task->set[set].shift;
    const struct window_row *responses = task->basis->synthesis[task->layer_port[layer]];
    for (unsigned a = 0; a < antennas; a++) {
        const struct term_row *terms = &self->terms[(order * task->sets + set) * antennas + a];
        struct planes channel = PLANES(&self->memory->orders[order][layer * antennas + a]);
        for (size_t k = 0; k < self->end; k += 3 * VECTOR_SAMPLES) {
            struct vector_sample sums[3] = {0};
            for (unsigned j = 0; j < used; j++)
                for (size_t v = 0; v < 3; v++)
                    vector_accumulate(
                        &sums[v], planes_load(PLANES(&responses[j]), lead + k + v * VECTOR_SAMPLES),
                        vector_sample_of(sample_of(terms->i[j], terms->q[j])));
            for (size_t v = 0, at = k; v < 3; v++, at += VECTOR_SAMPLES)
                planes_store(
                    channel, at,
                    vector_product(sums[v], planes_load(PLANES(&task->estimate->ramp), lead + at)));
        }
    }
}

static unsigned orders_of(const struct window *self)
{
    return self->estimate->varies ? pusch_orders(self->hop) : 1;
}

static void find_channel(const struct window *self, unsigned symbol)
{
    const float *polynomials = self->estimate->polynomials.at[symbol];
    unsigned orders = orders_of(self);
    for (unsigned row = 0; row < self->task->pusch->layers * self->task->grid.antennas; row++) {
        for (size_t k = first_vector(self); k < self->end; k += VECTOR_SAMPLES) {
            struct vector_sample sum = {0};
            for (unsigned order = 0; order < orders; order++)
                sum = vector_add_scaled(sum,
                                        planes_load(PLANES(&self->memory->orders[order][row]), k),
                                        polynomials[order]);
            planes_store(PLANES(&self->memory->now[row]), k, sum);
        }
    }
}

static ALWAYS_INLINE void invert_gram(const struct window_row *channel, unsigned antennas, size_t k,
                                      unsigned layers, layer_matrix upper)
{
    gram_begin(upper, layers);
    for (unsigned a = 0; a < antennas; a++) {
        struct vector_sample from[NR_MAX_LAYERS];
#pragma GCC unroll 4
        for (unsigned i = 0; i < layers; i++)
            from[i] = planes_load(PLANES(&channel[i * antennas + a]), k);
        gram_add(upper, from, layers);
    }
    gram_invert(upper, layers);
}

static ALWAYS_INLINE void find_weights_of(struct window *self, unsigned layers)
{
    const struct window_row *channel = self->memory->now;
    unsigned antennas = self->task->grid.antennas;
    bool is_precoded = pusch_is_precoded(self->task->pusch);
    for (size_t k = first_vector(self); k < self->end; k += VECTOR_SAMPLES) {
        layer_matrix upper;
        invert_gram(channel, antennas, k, layers, upper);
        vector_f32 errors = {0};
#pragma GCC unroll 4
        for (unsigned i = 0; i < layers; i++) {
            struct layer_quality quality = quality_of(upper, i, is_precoded);
            vector_store_f32(self->equalised.sinr[i] + k, quality.sinr);
            errors += quality.error;
            for (unsigned a = 0; a < antennas; a++) {
                struct vector_sample sum = {0};
#pragma GCC unroll 4
                for (unsigned j = 0; j < layers; j++)
                    vector_accumulate(
                        &sum, entry(upper, i, j),
                        vector_conjugate(planes_load(PLANES(&channel[j * antennas + a]), k)));
                planes_store(
                    PLANES(&self->memory->weights[i * antennas + a]), k,
                    (struct vector_sample){sum.i * quality.unbias, sum.q * quality.unbias});
            }
        }
        vector_store_f32(self->errors + k, errors);
    }
}

static void read_whitened(const struct window *self, unsigned symbol, struct window_row *received)
{
    const struct pusch_task *task = self->task;
    unsigned first = self->hop->rb_start * NR_PRB_SUBCARRIERS + self->start;
    for (unsigned a = 0; a < task->grid.antennas; a++)
        pusch_read(task, a, symbol, first, self->end, &received[a]);
    for (unsigned a = task->grid.antennas; !self->own->is_white && a-- > 0;) {
        for (size_t k = first_vector(self); k < self->end; k += VECTOR_SAMPLES) {
            struct vector_sample sum = {0};
            for (unsigned b = 0; b <= a; b++)
                vector_accumulate(&sum, planes_load(PLANES(&received[b]), k),
                                  vector_sample_of(self->own->whitener.at[a][b]));
            planes_store(PLANES(&received[a]), k, sum);
        }
    }
}

static ALWAYS_INLINE void combine(struct window *self, unsigned symbol,
                                  const struct window_row *received, unsigned layers)
{
    unsigned antennas = self->task->grid.antennas;
    struct sample factor = sample_scaled(self->estimate->unturn[symbol],
                                         self->own->is_white ? self->own->whitener.at[0][0].i : 1);
    for (size_t k = first_vector(self); k < self->end; k += VECTOR_SAMPLES) {
        struct vector_sample sums[NR_MAX_LAYERS] = {0};
        for (unsigned a = 0; a < antennas; a++) {
#pragma GCC unroll 4
            for (unsigned i = 0; i < layers; i++)
                vector_accumulate(&sums[i], planes_load(PLANES(&received[a]), k),
                                  planes_load(PLANES(&self->memory->weights[i * antennas + a]), k));
        }
#pragma GCC unroll 4
        for (unsigned i = 0; i < layers; i++)
            planes_store(PLANES(&self->equalised.symbols[i]), k,
                         vector_within(vector_times(sums[i], factor), LARGEST_SYMBOL));
    }
}

/* Of the subcarriers that `prb_mask` has. */
static float error_of(const struct window *self, unsigned prb_mask)
{
    float sums[NR_PRB_SUBCARRIERS] = {0}, sum = 0;
    for (unsigned prb = self->first; prb < self->end; prb += NR_PRB_SUBCARRIERS)
        for (unsigned k = 0; k < NR_PRB_SUBCARRIERS; k++)
            sums[k] += self->errors[prb + k];
    for (unsigned k = 0; k < NR_PRB_SUBCARRIERS; k++)
        sum += prb_mask >> k & 1 ? sums[k] : 0;
    return sum;
}

static int16_t *llrs_at(const struct pusch_task *task, unsigned symbol, unsigned subcarrier)
{
    const struct pusch_symbol *place = &task->layout.symbol[symbol];
    unsigned before = subcarrier / NR_PRB_SUBCARRIERS * (place->elements / task->pusch->rb_count);
    return task->mixed + (size_t)(place->first_element + before) * pusch_element_bits(task->pusch);
}

static struct sample *precoded_symbol(const struct pusch_task *task, struct pusch_memory *memory,
                                      unsigned symbol)
{
    return memory->precoded + task->layout.symbol[symbol].first_element;
}

/* Adds each symbol's squared errors to `errors`. */
static ALWAYS_INLINE void equalise_symbols(struct window *self, float *errors, unsigned layers)
{
    const struct pusch_task *task = self->task;
    struct window_row received[PHYD_MAX_UPLINK_ANTENNAS];
    bool has_weights = false;
    for (unsigned symbol = self->hop->first_symbol; symbol < self->hop->end_symbol; symbol++) {
        unsigned mask = pusch_data_mask(task->pusch, &task->layout, symbol);
        if (!mask)
            continue;
        if (!has_weights) {
            find_channel(self, symbol);
            find_weights_of(self, layers);
        }
        has_weights = !self->estimate->varies;
        read_whitened(self, symbol, received);
        combine(self, symbol, received, layers);
        float error = error_of(self, mask);
        errors[symbol] += error;
        *self->error += error;
        if (pusch_is_precoded(task->pusch))
            planes_write(planes_from(PLANES(&self->equalised.symbols[0]), self->first),
                         sample_of(1, 0), precoded_symbol(task, self->memory, symbol), PHYD_CF32,
                         self->start + self->first, self->end - self->first);
        else
            pusch_demap(task->pusch, &self->equalised, self->first, self->end, mask,
                        llrs_at(task, symbol, self->start + self->first));
    }
}

static void equalise_window(struct window *self, unsigned index, float *errors)
{
    const struct pusch_task *task = self->task;
    unsigned hop = index / task->windows, window = index % task->windows;
    self->hop = &task->layout.hop[hop];
    self->estimate = &task->estimate->hop[hop];
    self->own = &task->window[index];
    self->error = &task->errors[index];
    *self->error = 0;
    self->terms = task->terms + pusch_row_of(task, hop, window);
    self->start = pusch_window_start(task, window) * NR_PRB_SUBCARRIERS;
    self->end = task->window_prbs * NR_PRB_SUBCARRIERS;
    self->first = window * self->end - self->start;
    for (unsigned order = 0; order < orders_of(self); order++)
        for (unsigned layer = 0; layer < task->pusch->layers; layer++)
            synthesise(self, order, layer);
    switch (task->pusch->layers) {
    case 1:
        return equalise_symbols(self, errors, 1);
    case 2:
        return equalise_symbols(self, errors, 2);
    case 3:
        return equalise_symbols(self, errors, 3);
    default:
        return equalise_symbols(self, errors, NR_MAX_LAYERS);
    }
}

static void undo_precoding(struct window *self, unsigned symbol, float error,
                           struct signal_cpu *signal)
{
    const struct pusch_task *task = self->task;
    unsigned count = task->layout.symbol[symbol].elements;
    struct sample *symbols = precoded_symbol(task, self->memory, symbol);
    signal_cpu_transform(signal, symbols, count, true);
    float gain = precoded_gain(error / (float)count);
    for (unsigned k = 0; k < WINDOW_SUBCARRIERS; k++)
        self->equalised.sinr[0][k] = gain / (error / (float)count);
    for (unsigned first = 0; first < count; first += WINDOW_SUBCARRIERS) {
        unsigned end = min_unsigned(count - first, WINDOW_SUBCARRIERS);
        for (unsigned k = 0; k < end; k++) {
            self->equalised.symbols[0].i[k] = symbols[first + k].i / gain;
            self->equalised.symbols[0].q[k] = symbols[first + k].q / gain;
        }
        pusch_demap(task->pusch, &self->equalised, 0, end, NR_WHOLE_PRB,
                    llrs_at(task, symbol, first));
    }
}

void pusch_equalise(const struct pusch_task *task, struct row_range windows,
                    struct pusch_memory *memory, struct signal_cpu *signal)
{
    struct window self;
    self.task = task;
    self.memory = memory;
    float errors[NR_SLOT_SYMBOLS] = {0};
    for (unsigned index = windows.first; index < windows.first + windows.count; index++)
        equalise_window(&self, index, errors);
    for (unsigned symbol = 0; pusch_is_precoded(task->pusch) && symbol < NR_SLOT_SYMBOLS; symbol++)
        if (task->layout.symbol[symbol].elements)
            undo_precoding(&self, symbol, errors[symbol], signal);
}
