/* phyctl replay --log from end to end: this program is the gNB, of a real daemon. */
#include <inttypes.h>

#include "proto/clock.h"
#include "test/support/phyctl.h"

enum {
    ROUNDS = 4,
    MSG3_SLOT = 17,
    ATTEMPTS = 5,
};

/* An RRCSetupRequest. */
static const uint8_t msg3[MSG3_BLOCK_BYTES] = {0x34, 0x10, 0x12, 0x34, 0x56, 0x78, 0x26};

enum reception {
    SKIPPED, /* below pusch_dtx_threshold */
    INVERTED,
    CLEAN,
    EMPTY, /* LLRs of zero */
};

struct gnb {
    struct rig *rig;
    enum phyd_class job_class;
    FILE *timed, *untimed;
};

/* With its two logs open. */
static struct gnb start_gnb(struct rig *rig)
{
    return (struct gnb){rig, PHYD_CLASS_URGENT, create_file("timed.log"),
                        create_file("untimed.log")};
}

static void close_logs(const struct gnb *gnb)
{
    fclose(gnb->timed);
    fclose(gnb->untimed);
}

__attribute__((format(printf, 2, 3))) static void log_line(const struct gnb *gnb,
                                                           const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    uint64_t now = clock_now_ns();
    fprintf(gnb->timed, "%" PRIu64 ".%06" PRIu64 " [NR_MAC] I %s\n", now / NS_PER_SECOND,
            now % NS_PER_SECOND / NS_PER_US, text);
    fprintf(gnb->untimed, "\x1b[0m[NR_MAC]   %s\r\n", text);
}

/* As OAI's plugin does it: with the slot, and without the RNTI. */
static bool decode(const struct gnb *gnb, unsigned frame, unsigned round, bool is_new,
                   enum reception reception)
{
    struct rig *rig = gnb->rig;
    struct phyd_ldpc coding = harq_round(msg3_coding, round);
    coding.flags = PHYD_LDPC_HARQ | (is_new ? PHYD_LDPC_NEW_DATA : 0);
    struct phyd_job job = rig_decode_clean(rig, coding, msg3);
    job.job_class = gnb->job_class;
    job.flags = PHYD_JOB_HAS_SLOT;
    job.frame = frame;
    job.slot = MSG3_SLOT;
    void *llrs = rig_at(rig, job.input);
    for (unsigned i = 0; reception != CLEAN && i < MSG3_CODED_BITS; i++)
        set_llr(&coding, llrs, i, reception == EMPTY ? 0 : -llr_at(&coding, llrs, i));
    return rig_run(rig, &job).status == PHYD_OK;
}

static void attempt(const struct gnb *gnb, unsigned rnti, unsigned frame,
                    const enum reception rounds[ROUNDS])
{
    log_line(gnb, "1.19 UE RA-RNTI 010b TC-RNTI %04x: initiating RA procedure", rnti);
    log_line(gnb, "UE %04x: Msg3 scheduled at %u.%d (1.1 TDA 0)", rnti, frame, MSG3_SLOT);
    bool is_new = true;
    for (unsigned round = 0; round < ROUNDS; round++, frame = (frame + 1) % 1024) {
        if (round > 0)
            log_line(gnb, "111: RA RNTI %04x CC_id 0 Scheduling retransmission of Msg3 in (%u,%d)",
                     rnti, frame, MSG3_SLOT);
        if (rounds[round] == SKIPPED)
            continue;
        if (decode(gnb, frame, round, is_new, rounds[round])) {
            log_line(gnb, "%u.%d PUSCH with TC_RNTI 0x%04x received correctly", frame, MSG3_SLOT,
                     rnti);
            return;
        }
        is_new = false;
    }
    log_line(gnb, "UE %04x RA failed at state WAIT_Msg3 (Reached msg3 max harq rounds)", rnti);
}

static void assert_attempt(unsigned number, const char *join, const char *verdict)
{
    const json_t *object = phyctl_json(number, ATTEMPTS);
    assert_text_at(object, "join", join);
    assert_text_at(object, "verdict", verdict);
}

static void each_attempt_gets_its_verdict(void **state)
{
    struct gnb gnb = start_gnb(*state);
    attempt(&gnb, 0xa1, 1022, (enum reception[]){INVERTED, INVERTED, INVERTED, INVERTED});
    attempt(&gnb, 0xb2, 10, (enum reception[]){SKIPPED, SKIPPED, SKIPPED, SKIPPED});
    attempt(&gnb, 0xc3, 20, (enum reception[]){CLEAN, SKIPPED, SKIPPED, SKIPPED});
    attempt(&gnb, 0xd4, 30, (enum reception[]){SKIPPED, INVERTED, SKIPPED, INVERTED});

    /* A Msg3 that the plugin's rule missed, and another UE's block in a slot of attempt 0xb2. */
    phyctl(0, "record failures");
    gnb.job_class = PHYD_CLASS_SLOT;
    attempt(&gnb, 0xe5, 40, (enum reception[]){INVERTED, INVERTED, SKIPPED, SKIPPED});
    assert_false(decode(&gnb, 11, 0, true, INVERTED));
    close_logs(&gnb);

    for (int timed = 0; timed < 2; timed++) {
        /* First from the running daemon's folder, which that flushes, then from the folder alone.
         */
        phyctl(1, timed ? "PHYD_SOCKET=none replay --json --log timed.log captures"
                        : "replay --json --log untimed.log");
        assert_attempt(0, "capture", "llr-inverted");
        assert_attempt(1, "none", "not-submitted");
        assert_attempt(2, "index", "decodes");
        assert_attempt(3, "capture", "llr-inverted");
        assert_attempt(4, "capture", "llr-inverted");
        assert_text_at(phyctl_json(2, ATTEMPTS), "outcome", "succeeded");
        assert_text_at(phyctl_json(3, ATTEMPTS), "payload", "34101234567826");
    }

    phyctl(1, "replay --log timed.log --pcap msg3.pcap");
    assert_contains(phyctl_out, "Only 2 of the 4 rounds were found");
    assert_contains(phyctl_out, "RRCSetupRequest");
    size_t size;
    char *pcap = get_file("msg3.pcap", &size);
    static const char packet[] = "rnti=212 ueid=0 SN=17  SFN=33 length=7 $34101234567826";
    assert_non_null(memmem(pcap, size, packet, strlen(packet)));
    free(pcap);
}

