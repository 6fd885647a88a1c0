/* The attempts found in gNBs' logs, in each dialect and as users really save them. */
#include <math.h>
#include <stdio.h>

#include "client/cli/gnb_log/gnb_log.h"
#include "kernels/awgn/awgn.h"
#include "test/support/check.h"

#define MAC "[NR_MAC]   "

/* Messages of 2025. */
#define START(rnti) MAC "9.19 UE RA-RNTI 010b TC-RNTI " rnti ": initiating RA procedure\n"
#define SLOT(rnti, at) MAC "UE " rnti ": Msg3 scheduled at " at " (10.10 TDA 0) start 0 RBs 8\n"
#define AGAIN(rnti, at)                                                                            \
    MAC "  1111: RA RNTI " rnti " CC_id 0 Scheduling retransmission of Msg3 in (" at ")\n"
#define FAILED(rnti)                                                                               \
    MAC "UE " rnti " RA failed at state WAIT_Msg3 (Reached msg3 max harq rounds)\n" REMOVED(rnti)
#define REMOVED(rnti) MAC "Remove NR rnti 0x" rnti "\n"
#define RECEIVED(rnti, at) MAC at " PUSCH with TC_RNTI 0x" rnti " received correctly\n"
#define ACKED(rnti)                                                                                \
    MAC "  14. 7 UE " rnti ": Received Ack of Msg4. CBRA procedure succeeded (UE Connected)\n"

/* Messages of 2023. */
#define OLD MAC "[gNB 0][RAPROC] "
#define OLD_START(rnti, process)                                                                   \
    OLD "CC_id 0 Frame 9 Activating Msg2 generation in frame 10, slot 7 using RA rnti 10b SSB, "   \
        "new rnti " rnti " index 0 RA index " process "\n"
#define OLD_SLOT(rnti, frame, slot)                                                                \
    MAC "[RAPROC] Msg3 slot " slot ": current slot 7 Msg3 frame " frame                            \
        " k2 7 Msg3_tda_id 3\n" OLD "Frame 10, Subframe 7: rnti " rnti " RA state 2\n"
#define OLD_AGAIN(now, at)                                                                         \
    OLD "Frame " now " : CC_id 0 Scheduling retransmission of Msg3 in (" at ")\n"
#define OLD_FAILED(rnti, process)                                                                  \
    MAC "Random Access " process " failed at state 2 (Reached msg3 max harq rounds)\n" MAC         \
        "to remove in mac rnti_to_remove[0] = 0x" rnti "\n"
#define OLD_RECEIVED(rnti)                                                                         \
    OLD "PUSCH with TC_RNTI 0x" rnti " received correctly, adding UE MAC Context RNTI 0x" rnti "\n"

/* Of 2024, and of 2026. */
#define PROCESS_START(rnti, process)                                                               \
    MAC "9.19 UE RA-RNTI 010b TC-RNTI " rnti ": Activating RA process index " process "\n"
#define PROCESS_FAILED(process)                                                                    \
    MAC "Random Access " process " failed at state WAIT_Msg3 (Reached msg3 max harq rounds)\n"
#define CELL_AGAIN(rnti, cell, at)                                                                 \
    MAC "1111: RA RNTI " rnti " Cell ID " cell " Scheduling retransmission of Msg3 in (" at ")\n"

/* Of OCUDU. */
#define OCUDU(layer, at) "2025-09-01T12:00:00.250000 [" layer "] [I] [" at "] "
#define EVENTS(pci) OCUDU("SCHED   ", "   10.3") "Processed slot events pci=" pci ": "
#define PRACH(index, rnti) "prach(ra-rnti=0x10b preamble=" index " tc-rnti=0x" rnti ")"
#define DETECTED OCUDU("PHY     ", "   9.19") "PRACH: rsi=1 rssi=-13.0dB detected_preambles=["
#define PEAK(index, us) "{idx=" index " ta=" us "us detection_metric=8.0 power_dB=-14.11}"
#define PUSCH(rnti, at, crc)                                                                       \
    OCUDU("PHY     ", at)                                                                          \
    "PUSCH: rnti=0x" rnti " harq_id=0 prb=[4, 7) symb=[0, 14) mod=QPSK "                           \
    "rv=0 tbs=11 crc=" crc " iter=6.0 sinr=-7.5dB t=131.0us\n"
