/* The waveforms that a preamble is made of. Each is a recurrence on vectors: a table of all roots
 * would take megabytes, and fit no cache. */
#include "kernels/prach/detector.h"

/* exp(i angle n), for a vector of n at a time. */
struct spinner {
    struct vector_sample now;
    struct sample step;
};

static struct spinner spinner_of(double angle)
{
    struct spinner spinner;
    double step_i = cos(angle), step_q = sin(angle), i = 1, q = 0;
    for (unsigned lane = 0; lane < VECTOR_SAMPLES; lane++) {
        spinner.now.i[lane] = (float)i;
        spinner.now.q[lane] = (float)q;
        double next_i = i * step_i - q * step_q;
        q = i * step_q + q * step_i;
        i = next_i;
    }
    spinner.step = sample_of((float)i, (float)q);
    return spinner;
}

/* Subcarrier k of root u is exp(2 pi i k (q k + 1) / 2 L), apart from a constant, where the halving
 * is modulo L. A vector further on, its phase has grown by a term that is linear in k. */
static ALWAYS_INLINE void make_root(struct detector *self, unsigned inverse, struct spinner delay,
                                    unsigned length)
{
    const struct sample *turns = self->tables->turns;
    const unsigned half = (length + 1) / 2, lanes = VECTOR_SAMPLES;
    struct vector_sample value, growth;
    for (unsigned k = 0; k < lanes; k++) {
        struct sample start = turns[half * k * (inverse * k + 1) % length];
        struct sample step = turns[lanes / 2 * (inverse * (2 * k + lanes) + 1) % length];
        value.i[k] = start.i, value.q[k] = start.q;
        growth.i[k] = step.i, growth.q[k] = step.q;
    }
    value = vector_product(value, delay.now);
    growth = vector_times(growth, delay.step);

    struct sample curve = turns[lanes * lanes * inverse % length];
    struct planes row = waveform_row(self);
    for (size_t k = 0; k < length; k += lanes) {
        planes_store(row, k, value);
        value = vector_product(value, growth);
        growth = vector_times(growth, curve);
    }
    planes_store(row, length, (struct vector_sample){0});
}

/* A constant length turns each remainder into a product. */
static void make_delayed_root(struct detector *self, unsigned index, struct spinner delay)
{
    unsigned inverse = self->search.preambles[index].inverse;
    if (self->search.length == NR_PRACH_LONG)
        make_root(self, inverse, delay, NR_PRACH_LONG);
    else
        make_root(self, inverse, delay, NR_PRACH_SHORT);
}

void waveform_of_root(struct detector *self, unsigned index)
{
    struct sample one = {1, 0};
    make_delayed_root(self, index, (struct spinner){vector_sample_of(one), one});
}

void waveform_of_path(struct detector *self, unsigned index, float lag)
{
    make_delayed_root(self, index, spinner_of(-2 * M_PI * lag / self->search.length));
}

static vector_f32 legendre(vector_f32 x, unsigned degree)
{
    vector_f32 value = vector_of_f32(1), lower = {0};
    for (unsigned n = 0; n < degree; n++) {
        float ratio = (float)n / (float)(n + 1);
        vector_f32 next = (1 + ratio) * x * value - ratio * lower;
        lower = value;
        value = next;
    }
    return value;
}

void waveform_modulate(struct detector *self, struct planes row, float offset, unsigned degree)
{
    offset = fabsf(offset) < LEAST_OFFSET ? 0 : offset;
    if (offset == 0 && degree == 0)
        return;
    size_t length = self->search.length, points = self->search.points;
    struct planes time = transform_row(self);
    planes_copy(time, row, length);
    planes_clear(planes_from(time, length), points - length);
    fft_transform(self->tables->plan, true, time, &self->fft);

    struct spinner spinner = spinner_of(2 * M_PI * offset / (double)points);
    float scale = sqrtf(2 * (float)degree + 1) / (float)points;
    for (size_t n = 0; n < points; n += VECTOR_SAMPLES) {
        vector_f32 x = (lane_numbers() + (float)n + 0.5F) * (2 / (float)points) - 1;
        vector_f32 gain = legendre(x, degree) * scale;
        struct vector_sample turned = vector_product(planes_load(time, n), spinner.now);
        planes_store(time, n, (struct vector_sample){turned.i * gain, turned.q * gain});
        spinner.now = vector_times(spinner.now, spinner.step);
    }
    fft_transform(self->tables->plan, false, time, &self->fft);
    planes_copy(row, time, length);
}
