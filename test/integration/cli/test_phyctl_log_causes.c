/* The causes that phyctl replay --log finds in a log's own lines, and its conclusion. */
#include "kernels/awgn/awgn.h"
#include "test/integration/cli/log_scene.h"

#define STRONG_DB 43.0
#define MARGINAL_DB 23.5 /* over this floor, and a threshold of 12 dB */
enum {
    NOISE_FLOOR = 108,
    RETRY_MS = 120,
};

#define TIMED_OUT                                                                                  \
    "[PHYD] phyd did not answer within 2000 us; coding in this process until it is back\n"
#define GONE "[PHYD] phyd has gone; coding in this process until it is back\n"
#define BACK "[PHYD] phyd is back after 0.500 s, on its cpu backend"

static void open_cell(enum stamp stamp, const char *threshold)
{
    open_north(stamp);
    put_plugin_start("north");
    if (threshold)
        fprintf(scene.log, "CMDLINE: \"--L1s.[0].pusch_dtx_threshold\" \"%s\"\n", threshold);
}

struct preamble {
    unsigned index, delay;
    double energy_db;
    bool has_no_floor;
};

/* For the attempt whose first Msg3 is at `ms`. */
static void put_preamble(uint64_t ms, struct preamble preamble)
{
    fprintf(log_line(ms - 9),
            "[RAPROC] %u.19 Initiating RA procedure with preamble %u, energy %.1f dB (I0 %d, thres "
            "120), delay %u start symbol 0 freq index 0\n",
            frame_at(ms - FRAME_MS), preamble.index, preamble.energy_db,
            preamble.has_no_floor ? 0 : NOISE_FLOOR, preamble.delay);
}

static void put_failure(uint64_t ms, struct preamble preamble)
{
    put_preamble(ms, preamble);
    put_attempt(ms, 0x100 + preamble.index, 4, false);
}

/* A phone's tries. */
static void put_failures(uint64_t ms, unsigned count, unsigned apart_ms, double energy_db)
{
    for (unsigned i = 0; i < count; i++)
        put_failure(ms + (uint64_t)i * apart_ms,
                    (struct preamble){.index = 1 + i * 7 % 63, .delay = 2, .energy_db = energy_db});
}

static void put_success(uint64_t ms)
{
    put_preamble(ms, (struct preamble){.index = 9, .energy_db = STRONG_DB});
    put_attempt(ms, 0xc3, 1, true);
}

/* False preambles */

static void a_stray_detection_leaves_a_working_cell_working(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, NULL);
    put_failure(2000, (struct preamble){18, 26, 13.2, true});
    put_success(3000);
    put_chain(3000, NORTH, 1, PHYD_OK);
    close_scene_at(DAY_MS);
    assert_results("", 0, "false-prach decodes ");
    assert_text_at(phyctl_json(0, 2), "false_prach", "no-noise-estimate");
    assert_conclusion(2, "none");

    phyctl(0, NO_DAEMON "replay --log gnb.log");
    assert_contains(phyctl_out, "The cell works");
}

static void a_faint_preamble_is_false_unless_it_recurs_as_a_phones(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, NULL);
    put_failure(2000, (struct preamble){18, 26, MARGINAL_DB, false});
    put_failures(2200, 2, RETRY_MS, MARGINAL_DB);
    /* A simulator without noise has no floor either. */
    put_failure(3000, (struct preamble){5, 12, STRONG_DB, true});
    close_scene_at(DAY_MS);
    assert_results("", 1, "false-prach not-submitted not-submitted not-submitted ");
    assert_says(0, 4, "advice/0", "edge of the cell");
    assert_says(1, 4, "advice/0", "or false");
}

static void one_preamble_again_and_again_is_an_interferer(void **state)
{
    (void)state;
    static const struct {
        struct preamble preamble;
        const char *cause;
    } cases[] = {
        {{2, 23, STRONG_DB, false}, "false-prach"},
        {{0, 0, STRONG_DB, false}, "not-submitted"}, /* as srsRAN's UE sends */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_cell(NO_STAMP, NULL);
        for (unsigned n = 0; n < 8; n++)
            put_failure(2000 + n * RETRY_MS, cases[i].preamble);
        close_scene_at(DAY_MS);
        phyctl(1, "replay --json --log gnb.log .");
        assert_conclusion(8, cases[i].cause);
        assert_says(7, 8, "conclusion/advice", "RAR");
    }
}

