/* Convolve jobs through a daemon, against the defining sum in double precision. */
#include <complex.h>
#include <math.h>
#include <sys/param.h>

#include "test/support/rig.h"

enum {
    AXES = PHYD_CONVOLVE_AXES,
    TYPES = PHYD_ELEMENT_U64 + 1,
    MODES = PHYD_CONVOLVE_CAUSAL + 1,
};

static const struct type {
    unsigned numbers, number_bytes;
    bool is_float, is_signed;
} types[TYPES] = {
    [PHYD_ELEMENT_CS16] = {2, 2, false, true}, [PHYD_ELEMENT_CF32] = {2, 4, true, true},
    [PHYD_ELEMENT_CF64] = {2, 8, true, true},  [PHYD_ELEMENT_F32] = {1, 4, true, true},
    [PHYD_ELEMENT_F64] = {1, 8, true, true},   [PHYD_ELEMENT_I8] = {1, 1, false, true},
    [PHYD_ELEMENT_I16] = {1, 2, false, true},  [PHYD_ELEMENT_I32] = {1, 4, false, true},
    [PHYD_ELEMENT_I64] = {1, 8, false, true},  [PHYD_ELEMENT_U8] = {1, 1, false, false},
    [PHYD_ELEMENT_U16] = {1, 2, false, false}, [PHYD_ELEMENT_U32] = {1, 4, false, false},
    [PHYD_ELEMENT_U64] = {1, 8, false, false},
};

static double get_number(const struct type *type, const uint8_t *array, size_t index)
{
    if (type->is_float)
        return type->number_bytes == 4 ? ((const float *)array)[index]
                                       : ((const double *)array)[index];
    uint64_t bits = 0;
    unsigned unused = 64 - 8 * type->number_bytes;
    memcpy(&bits, array + index * type->number_bytes, type->number_bytes);
    return type->is_signed ? (double)((int64_t)(bits << unused) >> unused) : (double)bits;
}

static void put_number(const struct type *type, uint8_t *array, size_t index, double value)
{
    if (!type->is_float)
        memcpy(array + index * type->number_bytes, &(int64_t){llrint(value)}, type->number_bytes);
    else if (type->number_bytes == 4)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}

/* Returns the elements as they were stored, for the caller to free. */
static double complex *fill(struct rig *rig, struct phyd_span span, const struct type *type,
                            double magnitude)
{
    size_t count = span.bytes / type->number_bytes;
    double complex *values = zeroed(count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        double value = magnitude * rig_uniform(rig);
        put_number(type, rig_at(rig, span), i, type->is_signed ? value : fabs(value));
        values[i / type->numbers] +=
            get_number(type, rig_at(rig, span), i) * (i % type->numbers ? I : 1);
    }
    return values;
}

struct oracle {
    const struct phyd_convolve *convolve;
    double complex *signal, *filter;
};

/* Along one axis, an output is the sum over `count` terms of signal[at - n] filter[tap + n]. */
struct terms {
    long at, tap, count;
};

static struct terms terms_of(const struct phyd_convolve *convolve, unsigned axis, size_t *index)
{
    long signal = convolve->signal_shape[axis], filter = convolve->filter_shape[axis];
    bool is_batch = axis + convolve->rank < AXES;
    long length = is_batch ? MAX(signal, filter)
                           : signal + (convolve->mode == PHYD_CONVOLVE_FULL ? filter - 1 : 0);
    long place = (long)*index % length;
    *index /= length;
    if (is_batch)
        return (struct terms){place % signal, place % filter, 1};
    place += convolve->mode == PHYD_CONVOLVE_SAME ? filter / 2 : 0;
    long first = MAX(0, place - signal + 1);
    return (struct terms){place - first, first, MIN(filter - 1, place) - first + 1};
}

static double complex expected_at(const struct oracle *oracle, size_t index)
{
    const uint32_t *s = oracle->convolve->signal_shape, *f = oracle->convolve->filter_shape;
    struct terms t[AXES];
    for (unsigned axis = AXES; axis-- > 0;)
        t[axis] = terms_of(oracle->convolve, axis, &index);
    assert_int_equal(index, 0);

    double complex sum = 0;
    for (long i = 0; i < t[1].count; i++) {
        for (long j = 0; j < t[2].count; j++) {
            const double complex *signal =
                oracle->signal + ((t[0].at * s[1] + t[1].at - i) * s[2] + t[2].at - j) * s[3];
            const double complex *filter =
                oracle->filter + ((t[0].tap * f[1] + t[1].tap + i) * f[2] + t[2].tap + j) * f[3];
            for (long k = 0; k < t[3].count; k++)
                sum += signal[t[3].at - k] * filter[t[3].tap + k];
        }
    }
    return sum * (oracle->convolve->gain == 0 ? 1 : oracle->convolve->gain);
}

