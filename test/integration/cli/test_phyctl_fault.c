/* From a Msg3 that fails on a daemon with an injected fault, through its capture, to the proof. */
#include "test/support/phyctl.h"

#define PAYLOAD "34174b2e91c8a63f00000000000000000000000000000000000000000000000000000000"

enum {
    ROUNDS = 4
};

static void restart_with_fault(const char *client)
{
    phyd->faulty_client = client;
    test_daemon_restart(phyd);
}

static double captures_written(void)
{
    phyctl(0, "record --flush");
    phyctl(0, "status --json");
    return number_at(phyctl_json(0, 1), "recorder/written");
}

static void a_sound_daemon_has_no_fault_to_show(void **state)
{
    (void)state;
    phyctl(1, "demo --failing-msg3");
    assert_contains(phyctl_err, "--inject-fault demo-gnb");
    phyctl_refuses("replay", "nothing to replay");
}

static void replay_proves_the_fault_and_recovers_the_payload(void **state)
{
    (void)state;
    static const int rvs[ROUNDS] = {0, 2, 3, 1};
    restart_with_fault("demo-gnb");
    phyctl(0, "demo --json --failing-msg3");
    assert_text_at(phyctl_json(ROUNDS - 1, ROUNDS), "sent", PAYLOAD);
    assert_int_equal(captures_written(), 1);

    phyctl(1, "replay --json --client demo-gnb --since 1h");
    const json_t *result = phyctl_json(0, 1);
    assert_text_at(result, "verdict", "accelerator-fault");
    assert_text_at(result, "payload", PAYLOAD);
    assert_int_at(result, "capture/rnti", 0x43f7);
    assert_text_at(result, "daemon_rerun/comparison", "agrees");
    for (int i = 0; i < ROUNDS; i++) {
        const json_t *round = json_array_get(json_object_get(result, "rounds"), (size_t)i);
        assert_int_at(round, "rv", rvs[i]);
        assert_int_at(round, "frame", 256 + i);
        assert_int_at(round, "slot", 17);
        assert_text_at(round, "recorded/status", "crc-failed");
        assert_text_at(round, "comparison", "differs");
    }
    phyctl(1, "replay");
    assert_contains(phyctl_out, "RRCSetupRequest");
}

static void reruns_are_not_captured(void **state)
{
    (void)state;
    put_sparse_file("zeros.i8", MSG3_CODED_BITS);
    phyctl(0, "record all");
    double before = captures_written();
    phyctl(1, "replay " MSG3_CODING " --rv 0 zeros.i8");
    assert_contains(phyctl_out, "agrees with the CPU kernels");
    assert_int_equal(captures_written(), before);
}

static void a_daemon_that_is_faulty_now_is_caught(void **state)
{
    (void)state;
    put_clean_llrs("good.i8", msg3_codeword);
    restart_with_fault("phyctl");
    phyctl(1, "replay --json " MSG3_CODING " --rv 0 good.i8");
    assert_text_at(phyctl_json(0, 1), "verdict", "accelerator-fault");
    assert_text_at(phyctl_json(0, 1), "payload", "2101c54fd1d01a");
    assert_contains(phyctl_out, "The running daemon");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_daemon_has_no_fault_to_show),
        cmocka_unit_test(replay_proves_the_fault_and_recovers_the_payload),
        cmocka_unit_test(reruns_are_not_captured),
        cmocka_unit_test(a_daemon_that_is_faulty_now_is_caught),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
