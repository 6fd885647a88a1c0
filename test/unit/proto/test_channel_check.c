/* Each limit of convolve and wave jobs, from both sides. */
#include <math.h>
#include <phyd/job.h>

#include "test/support/check.h"

#define ARENA_BYTES (UINT64_C(1) << 44)

/* Far apart, and long enough for any job. */
static struct phyd_span span_number(uint64_t number)
{
    return (struct phyd_span){number << 40, UINT64_C(1) << 39};
}

static struct phyd_job convolve_job(void)
{
    return (struct phyd_job){.kind = PHYD_CONVOLVE,
                             .job_class = PHYD_CLASS_BACKGROUND,
                             .input = span_number(1),
                             .output = span_number(2),
                             .convolve = {.filter = span_number(3),
                                          .scratch = span_number(4),
                                          .progress = span_number(5),
                                          .signal_shape = {1, 2, 1, 100},
                                          .filter_shape = {1, 1, 3, 10},
                                          .rank = 1,
                                          .signal_type = PHYD_ELEMENT_CS16,
                                          .filter_type = PHYD_ELEMENT_F64,
                                          .output_type = PHYD_ELEMENT_CF32}};
}

static struct phyd_job wave_job(void)
{
    return (struct phyd_job){.kind = PHYD_WAVE,
                             .job_class = PHYD_CLASS_BACKGROUND,
                             .input = span_number(1),
                             .output = span_number(2),
                             .wave = {.field = span_number(3),
                                      .source = span_number(4),
                                      .receiver_cells = span_number(5),
                                      .progress = span_number(6),
                                      .rows = 10,
                                      .columns = 20,
                                      .steps = 30,
                                      .source_steps = 1,
                                      .receivers = 2}};
}

/* `change` is an expression on `job`, which starts as `base`. */
#define EXPECT(name, change)                                                                       \
    do {                                                                                           \
        struct phyd_job job = base;                                                                \
        (void)(change);                                                                            \
        assert_string_equal(phyd_field_name(phyd_job_check(&job, ARENA_BYTES)), name);             \
    } while (0)

static void sizes_follow_the_shapes(void **state)
{
    (void)state;
    struct phyd_job job = convolve_job();
    struct phyd_sizes sizes;
    assert_int_equal(phyd_job_sizes(&job, &sizes), PHYD_FIELD_NONE);
    assert_int_equal(sizes.input_bytes, 2 * 100 * 4);
    assert_int_equal(sizes.filter_bytes, 3 * 10 * 8);
    assert_int_equal(sizes.output_bytes, 2 * 3 * 100 * 8);

    job.convolve.mode = PHYD_CONVOLVE_FULL;
    job.convolve.filter_shape[3] = 1024;
    phyd_job_sizes(&job, &sizes);
    assert_int_equal(sizes.output_bytes, 2 * 3 * 1123 * 8);
    assert_int_equal(sizes.scratch_bytes, 0);
    job.convolve.filter_shape[3]++;
    phyd_job_sizes(&job, &sizes);
    assert_int_equal(sizes.scratch_bytes, 4 << 20);

    job = wave_job();
    assert_int_equal(phyd_job_sizes(&job, &sizes), PHYD_FIELD_NONE);
    assert_int_equal(sizes.input_bytes, 10 * 20);
    assert_int_equal(sizes.output_bytes, 2 * 30 * 8);
}

static void convolve_parameters(void **state)
{
    (void)state;
    const struct phyd_job base = convolve_job();
    EXPECT("none", job.convolve.rank = 3);
    EXPECT("job_class", job.job_class = PHYD_CLASS_SLOT);
    EXPECT("job_class", job.job_class = PHYD_CLASS_URGENT);
    EXPECT("reserved", job.convolve.reserved[0] = 1);
    EXPECT("reserved", job.parameters[sizeof job.parameters - 1] = 1);
    EXPECT("rank", job.convolve.rank = 0);
    EXPECT("rank", job.convolve.rank = 4);
    EXPECT("convolve.mode", job.convolve.mode = PHYD_CONVOLVE_CAUSAL + 1);
    EXPECT("type", job.convolve.filter_type = PHYD_ELEMENT_U64 + 1);
    EXPECT("type", job.convolve.output_type = PHYD_ELEMENT_F64);
    EXPECT("type", job.convolve.signal_type = PHYD_ELEMENT_I16);
    EXPECT("convolve.gain", job.convolve.gain = NAN);
    EXPECT("batch", job.convolve.filter_shape[1] = 3);
    EXPECT("none", job.convolve.filter_shape[1] = 2);
}