static void a_phones_own_signal_makes_false_preambles(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, NULL);
    put_failure(2000, (struct preamble){7, 0, 55, false});
    put_failure(2000, (struct preamble){8, 20, 35, false});
    put_preamble(3000, (struct preamble){9, 0, STRONG_DB, false});
    fputs("299.19 UE RA-RNTI 010b TC-RNTI 00b2: initiating RA procedure\n", log_line(2991));
    fputs("UE 00b2: Msg3 scheduled at 300.19 (300.10 TDA 0) start 0 RBs 8\n", log_line(2995));
    put_failure(3010, (struct preamble){30, 14, STRONG_DB, false});
    close_scene_at(DAY_MS);
    assert_results("", 1, "not-submitted false-prach cut-short false-prach ");
    assert_says(1, 4, "evidence/0", "leakage from preamble 7, which was 20.0 dB stronger");
    assert_says(3, 4, "evidence/0", "Msg3 of TC-RNTI 0x00b2");
}

/* As OAI's detector does it: its floor is a running mean of each occasion's peak, from 0 dB. A real
 * phone tries in every 12th frame. Returns the number of attempts. */
static unsigned put_noise(double peak_db, unsigned threshold, unsigned frames, bool has_phone,
                          uint64_t *random)
{
    unsigned count = 0;
    double floor_db = 0;
    for (unsigned occasion = 0; occasion < 3 * frames; occasion++) {
        uint64_t ms = 2000 + occasion / 3 * FRAME_MS;
        bool is_phone = has_phone && occasion % 36 == 35;
        double energy_db =
            is_phone ? STRONG_DB : peak_db + (double)(awgn_random(random) % 20) / 10.0;
        if (occasion % 3 + is_phone != 2 && energy_db > floor_db + threshold / 10.0) {
            fprintf(log_line(ms - 9),
                    "[RAPROC] %u.19 Initiating RA procedure with preamble %u, energy %.1f dB (I0 "
                    "%.0f, thres %u), delay %u start symbol 0\n",
                    frame_at(ms - FRAME_MS), (unsigned)(awgn_random(random) % 64), energy_db,
                    10 * floor_db, threshold, is_phone ? 2 : (unsigned)(awgn_random(random) % 31));
            put_attempt(ms, 0x100 + count++, 4, false);
        }
        floor_db += (energy_db - floor_db) / 8;
    }
    return count;
}

static void a_flood_of_noise_is_false_and_a_phone_in_it_is_not(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned i = 0; i < 6; i++) {
        bool has_phone = i % 2;
        open_cell(UPTIME_STAMP, NULL);
        unsigned count = put_noise(19, i / 2 * 4, 60, has_phone, &random), missed = 0;
        close_scene_at(DAY_MS);
        phyctl(1, "replay --json --log gnb.log .");
        for (unsigned line = 0; line < count; line++) {
            const json_t *attempt = phyctl_json(line, count);
            if (number_at(attempt, "preamble/energy_db") == STRONG_DB)
                assert_text_at(attempt, "cause", "not-submitted");
            else
                missed += strcmp(text_at(attempt, "cause"), "false-prach") != 0;
        }
        assert_true(20 * missed <= count);
        if (has_phone)
            continue;
        assert_conclusion(count, "false-prach");
        assert_says(count - 1, count, "conclusion/advice/0", "Raise it to the 120");
    }
}

static void a_crowd_of_phones_is_no_noise(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, NULL);
    for (unsigned i = 0; i < 12; i++)
        put_failure(2000 + i * RETRY_MS, (struct preamble){1 + i, i * 7 % 31, STRONG_DB, i == 0});
    close_scene_at(DAY_MS);
    phyctl(1, "replay --json --log gnb.log .");
    assert_null(strstr(phyctl_out, "false-prach"));
}

static void stray_detections_alone_point_to_the_uplink(void **state)
{
    (void)state;
    uint64_t random = 2;
    for (unsigned peak_db = 13; peak_db < 32; peak_db += 3) {
        open_cell(UPTIME_STAMP, NULL);
        unsigned count = put_noise(peak_db, 120, 20, false, &random);
        close_scene_at(DAY_MS);
        phyctl(1, "replay --json --log gnb.log .");
        assert_conclusion(count, "false-prach");
        assert_contains(phyctl_out, "No real preamble");
        assert_says(count - 1, count, "conclusion/advice/0", "the uplink's level");
        assert_null(strstr(strstr(phyctl_out, "\"conclusion\""), "raise"));
    }
}

/* Msg3s that the daemon never got */