#define GRANTS(at) OCUDU("SCHED   ", at) "Slot decisions pci=1 t=41us (0 PDSCHs, 2 PUSCHs): "
#define GRANT(rnti) "UL: ue=8192 rnti=0x" rnti " h_id=0 ss_id=1 rb=[4..7) newtx=true rv=0 tbs=11"
#define DISCARDED(rnti)                                                                            \
    OCUDU("SCHED   ", "   20.1")                                                                   \
    "rnti=0x" rnti " h_id=0: Discarding UL HARQ process TB with "                                  \
    "tbs=11. Cause: Maximum number of reTxs 4 exceeded\n"

#define FAILURE START("00a1") SLOT("00a1", "10.19") AGAIN("00a1", "11,17") FAILED("00a1")
#define FAILURE_FOUND "00a1 failed-at-msg3 10.19 11.17;"

static struct gnb_log log_of(const void *bytes, size_t size)
{
    FILE *stream = fmemopen((void *)bytes, size, "r");
    assert_non_null(stream);
    struct gnb_log log;
    assert_true(gnb_log_read(stream, &log));
    fclose(stream);
    return log;
}

/* `expected` has "RNTI OUTCOME SLOT...;" for each attempt. */
static void assert_found_in(const void *bytes, size_t size, const char *expected)
{
    struct gnb_log log = log_of(bytes, size);
    char found[1024] = "";
    FILE *text = fmemopen(found, sizeof found, "w");
    for (size_t i = 0; i < log.attempt_count; i++) {
        const struct gnb_attempt *attempt = &log.attempts[i];
        fprintf(text, "%04x %s", attempt->rnti, gnb_outcome_name(attempt->outcome));
        for (unsigned round = 0; round < attempt->rounds; round++)
            fprintf(text, " %u.%u", attempt->msg3[round].frame, attempt->msg3[round].slot);
        fputc(';', text);
    }
    fclose(text);
    gnb_log_free(&log);
    assert_string_equal(found, expected);
}

#define assert_found(literal, expected) assert_found_in(literal, sizeof(literal) - 1, expected)

// clang-format off
static void each_outcome_is_told_apart(void **state)
{
    (void)state;
    assert_found(FAILURE, FAILURE_FOUND);
    assert_found(START("00a1") SLOT("00a1", "10.7") RECEIVED("00a1", "  10. 7") ACKED("00a1"),
                 "00a1 succeeded 10.7;");
    assert_found(START("00a1")
                 MAC "UE RA-RNTI 010b TC-RNTI 00a1: exceeded RA window, cannot schedule Msg2\n"
                 REMOVED("00a1"),
                 "00a1 no-msg2;");
    assert_found(START("00a1") SLOT("00a1", "10.19") RECEIVED("00a1", "10.19")
                 MAC "  14. 7 UE 00a1: RA Procedure failed at Msg4!\n",
                 "00a1 failed-at-msg4 10.19;");
    assert_found(START("00a1") SLOT("00a1", "10.19"), "00a1 unfinished 10.19;");
    assert_found(FAILED("00a1"), "00a1 failed-at-msg3;");
    assert_found(MAC "Frame.Slot 128.0\n" REMOVED("00a1") ACKED("00a2"), "");

    assert_found(OLD_START("00a1", "0") OLD_SLOT("00a1", "10", "17") OLD_RECEIVED("00a1")
                 MAC "(rnti 0x00a1) CFRA procedure succeeded!\n",
                 "00a1 succeeded 10.17;");
    assert_found(OLD_START("00a1", "0") OLD_SLOT("00a1", "10", "17") OLD_RECEIVED("00a1")
                 MAC "(ue rnti 0x00a1) RA Procedure failed at Msg4!\n",
                 "00a1 failed-at-msg4 10.17;");
}

