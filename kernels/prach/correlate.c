/* A root's correlation with the view: at all lags on a grid, and exactly at a peak. */
#include "kernels/prach/detector.h"

enum {
    MOST_CLIMBS = 6
};

/* In chips. */
#define LONGEST_CLIMB 0.3F
#define SETTLED_CLIMB 0.03F

#define PLATEAU_SHARE 0.4F
#define PLATEAU_FLATNESS 0.8F

static float highest_share(const struct detector *self)
{
    vector_f32 highest = {0};
    for (size_t n = 0; n < self->tables->points; n += VECTOR_SAMPLES)
        highest = vector_max_f32(highest, vector_load_f32(self->profile + n));
    return largest_lane(highest);
}

float correlate_profile(struct detector *self, unsigned index)
{
    size_t length = self->search.length, points = self->tables->points;
    struct planes root = waveform_row(self), lags = transform_row(self);
    float *profile = self->profile, scale = 1 / (float)length;
    waveform_of_root(self, index);
    for (unsigned antenna = 0; antenna < self->antennas; antenna++) {
        struct planes row = row_of(self, self->view_rows, antenna);
        size_t k = 0;
        for (; k < length; k += VECTOR_SAMPLES)
            planes_store(
                lags, k,
                vector_product(planes_load(row, k), vector_conjugate(planes_load(root, k))));
        planes_clear(planes_from(lags, k), points - k);
        fft_transform(self->tables->plan, true, lags, &self->fft);
        for (size_t n = 0; n < points; n += VECTOR_SAMPLES) {
            vector_f32 earlier = antenna ? vector_load_f32(profile + n) : (vector_f32){0};
            vector_store_f32(profile + n, earlier + vector_power(planes_load(lags, n)) * scale);
        }
    }
    return highest_share(self);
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

/* Of an antenna's own row, from those of the view's rows. */
static struct moments mixed_moments(const struct detector *self, const struct moments rows[],
                                    unsigned antenna)
{
    struct moments sum = {0};
    for (unsigned row = 0; row <= antenna; row++)
        for (unsigned n = 0; n < 3; n++)
            sum.of[n] =
                sample_accumulate(sum.of[n], self->view.mixture[antenna][row], rows[row].of[n]);
    return sum;
}

/* A power near one lag, with its derivative and the negative of its second. */
struct curve {
    float power, slope, bend;
};

static void add_to_curve(struct curve *curve, struct moments moments)
{
    const struct sample *z = moments.of;
    curve->power += sample_power(z[0]);
    curve->slope += 2 * (z[0].q * z[1].i - z[0].i * z[1].q);
    curve->bend += 2 * (z[0].i * z[2].i + z[0].q * z[2].q - sample_power(z[1]));
}

static float power_at(struct curve curve, float step)
{
    return curve.power + (curve.slope - curve.bend * step / 2) * step;
}

/* Newton's method, on the power's logarithm, which is nearer to a parabola. */
static float step_to_top(struct curve curve)
{
    float bend = curve.bend + curve.slope / curve.power * curve.slope;
    return bend * LONGEST_CLIMB > fabsf(curve.slope) ? curve.slope / bend
                                                     : copysignf(LONGEST_CLIMB, curve.slope);
}

static struct peak climb(struct detector *self, unsigned index, float origin, float delay,
                         bool by_energy)
{
    float length = (float)self->search.length;
    for (unsigned climbs = 0; climbs < MOST_CLIMBS; climbs++) {
        struct moments rows[ANTENNAS];
        struct curve share = {0}, energy = {0};
        waveform_of_path(self, index, origin + delay);
        for (unsigned antenna = 0; antenna < self->antennas; antenna++) {
            rows[antenna] = moments_of(self, row_of(self, self->view_rows, antenna));
            add_to_curve(&share, rows[antenna]);
            add_to_curve(&energy, mixed_moments(self, rows, antenna));
        }
        float step = step_to_top(by_energy ? energy : share);
        delay += step;
        if (fabsf(step) < SETTLED_CLIMB)
            return (struct peak){delay, power_at(share, step) / length,
                                 power_at(energy, step) / length};
    }
    return (struct peak){.delay = delay};
}

/* With several antennas, each path of a loud preamble can fill a row of the view, and its share is
 * then a plateau. The energy still peaks at the strongest path, unless interference rules it. */
struct peak correlate_measure(struct detector *self, unsigned index, float origin, struct peak near)
{
    if (near.share > PLATEAU_SHARE && self->antennas > 1) {
        struct peak peak = climb(self, index, origin, near.delay, true);
        if (peak.share > PLATEAU_FLATNESS * near.share)
            return peak;
    }
    return climb(self, index, origin, near.delay, false);
}

float correlate_share(struct detector *self)
{
    size_t length = self->search.length;
    float share = 0;
    waveform_modulate(self, waveform_row(self),
                      -prach_tuning_offset(&self->search, self->view.tuning), 0);
    for (unsigned antenna = 0; antenna < self->antennas; antenna++)
        share += sample_power(
            row_product(row_of(self, self->view_rows, antenna), waveform_row(self), length));
    return share;
}