static void the_likeliest_way_to_skip_the_decoder_comes_first(void **state)
{
    (void)state;
    static const struct {
        const char *threshold;
        unsigned apart_ms, prbs;
        const char *cause, *advice;
    } cases[] = {
        {"600", RETRY_MS, 8, "dtx-threshold", "back to its default"},
        {NULL, RETRY_MS, 8, "not-submitted", "pusch_dtx_threshold -100"},
        {NULL, 2 * FRAME_MS, 8, "rar-not-taken", "neighbouring preamble"},
        {NULL, RETRY_MS, 20, "msg3-rule", "prbs = 20"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_cell(UPTIME_STAMP, cases[i].threshold);
        scene.prbs = cases[i].prbs;
        put_failures(2000, 4, cases[i].apart_ms, STRONG_DB);
        close_scene_at(DAY_MS);
        assert_results("", 1, "not-submitted not-submitted not-submitted not-submitted ");
        assert_conclusion(4, cases[i].cause);
        assert_says(3, 4, "conclusion/advice/0", cases[i].advice);
        assert_says(3, 4, "conclusion/advice", "pusch_dtx_threshold");
        assert_says(3, 4, "conclusion/advice", "took the RAR");
    }
}

static void two_phones_are_not_one_that_retries_early(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, NULL);
    for (unsigned i = 0; i < 8; i++)
        put_failure(2000 + i / 2 * RETRY_MS + i % 2 * 2 * FRAME_MS,
                    (struct preamble){.index = 1 + i * 7, .delay = i % 2, .energy_db = STRONG_DB});
    close_scene_at(DAY_MS);
    assert_results("", 1,
                   "not-submitted not-submitted not-submitted not-submitted not-submitted "
                   "not-submitted not-submitted not-submitted ");
    assert_conclusion(8, "not-submitted");
}

static void a_count_says_how_many_of_its_attempts_are_undetermined(void **state)
{
    (void)state;
    open_cell(WALL_STAMP, NULL);
    put_failures(2000, 2, 2 * FRAME_MS, STRONG_DB);
    put_preamble(2040, (struct preamble){.index = 30, .delay = 2, .energy_db = STRONG_DB});
    fprintf(log_line(2031), "%u.19 UE RA-RNTI 010b TC-RNTI 00b2: initiating RA procedure\n",
            frame_at(2030));
    fprintf(log_line(2035), "UE 00b2: Msg3 scheduled at %u.17 (\n", frame_at(2040));
    fprintf(log_line(2045), "RA RNTI 00b2 CC_id 0 Scheduling retransmission of Msg3 in (%u,17)\n",
            frame_at(2050));
    put_event(2100, CAPTURE_INDEX_LEFT, NORTH);
    close_scene();
    assert_results("", 1, "not-submitted not-submitted cut-short ");
    assert_conclusion(3, "rar-not-taken");
    assert_contains(phyctl_out, "seen in 3 (in 1 by the log alone");
}

static void a_working_cell_is_told_of_a_wrong_rule(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, NULL);
    scene.prbs = 12;
    put_success(2000);
    close_scene_at(DAY_MS);
    phyctl(0, NO_DAEMON "replay --json --log gnb.log");
    assert_conclusion(1, "none");
    assert_says(0, 1, "conclusion/advice/0", "PHYD_OAI_MSG3_PRBS=12");
}

/* Outages */

static void an_outage_is_told_from_the_plugins_lines(void **state)
{
    (void)state;
    static const struct {
        const char *departure, *arrival, *evidence, *advice;
    } cases[] = {
        {TIMED_OUT, BACK "; it was only slow\n", "alive but too slow", "timeout_us"},
        {TIMED_OUT, BACK "\n", "not answering", "If it was killed"},
        {TIMED_OUT "[PHYD] phyd has gone, and was not just slow\n", BACK "\n", "dead", "ended"},
        {GONE, BACK "\n", "dead at this time for 0.500 s", "ended"},
        {"[PHYD] phyd reports a device fault; coding\n", BACK "\n", "device fault", "dmesg"},
        {"[PHYD] can't reach phyd; coding in this process until it is there\n", BACK "\n", "absent",
         "socket"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_cell(i % 2 ? NO_STAMP : UPTIME_STAMP, NULL);
        put_success(2000);
        put_chain(2000, NORTH, 1, PHYD_OK);
        fputs(cases[i].departure, scene.log);
        put_failures(3000, 2, RETRY_MS, STRONG_DB);
        put_success(3400);
        fputs(cases[i].arrival, scene.log);
        put_success(3500);
        put_chain(3500, NORTH, 1, PHYD_OK);
        close_scene_at(DAY_MS);
        assert_results("", 1, "decodes outage outage decodes decodes ");
        assert_says(1, 5, "evidence/0", cases[i].evidence);
        assert_says(1, 5, "evidence/1", "may not be why Msg3 failed");
        assert_says(4, 5, "conclusion/advice/0", cases[i].advice);
        assert_null(strstr(phyctl_out, "dtx"));
    }
}

static void an_outages_first_line_may_be_late_or_missing(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, NULL);
    put_failures(2800, 2, 300, STRONG_DB);
    fputs(TIMED_OUT BACK "\n", scene.log);
    put_failures(3510, 1, 0, STRONG_DB);
    close_scene_at(DAY_MS);
    assert_results("", 1, "not-submitted outage not-submitted ");

    open_scene(NO_STAMP);
    put_failures(3000, 1, 0, STRONG_DB);
    fputs(BACK "\n", scene.log);
    close_scene();
    assert_results("", 1, "outage ");
}