static void interleaved_attempts_keep_their_own_slots(void **state)
{
    (void)state;
    assert_found(START("00a1") START("00b2") SLOT("00b2", "10.19") SLOT("00a1", "10.19")
                 AGAIN("00a1", "11,17") RECEIVED("00b2", "10.19") AGAIN("00a1", "12,17")
                 ACKED("00b2") FAILED("00a1"),
                 "00a1 failed-at-msg3 10.19 11.17 12.17;00b2 succeeded 10.19;");

    /* In 2023 neither a slot, a retransmission nor a failure names its RNTI. */
    assert_found(OLD_START("00a1", "0") OLD_START("00b2", "1") OLD_START("00c3", "2")
                 OLD_SLOT("00b2", "10", "17") OLD_SLOT("00c3", "10", "18")
                 OLD_RECEIVED("00c3") OLD_SLOT("00a1", "11", "17")
                 OLD_AGAIN("11, Slot 11", "11,18")
                 OLD_AGAIN("12, Slot 10", "12,17") OLD_AGAIN("12, Slot 11", "12,18")
                 OLD_FAILED("00b2", "1") OLD_AGAIN("13, Slot 10", "13,17") OLD_FAILED("00a1", "0"),
                 "00a1 failed-at-msg3 11.17 12.17 13.17;00b2 failed-at-msg3 10.17 11.18 12.18;"
                 "00c3 succeeded 10.18;");
}

static void an_rnti_may_come_again(void **state)
{
    (void)state;
    assert_found(FAILURE FAILURE, FAILURE_FOUND FAILURE_FOUND);
    assert_found(START("00a1") SLOT("00a1", "10.19") FAILURE,
                 "00a1 unfinished 10.19;" FAILURE_FOUND);
    assert_found(SLOT("00a1", "10.19") AGAIN("00a1", "500,17"),
                 "00a1 unfinished 10.19;00a1 unfinished 500.17;");
}

static void frames_wrap(void **state)
{
    (void)state;
    assert_found(SLOT("00a1", "1023.19") AGAIN("00a1", "0,17") FAILED("00a1"),
                 "00a1 failed-at-msg3 1023.19 0.17;");
    assert_found(OLD_START("00a1", "0") OLD_SLOT("00a1", "1023", "7")
                 OLD_AGAIN("1023, Slot 18", "1024,5") OLD_AGAIN("1, Slot 0", "1,7"),
                 "00a1 unfinished 1023.7 0.5 1.7;");
}

static void a_retransmission_without_a_grant_is_no_round(void **state)
{
    (void)state;
    assert_found(START("00a1") SLOT("00a1", "10.19") AGAIN("00a1", "11,7")
                 MAC "UE 00a1 cannot find free CCE!\n" AGAIN("00a1", "11,17") FAILED("00a1"),
                 FAILURE_FOUND);
}

static void a_log_may_start_and_end_anywhere(void **state)
{
    (void)state;
    assert_found("3 in (11,17)\n" OLD_AGAIN("12, Slot 10", "12,17") OLD_FAILED("00a1", "2"),
                 "00a1 failed-at-msg3 12.17;");
    assert_found(START("00a1") MAC "UE 00a1: Msg3 scheduled at 10.1", "00a1 unfinished;");
    assert_found(MAC "UE 00b2: Msg3 scheduled at 10.1" FAILURE, FAILURE_FOUND);

    static const char cut[] = "85.100000 " START("00a1") "3285.200000 " SLOT("00a1", "10.19");
    struct gnb_log log = log_of(cut, strlen(cut));
    assert_int_equal(log.attempts[0].first.ns, UINT64_C(3285200000000));
    gnb_log_free(&log);
}

