/* phyctl prach, on files and on its own simulation. */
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
    prach_add_noise(&prach, 1, &air.random, samples);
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
    prach_add_noise(&prach, 1, &air.random, samples);
    prach_add_preamble(&prach, 40, 1, &air, samples);
    put_npy_file("long.npy", "<c8", false, "(2, 839)", samples, sizeof samples);
    put_text("long.json", "{\"format\": 0, " ROOT_AND_ZONE "}");
    phyctl(0, "prach --occasion long.json long.npy --json");
    assert_int_at(phyctl_json(0, 1), "preambles/0/index", 40);
}

static void it_counts_misses_and_false_alarms(void **state)
{
    (void)state;
    phyctl(0, "prach --occasion a2.json --simulate --false-alarms 0.1 --occasions 500 --json");
    assert_in_range(number_at(phyctl_json(0, 1), "false_alarms"), 20, 55);
    phyctl(0, "prach --occasion a2.json --simulate --snr -25 --occasions 20 --json");
    assert_int_at(phyctl_json(0, 1), "missed", 20);
    phyctl(0, "prach --local --occasion a2.json --simulate --snr 0 --occasions 20 --antennas 4 "
              "--channel TDLC300-100 --delay-us 2 --cfo-hz 400");
    assert_contains(phyctl_out, "missed        0 of 20");
    phyctl(0,
           "prach --occasion a2.json --simulate --snr 0 --occasions 1 --channel tdla30-70 --json");
    assert_text_at(phyctl_json(0, 1), "channel", "TDLA30-70");
}

/* As replay exports it. */
static void the_occasion_may_set_the_threshold(void **state)
{
    (void)state;
    put_text("lax.json", "{\"format\": \"A2\", \"prach_scs_hz\": 30000, \"false_alarms\": 0.1, "
                         "\"max_cfo_hz\": 0, " ROOT_AND_ZONE "}");
    phyctl(0, "prach --local --occasion lax.json --simulate --occasions 500 --json");
    assert_in_range(number_at(phyctl_json(0, 1), "false_alarms"), 20, 55);
    phyctl(0, "prach --local --occasion lax.json --simulate --false-alarms 1e-9 --json");
    assert_int_at(phyctl_json(0, 1), "false_alarms", 0);
    put_text("lax.json", "{\"format\": \"0\", \"false_alarms\": \"1%\", " ROOT_AND_ZONE "}");
    phyctl_refuses("prach --occasion lax.json --simulate", "false_alarms is \"1%\", but must");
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
        {"--occasion a2.json two.npy --snr 3", "--snr goes with --simulate"},
        {"--occasion no_scs.json two.npy", "prach_scs_hz"},
        {"--occasion d1.json two.npy", "format"},
        {"--occasion set.json two.npy", "restricted_set"},
        {"--occasion long.json two.npy", "the format is 0"},
    };
    phyctl_refuses_each("prach ", cases, COUNT_OF(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_lists_the_preambles),
        cmocka_unit_test(a_single_symbol_needs_no_axis),
        cmocka_unit_test(it_counts_misses_and_false_alarms),
        cmocka_unit_test(the_occasion_may_set_the_threshold),
        cmocka_unit_test(bad_input_names_the_fault),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, put_inputs, rig_stop_daemon);
}