static void convolve_limits(void **state)
{
    (void)state;
    struct phyd_job base = convolve_job();
    base.convolve.signal_shape[1] = base.convolve.filter_shape[2] = 1;
    EXPECT("signal_shape", job.convolve.signal_shape[0] = 0);
    EXPECT("signal_shape", memset(job.convolve.signal_shape, 0x80, 16));
    EXPECT("signal_shape", job.convolve.signal_shape[0] = job.convolve.signal_shape[1] = 1U << 31);
    EXPECT("signal_shape", job.convolve.signal_shape[3] = PHYD_MAX_CONVOLVE_ELEMENTS + 1);
    EXPECT("filter_shape", job.convolve.filter_shape[3] = 0);
    EXPECT("filter_shape", job.convolve.filter_shape[0] = 1 << 25);
    EXPECT("none", job.convolve.filter_shape[3] = PHYD_MAX_CONVOLVE_TAPS);
    EXPECT("filter_shape", job.convolve.filter_shape[3] = PHYD_MAX_CONVOLVE_TAPS + 1);

    base.convolve.signal_shape[3] = PHYD_MAX_CONVOLVE_ELEMENTS;
    EXPECT("none", job.convolve.filter_shape[3] = 1 << 16);
    EXPECT("output_shape", job.convolve.filter_shape[3] = (1 << 16) + 1);
    EXPECT("output_shape", job.convolve.mode = PHYD_CONVOLVE_FULL);
    EXPECT("output_shape", job.convolve.filter_shape[0] = 2);
}

static void convolve_spans(void **state)
{
    (void)state;
    struct phyd_job base = convolve_job();
    EXPECT("input", job.input.bytes = 799);
    EXPECT("input", job.input.offset += 2);
    EXPECT("output", job.output.offset = UINT64_MAX - 7);
    EXPECT("output", job.output.offset = job.input.offset + 792);
    EXPECT("none", job.output.offset = job.input.offset + 800);
    EXPECT("filter", job.convolve.filter.bytes = 239);
    EXPECT("filter", job.convolve.filter = job.output);
    EXPECT("none", job.convolve.filter = job.input);
    EXPECT("none", job.convolve.scratch = job.convolve.progress = (struct phyd_span){0});
    EXPECT("progress", job.convolve.progress.bytes = 0);
    EXPECT("progress", job.convolve.progress.offset += 4);
    EXPECT("progress", job.convolve.progress = job.input);

    base.convolve.filter_shape[3] = 1025;
    EXPECT("none", job.convolve.scratch.bytes = 4 << 20);
    EXPECT("scratch", job.convolve.scratch.bytes = (4 << 20) - 1);
    EXPECT("scratch", job.convolve.scratch = job.convolve.filter);
}

static void wave_parameters(void **state)
{
    (void)state;
    struct phyd_job base = wave_job();
    EXPECT("job_class", job.job_class = PHYD_CLASS_SLOT);
    EXPECT("reserved", job.wave.reserved[0] = 1);
    EXPECT("grid", job.wave.rows = 0);
    EXPECT("grid", job.wave.columns = 0);
    EXPECT("grid", job.wave.rows = PHYD_MAX_WAVE_SIDE + 1);
    EXPECT("grid", job.wave.columns = PHYD_MAX_WAVE_SIDE + 1);
    EXPECT("steps", job.wave.steps = 0);
    EXPECT("none", job.wave.steps = PHYD_MAX_WAVE_STEPS);
    EXPECT("steps", job.wave.steps = PHYD_MAX_WAVE_STEPS + 1);
    EXPECT("none", job.wave.loss = PHYD_MAX_WAVE_LOSS);
    EXPECT("loss", job.wave.loss = PHYD_MAX_WAVE_LOSS + 1);
    EXPECT("loss", job.wave.loss = -0.01);
    EXPECT("loss", job.wave.loss = NAN);
    EXPECT("source", job.wave.source_steps = 31);
    EXPECT("source", job.wave.source_cell.row = 10);
    EXPECT("source", job.wave.source_cell.column = 20);
    EXPECT("none", job.wave.receivers = PHYD_MAX_WAVE_RECEIVERS);
    EXPECT("receivers", job.wave.receivers = PHYD_MAX_WAVE_RECEIVERS + 1);

    base.wave.rows = base.wave.columns = PHYD_MAX_WAVE_SIDE;
    EXPECT("none", job.wave.steps = 1 << 16);
    EXPECT("steps", job.wave.steps = (1 << 16) + 1);
}

static void wave_spans(void **state)
{
    (void)state;
    const struct phyd_job base = wave_job();
    EXPECT("input", job.input.bytes = 199);
    EXPECT("output", job.output.bytes = 479);
    EXPECT("none", job.wave.field.bytes = 3200);
    EXPECT("wave.field", job.wave.field.bytes = 3199);
    EXPECT("wave.field", job.wave.field.offset += 4);
    EXPECT("wave.field", job.wave.field = job.input);
    EXPECT("source", job.wave.source.bytes = 7);
    EXPECT("source", job.wave.source = job.wave.field);
    EXPECT("receivers", job.wave.receiver_cells.bytes = 7);
    EXPECT("receivers", job.wave.receiver_cells.offset = ARENA_BYTES);
    EXPECT("progress", job.wave.progress = job.wave.field);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_follow_the_shapes), cmocka_unit_test(convolve_parameters),
        cmocka_unit_test(convolve_limits),         cmocka_unit_test(convolve_spans),
        cmocka_unit_test(wave_parameters),         cmocka_unit_test(wave_spans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
