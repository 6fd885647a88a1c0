/* Validation of the jobs on complex samples: it names the field at fault, and what it lets through
 * stays inside its spans. */
#include <math.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"
#include "test/support/check.h"
#include "test/support/coding.h"

enum {
    ARENA_BYTES = 1 << 17,
    PATTERN = 0x3c,
};

enum example {
    FFT,
    BEAMFORM,
    MODULATE,
    DEMODULATE,
    UPLOAD,
    RELEASE,
};

#define GRID .ports = 2, .antennas = 3, .subcarriers = 24, .symbols = 2, .weights_id = 9
#define TIMING .points = 128, .numerology = 2, .slot = 2

/* Each span is exactly as long as its job needs. The first prefix is a long one: 13 samples. */
static const struct phyd_job examples[] = {
    [FFT] = {.kind = PHYD_FFT,
             .input = {4, 120},
             .output = {4008, 240},
             .fft = {.output_format = PHYD_CF32, .points = 10, .transforms = 3}},
    [BEAMFORM] = {.kind = PHYD_BEAMFORM,
                  .input = {8, 768},
                  .output = {4004, 576},
                  .beamform = {GRID, .input_format = PHYD_CF32}},
    [MODULATE] = {.kind = PHYD_OFDM_MODULATE,
                  .input = {4, 384},
                  .output = {4004, 3336},
                  .ofdm = {GRID, TIMING}},
    [DEMODULATE] = {.kind = PHYD_OFDM_DEMODULATE,
                    .input = {4, 3336},
                    .output = {4004, 384},
                    .ofdm = {GRID, TIMING}},
    [UPLOAD] = {.kind = PHYD_WEIGHTS_UPLOAD,
                .input = {4, 48},
                .weights = {.ports = 2, .antennas = 3, .groups = 2, .group_subcarriers = 12}},
    [RELEASE] = {.kind = PHYD_WEIGHTS_RELEASE, .weights.id = UINT64_MAX},
};

/* These make the changes to `job`, a copy of the example, and require the field's name. */
#define EXPECT_OF(check, name, example, ...)                                                       \
    do {                                                                                           \
        struct phyd_job job = examples[example];                                                   \
        __VA_ARGS__;                                                                               \
        assert_string_equal(phyd_field_name(check), name);                                         \
    } while (0)
#define EXPECT(...) EXPECT_OF(phyd_job_sizes(&job, &(struct phyd_sizes){0}), __VA_ARGS__)
#define EXPECT_SPANS(...) EXPECT_OF(phyd_job_check(&job, ARENA_BYTES), __VA_ARGS__)

static void spans_hold_whole_samples_in_the_arena(void **state)
{
    (void)state;
    for (enum example i = FFT; i <= UPLOAD; i++) {
        EXPECT_SPANS("none", i, job.input.bytes++);
        EXPECT_SPANS("input", i, job.input.bytes--);
        EXPECT_SPANS("input", i, job.input.offset += 2);
        EXPECT_SPANS("none", i, job.input.offset = ARENA_BYTES - job.input.bytes);
        EXPECT_SPANS("input", i, job.input.offset = ARENA_BYTES - job.input.bytes + 8);
        EXPECT_SPANS("input", i, job.input.offset = UINT64_MAX - 7);
    }
    for (enum example i = FFT; i <= DEMODULATE; i++) {
        EXPECT_SPANS("output", i, job.output.bytes--);
        EXPECT_SPANS("output", i, job.output.offset += 2);
        EXPECT_SPANS("output", i, job.output.offset = ARENA_BYTES);
        EXPECT_SPANS("output", i, job.output.offset = 16);
    }
    EXPECT_SPANS("output", FFT, job.output.offset += 4);
    EXPECT_SPANS("input", BEAMFORM, job.input.offset += 4);
    EXPECT_SPANS("input", UPLOAD, job.weights.format = PHYD_CF32, job.input.bytes *= 2);
    EXPECT_SPANS("output", UPLOAD, job.output.bytes = 4);
    EXPECT_SPANS("input", RELEASE, job.input.bytes = 4);
    EXPECT_SPANS("output", RELEASE, job.output.offset = 4);
}

static void every_reserved_byte_must_be_zero(void **state)
{
    (void)state;
    static const size_t used_bytes[] = {[FFT] = 20,        [BEAMFORM] = 24, [MODULATE] = 42,
                                        [DEMODULATE] = 42, [UPLOAD] = 18,   [RELEASE] = 8};
    for (enum example i = FFT; i <= RELEASE; i++)
        for (size_t at = used_bytes[i]; at < sizeof examples->parameters; at++)
            EXPECT("reserved", i, job.parameters[at] = 0x80);
    EXPECT("reserved", FFT, job.fft.reserved_byte = 1);
    EXPECT("reserved", MODULATE, job.ofdm.reserved_byte = 1);
    EXPECT("reserved", UPLOAD, job.weights.reserved_byte = 1);
}

