/* phyctl prach, and phyctl bler --occasion. */
#include "kernels/prach/transmit.h"
#include "test/support/phyctl.h"
#include "test/support/sample_files.h"

#define ROOT_AND_ZONE "\"root_sequence_index\": 22, \"zero_correlation_zone\": 11"

static int put_inputs(void **state)
{
    (void)state;
    static struct sample samples[PRACH_MOST_SAMPLES];
    struct phyd_prach prach = {.grid.antennas = 2,
                               .format = PHYD_PRACH_A2,
                               .scs_hz = 30000,
                               .root_sequence_index = 22,
                               .zero_correlation_zone = 11};
    struct fading air = {.random = 3, .delay_us = 2.6F};
    size_t bytes = prach_samples(&prach) * sizeof *samples;
    fading_add_noise(&air, 1, samples, prach_samples(&prach));
    put_npy_file("noise.npy", "<c8", false, "(2, 4, 139)", samples, bytes);
    prach_add_preamble(&prach, 60, 1, &air, samples);
    prach_add_preamble(&prach, 9, 0.5F, &air, samples);
    put_npy_file("two.npy", "<c8", false, "(2, 4, 139)", samples, bytes);
    put_file("two.cf32", samples, bytes);
    put_text("a2.json", "{\"format\": \"A2\", \"prach_scs_hz\": 30000, " ROOT_AND_ZONE "}");
    return 0;
}

static void it_lists_the_preambles(void **state)
{
    (void)state;
    phyctl(0, "prach --occasion a2.json two.npy --json");
    json_t *result = phyctl_json(0, 1);
    assert_int_equal(length_at(result, "preambles"), 2);
    assert_int_at(result, "preambles/0/index", 9);
    assert_int_at(result, "preambles/1/index", 60);
    assert_int_at(result, "preambles/1/timing_advance", 10);
    assert_float_equal(number_at(result, "preambles/0/delay_us"), 2.6, 0.05);
    assert_float_equal(number_at(result, "preambles/0/snr_db"), -6, 1);
    phyctl(0, NO_DAEMON "prach --local --occasion a2.json two.cf32");
    assert_contains(phyctl_out, "preamble 60: delay 2.6");
    assert_contains(phyctl_out, "read two.cf32 as 2 antennas");
    phyctl(0, "prach --occasion a2.json noise.npy --json");
    assert_int_equal(length_at(phyctl_json(0, 1), "preambles"), 0);
}

static void a_single_symbol_needs_no_axis(void **state)
{
    (void)state;
    static struct sample samples[2 * 839];
    struct phyd_prach prach = {.grid.antennas = 2,
                               .format = PHYD_PRACH_0,
                               .scs_hz = 1250,
                               .root_sequence_index = 22,
                               .zero_correlation_zone = 11};
    struct fading air = {.random = 3};
    fading_add_noise(&air, 1, samples, prach_samples(&prach));
    prach_add_preamble(&prach, 40, 1, &air, samples);
    put_npy_file("long.npy", "<c8", false, "(2, 839)", samples, sizeof samples);
    put_text("long.json", "{\"format\": 0, " ROOT_AND_ZONE "}");
    phyctl(0, "prach --occasion long.json long.npy --json");
    assert_int_at(phyctl_json(0, 1), "preambles/0/index", 40);
}

static void bler_counts_misses_and_false_alarms(void **state)
{
    (void)state;
    phyctl(0, "bler --occasion a2.json --noise-only --false-alarms 0.1 --blocks 500 --json");
    double alarms = number_at(phyctl_json(0, 1), "points/0/errors");
    assert_in_range(alarms, 20, 55);
    phyctl(0, "bler --occasion a2.json --noise-only --false-alarms 0.1 --blocks 500 --json --local "
              "--threads 3");
    assert_int_at(phyctl_json(0, 1), "points/0/false_alarms", alarms);

    phyctl(0, "bler --occasion a2.json --snr -35,0 --blocks 20 --antennas 4 --channel tdlc300-100 "
              "--delay-us 2 --cfo-hz 400 --json");
    const json_t *curve = phyctl_json(0, 1);
    assert_members(curve, "{'prach_format': 'A2', 'antennas': 4, 'channel': 'TDLC300-100'}");
    assert_int_at(curve, "points/0/errors", 20);
    assert_int_at(curve, "points/1/errors", 0);
    assert_true(number_at(curve, "points/1/delay_error_us") < 0.5);

    phyctl(1, "bler --occasion a2.json --cfo-hz 30000");
    assert_contains(phyctl_err, "preambles are missed even at 70 dB");
}

