/* A root's correlation with the view: at all lags on a grid, and exactly at a peak. */
#include "kernels/prach/detector.h"

enum {
    MOST_CLIMBS = 4
};

/* In chips. */
#define LONGEST_CLIMB 0.3F
#define SETTLED_CLIMB 0.03F

void correlate_profile(struct detector *self, unsigned index)
{
    size_t length = self->search.length, points = self->tables->points;
    struct planes root = waveform_row(self), lags = transform_row(self);
    float *profile = self->profile, scale = 1 / (float)length;
    waveform_of_root(self, index);
    for (unsigned antenna = 0; antenna < self->antennas; antenna++) {
        struct planes row = row_of(self, self->view_rows, antenna);
        size_t k = 0;
        for (; k < length; k += VECTOR_SAMPLES)
            planes_store(lags, k,
                         vector_product(planes_load(row, k), vector_conjugate(planes_load(root, k))));
        planes_clear(planes_from(lags, k), points - k);
        fft_transform(self->tables->plan, true, lags, &self->fft);
        for (size_t n = 0; n < points; n += VECTOR_SAMPLES) {
            vector_f32 earlier = antenna ? vector_load_f32(profile + n) : (vector_f32){0};
            vector_store_f32(profile + n, earlier + vector_power(planes_load(lags, n)) * scale);
        }
    }
}

/* A row's correlation with the waveform, weighted by the frequency to the powers 0, 1 and 2. Those
 * give its derivatives by the lag. */
struct moments {
    struct sample of[3];
};

static struct moments moments_of(struct detector *self, struct planes row)
{
    size_t length = self->search.length;
    struct planes waveform = waveform_row(self);
    float spacing = 2 * (float)M_PI / (float)length;
    vector_f32 frequency = (lane_numbers() - (float)(length - 1) / 2) * spacing;
    struct vector_sample plain = {0}, once = {0}, twice = {0};
    for (size_t k = 0; k < length; k += VECTOR_SAMPLES) {
        struct vector_sample term =
            vector_product(planes_load(row, k), vector_conjugate(planes_load(waveform, k)));
        vector_f32 square = frequency * frequency;
        plain = vector_sum(plain, term);
        once.i += term.i * frequency, once.q += term.q * frequency;
        twice.i += term.i * square, twice.q += term.q * square;
        frequency += spacing * VECTOR_SAMPLES;
    }
    return (struct moments){{sample_total(plain), sample_total(once), sample_total(twice)}};
}

static float energy_of(const struct detector *self, const struct moments rows[])
{
    float energy = 0;
    for (unsigned antenna = 0; antenna < self->antennas; antenna++) {
        struct sample sum = {0};
        for (unsigned row = 0; row <= antenna; row++)
            sum = sample_accumulate(sum, self->view.mixture[antenna][row], rows[row].of[0]);
        energy += sample_power(sum);
    }
    return energy;
}

/* Newton's method, on the logarithm of the share, which is nearer to a parabola. */
struct peak correlate_measure(struct detector *self, unsigned index, float origin, float delay)
{
    float length = (float)self->search.length;
    for (unsigned climbs = 1;; climbs++) {
        struct moments rows[ANTENNAS];
        float power = 0, slope = 0, bend = 0;
        waveform_of_path(self, index, origin + delay);
        for (unsigned antenna = 0; antenna < self->antennas; antenna++) {
            rows[antenna] = moments_of(self, row_of(self, self->view_rows, antenna));
            const struct sample *z = rows[antenna].of;
            power += sample_power(z[0]);
            slope += 2 * (z[0].q * z[1].i - z[0].i * z[1].q);
            bend += 2 * (z[0].i * z[2].i + z[0].q * z[2].q - sample_power(z[1]));
        }
        if (!(power > 0))
            return (struct peak){.delay = delay};
        bend += slope * slope / power;
        float step = bend * LONGEST_CLIMB > fabsf(slope) ? slope / bend : copysignf(LONGEST_CLIMB, slope);
        delay += step;
        if (fabsf(step) < SETTLED_CLIMB)
            return (struct peak){delay, (power + slope * step / 2) / length,
                                 energy_of(self, rows) / length};
        if (climbs == MOST_CLIMBS)
            return (struct peak){.delay = delay};
    }
}

float correlate_share(struct detector *self)
{
    size_t length = self->search.length;
    float power = 0;
    for (unsigned antenna = 0; antenna < self->antennas; antenna++)
        power += sample_power(
            row_product(row_of(self, self->view_rows, antenna), waveform_row(self), length));
    return power / (float)length;
}