static void only_the_daemons_own_folder_is_flushed(void **state)
{
    struct gnb gnb = {.rig = *state, .job_class = PHYD_CLASS_URGENT};
    assert_false(decode(&gnb, 777, 0, true, INVERTED));
    assert_eventually(rig_count(gnb.rig, "recorder/open_chains") == 1);
    phyctl(2, "replay .");
    phyctl(1, NO_DAEMON "replay --quick captures");
    assert_int_equal(rig_count(gnb.rig, "recorder/open_chains"), 1);
    phyctl(1, "replay --quick captures");
    assert_int_equal(rig_count(gnb.rig, "recorder/open_chains"), 0);
    assert_contains(phyctl_out, "slot 777.17");
}

static void like_attempts_are_told_briefly(void **state)
{
    struct gnb gnb = start_gnb(*state);
    for (unsigned i = 0; i < 4; i++)
        attempt(&gnb, 0xf0 + i, 100 + 10 * i,
                (enum reception[]){INVERTED, INVERTED, INVERTED, INVERTED});
    close_logs(&gnb);
    phyctl(1, "replay --log timed.log");
    assert_contains(phyctl_out, "slot 120.17, rv 0");
    const char *fourth = strstr(phyctl_out, "Attempt 4");
    assert_non_null(fourth);
    assert_null(strstr(fourth, "rv 0"));
    assert_contains(fourth, "VERDICT    llr-inverted\n  payload    34101234567826");
}

static void preamble(const struct gnb *gnb, double energy_db, unsigned noise, unsigned delay)
{
    log_line(gnb,
             "[RAPROC] 1.19 Initiating RA procedure with preamble 5, energy %.1f dB (I0 %u, thres "
             "120), delay %u start symbol 0",
             energy_db, noise, delay);
}

/* The LLRs are the same in each; only the log differs. */
static void the_log_bears_witness_to_what_was_on_the_air(void **state)
{
    static const enum reception empty[ROUNDS] = {EMPTY, EMPTY, EMPTY, EMPTY};
    static const struct {
        const char *first_line;
        double energy_db;
        bool after_noise; /* whose Msg3 reached the decoder */
        const char *verdict, *evidence;
    } cases[] = {
        {"", 43, false, "not-demodulated", "doesn't show it in force"},
        {"", 26, false, "no-signal", "3.2 dB more than detection needs"},
        {"", 23, false, "false-prach", "No real preamble"},
        {"", 43, true, "no-signal", "lets noise through"},
        {"CMDLINE: \"--L1s.[0].pusch_dtx_threshold=-100\"\n", 43, false, "no-signal", "of -100"},
        {"[PHYD] phyd has gone; the fallback is off, so\n", 43, false, "outage", "were captured"},
    };
    for (unsigned i = 0; i < COUNT_OF(cases); i++) {
        struct gnb gnb = start_gnb(*state);
        fputs(cases[i].first_line, gnb.timed);
        if (cases[i].after_noise) {
            preamble(&gnb, 13.2, 0, 26);
            attempt(&gnb, 0xa1, 300 + 20 * i, empty);
        }
        preamble(&gnb, cases[i].energy_db, 108, 0);
        attempt(&gnb, 0xb2, 310 + 20 * i, empty);
        close_logs(&gnb);

        phyctl(1, "replay --json --log timed.log");
        const json_t *object = phyctl_json(cases[i].after_noise, cases[i].after_noise + 1);
        assert_text_at(object, "join", "capture");
        assert_text_at(object, "verdict", cases[i].verdict);
        assert_text_at(object, "conclusion/cause", cases[i].verdict);
        assert_contains(phyctl_out, cases[i].evidence);
    }
}

static void an_unseen_threshold_is_the_first_thing_to_check(void **state)
{
    for (unsigned skips = 0; skips < 2; skips++) {
        struct gnb gnb = start_gnb(*state);
        preamble(&gnb, 43, 108, 0);
        attempt(&gnb, 0xb2, 500 + 10 * skips,
                (enum reception[]){EMPTY, skips ? SKIPPED : EMPTY, EMPTY, EMPTY});
        close_logs(&gnb);

        phyctl(1, "replay --json --log timed.log");
        const json_t *conclusion = json_object_get(phyctl_json(0, 1), "conclusion");
        assert_text_at(conclusion, "cause", "not-demodulated");
        assert_contains(text_at(conclusion, "summary"), skips ? "Msg3 arrives" : "carry little");
        assert_mentions(conclusion, "advice", "Capturing Msg3s");
        const char *first = text_at(conclusion, "advice/0");
        assert_int_equal(strstr(first, "configuration file") == NULL, skips);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_attempt_gets_its_verdict),
        RIG_TEST(only_the_daemons_own_folder_is_flushed),
        RIG_TEST(like_attempts_are_told_briefly),
        RIG_TEST(the_log_bears_witness_to_what_was_on_the_air),
        RIG_TEST(an_unseen_threshold_is_the_first_thing_to_check),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