static void every_wording_of_oai_is_read(void **state)
{
    (void)state;
    assert_found(PROCESS_START("00a1", "0") SLOT("00a1", "10.19") PROCESS_START("00b2", "1")
                 SLOT("00b2", "11.19") PROCESS_FAILED("1") AGAIN("00a1", "12,17")
                 RECEIVED("00a1", "12.17"),
                 "00a1 succeeded 10.19 12.17;00b2 failed-at-msg3 11.19;");
    assert_found(MAC "9.19 UE RA-RNTI 010b TC-RNTI 00a1: initiating RA procedure for RAPID 3\n"
                 SLOT("00a1", "10.19") CELL_AGAIN("00a1", "68719476735", "11,17") FAILED("00a1"),
                 FAILURE_FOUND);

    /* Early in 2024 only the RA-RNTI of the Msg2 before it tells whose a slot is. */
    assert_found(OLD_START("00a1", "0")
                 OLD "CC_id 0 Frame 9 Activating Msg2 generation in frame 10, slot 7 using RA rnti "
                 "10f SSB, new rnti 00b2 index 0 RA index 1\n"
                 OLD "CC_id 0 Frame 10, slotP 7: Generating RA-Msg2 DCI, rnti 0x10f, state 1\n"
                 MAC "[RAPROC] Msg3 slot 17: current slot 7 Msg3 frame 10 k2 7\n"
                 AGAIN("00b2", "11,17") PROCESS_FAILED("1"),
                 "00a1 unfinished;00b2 failed-at-msg3 10.17 11.17;");
    assert_found(OLD_START("00a1", "0") OLD_SLOT("00a1", "10", "17") OLD_RECEIVED("00a1")
                 MAC "Removing UE 00a1 because RA timer expired\n",
                 "00a1 failed-at-msg4 10.17;");
}

static void a_satellite_cell_has_slow_rounds(void **state)
{
    (void)state;
    assert_found(START("00a1") SLOT("00a1", "960.8") AGAIN("00a1", "1015,0") AGAIN("00a1", "46,2")
                 FAILED("00a1"),
                 "00a1 failed-at-msg3 960.8 1015.0 46.2;");
}

static void ocudu_is_read_from_whichever_layers_log(void **state)
{
    (void)state;
    assert_found(EVENTS("1") PRACH("7", "4601") ", " PRACH("9", "4602") "\n"
                 GRANTS("10.17") GRANT("4601") ", " GRANT("4602") "\n"
                 PUSCH("4601", "10.17", "KO") PUSCH("4602", "10.17", "OK")
                 PUSCH("4601", "11.17", "KO") PUSCH("4602", "12.17", "KO") DISCARDED("4602")
                 PUSCH("4555", "12.17", "KO") DISCARDED("4601"),
                 "4601 failed-at-msg3 10.17 11.17;4602 succeeded 10.17;");

    /* The scheduler and the MAC alone, with the wording of 2023 for a failure. */
    assert_found(EVENTS("1") PRACH("7", "4601") ", " PRACH("9", "4602") "\n"
                 GRANTS("10.17") GRANT("4601") ", " GRANT("4602") "\n"
                 OCUDU("MAC     ", "11.1") "UL rnti=0x4602 subPDUs: [CCCH48: len=6]\n"
                 OCUDU("SCHED   ", "11.2") "UL HARQ rnti=0x4601 cell=0 h_id=0: Discarding HARQ\n"
                 OCUDU("SCHED   ", "19.2") "ue=0 rnti=0x4602: ra-ContentionResolutionTimer (64ms) "
                 "expired\n"
                 EVENTS("1") PRACH("3", "4603") "\n"
                 OCUDU("SCHED   ", "21.0") "ra-rnti=0x10b: Could not transmit RAR within the window\n",
                 "4601 failed-at-msg3 10.17;4602 failed-at-msg4 10.17;4603 no-msg2;");

    /* The PHY alone, beside a UE that is connected. */
    assert_found(PUSCH("4555", "8.17", "OK") DETECTED PEAK("7", "0.26") "]\n"
                 PUSCH("4555", "10.7", "OK") PUSCH("4601", "10.17", "KO") PUSCH("4601", "11.17", "KO")
                 PUSCH("4601", "12.17", "KO") PUSCH("4601", "13.17", "KO") PUSCH("4601", "14.17", "KO"),
                 "4601 failed-at-msg3 10.17 11.17 12.17 13.17 14.17;");
}

