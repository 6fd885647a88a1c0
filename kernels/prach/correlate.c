/* A root's correlation with the view: at all lags on a grid, and exactly at a peak. */
#include "kernels/prach/detector.h"

static float highest_share(const struct detector *self)
{
    vector_f32 highest = {0};
    for (size_t n = 0; n < self->search.points; n += VECTOR_SAMPLES)
        highest = vector_max_f32(highest, vector_load_f32(self->profile + n));
    return largest_lane(highest);
}

float correlate_profile(struct detector *self, unsigned index)
{
    size_t length = self->search.length, points = self->search.points;
    struct planes root = waveform_row(self), lags = transform_row(self);
    float *profile = self->profile, scale = 1 / (float)length;
    waveform_of_root(self, index);
    for (unsigned antenna = 0; antenna < self->search.antennas; antenna++) {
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

/* The profile's place of the narrow transform's nth lag. */
static size_t narrow_place(size_t n)
{
    return (n + LONG_POINTS - VECTOR_SAMPLES) % LONG_POINTS;
}

void correlate_prepare(struct narrow_transform *narrow)
{
    narrow->columns = (struct fft_lanes){COLUMN_POINTS, narrow->roots, narrow->sources};
    fft_lanes_init(&narrow->columns);
    for (size_t n = 0; n < NARROW_POINTS; n++) {
        for (size_t lane = 0; lane < VECTOR_SAMPLES; lane++) {
            struct sample twiddle = fft_root(narrow_place(n) * lane, LONG_POINTS);
            narrow->twiddles[n].i[lane] = twiddle.i;
            narrow->twiddles[n].q[lane] = twiddle.q;
        }
    }
}

/* Lane n is the sum of the nth vector's lanes. It spoils them. */
static ALWAYS_INLINE vector_f32 totals_of(vector_f32 square[VECTOR_SAMPLES])
{
#pragma GCC unroll 4
    for (size_t half = VECTOR_SAMPLES / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
        for (size_t n = 0; n < half; n++) {
            vector_f32 zipped[2];
            vector_interleave(square[n], square[n + half], zipped);
            square[n] = zipped[0] + zipped[1];
        }
    }
    return square[0];
}

/* The transform is a forward one, so it takes the conjugate, which has the same power. */
static void add_narrow(struct detector *self, struct planes row, size_t points, vector_f32 *powers)
{
    const struct narrow_transform *narrow = &self->shared->narrow;
    struct planes root = waveform_row(self);
    struct vector_sample *columns = self->fft.vectors;
    for (size_t place = 0; place < COLUMN_POINTS; place++) {
        size_t k = (size_t)narrow->sources[place] * VECTOR_SAMPLES;
        columns[place] = k < NR_PRACH_LONG ? vector_product(planes_load(root, k),
                                                            vector_conjugate(planes_load(row, k)))
                                           : (struct vector_sample){0};
    }
    fft_lanes_transform(&narrow->columns, columns);
    for (size_t first = 0; first < points; first += VECTOR_SAMPLES) {
        const struct vector_sample *bins = columns + narrow_place(first) % COLUMN_POINTS;
        vector_f32 i[VECTOR_SAMPLES], q[VECTOR_SAMPLES];
#pragma GCC unroll 16
        for (size_t n = 0; n < VECTOR_SAMPLES; n++) {
            struct vector_sample terms = vector_product(bins[n], narrow->twiddles[first + n]);
            i[n] = terms.i, q[n] = terms.q;
        }
        *powers++ += vector_power((struct vector_sample){totals_of(i), totals_of(q)});
    }
}

float correlate_zones(struct detector *self, unsigned index)
{
    const struct prach_search *search = &self->search;
    /* With the lag after the last, which tells whether that is a peak. */
    size_t points = VECTOR_SAMPLES + (size_t)(search->latest * LONG_POINTS / NR_PRACH_LONG) + 3;
    if (search->length != NR_PRACH_LONG || search->shift_step || points > NARROW_POINTS)
        return correlate_profile(self, index);

    vector_f32 powers[NARROW_POINTS / VECTOR_SAMPLES] = {0}, highest = {0};
    waveform_of_root(self, index);
    for (unsigned antenna = 0; antenna < self->search.antennas; antenna++)
        add_narrow(self, row_of(self, self->view_rows, antenna), points, powers);
    for (size_t n = 0; n < points; n += VECTOR_SAMPLES) {
        vector_f32 shares = powers[n / VECTOR_SAMPLES] * (1.0F / NR_PRACH_LONG);
        vector_store_f32(self->profile + narrow_place(n), shares);
        highest = vector_max_f32(highest, shares);
    }
    return largest_lane(highest);
}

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

static struct curves curves_at(struct detector *self, unsigned index, float lag)
{
    struct moments rows[ANTENNAS];
    struct curves curves = {0};
    waveform_of_path(self, index, lag);
    for (unsigned antenna = 0; antenna < self->search.antennas; antenna++) {
        rows[antenna] = moments_of(self, row_of(self, self->view_rows, antenna));
        curves_add(&curves, &self->view, rows, antenna);
    }
    return curves;
}

struct peak correlate_measure(struct detector *self, unsigned index, float origin, struct peak near)
{
    struct climb climb = climb_from(near, peak_may_be_plateau(near, self->search.antennas));
    while (climb_on(&climb, curves_at(self, index, origin + climb.now.delay), self->search.length))
        ;
    return climb.now;
}

float correlate_share(struct detector *self)
{
    size_t length = self->search.length;
    float share = 0;
    waveform_modulate(self, waveform_row(self),
                      -prach_tuning_offset(&self->search, self->view.tuning), 0);
    for (unsigned antenna = 0; antenna < self->search.antennas; antenna++)
        share += sample_power(
            row_product(row_of(self, self->view_rows, antenna), waveform_row(self), length));
    return share;
}
