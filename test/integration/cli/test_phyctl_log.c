/* phyctl replay --log, against indexes that are written here, so that every case can be staged. */
#include "kernels/awgn/awgn.h"
#include "test/integration/cli/log_scene.h"

/* Stages one attempt in the minute after `ms`, in which NORTH is connected at the start and end.
 * The same slots are in use one wrap of the frames before it. */
static const char *put_random_case(uint64_t ms, uint64_t *random)
{
    uint64_t at = ms + 20000 + awgn_random(random) % 2000 * FRAME_MS;
    unsigned rnti = 1 + awgn_random(random) % 0xffef, kind = awgn_random(random) % 8;
    unsigned some_rounds = 1 + awgn_random(random) % ALL_ROUNDS;
    put_chain(at - WRAP_MS, NORTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    put_attempt(at, rnti, 4, kind == 0);
    switch (kind) {
    case 0:
        put_chain(at, NORTH, some_rounds | 8, PHYD_OK);
        return "decodes";
    case 1:
        put_chain(at, NORTH, some_rounds, PHYD_CRC_FAILED);
        return "not-captured";
    case 2:
        put_chain(at, NORTH, some_rounds, PHYD_CRC_FAILED);
        put_chain(at, NORTH, ALL_ROUNDS, PHYD_CRC_FAILED);
        return __builtin_popcount(some_rounds) > 1 ? "ambiguous" : "not-captured";
    case 3:
        put_event(at + 15, CAPTURE_INDEX_TICK, 0);
        put_start(at + 25, NORTH);
        return "index-gap";
    case 4:
        put_event(at - 100, CAPTURE_INDEX_LEFT, NORTH);
        put_start(at - 100, PHYCTL);
        put_event(at + 100, CAPTURE_INDEX_CONNECTED, NORTH);
        return "no-client";
    case 5:
        put_jobs(at, NORTH, some_rounds,
                 (struct capture_index_summary){.job_flags = PHYD_JOB_HAS_SLOT | PHYD_JOB_HAS_RNTI,
                                                .rnti = rnti + 1,
                                                .status = PHYD_CRC_FAILED});
        return "not-submitted";
    default:
        put_chain(at + 4 * FRAME_MS, NORTH, some_rounds, PHYD_OK);
        return "not-submitted";
    }
}

static void random_cases_get_their_verdicts(void **state)
{
    (void)state;
    uint64_t random = 5;
    for (enum stamp stamp = UPTIME_STAMP; stamp <= DAY_STAMP; stamp++) {
        char *expected;
        FILE *stream = open_memstream(&expected, &(size_t){0});
        unsigned not_submitted = 0;
        uint64_t ms = 0;
        open_scene(stamp);
        put_start(ms, NORTH);
        for (int i = 0; i < 300; i++, ms += 60000) {
            const char *result = put_random_case(ms, &random);
            not_submitted += strcmp(result, "not-submitted") == 0;
            fprintf(stream, "%s ", result);
        }
        close_scene_at(ms);
        fclose(stream);

        assert_true(not_submitted >= 50);
        assert_results("", 1, expected);
        free(expected);
    }
}

static void a_log_without_times_says_what_was_assumed(void **state)
{
    (void)state;
    open_north(NO_STAMP);
    put_attempt(2000, 0xa1, 4, false);
    put_attempt(3000, 0xb2, 2, true);
    put_chain(3000, NORTH, 3, PHYD_OK);
    put_attempt(4000, 0xc3, 4, false);
    put_chain(4000 + WRAP_MS, NORTH, 1, PHYD_OK);
    put_event(60000, CAPTURE_INDEX_LEFT, NORTH);
    close_scene();

    assert_results("", 1, "not-submitted decodes mismatch ");
    phyctl(1, "TZ=UTC replay --log gnb.log .");
    assert_contains(phyctl_out, "TC-RNTI 0x00a1, failed at Msg3\n  Msg3 slots 200.17, 201.17, ");
    assert_contains(phyctl_out,
                    "connected: between\n             2023-11-14 22:13:21.000 +0000 and "
                    "2023-11-14 22:14:20.000 +0000");
    assert_contains(phyctl_out, "pusch_dtx_threshold");
    assert_contains(phyctl_out, "Msg3 rule");
    assert_contains(phyctl_out, "fallback");
    assert_contains(phyctl_out, "rests on frames, slots and the order");
    assert_contains(phyctl_out, "3 attempts\n      1  decodes\n      1  not-submitted\n");
}

static void without_times_any_gap_counts_unless_since_leaves_it_out(void **state)
{
    (void)state;
    open_north(NO_STAMP);
    put_event(5000, CAPTURE_INDEX_TICK, 0);
    put_start(30000, NORTH);
    put_attempt(50000, 0xa1, 4, false);
    close_scene_at(60000);

    assert_results("", 1, "index-gap ");
    assert_results("--since 2023-11-14T22:14:00", 1, "not-submitted ");
    assert_results("--since 2023-11-14T22:14:00 --client west", 1, "no-client ");
}

static void client_and_since_settle_an_ambiguous_join(void **state)
{
    (void)state;
    open_north(NO_STAMP);
    put_event(1000, CAPTURE_INDEX_CONNECTED, SOUTH);
    put_attempt(2000, 0xa1, 4, false);
    put_chain(2000, NORTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    put_chain(2000 + 5 * WRAP_MS, SOUTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    fputs("[PHYD] socket /run/phyd/0.sock, cell north, timeout 2000 us\n", scene.log);
    put_attempt(60000, 0xb2, 4, false);
    put_chain(60000, NORTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    put_chain(60000, SOUTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    close_scene();

    assert_results("", 1, "ambiguous not-captured ");
    assert_int_equal(length_at(phyctl_json(0, 2), "candidates"), 2);
    assert_text_at(phyctl_json(0, 2), "candidates/1/client", "south\x1b");
    assert_results("--client north", 1, "not-captured not-captured ");
    assert_results("--since 2023-11-14T22:14:00", 1, "not-captured not-captured ");
    phyctl(1, "replay --log gnb.log .");
    assert_contains(phyctl_out, "candidate  client 'south\\x1b'");
}

static void attempts_may_share_a_slot(void **state)
{
    (void)state;
    open_north(UPTIME_STAMP);
    /* Their outcomes tell these apart. */
    put_attempt(2000, 0xa1, 4, false);
    put_attempt(2000, 0xa2, 1, true);
    put_attempt(2000, 0xa3, 2, true);
    put_chain(2000, NORTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    put_chain(2000, NORTH, 1, PHYD_OK);
    /* Nothing tells whose this chain is. */
    put_attempt(3000, 0xb1, 4, false);
    put_attempt(3000, 0xb2, 4, false);
    put_chain(3000, NORTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    /* An RNTI does. */
    put_attempt(4000, 0xc1, 4, false);
    put_attempt(4000, 0xc2, 4, false);
    put_jobs(4000, NORTH, 1,
             (struct capture_index_summary){.job_flags = PHYD_JOB_HAS_SLOT | PHYD_JOB_HAS_RNTI,
                                            .rnti = 0xc2,
                                            .status = PHYD_OK,
                                            .done_flags = PHYD_DONE_LATE});
    /* It doesn't matter. */
    put_attempt(5000, 0xd1, 1, true);
    put_attempt(5000, 0xd2, 1, true);
    put_chain(5000, NORTH, 1, PHYD_OK);
    put_chain(5000, NORTH, 1, PHYD_OK);
    close_scene();
    assert_results("", 1,
                   "not-captured decodes not-submitted ambiguous ambiguous not-submitted late "
                   "decodes decodes ");
    assert_says(3, 9, "evidence", "in the same slot");
    assert_null(strstr(phyctl_out, "global_log_options"));
    assert_null(strstr(phyctl_out, "--since"));
}

/* As a false PRACH detection does, when its Msg3 is scheduled over a real one. */
static void a_joined_attempt_leaves_other_chains_to_others(void **state)
{
    (void)state;
    open_north(UPTIME_STAMP);
    put_attempt(2000, 0xa1, 4, false);
    put_attempt(2020, 0xb2, 4, false);
    put_chain(2000, NORTH, ALL_ROUNDS, PHYD_CRC_FAILED);
    put_chain(2020, NORTH, 2, PHYD_CRC_FAILED);
    close_scene();
    assert_results("", 1, "not-captured not-captured ");
    assert_int_equal(length_at(phyctl_json(0, 2), "candidates/0/slots"), 4);
    assert_int_equal(length_at(phyctl_json(1, 2), "candidates/0/slots"), 1);
}

/* A phone that keeps trying comes to use the same slots in several wraps of the frames. */
static void without_times_the_order_tells_wraps_apart(void **state)
{
    (void)state;
    for (int anchored = 0; anchored < 2; anchored++) {
        open_north(NO_STAMP);
        for (unsigned wrap = 0; wrap < 3; wrap++) {
            uint64_t ms = 2000 + wrap * WRAP_MS, own_ms = ms + 3000 + wrap * 100;
            put_attempt(ms, 0xa0 + wrap, 4, false);
            put_chain(ms, NORTH, ALL_ROUNDS, PHYD_CRC_FAILED);
            put_attempt(own_ms, 0xb0 + wrap, 4, false);
            put_chain(own_ms, NORTH, anchored ? ALL_ROUNDS : 1, PHYD_CRC_FAILED);
        }
        close_scene();
        phyctl(1, "TZ=UTC replay --json --log gnb.log .");
        for (unsigned wrap = 0; wrap < 3; wrap++)
            assert_text_at(phyctl_json(2 * wrap, 6), "join", anchored ? "index" : "ambiguous");
    }
    assert_text_at(phyctl_json(2, 6), "candidates/0/time", "2023-11-14 22:13:32.240 +0000");
}

static void uptime_is_compared_within_one_boot(void **state)
{
    (void)state;
    for (int anchored = 0; anchored < 2; anchored++) {
        open_north(UPTIME_STAMP);
        put_event(2000, CAPTURE_INDEX_TICK, 0);
        scene.boot = 1;
        put_start(1000, NORTH);
        put_attempt(50000, 0xa1, 4, false);
        if (anchored) {
            put_attempt(51000, 0xb2, 1, true);
            put_chain(51000, NORTH, 1, PHYD_OK);
        }
        put_attempt(2 * DAY_MS, 0xc3, 4, false);
        put_attempt(4 * DAY_MS, 0xd4, 4, false);
        close_scene_at(3 * DAY_MS);
        assert_results("", 1,
                       anchored ? "not-submitted decodes not-submitted outside-index "
                                : "other-boot not-submitted outside-index ");
    }
}

static void absence_proves_nothing_in_these_cases(void **state)
{
    (void)state;
    open_north(WALL_STAMP);
    put_attempt(2000, 0xa1, 4, false);
    put_jobs(2000, NORTH, 1, (struct capture_index_summary){.status = PHYD_CRC_FAILED});
    fputs("UE 00b2 RA failed at state WAIT_Msg3\n", log_line(3000));
    fputs("UE 00c3: Msg3 scheduled at 1.17 (\n", log_line(50000));
    close_scene_at(60000);
    assert_results("", 1, "unlabelled-jobs no-slots cut-short ");
    assert_results("--since 2023-11-14T22:14:00", 1, "cut-short ");
}

static void a_received_msg3_that_the_index_lacks_casts_doubt_on_the_folder(void **state)
{
    (void)state;
    open_north(NO_STAMP);
    put_plugin_start("north");
    put_attempt(2000, 0xa1, 4, false);
    put_attempt(3000, 0xb2, 1, true);
    put_event(60000, CAPTURE_INDEX_LEFT, NORTH);
    close_scene();
    assert_results("", 1, "other-run decodes ");
    assert_says(1, 2, "advice/0", "same run");
}

static void slips_on_the_command_line_are_put_right(void **state)
{
    (void)state;
    open_north(UPTIME_STAMP);
    put_attempt(2000, 0xa1, 4, false);
    close_scene_at(60000);
    phyctl(1, "replay --json --log gnb.log 1.phyidx");
    assert_text_at(phyctl_json(0, 1), "verdict", "not-submitted");
    phyctl_refuses("replay 1.phyidx", "goes with --log");
    phyctl_refuses(NO_DAEMON "replay gnb.log", "replay --log gnb.log");
    phyctl_refuses("replay --pcap --log gnb.log .", "--pcap is followed by --log");
}

static void passes_exit_with_zero_and_bad_files_with_two(void **state)
{
    (void)state;
    open_north(UPTIME_STAMP);
    put_attempt(2000, 0xa1, 1, true);
    put_chain(2000, NORTH, 1, PHYD_OK);
    close_scene();
    assert_results("", 0, "decodes ");
    assert_results(".", 0, "decodes ");
    assert_results("missing.phycap", 2, "decodes ");
    assert_contains(phyctl_err, "missing.phycap");

    phyctl(0, NO_DAEMON "replay --json --log gnb.log");
    assert_string_equal(result_of(phyctl_json(0, 1)), "decodes");

    phyctl_refuses("replay --log 1.phyidx .", "1.phyidx is not the log of an OAI gNB");
    put_text("idle.log", "[NR_MAC] Frame.Slot 128.0\n");
    phyctl_refuses("replay --log idle.log .", "no random-access attempt");
    assert_contains(phyctl_err, "'initiating RA procedure'");
    put_text("idle.log", "2026-02-03T09:15:12.103137 [GNB     ] [I] Built in Release mode\n");
    phyctl_refuses("replay --log idle.log .", "OCUDU or srsRAN has a 'prach(' event");
    phyctl_refuses("replay --log . .", "Is a directory");

    assert_non_null(freopen(folder_path("gnb.log"), "r", stdin));
    phyctl(0, "replay --log - .");
    assert_contains(phyctl_out, "TC-RNTI 0x00a1, succeeded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_cases_get_their_verdicts),
        cmocka_unit_test(a_log_without_times_says_what_was_assumed),
        cmocka_unit_test(without_times_any_gap_counts_unless_since_leaves_it_out),
        cmocka_unit_test(client_and_since_settle_an_ambiguous_join),
        cmocka_unit_test(attempts_may_share_a_slot),
        cmocka_unit_test(a_joined_attempt_leaves_other_chains_to_others),
        cmocka_unit_test(without_times_the_order_tells_wraps_apart),
        cmocka_unit_test(uptime_is_compared_within_one_boot),
        cmocka_unit_test(absence_proves_nothing_in_these_cases),
        cmocka_unit_test(a_received_msg3_that_the_index_lacks_casts_doubt_on_the_folder),
        cmocka_unit_test(slips_on_the_command_line_are_put_right),
        cmocka_unit_test(passes_exit_with_zero_and_bad_files_with_two),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