static void ocudu_at_level_debug_gives_measurements(void **state)
{
    (void)state;
    static const char text[] =
        DETECTED PEAK("7", "0.26") "," PEAK("9", "3.12") "] t=9.6us\n  rsi=1\n"
        EVENTS("3") "\n- PRACH: slot=9.19 preamble=9 ra-rnti=0x10b temp_crnti=0x4601 ta_cmd=12\n"
        EVENTS("4") "\n- PRACH: slot=9.19 preamble=7 ra-rnti=0x10b temp_crnti=0x4602 ta_cmd=1\n"
        PUSCH("4601", "10.17", "KO") "  epre=-30.5dB\n  t_align=-0.40us\n  cfo=+2100.0Hz\n"
        OCUDU("PHY     ", "10.18") "PUCCH: rnti=0x4555\n  cfo=-9.0Hz\n"
        PUSCH("4601", "11.17", "KO") "  cfo=+2200.5Hz\n";
    struct gnb_log log = log_of(text, strlen(text));
    assert_int_equal(log.attempt_count, 2);
    const struct gnb_attempt *attempt = log.attempts;
    assert_true(attempt->preamble.delay == 3.12 && attempt[1].preamble.delay == 0.26);
    assert_true(attempt->preamble.metric == 8 && attempt->prbs == 3);
    assert_true(attempt->measured[GNB_SINR_DB].high == -7.5);
    assert_true(attempt->measured[GNB_EPRE_DB].low == -30.5);
    assert_true(attempt->measured[GNB_FREQUENCY_HZ].low == 2100);
    assert_true(attempt->measured[GNB_FREQUENCY_HZ].high == 2200.5);
    assert_true(isnan(attempt->measured[GNB_RSRP_DB].low));
    assert_true(attempt->first.clock == GNB_CLOCK_WALL && !attempt->first.collected);
    assert_string_equal(log.cells[attempt->cell], "PCI 3");
    assert_string_equal(log.cells[attempt[1].cell], "PCI 4");
    gnb_log_free(&log);
}

static void each_attempt_gets_its_own_preamble(void **state)
{
    (void)state;
    static const char text[] =
        "[NR_PHY] [RAPROC] 8.19 Initiating RA procedure with preamble 1, energy 20.0 dB "
        "(I0 70, thres 120), delay 9 start symbol 0\n"
        "[NR_PHY] [gNB 0][RAPROC] Frame 9, slot 19 Initiating RA procedure with preamble 2, "
        "energy 43.4 dB (I0 108, thres 120), delay 5 start symbol 0\n"
        "[NR_PHY] [RAPROC] 9.19 Initiating RA procedure with preamble 3, energy 31.0 dB "
        "(I0 10.9 dB, thres 15.0 dB), delay 7 start symbol 4\n"
        OLD_START("00a1", "0") START("00b2") START("00c3");
    struct gnb_log log = log_of(text, strlen(text));
    const struct gnb_preamble *a = &log.attempts[0].preamble, *b = &log.attempts[1].preamble;
    assert_true(a->index == 2 && a->energy_db == 43.4 && a->noise_db == 10.8 && a->delay == 5);
    assert_true(b->index == 3 && b->noise_db == 10.9 && b->threshold_db == 15);
    assert_int_equal(log.attempts[2].preamble.index, GNB_ABSENT);
    gnb_log_free(&log);
}
// clang-format on