static void bler_finds_the_curve_and_draws_it(void **state)
{
    (void)state;
    phyctl(0, "bler --local --occasion a2.json --delay-us 2 --errors 20 --down-to 0.1 --json");
    assert_float_equal(number_at(phyctl_json(0, 1), "snr_db_at_10_percent"), -13.3, 1);
    put_text("curve.json", phyctl_out);
    phyctl(0, "bler curve.json -o curve.svg");
    char *svg = get_file("curve.svg", NULL);
    assert_contains(svg, "Missed-detection rate");
    assert_contains(svg, "Format A2 at 30 kHz, zone 11, 1 antenna, AWGN, up to +2 us");
    free(svg);
}

/* As replay exports it. */
static void the_occasion_may_set_the_threshold(void **state)
{
    (void)state;
    put_text("lax.json", "{\"format\": \"A2\", \"prach_scs_hz\": 30000, \"false_alarms\": 0.1, "
                         "\"max_cfo_hz\": 0, " ROOT_AND_ZONE "}");
    phyctl(0, "bler --local --occasion lax.json --noise-only --blocks 500 --json");
    assert_in_range(number_at(phyctl_json(0, 1), "points/0/errors"), 20, 55);
    phyctl(0,
           "bler --local --occasion lax.json --noise-only --blocks 500 --false-alarms 1e-9 --json");
    assert_int_at(phyctl_json(0, 1), "points/0/errors", 0);
    put_text("lax.json", "{\"format\": \"0\", \"false_alarms\": \"1%\", " ROOT_AND_ZONE "}");
    phyctl_refuses("prach --occasion lax.json two.npy", "false_alarms is \"1%\", but must");
}

static void bad_input_names_the_fault(void **state)
{
    (void)state;
    put_text("no_scs.json", "{\"format\": \"A2\", " ROOT_AND_ZONE "}");
    put_text("long.json", "{\"format\": \"0\", " ROOT_AND_ZONE "}");
    put_text("d1.json", "{\"format\": \"D1\", " ROOT_AND_ZONE "}");
    put_text("set.json",
             "{\"format\": \"A2\", \"prach_scs_hz\": 15000, \"restricted_set\": 1, " ROOT_AND_ZONE
             "}");
    const char *const cases[][2] = {
        {"two.npy", "--occasion"},
        {"--occasion a2.json", "one IQ file"},
        {"--occasion no_scs.json two.npy", "prach_scs_hz"},
        {"--occasion d1.json two.npy", "format"},
        {"--occasion set.json two.npy", "restricted_set"},
        {"--occasion long.json two.npy", "the format is 0"},
    };
    phyctl_refuses_each("prach ", cases, COUNT_OF(cases));
    const char *const bler_cases[][2] = {
        {"--occasion no_scs.json", "prach_scs_hz"},
        {"--occasion a2.json --grant a2.json", "leave out --grant"},
        {"--occasion a2.json --effort deep", "leave out --effort"},
        {"--occasion a2.json --tbs 56", "leave out --tbs"},
        {"--grant a2.json --false-alarms 0.1", "--false-alarms goes with --occasion"},
    };
    phyctl_refuses_each("bler ", bler_cases, COUNT_OF(bler_cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_lists_the_preambles),
        cmocka_unit_test(a_single_symbol_needs_no_axis),
        cmocka_unit_test(bler_counts_misses_and_false_alarms),
        cmocka_unit_test(bler_finds_the_curve_and_draws_it),
        cmocka_unit_test(the_occasion_may_set_the_threshold),
        cmocka_unit_test(bad_input_names_the_fault),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, put_inputs, rig_stop_daemon);
}