static void fields_of_an_fft(void **state)
{
    (void)state;
    EXPECT("signal.flags", FFT, job.fft.flags = PHYD_WEIGHTS_CONJUGATE);
    EXPECT("signal.gain", FFT, job.fft.gain = NAN);
    EXPECT("signal.gain", FFT, job.fft.gain = -INFINITY);
    EXPECT("format", FFT, job.fft.input_format = 2);
    EXPECT("format", FFT, job.fft.output_format = 2);
    EXPECT("scaling", FFT, job.fft.scaling = 3);
    EXPECT("points", FFT, job.fft.points = 0);
    EXPECT("points", FFT, job.fft.points = PHYD_MAX_FFT_POINTS + 1);
    EXPECT("transforms", FFT, job.fft.transforms = 0);
    EXPECT("none", FFT, job.fft.points = 4096, job.fft.transforms = 1 << 14);
    EXPECT("transforms", FFT, job.fft.points = 4096, job.fft.transforms = (1 << 14) + 1);
    EXPECT("transforms", FFT, job.fft.points = 1 << 16, job.fft.transforms = 1 << 16);
}

static void fields_of_beamforming(void **state)
{
    (void)state;
    EXPECT("signal.flags", BEAMFORM, job.beamform.flags = PHYD_FFT_INVERSE);
    EXPECT("signal.gain", BEAMFORM, job.beamform.gain = INFINITY);
    EXPECT("format", BEAMFORM, job.beamform.output_format = 2);
    EXPECT("ports", BEAMFORM, job.beamform.ports = 0);
    EXPECT("ports", BEAMFORM, job.beamform.ports = 17);
    EXPECT("antennas", BEAMFORM, job.beamform.antennas = 0);
    EXPECT("antennas", BEAMFORM, job.beamform.antennas = 65);
    EXPECT("subcarriers", BEAMFORM, job.beamform.subcarriers = 0);
    EXPECT("subcarriers", BEAMFORM, job.beamform.subcarriers = 4097);
    EXPECT("symbols", BEAMFORM, job.beamform.symbols = 0);
    EXPECT("symbols", BEAMFORM, job.beamform.symbols = 1121);

    const struct phyd_job largest = {
        .kind = PHYD_BEAMFORM,
        .beamform = {0, 0, PHYD_CF32, PHYD_CF32, 16, 64, .subcarriers = 4096, .symbols = 1120}};
    assert_int_equal(sizes_of(&largest).output_bytes, UINT64_C(64) * 4096 * 1120 * 8);
}

static void fields_of_an_upload(void **state)
{
    (void)state;
    EXPECT("format", UPLOAD, job.weights.format = 2);
    EXPECT("ports", UPLOAD, job.weights.ports = 0);
    EXPECT("ports", UPLOAD, job.weights.ports = 17);
    EXPECT("antennas", UPLOAD, job.weights.antennas = 0);
    EXPECT("antennas", UPLOAD, job.weights.antennas = 65);
    EXPECT("groups", UPLOAD, job.weights.groups = 0);
    EXPECT("groups", UPLOAD, job.weights.groups = 4097);
    EXPECT("groups", UPLOAD, job.weights.group_subcarriers = 0);
    EXPECT("none", UPLOAD, job.weights.skipped_subcarriers = 11);
    EXPECT("groups", UPLOAD, job.weights.skipped_subcarriers = 12);
    EXPECT("groups", UPLOAD, job.weights.groups = job.weights.skipped_subcarriers = 1,
           job.weights.group_subcarriers = 0);
}