/* Relative to the size of a typical result. */
static double tolerance_of(const struct phyd_convolve *convolve)
{
    const struct type *signal = &types[convolve->signal_type];
    const struct type *output = &types[convolve->output_type];
    if (!signal->is_float && !types[convolve->filter_type].is_float && !output->is_float)
        return 0;
    bool is_single = convolve->output_type == PHYD_ELEMENT_CS16 ||
                     (output->is_float && output->number_bytes == 4);
    return is_single ? 1e-5 : 1e-13;
}

static double saturated(const struct type *type, double value)
{
    double end = ldexp(1, 8 * (int)type->number_bytes - type->is_signed);
    return fmin(fmax(value, type->is_signed ? -end : 0), end - 1);
}

/* An output of more than this many is checked at its ends, and at random between them. */
static size_t most_checked(double taps)
{
    return getenv("PHYD_TEST_ALL_SIZES") ? SIZE_MAX : (size_t)(2e6 / taps);
}

static void check(struct rig *rig, struct phyd_convolve convolve, double magnitude)
{
    rig_reset(rig);
    struct phyd_job job = rig_convolve(rig, convolve);
    struct oracle oracle = {
        &convolve, fill(rig, job.input, &types[convolve.signal_type], magnitude),
        fill(rig, job.convolve.filter, &types[convolve.filter_type], magnitude)};
    rig_run_long(rig, &job);

    const struct type *type = &types[convolve.output_type];
    double taps = 1;
    for (unsigned axis = AXES - convolve.rank; axis < AXES; axis++)
        taps *= convolve.filter_shape[axis];
    double tolerance = tolerance_of(&convolve) * sqrt(taps) * magnitude * magnitude;
    size_t count = job.output.bytes / type->number_bytes / type->numbers;
    size_t most_gap = 2 * (count / most_checked(taps)) + 1;

    for (size_t i = 0; i < count; i += MAX(1, MIN(rig_between(rig, 1, most_gap), count - 1 - i))) {
        double complex sum = expected_at(&oracle, i);
        for (unsigned part = 0; part < type->numbers; part++) {
            double expected = part ? cimag(sum) : creal(sum);
            double found = get_number(type, rig_at(rig, job.output), i * type->numbers + part);
            double error = type->is_float ? fabs(found - expected)
                                          : fabs(found - saturated(type, expected)) - 0.5;
            if (!(error <= tolerance))
                fail_msg("element %zu is %.17g, not %.17g: rank %u, mode %u, types %u, %u and %u, "
                         "%g taps",
                         i, found, expected, convolve.rank, convolve.mode, convolve.signal_type,
                         convolve.filter_type, convolve.output_type, taps);
        }
    }
    free(oracle.signal);
    free(oracle.filter);
}

enum batch_kind {
    ONE_WITH_ONE,
    MANY_SIGNALS,
    MANY_FILTERS,
    PAIRED,
    BROADCAST, /* rank 3 has only one axis for it, and so is paired */
    BATCH_KINDS,
};

static struct phyd_convolve random_shapes(struct rig *rig, unsigned rank, enum batch_kind batch)
{
    struct phyd_convolve convolve = {
        .rank = rank, .signal_shape = {1, 1, 1, 1}, .filter_shape = {1, 1, 1, 1}};
    static const unsigned most_length[] = {[1] = 120, [2] = 12, [3] = 6};
    for (unsigned axis = AXES - rank; axis < AXES; axis++) {
        convolve.signal_shape[axis] = rig_between(rig, 1, most_length[rank]);
        convolve.filter_shape[axis] = rig_between(rig, 1, most_length[rank] / 2 + 1);
    }
    unsigned last = AXES - rank - 1;
    if (batch == MANY_SIGNALS || batch >= PAIRED)
        convolve.signal_shape[last] = 3;
    if (batch == MANY_FILTERS || batch == PAIRED)
        convolve.filter_shape[last] = 3;
    if (batch == BROADCAST)
        convolve.filter_shape[0] = last > 0 ? 2 : 3;
    if (batch == BROADCAST && rank == 1)
        convolve.signal_shape[1] = convolve.filter_shape[1] = 2;
    return convolve;
}