/* FAILURE, with text before and after each line. */
static char *dressed(const char *before, const char *after, size_t *size)
{
    char *text;
    FILE *stream = open_memstream(&text, size);
    for (const char *line = FAILURE; *line; line = strchr(line, '\n') + 1)
        fprintf(stream, "%s%.*s%s", before, (int)strcspn(line, "\n"), line, after);
    fclose(stream);
    return text;
}

#define NOON_NS UINT64_C(1756728000000000000) /* 2025-09-01 12:00 UTC */

static void prefixes_give_the_time_and_change_nothing_else(void **state)
{
    (void)state;
    static const struct {
        const char *before, *after;
        struct gnb_time time;
    } cases[] = {
        {"", "\r\n", {GNB_CLOCK_NONE, 0, false}},
        {"", "\r", {GNB_CLOCK_NONE, 0, false}},
        {"\xef\xbb\xbf", " \xff\xfe\n", {GNB_CLOCK_NONE, 0, false}},
        {"00012345 ", "\n", {GNB_CLOCK_NONE, 0, false}},
        {"Sep 01 12:00:00 ran1 nr-softmodem[77]: ", "\n", {GNB_CLOCK_NONE, 0, false}},
        {"2025-09-01 12:00:00.250000 ", "\n", {GNB_CLOCK_NONE, 0, false}},
        {"12.250000 ", "\n", {GNB_CLOCK_MONOTONIC, 12250000000, false}},
        {"12.250000\xc2\xa0", "\n", {GNB_CLOCK_MONOTONIC, 12250000000, false}},
        {"\x1b[0m\x1b[1;31m12.250000\x1b[0m 0000ab1f ",
         "\x1b[0m\r\n",
         {GNB_CLOCK_MONOTONIC, 12250000000, false}},
        {"1756728000.250000 ", "\n", {GNB_CLOCK_WALL, NOON_NS + 250000000, false}},
        {"2025-09-01 12:00:00.250000 UTC 00012345 ",
         "\n",
         {GNB_CLOCK_WALL, NOON_NS + 250000000, false}},
        {"gnb-1  | 2025-09-01T12:00:00.000000007Z ", "\n", {GNB_CLOCK_WALL, NOON_NS + 7, true}},
        {"2025-09-01T14:00:00+0200 ran1 gnb[77]: ", "\n", {GNB_CLOCK_WALL, NOON_NS, true}},
        {"2025-09-01T06:30:00-05:30 ran1 gnb[77]: ", "\n", {GNB_CLOCK_WALL, NOON_NS, true}},
        {"[   12.250000] ran1 gnb[77]: ", "\n", {GNB_CLOCK_MONOTONIC, 12250000000, true}},
        {"[12:00:00.250000] ", "\n", {GNB_CLOCK_DAY, 43200250000000, false}},
        {"2025-09-02T00:00:01Z [23:59:59.000000] ",
         "\n",
         {GNB_CLOCK_WALL, NOON_NS + 43199000000000, false}},
        {"2025-09-01T12:00:00Z 12.250000 ", "\n", {GNB_CLOCK_MONOTONIC, 12250000000, false}},
        {"{\"log\":\"\\u001b[32m12.250000 ",
         "\\n\",\"stream\":\"stdout\"}\n",
         {GNB_CLOCK_MONOTONIC, 12250000000, false}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t size;
        char *text = dressed(cases[i].before, cases[i].after, &size);
        assert_found_in(text, size, FAILURE_FOUND);
        struct gnb_log log = log_of(text, size);
        assert_int_equal(log.lines, 5);
        struct gnb_time time = log.attempts[0].first;
        if (time.clock != cases[i].time.clock || time.ns != cases[i].time.ns ||
            time.collected != cases[i].time.collected)
            fail_msg("the time after '%s' is wrong", cases[i].before);
        gnb_log_free(&log);
        free(text);
    }
}

static void zero_bytes_and_long_lines_hide_nothing(void **state)
{
    (void)state;
    char wide[2 * sizeof FAILURE] = {0};
    for (size_t i = 0; i < sizeof FAILURE; i++)
        wide[2 * i] = FAILURE[i];
    assert_found_in(wide, sizeof wide, FAILURE_FOUND);

    for (size_t length = 1000; length < 300000; length = 3 * length + 7) {
        char *junk = zeroed(length + 2);
        memset(junk, 'x', length);
        size_t size;
        char *text = dressed(junk, "\r\n", &size);
        assert_found_in(text, size, FAILURE_FOUND);
        free(text);

        junk[length] = '\n';
        text = dressed("", junk, &size);
        assert_found_in(text, size, FAILURE_FOUND);
        free(text);
        free(junk);
    }
}

static void the_plugin_names_the_client_of_each_run(void **state)
{
    (void)state;
    static const char text[] = FAILURE "[PHYD] socket /run/phyd/0.sock, cell north, 2, timeout "
                                       "2000 us, fallback on\n" FAILURE;
    struct gnb_log log = log_of(text, strlen(text));
    assert_int_equal(log.attempt_count, 2);
    assert_null(log.runs[log.attempts[0].run].client);
    assert_string_equal(log.runs[log.attempts[1].run].client, "north, 2");
    assert_int_equal(log.attempts[1].line, 7);
    assert_int_not_equal(log.attempts[0].run, log.attempts[1].run);
    gnb_log_free(&log);
}

/* The two have the same RNTI, and write in turn. */
static void labels_keep_interleaved_gnbs_apart(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"gnb-1    | ", "gnb-two  | ", "gnb-two"},
        {"[pod/du-1/gnb] 2025-09-01T12:00:00Z ", "[pod/du-2/gnb] ", "pod/du-2/gnb"},
        {"Sep 01 12:00:00 ran1 gnb[77]: ", "Sep 01 12:00:01 ran1 gnb[78]: ", "ran1 gnb[78]"},
        {"north.log:", "south.log:", "south.log"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text;
        size_t size;
        FILE *stream = open_memstream(&text, &size);
        for (const char *line = FAILURE; *line; line = strchr(line, '\n') + 1)
            for (unsigned gnb = 0; gnb < 2; gnb++)
                fprintf(stream, "%s%.*s\n", cases[i][gnb], (int)strcspn(line, "\n"), line);
        fclose(stream);
        assert_found_in(text, size, FAILURE_FOUND FAILURE_FOUND);
        struct gnb_log log = log_of(text, size);
        assert_int_equal(log.cell_count, 2);
        assert_string_equal(log.cells[1], cases[i][2]);
        gnb_log_free(&log);
        free(text);
    }
}

