/* Logs of gNBs in which Msg3 failed, which are not part of this repository. */
#include "test/integration/cli/log_scene.h"

static void assert_attempt(const json_t *attempt, int rnti, const char *outcome, const char *slots)
{
    assert_int_at(attempt, "rnti", rnti);
    assert_text_at(attempt, "outcome", outcome);
    const json_t *array = json_object_get(attempt, "msg3_slots");
    char found[128] = "";
    for (size_t i = 0; i < json_array_size(array); i++)
        snprintf(found + strlen(found), sizeof found - strlen(found), "%g.%g ",
                 number_at(json_array_get(array, i), "frame"),
                 number_at(json_array_get(array, i), "slot"));
    assert_string_equal(found, slots);
}

static void the_log_of_2023_has_one_attempt(void **state)
{
    (void)state;
    phyctl(1, NO_DAEMON "replay --json --log samples/gnb-msg3-failure.log");
    assert_attempt(phyctl_json(0, 1), 0x43f7, "failed-at-msg3", "256.17 257.17 258.17 259.17 ");
}

static void the_log_of_2025_has_nine(void **state)
{
    (void)state;
    phyctl(1, NO_DAEMON "replay --json --log samples/gnb-msg3-failure-2025.log");
    assert_attempt(phyctl_json(0, 9), 0x74df, "failed-at-msg3", "248.19 249.17 250.17 251.17 ");
    assert_attempt(phyctl_json(5, 9), 0x65ee, "failed-at-msg3", "308.19 309.19 310.17 311.17 ");
    assert_attempt(phyctl_json(6, 9), 0x359d, "no-msg2", "");
    assert_attempt(phyctl_json(7, 9), 0xfe28, "no-msg2", "");
    assert_true(json_is_null(json_object_get(phyctl_json(8, 9), "verdict")));
    assert_float_equal(number_at(phyctl_json(0, 9), "log_uptime_s"), 3285.316522, 1e-3);
}

/* In `causes` each attempt has a letter: F for false-prach, - for no-msg2, + for a success, and C
 * for the cell's. The conclusion's advice must hold `advice`, which leads to the true cause. */
static void real_faults_get_their_causes(void **state)
{
    (void)state;
    static const struct {
        const char *name, *causes, *cause, *advice;
    } samples[] = {
        {"good", "F+", "none", ""},
        {"late-200", "FCCFFCCF", "not-demodulated", "timing"},
        {"late-300", "FCCCCCCCCCC", "not-demodulated", "timing"},
        {"cfo-3k", "FCCCCC", "not-demodulated", "frequency"},
        {"native-gain36", "FCCCFFFCCFFF", "not-demodulated", "gain"},
        {"weak-minus7dB-lowdtx", "FCC-C?CC?", "too-weak", "power"},
        {"dtx-threshold", "CCCC-CCCCC", "dtx-threshold", "Set pusch_dtx_threshold back"},
        {"tone", "FFFFFFFFFFFFFFFFFFFFFFF", "false-prach", "interferer"},
        {"native-offset-600", "FCCCCCCCCCC", "rar-not-taken", "past the PRACH's zone"},
        {"min-grant-20", "CCCCC-CCCC", "msg3-rule", "prbs = 20"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const char *name = samples[i].name;
        unsigned count = (unsigned)strlen(samples[i].causes);
        phyctl(
            strcmp(samples[i].cause, "none") != 0,
            "PHYD_SOCKET=none replay --json --log samples/oai/%s/gnb.log samples/oai/%s/captures",
            name, name);
        for (unsigned line = 0; line < count; line++) {
            const char *cause = text_at(phyctl_json(line, count), "cause");
            char letter = samples[i].causes[line];
            const char *wanted = letter == 'F'   ? "false-prach"
                                 : letter == '-' ? "no-msg2"
                                 : letter == '?' ? "no-signal too-weak"
                                                 : samples[i].cause;
            if (!strstr(wanted, cause))
                fail_msg("%s: attempt %u is %s, and not %s", name, line + 1, cause, wanted);
        }
        assert_conclusion(count, samples[i].cause);
        assert_says(count - 1, count, "conclusion/advice", samples[i].advice);
    }
    phyctl(0, NO_DAEMON "replay --log samples/oai/good/gnb.log");
    assert_contains(phyctl_out, "The cell works");
}

static void replay_report(const char *name)
{
    phyctl(1,
           NO_DAEMON "replay --json --log samples/reports/%s/gnb.log "
                     "samples/reports/%s/captures",
           name, name);
}

static void assert_reported(const json_t *attempt, int rnti, const char *slots, const char *verdict)
{
    assert_attempt(attempt, rnti, strcmp(verdict, "decodes") == 0 ? "succeeded" : "failed-at-msg3",
                   slots);
    assert_text_at(attempt, "verdict", verdict);
}

static void the_logs_after_public_reports_are_read(void **state)
{
    (void)state;
    replay_report("log-2026-cell-id");
    assert_reported(phyctl_json(0, 2), 0x3c5e, "141.17 142.17 143.17 144.17 ", "too-weak");
    assert_reported(phyctl_json(1, 2), 0x81d2, "153.17 154.17 155.17 156.17 ", "no-signal");
    replay_report("log-2024-process-index");
    assert_reported(phyctl_json(0, 2), 0x6a10, "301.17 304.17 305.17 306.17 ", "decodes");
    assert_reported(phyctl_json(1, 2), 0x9f33, "302.18 303.18 304.18 305.18 ", "no-signal");
    replay_report("log-geo-satellite");
    assert_reported(phyctl_json(0, 1), 0x72ac, "249.8 299.0 348.2 397.4 ", "too-weak");
    phyctl(1, NO_DAEMON "replay --json --log samples/reports/log-ocudu/gnb.log");
    assert_reported(phyctl_json(0, 2), 0x4601, "210.17 211.17 212.17 213.17 214.17 ", "no-signal");
    assert_reported(phyctl_json(1, 2), 0x4602, "230.17 ", "decodes");
}

int main(void)
{
    const char *folder = test_shared_folder("samples", "the sample gNB logs");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_log_of_2023_has_one_attempt),
        cmocka_unit_test(the_log_of_2025_has_nine),
        cmocka_unit_test(the_logs_after_public_reports_are_read),
        cmocka_unit_test(real_faults_get_their_causes),
    };
    phyd = test_daemon_start(NULL);
    put_link("samples", folder);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