/* Large enough that some sums saturate, and small enough that all are exact in a double. */
static double magnitude_for(unsigned type)
{
    static const double by_bytes[] = {[1] = 7, [2] = 120, [4] = 3e4, [8] = 5e6};
    return types[type].is_float ? 1 : by_bytes[types[type].number_bytes];
}

static void every_rank_batch_mode_and_type(void **state)
{
    for (unsigned rank = 1; rank <= PHYD_MAX_CONVOLVE_RANK; rank++) {
        for (enum batch_kind batch = 0; batch < BATCH_KINDS; batch++) {
            for (unsigned i = 0; i < MODES * TYPES; i++) {
                struct phyd_convolve convolve = random_shapes(*state, rank, batch);
                convolve.mode = i / TYPES;
                convolve.signal_type = convolve.filter_type = convolve.output_type = i % TYPES;
                check(*state, convolve, magnitude_for(i % TYPES));
            }
        }
    }
}

static void every_pair_of_input_types(void **state)
{
    for (unsigned i = 0; i < TYPES * TYPES; i++) {
        struct phyd_convolve convolve = random_shapes(*state, 1 + i % 3, i % BATCH_KINDS);
        convolve.signal_type = i / TYPES;
        convolve.filter_type = i % TYPES;
        convolve.output_type = MAX(types[i / TYPES].numbers, types[i % TYPES].numbers) == 2
                                   ? rig_between(*state, PHYD_ELEMENT_CS16, PHYD_ELEMENT_CF64)
                                   : rig_between(*state, PHYD_ELEMENT_F32, PHYD_ELEMENT_U64);
        convolve.gain = -0.375;
        check(*state, convolve, 20);
    }
}

/* At each rank, both methods meet several tiles, and a filter in pieces. */
static void long_signals_and_filters(void **state)
{
    static const struct phyd_convolve shapes[] = {
        {.rank = 1, .signal_shape = {1, 1, 2, 10000}, .filter_shape = {1, 1, 2, 900}},
        {.rank = 1, .signal_shape = {1, 1, 1, 35000}, .filter_shape = {1, 1, 1, 4096}},
        {.rank = 1, .signal_shape = {1, 1, 1, 700}, .filter_shape = {1, 1, 2, 7001}},
        {.rank = 1, .signal_shape = {1, 1, 1, 6000}, .filter_shape = {1, 1, 1, 16000}},
        {.rank = 2, .signal_shape = {1, 1, 100, 130}, .filter_shape = {1, 1, 30, 31}},
        {.rank = 2, .signal_shape = {1, 1, 40, 50}, .filter_shape = {1, 1, 70, 65}},
        {.rank = 2, .signal_shape = {1, 1, 4000, 2}, .filter_shape = {1, 1, 500, 1}},
        {.rank = 3, .signal_shape = {2, 20, 11, 22}, .filter_shape = {1, 8, 7, 8}},
        {.rank = 3, .signal_shape = {1, 16, 15, 31}, .filter_shape = {1, 17, 16, 18}},
        {.rank = 3, .signal_shape = {1, 3, 40, 100}, .filter_shape = {1, 3, 30, 60}},
    };
    static const uint8_t triples[][3] = {
        {PHYD_ELEMENT_F32, PHYD_ELEMENT_F32, PHYD_ELEMENT_F32},
        {PHYD_ELEMENT_CF32, PHYD_ELEMENT_F32, PHYD_ELEMENT_CF32},
        {PHYD_ELEMENT_F32, PHYD_ELEMENT_CF32, PHYD_ELEMENT_CF32},
        {PHYD_ELEMENT_CS16, PHYD_ELEMENT_CF64, PHYD_ELEMENT_CS16},
        {PHYD_ELEMENT_I16, PHYD_ELEMENT_I8, PHYD_ELEMENT_I16},
        {PHYD_ELEMENT_F64, PHYD_ELEMENT_CF64, PHYD_ELEMENT_CF64},
    };
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        for (size_t i = 0; i < COUNT_OF(triples); i++) {
            struct phyd_convolve convolve = shapes[shape];
            convolve.mode = (shape + i) % MODES;
            convolve.signal_type = triples[i][0];
            convolve.filter_type = triples[i][1];
            convolve.output_type = triples[i][2];
            /* Sums in double precision are direct, which is slower and has shorter tiles. */
            if (convolve.output_type == PHYD_ELEMENT_I16 ||
                convolve.output_type == PHYD_ELEMENT_CF64)
                convolve.signal_shape[3] = MIN(convolve.signal_shape[3], 9000);
            check(*state, convolve, 10);
        }
    }
}