/* A success at the first try names no cell, and would make a third one that works. */
static void cell_ids_split_a_log_only_if_all_attempts_have_one(void **state)
{
    (void)state;
#define FAILS_IN(rnti, cell)                                                                       \
    START(rnti) SLOT(rnti, "10.19") CELL_AGAIN(rnti, cell, "11,17") FAILED(rnti)
    static const char *const texts[] = {
        FAILS_IN("00a1", "1") FAILS_IN("00b2", "2") START("00c3") SLOT("00c3", "10.19")
            RECEIVED("00c3", "10.19"),
        FAILS_IN("00a1", "1") FAILS_IN("00b2", "2"),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct gnb_log log = log_of(texts[i], strlen(texts[i]));
        assert_int_equal(log.cell_count, i + 1);
        gnb_log_free(&log);
    }
}

/* OAI's command line comes before the plugin's lines or, from a buffer, at any time after them. */
static void a_restart_has_its_own_settings_and_the_same_cell(void **state)
{
    (void)state;
#define PLUGIN "[PHYD] socket /s, cell north, timeout 2000 us\n"
#define COMMAND(value) "CMDLINE: \"nr-softmodem\" \"--L1s.[0].pusch_dtx_threshold\" \"" value "\"\n"
    static const char *const texts[] = {
        COMMAND("600") PLUGIN FAILURE COMMAND("-100") PLUGIN FAILURE,
        PLUGIN FAILURE COMMAND("600") PLUGIN COMMAND("-100") FAILURE,
        FAILURE "[PHY] PUSCH not detected in 9.19 (1,2,600)\n" COMMAND("-100") FAILURE,
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct gnb_log log = log_of(texts[i], strlen(texts[i]));
        assert_true(log.runs[log.attempts[0].run].dtx_threshold_db == 60);
        assert_true(log.runs[log.attempts[1].run].dtx_threshold_db == -10);
        assert_int_equal(log.cell_count, 1);
        gnb_log_free(&log);
    }
}