static void with_the_fallback_on_a_diagnosis_outranks_an_outage(void **state)
{
    (void)state;
    for (int fallback = 0; fallback < 2; fallback++) {
        open_cell(UPTIME_STAMP, "600");
        put_failures(2000, 2, RETRY_MS, STRONG_DB);
        fputs(fallback ? GONE : "[PHYD] phyd has gone; the fallback is off, so\n", scene.log);
        put_failures(3000, 6, RETRY_MS, STRONG_DB);
        close_scene_at(DAY_MS);
        phyctl(1, "replay --json --log gnb.log .");
        assert_conclusion(8, fallback ? "dtx-threshold" : "outage");
        assert_says(7, 8, "conclusion/advice", "why the daemon ended");
    }
}

/* Other steps, and other gNBs */

static void failures_around_msg3_have_a_cause_too(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, NULL);
    fputs("UE RA-RNTI 010b TC-RNTI 00a1: exceeded RA window, cannot schedule Msg2\n",
          log_line(2000));
    put_success(3000);
    fputs("14.7 UE 00c3: RA Procedure failed at Msg4!\n", log_line(3020));
    close_scene_at(DAY_MS);
    phyctl(0, NO_DAEMON "replay --json --log gnb.log");
    assert_says(0, 2, "advice/0", "ra_ResponseWindow");
    assert_conclusion(2, "msg4");
}

