/* The tolerance between backends. The other backend here is the definition, in double precision. */
#include <complex.h>
#include <float.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/rerun.h"
#include "test/support/check.h"
#include "test/support/recording.h"

enum {
    POINTS = 139,
    SAMPLES = 2 * POINTS,
};

static struct sample input[SAMPLES], output[SAMPLES];
static struct capture_round record;
static uint64_t random_state = 1;

static float noise(double size)
{
    return (float)(size * ((double)(awgn_random(&random_state) % 2001) / 1000 - 1));
}

static void start_record(struct phyd_job job, double level)
{
    record =
        (struct capture_round){.job = job,
                               .sections = {[JOB_INPUT] = {(uint8_t *)input, sizeof input},
                                            [JOB_OUTPUT] = {(uint8_t *)output, sizeof output}}};
    for (unsigned i = 0; i < SAMPLES; i++)
        input[i] = sample_of(noise(level), noise(level));
}

static void start_transforms(unsigned output_format, double level)
{
    start_record((struct phyd_job){.kind = PHYD_FFT,
                                   .fft = {.input_format = PHYD_CF32,
                                           .output_format = (uint8_t)output_format,
                                           .points = POINTS,
                                           .transforms = 2}},
                 level);
}

static double complex value_of(struct sample sample)
{
    return CMPLX(sample.i, sample.q);
}

static void store(unsigned format, unsigned index, double complex value)
{
    unsigned clipped = 0;
    sample_store(output, format, index, sample_of((float)creal(value), (float)cimag(value)),
                 &clipped);
    record.completion.signal.clipped_samples += clipped;
}

static void transform(void)
{
    for (unsigned i = 0; i < SAMPLES; i++) {
        unsigned k = i % POINTS;
        double complex sum = 0;
        for (unsigned n = 0; n < POINTS; n++)
            sum += value_of(input[i - k + n]) * cexp(-2 * M_PI * I * (n * k % POINTS) / POINTS);
        store(record.job.fft.output_format, i, sum);
    }
}

static struct signal_comparison compare(void)
{
    struct sample *rerun = rerun_samples(&record);
    struct signal_comparison found = signal_compare(&record, rerun);
    free(rerun);
    return found;
}

static struct signal_comparison expect_agreement(void)
{
    struct signal_comparison found = compare();
    assert_false(signal_differs(&found));
    return found;
}

static void the_tolerance_follows_the_level(void **state)
{
    (void)state;
    for (int exponent = -18; exponent <= 18; exponent += 6) {
        double level = pow(10, exponent);
        start_transforms(PHYD_CF32, level);
        transform();
        assert_true(expect_agreement().tolerance_used < 0.1);
        output[POINTS + 5].q += (float)(level / 100);
        struct signal_comparison found = compare();
        assert_true(found.differing_pieces == 1 && found.row == 1);
    }
    start_transforms(PHYD_CF32, 1e-43);
    transform();
    expect_agreement();
}

static void a_large_value_that_saturates_blurs_the_small_ones(void **state)
{
    (void)state;
    start_transforms(PHYD_CS16, 100);
    for (unsigned i = 0; i < POINTS; i++)
        input[i].i += 1e7F;
    transform();
    assert_true(expect_agreement().largest_difference > SIGNAL_TOLERANCE_LSB);

    /* But only in its own transform. */
    ((struct short_sample *)output)[POINTS].i += 2 * SIGNAL_TOLERANCE_LSB + 1;
    assert_int_equal(compare().differing_pieces, 1);
}

static void what_cancels_still_counts(void **state)
{
    (void)state;
    static const struct phyd_weights upload = {
        .format = PHYD_CF32, .ports = 1, .antennas = 2, .groups = 1};
    static const struct sample weights[] = {{0.3F, 0.7F}, {-0.3F, -0.7F}};
    start_record((struct phyd_job){.kind = PHYD_BEAMFORM,
                                   .beamform = {.flags = PHYD_BEAMFORM_COMBINE,
                                                .input_format = PHYD_CF32,
                                                .output_format = PHYD_CF32,
                                                .ports = 1,
                                                .antennas = 2,
                                                .subcarriers = POINTS,
                                                .symbols = 1}},
                 1e6);
    record.sections[JOB_WEIGHTS_UPLOAD].data = (const uint8_t *)&upload;
    record.sections[JOB_WEIGHTS].data = (const uint8_t *)weights;
    memcpy(input + POINTS, input, POINTS * sizeof *input);
    memset(output, 0, sizeof output);
    /* The sums are 0, but a backend may leave a rounding error of their terms. */
    output[2].i = 1e6F * FLT_EPSILON;
    assert_true(expect_agreement().largest_difference > 0.05);
    output[3].i = 1e3F;
    assert_int_equal(compare().differing_pieces, 1);
}

static void only_finite_pieces_are_compared(void **state)
{
    (void)state;
    const float spoilers[] = {NAN, INFINITY, 3e38F};
    for (unsigned i = 0; i < COUNT_OF(spoilers); i++) {
        start_transforms(i % 2 ? PHYD_CS16 : PHYD_CF32, 100);
        input[7].q = spoilers[i];
        transform();
        assert_int_equal(expect_agreement().uncompared_pieces, 1);
    }
    output[POINTS].i = NAN;
    struct signal_comparison found = compare();
    assert_true(found.differing_pieces == 1 && isinf(found.largest_difference));
}

static void a_sample_at_the_limit_may_count_as_clipped_or_not(void **state)
{
    (void)state;
    start_transforms(PHYD_CS16, 0);
    input[0].i = INT16_MAX + 0.5F;
    input[POINTS].q = -40000;
    transform();
    const uint64_t counts[] = {POINTS - 1, POINTS, SAMPLES, SAMPLES + 1};
    for (unsigned i = 0; i < COUNT_OF(counts); i++) {
        record.completion.signal.clipped_samples = counts[i];
        struct signal_comparison found = compare();
        assert_int_equal(found.differing_pieces, 0);
        assert_int_equal(found.clipped_differs, counts[i] < POINTS || counts[i] > SAMPLES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tolerance_follows_the_level),
        cmocka_unit_test(a_large_value_that_saturates_blurs_the_small_ones),
        cmocka_unit_test(what_cancels_still_counts),
        cmocka_unit_test(only_finite_pieces_are_compared),
        cmocka_unit_test(a_sample_at_the_limit_may_count_as_clipped_or_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