/* Lines of both wordings in any order, some of them damaged. */
static void any_order_of_lines_is_safe(void **state)
{
    (void)state;
    static const char *const lines[] = {
        START("00a1"),
        SLOT("00a1", "10.19"),
        AGAIN("00a1", "11,17"),
        AGAIN("00a1", "12,17"),
        FAILED("00a1"),
        RECEIVED("00b2", "11.17"),
        OLD_START("00b2", "0"),
        OLD_SLOT("00b2", "10", "17"),
        OLD_FAILED("00c3", "0"),
        OLD_AGAIN("11, Slot 10", "11,17"),
        "12.250000 ",
        MAC "UE 00a1 cannot find free CCE!\n",
    };
    uint64_t random = 1;
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (int i = 0; i < 20000; i++)
        fputs(lines[awgn_random(&random) % COUNT_OF(lines)], stream);
    fclose(stream);
    for (int i = 0; i < 10000; i++)
        text[awgn_random(&random) % size] = "0189af \x1b\n\0["[awgn_random(&random) % 11];

    struct gnb_log log = log_of(text, size);
    assert_true(log.attempt_count > 1000);
    for (const struct gnb_attempt *at = log.attempts; at < log.attempts + log.attempt_count; at++) {
        assert_in_range(at->rounds, 0, GNB_MAX_ROUNDS);
        assert_true(at->first.clock == at->last.clock && at->first.ns <= at->last.ns);
        for (unsigned round = 0; round < at->rounds; round++)
            assert_in_range(at->msg3[round].frame, 0, GNB_FRAMES - 1);
    }
    gnb_log_free(&log);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_outcome_is_told_apart),
        cmocka_unit_test(interleaved_attempts_keep_their_own_slots),
        cmocka_unit_test(an_rnti_may_come_again),
        cmocka_unit_test(frames_wrap),
        cmocka_unit_test(a_retransmission_without_a_grant_is_no_round),
        cmocka_unit_test(a_log_may_start_and_end_anywhere),
        cmocka_unit_test(prefixes_give_the_time_and_change_nothing_else),
        cmocka_unit_test(zero_bytes_and_long_lines_hide_nothing),
        cmocka_unit_test(the_plugin_names_the_client_of_each_run),
        cmocka_unit_test(every_wording_of_oai_is_read),
        cmocka_unit_test(a_satellite_cell_has_slow_rounds),
        cmocka_unit_test(ocudu_is_read_from_whichever_layers_log),
        cmocka_unit_test(ocudu_at_level_debug_gives_measurements),
        cmocka_unit_test(each_attempt_gets_its_own_preamble),
        cmocka_unit_test(labels_keep_interleaved_gnbs_apart),
        cmocka_unit_test(cell_ids_split_a_log_only_if_all_attempts_have_one),
        cmocka_unit_test(a_restart_has_its_own_settings_and_the_same_cell),
        cmocka_unit_test(any_order_of_lines_is_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