static struct phyd_completion run_arrays(struct rig *rig, struct phyd_convolve convolve,
                                         const void *signal, const void *filter,
                                         const void *expected, size_t expected_bytes)
{
    struct phyd_job job = rig_convolve(rig, convolve);
    memcpy(rig_at(rig, job.input), signal, job.input.bytes);
    memcpy(rig_at(rig, job.convolve.filter), filter, job.convolve.filter.bytes);
    struct phyd_completion done = rig_run_long(rig, &job);
    assert_int_equal(job.output.bytes, expected_bytes);
    assert_memory_equal(rig_at(rig, job.output), expected, expected_bytes);
    return done;
}

static void sobel_finds_the_edges_of_a_square(void **state)
{
    static const uint8_t image[5][6] = {[1] = {0, 0, 200, 200, 200, 0},
                                        [2] = {0, 0, 200, 200, 200, 0},
                                        [3] = {0, 0, 200, 200, 200, 0}};
    static const int8_t sobel[3][3] = {{1, 0, -1}, {2, 0, -2}, {1, 0, -1}};
    static const int16_t gradient[5][6] = {{0, 200, 200, 0, -200, -200},
                                           {0, 600, 600, 0, -600, -600},
                                           {0, 800, 800, 0, -800, -800},
                                           {0, 600, 600, 0, -600, -600},
                                           {0, 200, 200, 0, -200, -200}};
    struct phyd_convolve convolve = {.rank = 2,
                                     .signal_shape = {1, 1, 5, 6},
                                     .filter_shape = {1, 1, 3, 3},
                                     .signal_type = PHYD_ELEMENT_U8,
                                     .filter_type = PHYD_ELEMENT_I8,
                                     .output_type = PHYD_ELEMENT_I16};
    run_arrays(*state, convolve, image, sobel, gradient, sizeof gradient);
}

static void the_same_size_starts_at_half_the_filter(void **state)
{
    /* The full result is 1, 12, 123, 1230, 2300, 3000. */
    static const int32_t signal[] = {1, 2, 3}, filter[] = {1, 10, 100, 1000};
    static const int32_t same[] = {123, 1230, 2300};
    run_arrays(*state, row_convolution(3, 4, PHYD_ELEMENT_I32), signal, filter, same, sizeof same);
}

static void integers_round_to_even_and_saturate(void **state)
{
    static const double values[] = {0.5, 1.5, -2.5, 0x1p63 - 1024, 0x1p63, -0x1p63, 0x1p64, NAN};
    static const int64_t wide[] = {0, 2, -2, INT64_MAX - 1023, INT64_MAX, INT64_MIN, INT64_MAX, 0};
    static const uint64_t natural[] = {0, 2,          0, INT64_MAX - 1023, UINT64_C(1) << 63,
                                       0, UINT64_MAX, 0};
    static const int16_t pairs[] = {0, 2, -2, INT16_MAX, INT16_MAX, INT16_MIN, INT16_MAX, 0};
    struct phyd_convolve convolve = row_convolution(8, 1, PHYD_ELEMENT_F64);
    const double one = 1;

    convolve.output_type = PHYD_ELEMENT_I64;
    struct phyd_completion done = run_arrays(*state, convolve, values, &one, wide, sizeof wide);
    assert_int_equal(done.signal.clipped_samples, 3);
    convolve.output_type = PHYD_ELEMENT_U64;
    done = run_arrays(*state, convolve, values, &one, natural, sizeof natural);
    assert_int_equal(done.signal.clipped_samples, 4);

    convolve.signal_type = PHYD_ELEMENT_CF64;
    convolve.output_type = PHYD_ELEMENT_CS16;
    convolve.signal_shape[3] = 4;
    done = run_arrays(*state, convolve, values, &one, pairs, sizeof pairs);
    assert_int_equal(done.signal.clipped_samples, 3);
}

int main(void)
{
    phyd = test_daemon_start("[cpu]\nworkers = 2\n");
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_rank_batch_mode_and_type),
        RIG_TEST(every_pair_of_input_types),
        RIG_TEST(long_signals_and_filters),
        RIG_TEST(sobel_finds_the_edges_of_a_square),
        RIG_TEST(the_same_size_starts_at_half_the_filter),
        RIG_TEST(integers_round_to_even_and_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
