#include "kernels/fft/cpu_lanes.h"

enum {
    MAX_RADIX = 5
};

/* Of the next stage, when the transforms so far must grow `left` times longer. */
static unsigned radix_for(uint32_t left)
{
    return left % 4 == 0 ? 4 : left % 2 == 0 ? 2 : left % 3 == 0 ? 3 : 5;
}

void fft_lanes_init(const struct fft_lanes *lanes)
{
    for (uint32_t place = 0; place < lanes->length; place++) {
        lanes->roots[place] = fft_root(place, lanes->length);
        uint32_t source = 0;
        for (uint32_t digits = place, left = lanes->length; left > 1;) {
            unsigned radix = radix_for(left);
            left /= radix;
            source += digits % radix * left;
            digits /= radix;
        }
        lanes->sources[place] = source;
    }
}

static inline struct vector_sample times_minus_i(struct vector_sample a)
{
    return (struct vector_sample){a.q, -a.i};
}

static ALWAYS_INLINE void split(struct vector_sample a, struct vector_sample b,
                                struct vector_sample *sum, struct vector_sample *difference)
{
    *sum = vector_sum(a, b);
    *difference = vector_difference(a, b);
}

/* Inputs m and -m share a cosine and have opposite sines, and so do outputs k and -k. */
static ALWAYS_INLINE void odd_butterfly(struct vector_sample *x, unsigned radix)
{
    /* By radix / 2 - 1, and then by the numerator of 2 pi n / radix. */
    static const float cosines[][MAX_RADIX] = {
        {1, -0.5F, -0.5F}, {1, 0.309016994F, -0.809016994F, -0.809016994F, 0.309016994F}};
    static const float sines[][MAX_RADIX] = {
        {0, 0.866025404F, -0.866025404F},
        {0, 0.951056516F, 0.587785252F, -0.587785252F, -0.951056516F}};
    unsigned pairs = radix / 2;
    struct vector_sample first = x[0], sums[MAX_RADIX], differences[MAX_RADIX];
#pragma GCC unroll 2
    for (unsigned m = 1; m <= pairs; m++) {
        split(x[m], x[radix - m], &sums[m], &differences[m]);
        x[0] = vector_sum(x[0], sums[m]);
    }
#pragma GCC unroll 2
    for (unsigned k = 1; k <= pairs; k++) {
        struct vector_sample even = first, odd = {0};
#pragma GCC unroll 2
        for (unsigned m = 1; m <= pairs; m++) {
            even = vector_add_scaled(even, sums[m], cosines[pairs - 1][k * m % radix]);
            odd = vector_add_scaled(odd, differences[m], sines[pairs - 1][k * m % radix]);
        }
        split(even, times_minus_i(odd), &x[k], &x[radix - k]);
    }
}

static ALWAYS_INLINE void butterfly(struct vector_sample *x, unsigned radix)
{
    if (radix == 2) {
        split(x[0], x[1], &x[0], &x[1]);
    } else if (radix == 4) {
        struct vector_sample even[2], odd[2];
        split(x[0], x[2], &even[0], &even[1]);
        split(x[1], x[3], &odd[0], &odd[1]);
        split(even[0], odd[0], &x[0], &x[2]);
        split(even[1], times_minus_i(odd[1]), &x[1], &x[3]);
    } else {
        odd_butterfly(x, radix);
    }
}

/* The butterflies that make bin `bin` of each transform of `span` points into `radix` bins. */
static ALWAYS_INLINE void join_bin(const struct fft_lanes *lanes, struct vector_sample *values,
                                   size_t span, size_t left, size_t bin, unsigned radix)
{
    struct sample twiddles[MAX_RADIX];
#pragma GCC unroll 5
    for (unsigned m = 1; m < radix; m++)
        twiddles[m] = lanes->roots[m * bin * left];
    for (values += bin; left > 0; left--, values += radix * span) {
        struct vector_sample x[MAX_RADIX];
#pragma GCC unroll 5
        for (unsigned m = 0; m < radix; m++)
            x[m] = m && bin ? vector_times(values[m * span], twiddles[m]) : values[m * span];
        butterfly(x, radix);
#pragma GCC unroll 5
        for (unsigned m = 0; m < radix; m++)
            values[m * span] = x[m];
    }
}

/* Joins transforms of `span` points into `left` that are `radix` times as long. */
static ALWAYS_INLINE void run_stage(const struct fft_lanes *lanes, struct vector_sample *values,
                                    size_t span, size_t left, unsigned radix)
{
    join_bin(lanes, values, span, left, 0, radix);
    for (size_t bin = 1; bin < span; bin++)
        join_bin(lanes, values, span, left, bin, radix);
}

void fft_lanes_transform(const struct fft_lanes *lanes, struct vector_sample *values)
{
    for (uint32_t span = 1, left = lanes->length; left > 1;) {
        unsigned radix = radix_for(left);
        if (radix == 4)
            run_stage(lanes, values, span, left /= 4, 4);
        else if (radix == 2)
            run_stage(lanes, values, span, left /= 2, 2);
        else if (radix == 3)
            run_stage(lanes, values, span, left /= 3, 3);
        else
            run_stage(lanes, values, span, left /= 5, 5);
        span *= radix;
    }
}