static void fields_of_ofdm(void **state)
{
    (void)state;
    for (enum example i = MODULATE; i <= DEMODULATE; i++) {
        EXPECT("signal.flags", i, job.ofdm.flags = PHYD_BEAMFORM_COMBINE);
        EXPECT("signal.flags", i, job.ofdm.flags = PHYD_WEIGHTS_CONJUGATE, job.ofdm.ports = 0);
        EXPECT("signal.gain", i, job.ofdm.gain = NAN);
        EXPECT("format", i, job.ofdm.input_format = 2);
        EXPECT("ports", i, job.ofdm.ports = 0);
        EXPECT("ports", i, job.ofdm.ports = 17);
        EXPECT("antennas", i, job.ofdm.antennas = 65);
        EXPECT("subcarriers", i, job.ofdm.subcarriers = 23);
        EXPECT("subcarriers", i, job.ofdm.subcarriers = 130);
        EXPECT("subcarriers", i, job.ofdm.subcarriers = 4098, job.ofdm.points = 8192);
        EXPECT("symbols", i, job.ofdm.symbols = 0);
        EXPECT("symbols", i, job.ofdm.first_symbol = 13);
        EXPECT("symbols", i, job.ofdm.first_symbol = 11,
               job.ofdm.flags = PHYD_OFDM_EXTENDED_PREFIX);
        EXPECT("carrier_hz", i, job.ofdm.carrier_hz = 1000000000001);
        EXPECT("points", i, job.ofdm.points = 0);
        EXPECT("points", i, job.ofdm.points = 192);
        EXPECT("points", i, job.ofdm.points = 8320);
        EXPECT("numerology", i, job.ofdm.numerology = 4);
        EXPECT("numerology", i, job.ofdm.numerology = 1,
               job.ofdm.flags = PHYD_OFDM_EXTENDED_PREFIX);
        EXPECT("ofdm.slot", i, job.ofdm.slot = 40);
        EXPECT("none", i, job.ofdm.subcarrier_offset = -52);
        EXPECT("none", i, job.ofdm.subcarrier_offset = 52);
        EXPECT("subcarrier_offset", i, job.ofdm.subcarrier_offset = -53);
        EXPECT("subcarrier_offset", i, job.ofdm.subcarrier_offset = 53);
    }
    EXPECT("window_advance", MODULATE, job.ofdm.window_advance = 1);
    EXPECT("none", DEMODULATE, job.ofdm.window_advance = 9);
    EXPECT("window_advance", DEMODULATE, job.ofdm.window_advance = 10);
}

static struct phyd_job mutant(uint64_t *random)
{
    struct phyd_job job = examples[awgn_random(random) % UPLOAD];
    for (uint64_t changes = 1 + awgn_random(random) % 3; changes; changes--) {
        uint64_t bits = awgn_random(random);
        job.parameters[bits % 44] = (uint8_t)(bits >> 8) >> (bits >> 16) % 8;
    }
    return job;
}

/* Its input ends the arena and its weights fill their allocation, so AddressSanitizer sees a read
 * past either. */
static void run_within_spans(struct job_runner *runner, struct phyd_job job,
                             struct phyd_sizes sizes)
{
    enum {
        GUARD = 64
    };
    job.output = (struct phyd_span){GUARD, sizes.output_bytes};
    job.input = (struct phyd_span){(sizes.output_bytes / GUARD + 3) * GUARD, sizes.input_bytes};
    size_t bytes = job.input.offset + job.input.bytes;
    uint8_t *arena = memset(zeroed(bytes), PATTERN, bytes);
    uint8_t *before = memset(zeroed(bytes), PATTERN, bytes);
    struct phyd_weights upload = {.ports = job.beamform.ports,
                                  .antennas = job.beamform.antennas,
                                  .groups = (uint16_t)((job.beamform.subcarriers + 6) / 7),
                                  .group_subcarriers = 7};
    uint64_t weight_bytes =
        signal_needs_weights(&job, &upload.id) ? signal_weights_bytes(&upload) : 0;
    void *values = zeroed(weight_bytes);
    struct phyd_job sent = {
        .kind = PHYD_WEIGHTS_UPLOAD, .input.bytes = weight_bytes, .weights = upload};
    if (weight_bytes)
        assert_int_equal(job_run(runner, &sent, values, weight_bytes).status, PHYD_OK);

    assert_int_equal(job_run(runner, &job, arena, bytes).status, PHYD_OK);
    job_run(runner, &(struct phyd_job){.kind = PHYD_WEIGHTS_RELEASE, .weights.id = upload.id}, NULL,
            0);
    memset(arena + job.output.offset, PATTERN, job.output.bytes);
    assert_int_equal(first_difference(before, arena, bytes), bytes);
    free(values);
    free(before);
    free(arena);
}

static void a_mutant_is_refused_or_keeps_to_its_spans(void **state)
{
    (void)state;
    struct job_runner runner;
    assert_true(job_runner_open(&runner, 0, 4 << 20));
    uint64_t random = 1;
    unsigned ran = 0, refused = 0;
    for (unsigned i = 0; i < 20000; i++) {
        struct phyd_job job = mutant(&random);
        struct phyd_sizes sizes;
        enum phyd_field field = phyd_job_sizes(&job, &sizes);
        if (field) {
            assert_int_equal(phyd_job_check(&job, ARENA_BYTES), field);
            refused++;
        } else if (sizes.input_bytes + sizes.output_bytes < ARENA_BYTES) {
            run_within_spans(&runner, job, sizes);
            ran++;
        }
    }
    assert_true(ran > 1000 && refused > 1000);
    job_runner_close(&runner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_hold_whole_samples_in_the_arena),
        cmocka_unit_test(every_reserved_byte_must_be_zero),
        cmocka_unit_test(fields_of_an_fft),
        cmocka_unit_test(fields_of_beamforming),
        cmocka_unit_test(fields_of_an_upload),
        cmocka_unit_test(fields_of_ofdm),
        cmocka_unit_test(a_mutant_is_refused_or_keeps_to_its_spans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