static void ocudus_measurements_give_a_verdict(void **state)
{
    (void)state;
    static const struct {
        double metric, sinr_db, timing_us, frequency_hz;
        int sign; /* of the last two, from one round to the next */
        const char *result, *advice;
    } cases[] = {
        {30, -20, 5, 3000, -1, "no-signal ", "zero_correlation_zone"},
        {1.1, -20, 5, 3000, -1, "false-prach ", "rx_gain"},
        {30, -8, 0.1, 20, 1, "too-weak ", "preamble_rx_target_pw"},
        {30, -3, 3.5, 20, 1, "not-demodulated ", "time_alignment_calibration"},
        {30, -3, 0.1, -2500, 1, "not-demodulated ", "reference"},
        {30, 15, 0.1, 20, 1, "sound-sinr ", "transform precoding"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_scene(NO_STAMP);
        fprintf(
            scene.log,
            "[PHY ] [D] [9.19] PRACH: detected_preambles=[{idx=7 ta=1.0us detection_metric=%g}]\n"
            "[SCHED] [I] [10.3] Processed slot events pci=3: prach(ra-rnti=0x10b preamble=7 "
            "tc-rnti=0x4601)\n",
            cases[i].metric);
        for (int round = 0, sign = 1; round < 5; round++, sign *= cases[i].sign)
            fprintf(scene.log,
                    "[PHY ] [D] [%d.17] PUSCH: rnti=0x4601 crc=KO sinr=%gdB\n  t_align=%gus\n"
                    "  cfo=%+gHz\n",
                    10 + round, cases[i].sinr_db, sign * cases[i].timing_us,
                    sign * cases[i].frequency_hz);
        close_scene();
        assert_results("", 1, cases[i].result);
        assert_says(0, 1, "advice/0", cases[i].advice);
        assert_says(0, 1, "evidence", "5 rounds with crc=KO");
        assert_null(strstr(phyctl_out, "dtx_threshold"));
    }
}

/* The daemon's client is another gNB. */
static void an_index_proves_nothing_about_ocudu(void **state)
{
    (void)state;
    open_north(NO_STAMP);
    fputs("[SCHED] [I] [10.3] prach(ra-rnti=0x10b preamble=7 tc-rnti=0x4601)\n"
          "[SCHED] [I] [10.17] UL: ue=8192 rnti=0x4601 h_id=0\n"
          "[SCHED] [I] [15.1] rnti=0x4601 h_id=0: Discarding UL HARQ process\n",
          scene.log);
    close_scene_at(DAY_MS);
    assert_results("", 1, "unmeasured ");
    assert_says(0, 1, "conclusion/advice/0", "phy_level");
}

static void thousands_of_attempts_make_a_short_report(void **state)
{
    (void)state;
    open_cell(UPTIME_STAMP, "600");
    put_failures(2000, 2000, RETRY_MS, STRONG_DB);
    close_scene_at(DAY_MS);
    phyctl(1, "replay --log gnb.log .");
    assert_in_range(occurrences(phyctl_out, "\n"), 20, 100);
    assert_contains(phyctl_out, "1967 more like these");
    assert_contains(strstr(phyctl_out, "CONCLUSION"), "dtx-threshold, as in attempt 1\n");
}

static void each_threshold_is_named_only_where_oai_receives(void **state)
{
    static const char *const receivers[] = {"OAI", "phyd"};
    (void)state;
    for (unsigned i = 0; i < 4; i++) {
        bool pusch_by_phyd = i & 1, prach_by_phyd = i >> 1;
        open_cell(UPTIME_STAMP, "600");
        fprintf(scene.log, "[PHYD] relinked: PUSCH is received by %s, and PRACH by %s\n",
                receivers[pusch_by_phyd], receivers[prach_by_phyd]);
        put_failures(2000, 1, RETRY_MS, STRONG_DB);
        put_failure(9000, (struct preamble){18, 26, MARGINAL_DB, false});
        for (unsigned n = 0; n < 6; n++)
            put_failure(20000 + n * RETRY_MS, (struct preamble){5, 50, STRONG_DB, false});
        close_scene_at(DAY_MS);
        phyctl(1, NO_DAEMON "replay --json --log gnb.log .");
        assert_int_equal(!strstr(phyctl_out, "pusch_dtx_threshold"), pusch_by_phyd);
        assert_int_equal(!strstr(phyctl_out, "prach_dtx_threshold"), prach_by_phyd);
        assert_text_at(phyctl_json(1, 8), "verdict",
                       prach_by_phyd ? "not-submitted" : "false-prach");
    }
}

static void an_open_verdict_says_how_to_get_the_iq(void **state)
{
    (void)state;
    for (unsigned has_library = 0; has_library < 2; has_library++) {
        open_cell(UPTIME_STAMP, NULL);
        if (has_library)
            fputs("[PHYD] Msg3s are known from the MAC, and their capture is off\n", scene.log);
        put_failures(2000, 1, RETRY_MS, STRONG_DB);
        close_scene_at(DAY_MS);
        assert_results("", 1, has_library ? "no-iq " : "not-submitted ");
        assert_says(0, 1, "advice", has_library ? "set capture = on" : "Capturing Msg3s");
    }
    assert_text_at(phyctl_json(0, 1), "conclusion/summary",
                   "0 of 1 attempt succeeded. These inputs do not show why 1 failed.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stray_detection_leaves_a_working_cell_working),
        cmocka_unit_test(a_faint_preamble_is_false_unless_it_recurs_as_a_phones),
        cmocka_unit_test(one_preamble_again_and_again_is_an_interferer),
        cmocka_unit_test(a_phones_own_signal_makes_false_preambles),
        cmocka_unit_test(a_flood_of_noise_is_false_and_a_phone_in_it_is_not),
        cmocka_unit_test(a_crowd_of_phones_is_no_noise),
        cmocka_unit_test(stray_detections_alone_point_to_the_uplink),
        cmocka_unit_test(a_count_says_how_many_of_its_attempts_are_undetermined),
        cmocka_unit_test(the_likeliest_way_to_skip_the_decoder_comes_first),
        cmocka_unit_test(a_working_cell_is_told_of_a_wrong_rule),
        cmocka_unit_test(two_phones_are_not_one_that_retries_early),
        cmocka_unit_test(an_outage_is_told_from_the_plugins_lines),
        cmocka_unit_test(an_outages_first_line_may_be_late_or_missing),
        cmocka_unit_test(with_the_fallback_on_a_diagnosis_outranks_an_outage),
        cmocka_unit_test(failures_around_msg3_have_a_cause_too),
        cmocka_unit_test(ocudus_measurements_give_a_verdict),
        cmocka_unit_test(an_index_proves_nothing_about_ocudu),
        cmocka_unit_test(each_threshold_is_named_only_where_oai_receives),
        cmocka_unit_test(an_open_verdict_says_how_to_get_the_iq),
        cmocka_unit_test(thousands_of_attempts_make_a_short_report),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
