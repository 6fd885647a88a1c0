/* Sample blocks that are not part of this repository. */
#include "test/support/phyctl.h"

#define QPSK "--bg 2 --qm 2 --layers 1 --coded-bits 864 --iterations 8 "

static void assert_payload_is(const char *hex_file)
{
    char *sent = get_file(hex_file, NULL);
    sent[strcspn(sent, "\n")] = '\0';
    assert_text_at(phyctl_json(0, 1), "payload", sent);
    free(sent);
}

static void a_matrix_from_scipy_decodes(void **state)
{
    (void)state;
    phyctl(0, "replay --json --tbs 56 " QPSK "--rv 0,2 reports/fortran-npy/llrs.npy");
    assert_payload_is("reports/fortran-npy/sent.hex");
    assert_contains(phyctl_out, "RRCSetupRequest");
}

static void a_downlink_block_gets_no_identity(void **state)
{
    (void)state;
    phyctl(0, "replay --json --tbs 128 " QPSK "--rv 0 reports/downlink-block/llrs.npy");
    assert_payload_is("reports/downlink-block/sent.hex");
    assert_null(strstr(phyctl_out, "\"fields\""));
    phyctl(0, "replay --tbs 128 " QPSK "--rv 0 reports/downlink-block/llrs.npy");
    assert_contains(phyctl_out, "not an uplink MAC PDU");
    assert_null(strstr(phyctl_out, "RRC"));
}

static const json_t *replay_msg3(const char *verdict, const char *name)
{
    phyctl(1,
           "replay --json --tbs 288 --bg 2 --qm 2 --layers 1 --coded-bits 1920 --rv 0,2,3,1 "
           "--iterations 8 reports/%s/llrs.npy",
           name);
    assert_text_at(phyctl_json(0, 1), "verdict", verdict);
    return phyctl_json(0, 1);
}

static void a_radio_s_faults_stay_open(void **state)
{
    (void)state;
    assert_mentions(replay_msg3("too-weak", "timing-error"), "advice", "timing error");
    const json_t *result = replay_msg3("not-demodulated", "frequency-error");
    assert_text_at(result, "pattern", "by-symbol");
    assert_mentions(result, "advice", "Check the frequency");
    assert_payload_is("reports/frequency-error/sent.hex");
}

static void uci_is_named(void **state)
{
    (void)state;
    phyctl(1, "replay --json --tbs 88 --bg 2 --qm 2 --layers 1 --coded-bits 792 --rv 0 "
              "--iterations 8 reports/uci-on-msg3/llrs.npy");
    assert_text_at(phyctl_json(0, 1), "verdict", "undetermined");
    assert_mentions(phyctl_json(0, 1), "advice", "UCI");
}

static void a_lone_round_asks_for_another(void **state)
{
    (void)state;
    phyctl(1, "replay --json --tbs 640 --bg 2 --qm 2 --layers 1 --coded-bits 1728 --rv 2 "
              "--iterations 8 reports/lone-rv/llrs.npy");
    assert_contains(phyctl_out, "rv 2, which can't decode alone at any SNR");
    assert_mentions(phyctl_json(0, 1), "advice", "rv 0 or 3");
}

int main(void)
{
    const char *folder = test_shared_folder("samples/reports", "the sample blocks");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matrix_from_scipy_decodes),
        cmocka_unit_test(a_downlink_block_gets_no_identity),
        cmocka_unit_test(a_radio_s_faults_stay_open),
        cmocka_unit_test(uci_is_named),
        cmocka_unit_test(a_lone_round_asks_for_another),
    };
    phyd = test_daemon_start(NULL);
    put_link("reports", folder);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
