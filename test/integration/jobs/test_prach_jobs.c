/* PRACH jobs through a real daemon: the formats of their input, and their captures. */
#include "kernels/prach/transmit.h"
#include "proto/grid_layout.h"
#include "test/support/recording.h"

enum {
    ANTENNAS = 2,
    SYMBOLS = 12,
    GUARD_SUBCARRIERS = 2,
    SUBCARRIERS = 144,
    BFP_EXPONENT = 4,
    SENT = 41,
};

static const struct phyd_prach b4 = {.grid.antennas = ANTENNAS,
                                     .format = PHYD_PRACH_B4,
                                     .scs_hz = 30000,
                                     .root_sequence_index = 70,
                                     .zero_correlation_zone = 12,
                                     .first_subcarrier = GUARD_SUBCARRIERS,
                                     .numerology = 1};

static void put_mantissa(uint8_t *prb, unsigned index, float value)
{
    unsigned bits = ((unsigned)lrintf(value / (1 << BFP_EXPONENT)) & 0x1ff) << (7 - index * 9 % 8);
    prb[0] = BFP_EXPONENT;
    prb[1 + index * 9 / 8] |= bits >> 8;
    prb[2 + index * 9 / 8] |= bits & 0xff;
}

static void put_sample(uint8_t *symbol, unsigned format, size_t k, struct sample value)
{
    unsigned clipped = 0;
    uint32_t parts[2];
    memcpy(parts, &value, sizeof parts);
    if (format == PHYD_BFP9) {
        uint8_t *prb = symbol + k / NR_PRB_SUBCARRIERS * BFP9_PRB_BYTES;
        put_mantissa(prb, k % NR_PRB_SUBCARRIERS * 2, value.i);
        put_mantissa(prb, k % NR_PRB_SUBCARRIERS * 2 + 1, value.q);
    } else if (format == PHYD_CBF16) {
        ((uint32_t *)symbol)[k] = parts[0] >> 16 | (parts[1] & 0xffff0000);
    } else {
        sample_store(symbol, format, k, value, &clipped);
    }
}

/* With the antennas inside the symbols, and guard subcarriers, as a fronthaul has them. */
static struct phyd_job occasion(struct rig *rig, unsigned format, float amplitude)
{
    static struct sample samples[PRACH_MOST_SAMPLES];
    struct fading air = {.random = 7, .delay_us = 2.6F};
    memset(samples, 0, sizeof samples);
    fading_add_noise(&air, 1000, samples, prach_samples(&b4));
    prach_add_preamble(&b4, SENT, amplitude, &air, samples);

    struct phyd_job job = {.kind = PHYD_PRACH, .job_class = PHYD_CLASS_URGENT, .prach = b4};
    size_t stride = SUBCARRIERS * sizeof(struct sample);
    job.prach.grid = (struct phyd_grid){stride, ANTENNAS * stride, format, ANTENNAS, 0};
    job.input = rig_take(rig, stride * ANTENNAS * SYMBOLS, sizeof(struct sample));
    job.output = rig_take(rig, PHYD_PRACH_PREAMBLES * sizeof(struct phyd_preamble), 4);
    uint8_t *input = memset(rig_at(rig, job.input), 0, job.input.bytes);
    for (size_t n = 0; n < prach_samples(&b4); n++) {
        size_t row = n / NR_PRACH_SHORT;
        put_sample(input + (row % SYMBOLS * ANTENNAS + row / SYMBOLS) * stride, format,
                   GUARD_SUBCARRIERS + n % NR_PRACH_SHORT, samples[n]);
    }
    return job;
}

static void every_format_of_samples_gives_the_preamble(void **state)
{
    struct rig *rig = *state;
    for (unsigned format = PHYD_CS16; format <= PHYD_BFP9; format++) {
        struct phyd_job job = occasion(rig, format, 500);
        job.flags = PHYD_JOB_UNRECORDED;
        struct phyd_completion done = rig_expect(rig, &job, PHYD_OK);
        const struct phyd_preamble *preambles = rig_at(rig, job.output);
        assert_int_equal(done.backend, test_backend());
        assert_int_equal(done.prach.found, UINT64_C(1) << SENT);
        assert_float_equal(done.prach.noise_power, 1e6, 1e5);
        assert_int_equal(preambles[0].index, SENT);
        assert_int_equal(preambles[0].timing_advance, 10);
        assert_float_equal(preambles[0].power, 25e4, 5e4);
        assert_memory_equal(&preambles[1], &(struct phyd_preamble){0}, sizeof *preambles);
    }
}

static void an_impossible_occasion_is_invalid(void **state)
{
    struct phyd_job job = occasion(*state, PHYD_CS16, 500);
    job.prach.restricted_set = PHYD_RESTRICTED_A;
    assert_string_equal(phyd_field_name(rig_expect(*state, &job, PHYD_INVALID).field),
                        "restricted_set");
}

static void a_detection_is_captured_and_compared(void **state)
{
    struct rig *rig = *state;
    struct phyd_job empty = occasion(rig, PHYD_CS16, 0), job = occasion(rig, PHYD_CS16, 500);
    assert_int_equal(rig_expect(rig, &empty, PHYD_OK).prach.preambles, 0);
    rig_expect(rig, &job, PHYD_OK);
    struct capture capture = *recording_take_one(rig, phyd->captures);
    assert_rerun(&capture, "A");

    struct phyd_preamble changed[PHYD_PRACH_PREAMBLES];
    memcpy(changed, rig_at(rig, job.output), sizeof changed);
    capture.rounds->sections[JOB_OUTPUT].data = (const uint8_t *)changed;
    changed->delay_us += 0.01F;
    assert_rerun(&capture, "A");
    changed->delay_us += 0.2F;
    assert_rerun(&capture, "D");
    capture.rounds->completion.prach.found = 0;
    assert_rerun(&capture, "D");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_format_of_samples_gives_the_preamble),
        RIG_TEST(an_impossible_occasion_is_invalid),
        RIG_TEST(a_detection_is_captured_and_compared),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
