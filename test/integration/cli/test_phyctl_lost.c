/* phyctl replay on Msg3s that a gNB lost. This program is the gNB, and plants a fault in each. */
#include <math.h>

#include "kernels/prach/transmit.h"
#include "proto/pusch_layout.h"
#include "test/integration/cli/log_scene.h"
#include "test/support/recording.h"
#include "test/support/uplink_slot.h"

enum {
    POINTS = 512,
    SAMPLES_IN_SLOT = 15 * POINTS,
    MARGIN = 548,
    PREAMBLE = 21,
    ROUNDS = 4,
    TBS = 288,
    ATTEMPT_MS = 100,
};

#define SAMPLES_IN_US (POINTS * 0.03)
#define ABSENT_DB (-200)

struct fault {
    double snr_db, delay_us, cfo_hz;
    double gain_db; /* at 0, the noise has an amplitude of 30 */
    int moved_prbs;
    uint16_t rnti_xor;
    bool is_grid, is_precoded, has_one_dmrs;
    bool is_dtx, is_false, has_tone;
    float threshold_db;
    uint16_t timing_advance;
    void (*spoil)(struct phyd_evidence *evidence);
};

/* The attempt that is under way, or the latest. */
static unsigned attempt;

static uint16_t rnti(void)
{
    return (uint16_t)(0x4600 + attempt);
}

/* OAI's own Msg3, on a narrow carrier. */
static struct phyd_job msg3_job(const struct fault *fault, unsigned round)
{
    struct phyd_job job = slot_in_round(slot_msg3(24, 1), attempt, round);
    job.job_class = PHYD_CLASS_BACKGROUND;
    job.flags = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT;
    job.frame = frame_at(attempt * ATTEMPT_MS + round * FRAME_MS);
    job.slot = job.pusch.slot = MSG3_SLOT;
    job.rnti = job.pusch.rnti = rnti();
    struct phyd_pusch *pusch = &job.pusch;
    pusch->rb_start = 2;
    pusch->rb_count = 8;
    pusch->symbols = 13;
    pusch->dmrs_symbol_mask = fault->has_one_dmrs ? 1 << 2 : 1 << 0 | 1 << 5 | 1 << 10;
    pusch->tbs = TBS;
    pusch->flags |= fault->is_precoded ? PHYD_PUSCH_TRANSFORM_PRECODING : 0;
    if (!fault->is_grid) {
        pusch->flags |= PHYD_PUSCH_TIME_SAMPLES;
        pusch->grid.points = POINTS;
        pusch->carrier_hz = 3619200000;
        pusch->window_advance = 4;
    }
    return job;
}

static void put_samples(struct rig *rig, struct sample *samples, size_t count, double gain,
                        void *to)
{
    unsigned clipped = 0;
    fading_add_noise(&(struct fading){.random = awgn_random(&rig->random)}, 1, samples, count);
    for (size_t n = 0; n < count; n++)
        sample_store(to, PHYD_CS16, n, sample_scaled(samples[n], (float)gain), &clipped);
}

/* Time samples are delayed and turned here, so that symbols and subcarriers leak. */
static void put_iq(struct rig *rig, const struct fault *fault, struct phyd_job job, uint8_t *input)
{
    size_t sent_count = fault->is_grid ? 24 * 12 * 14 : SAMPLES_IN_SLOT;
    size_t margin = job.pusch.margin_samples, count = sent_count + 2 * margin;
    struct sample *sent = zeroed(sent_count * sizeof *sent), *air = zeroed(count * sizeof *air);
    struct fading channel = {.random = awgn_random(&rig->random)};
    channel.delay_us = fault->is_grid ? (float)fault->delay_us : 0;
    channel.cfo_hz = fault->is_grid ? (float)fault->cfo_hz : 0;
    job.pusch.grid.format = PHYD_CF32;
    job.pusch.rb_start += fault->moved_prbs;
    job.pusch.rnti ^= fault->rnti_xor;
    job.input.offset = 0;
    slot_receive(&job, channel, 100, (uint8_t *)sent);

    size_t first = margin + lround((fault->delay_us - channel.delay_us) * SAMPLES_IN_US);
    double turn = 2 * M_PI * (fault->cfo_hz - channel.cfo_hz) / (SAMPLES_IN_US * 1e6);
    float amplitude = (float)pow(10, fault->snr_db / 20) / 1000;
    for (size_t n = 0; n < sent_count; n++)
        air[first + n] = sample_product(
            sent[n], sample_scaled(sample_turned((float)(turn * (double)n)), amplitude));
    put_samples(rig, air, count, 30 * pow(10, fault->gain_db / 20), input);
    free(sent);
    free(air);
}

static const struct phyd_prach occasion = {.grid.antennas = 1,
                                           .scs_hz = 30000,
                                           .root_sequence_index = 1,
                                           .format = PHYD_PRACH_A2,
                                           .zero_correlation_zone = 13,
                                           .numerology = 1};

static void put_evidence(struct rig *rig, const struct fault *fault, unsigned round, uint8_t *to)
{
    struct phyd_evidence evidence = {
        .flags = PHYD_EVIDENCE_HAS_OCCASION | (fault->is_dtx ? PHYD_EVIDENCE_DTX : 0),
        .gnb = PHYD_GNB_OAI,
        .round = (uint8_t)round,
        .preamble = PREAMBLE,
        .timing_advance = fault->timing_advance,
        .power_db = (float)(10 * log10(1 + pow(10, fault->snr_db / 10))),
        .threshold_db = fault->threshold_db ? fault->threshold_db : 5,
        .prach = occasion};
    if (fault->spoil)
        fault->spoil(&evidence);
    memcpy(to, &evidence, sizeof evidence);
    struct sample *samples = zeroed(prach_samples(&occasion) * sizeof *samples);
    if (!fault->is_false)
        prach_add_preamble(&occasion, PREAMBLE, 3, &(struct fading){.random = 1}, samples);
    for (size_t n = 0; fault->has_tone && n < prach_samples(&occasion); n++)
        samples[n] = n % 139 == 40 ? sample_scaled(sample_turned(0), 30) : samples[n];
    put_samples(rig, samples, prach_samples(&occasion), 30, to + sizeof evidence);
    free(samples);
}

static struct phyd_job laid_out(struct rig *rig, const struct fault *fault, struct phyd_job job)
{
    slot_lay_out(&job, rig_take(rig, slot_lay_out(&job, 0), sizeof(struct sample)).offset);
    put_iq(rig, fault, job, rig_at(rig, job.input));
    return job;
}

/* As the capture library does it. */
static void lose_rounds(struct rig *rig, struct fault fault, unsigned rounds)
{
    attempt++;
    bool is_new = true;
    for (unsigned round = 0; round < rounds; round++) {
        rig_reset(rig);
        struct phyd_job job = msg3_job(&fault, round);
        job.pusch.flags |= is_new ? PHYD_PUSCH_NEW_DATA : 0;
        job.pusch.margin_samples = fault.is_grid ? 0 : MARGIN;
        job.pusch.evidence_bytes =
            sizeof(struct phyd_evidence) + prach_samples(&occasion) * sizeof(struct short_sample);
        job = laid_out(rig, &fault, job);
        uint8_t *end = (uint8_t *)rig_at(rig, job.input) + job.input.bytes;
        put_evidence(rig, &fault, round, end - job.pusch.evidence_bytes);
        is_new = rig_call(rig, job).status == PHYD_OK;
    }
}

/* The report on a first round alone, whose capture is left in the folder. */
static const json_t *replay_round(struct rig *rig, struct fault fault, const char *options)
{
    recording_flush(rig);
    recording_take(phyd->captures);
    lose_rounds(rig, fault, 1);
    phyctl(1, "replay --json %s captures", options);
    return phyctl_json(0, 1);
}

static void assert_payload(const json_t *report)
{
    uint8_t payload[TBS / 8];
    const char *digits = text_at(report, "payload");
    assert_int_equal(strlen(digits), 2 * sizeof payload);
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    assert_true(slot_has_payload(&(struct phyd_job){.pusch.tbs = TBS}, payload));
}

static void assert_near(const json_t *report, const char *key, double value, double tolerance)
{
    if (fabs(number_at(report, key) - value) > tolerance)
        fail_msg("%s is %g, not %g", key, number_at(report, key), value);
}

/* One capture */

static void faults_are_named_and_measured(void **state)
{
    static const struct {
        struct fault fault;
        const char *verdict, *advice;
    } cases[] = {
        {{20, .delay_us = 3.3}, "timing-error", "add 51 to it"},
        {{3, .delay_us = 30, .is_dtx = true}, "timing-error", "n_TimingAdvanceOffset"},
        {{20, .delay_us = -21, .is_precoded = true}, "timing-error", "samples later"},
        {{20, .delay_us = 4.5, .is_grid = true}, "timing-error", "radio unit"},
        {{20, .cfo_hz = 3000}, "frequency-error", "clock_src"},
        {{3, .cfo_hz = -14000}, "frequency-error", "clock_src"},
        {{20, .cfo_hz = 5600, .is_grid = true}, "frequency-error", "clock_src"},
        {{20, .cfo_hz = 4000, .has_one_dmrs = true}, "frequency-error", "clock_src"},
        {{10, .delay_us = 12, .cfo_hz = 9000}, "timing-error", "clock_src"},
        {{28, .gain_db = 26}, "overload", "about 24 dB"},
        {{28, .gain_db = 36}, "overload", "at least"},
        {{20, .moved_prbs = 11}, "wrong-allocation", "bandwidth part"},
        {{20, .moved_prbs = -1, .is_precoded = true}, "wrong-allocation", "bandwidth part"},
        {{28, .is_dtx = true, .threshold_db = 60}, "below-threshold", "default of 50"},
        {{-1, .is_dtx = true}, "below-threshold", "more power"},
        {{-1, .delay_us = 1}, "too-weak", "more power"},
        {{20, .rnti_xor = 0x10}, "wrong-scrambling", "sender's rnti"},
        {{20, .delay_us = 1.5, .cfo_hz = 1000}, "undetermined", "gNB's own receiver"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct fault *fault = &cases[i].fault;
        const json_t *report = replay_round(*state, *fault, "");
        if (strcmp(text_at(report, "verdict"), cases[i].verdict) != 0)
            fail_msg("case %zu is %s", i, text_at(report, "verdict"));
        assert_mentions(report, "advice", cases[i].advice);
        assert_payload(report);
        assert_near(report, "delay_us", fault->delay_us, 0.1);
        assert_near(report, "cfo_hz", fault->cfo_hz, 100);
        if (fault->gain_db == 0)
            assert_near(report, "snr_db", fault->snr_db, 2);
        assert_int_at(report, "capture/rnti", rnti());
        assert_text_at(report, "rounds/0/gnb/result", fault->is_dtx ? "dtx" : "crc-failed");
        assert_text_at(report, "daemon_rerun/comparison", "agrees");
        assert_int_equal(recording_count(phyd->captures, CAPTURE_SUFFIX), 1);
    }
}

static void a_signal_that_does_not_decode_is_still_measured(void **state)
{
    const json_t *report = replay_round(*state, (struct fault){-8, .is_dtx = true}, "");
    assert_members(report, "{'verdict': 'too-weak', 'payload': null}");
    assert_near(report, "snr_db", -8, 2.5);

    report = replay_round(*state, (struct fault){-8, .delay_us = 20, .is_dtx = true}, "");
    assert_members(report, "{'verdict': 'timing-error', 'payload': null}");
    assert_near(report, "delay_us", 20, 0.3);
}

static void the_occasion_tells_why_nothing_came(void **state)
{
    const json_t *report = replay_round(*state, (struct fault){ABSENT_DB, .is_dtx = true}, "");
    assert_members(report, "{'verdict': 'no-signal', 'payload': null, 'delay_us': null,"
                           " 'prach': {'preamble': 21, 'confirmed': true}}");
    assert_int_at(report, "prach/preambles/0/index", PREAMBLE);
    assert_mentions(report, "advice", "took the RAR");
    assert_mentions(report, "advice", "msg3_DeltaPreamble");

    report = replay_round(*state, (struct fault){ABSENT_DB, .is_dtx = true, .is_false = true}, "");
    assert_members(report, "{'verdict': 'false-prach', 'prach': {'confirmed': false}}");

    report =
        replay_round(*state, (struct fault){ABSENT_DB, .is_false = true, .has_tone = true}, "");
    assert_mentions(report, "evidence", "a tone, or part of another signal");

    report = replay_round(*state, (struct fault){20, .delay_us = -5.2, .timing_advance = 20}, "");
    assert_mentions(report, "evidence", "timing advance was wrong");
}

static void widen_occasion(struct phyd_evidence *evidence)
{
    evidence->prach.grid.antennas = PHYD_MAX_UPLINK_ANTENNAS;
}

static void fill_with_ones(struct phyd_evidence *evidence)
{
    memset(evidence, 0xff, sizeof *evidence);
}

static void unsound_evidence_is_ignored(void **state)
{
    void (*const spoilers[])(struct phyd_evidence *) = {widen_occasion, fill_with_ones};
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        const json_t *report =
            replay_round(*state, (struct fault){ABSENT_DB, .spoil = spoilers[i]}, "");
        assert_members(report, "{'verdict': 'no-signal', 'prach': {'confirmed': null}}");
        assert_mentions(report, "evidence", "not valid");
        phyctl(1, "replay captures");
        assert_null(strstr(phyctl_out, "nan"));
    }
}

static void the_export_runs_in_the_receivers(void **state)
{
    const json_t *report =
        replay_round(*state, (struct fault){20, .delay_us = 25}, "--export lost.npy");
    assert_int_at(report, "grant/slot_start", MARGIN);
    assert_int_at(report, "corrected/slot_start", MARGIN + 384);
    assert_int_equal(
        json_dump_file(value_at(report, "corrected"), folder_path("corrected.json"), 0), 0);
    phyctl(1, "pusch --local --grant lost.json lost.npy -o payload");
    phyctl(0, "pusch --local --json --grant corrected.json lost.npy -o payload");
    assert_near(phyctl_json(0, 1), "delay_us", 0, 0.1);
    phyctl(0, "prach --local --json --occasion lost.prach.json lost.prach.npy");
    assert_int_at(phyctl_json(0, 1), "preambles/0/index", PREAMBLE);

    phyctl(1, "replay captures");
    assert_non_null(strstr(phyctl_out, "CRC failed, power 20.0 dB over the noise, threshold 5.0"));
    assert_non_null(strstr(phyctl_out, "answered preamble 21 with timing advance 0"));
    assert_contains(phyctl_out, "rv 0, as granted: ");
    assert_contains(phyctl_out, "as granted: no DM-RS");
    assert_contains(phyctl_out, "where replay's search found Msg3");
    assert_contains(phyctl_out, "Replay decodes it, once it corrects for the fault.");
}

/* With the log */

/* A job that the gNB waited for, in a round of the latest attempt. */
static void run_live(struct rig *rig, struct fault fault, unsigned round, unsigned rv,
                     uint64_t deadline_ns)
{
    fault.is_grid = true;
    struct phyd_job job = msg3_job(&fault, round);
    job.job_class = PHYD_CLASS_URGENT;
    job.deadline_ns = deadline_ns;
    job.pusch.flags &= ~(PHYD_PUSCH_HARQ | PHYD_PUSCH_NEW_DATA);
    job.pusch.harq_id = 0;
    job = laid_out(rig, &fault, job);
    job.pusch.rv = (uint8_t)rv;
    rig_call(rig, job);
}

static void log_attempt(unsigned rounds, bool succeeds)
{
    put_attempt(attempt * ATTEMPT_MS, rnti(), rounds, succeeds);
}

static void each_attempt_gets_one_verdict(void **state)
{
    struct rig *rig = rig_open_as(phyd, "north");
    const struct fault clean = {.snr_db = 20}, late = {20, .delay_us = 9},
                       absent = {.snr_db = ABSENT_DB};
    (void)state;
    open_scene(NO_STAMP);
    scene.prbs = 20;
    put_plugin_start("north");
    fputs("[PHYD] Msg3s are known from the MAC, and their capture is on\n", scene.log);

    /* phyd decodes each round, so each is a capture. */
    lose_rounds(rig, (struct fault){28, .is_dtx = true, .threshold_db = 60}, ROUNDS);
    log_attempt(ROUNDS, false);
    /* The radio's fault outweighs whatever the live jobs suggest. */
    lose_rounds(rig, late, ROUNDS);
    run_live(rig, absent, 0, 0, 0);
    run_live(rig, clean, 2, 0, 0);
    log_attempt(ROUNDS, false);
    /* With a sound signal, theirs counts. */
    lose_rounds(rig, clean, ROUNDS);
    run_live(rig, clean, 0, 2, 0);
    log_attempt(ROUNDS, false);
    lose_rounds(rig, late, ROUNDS);
    run_live(rig, clean, 0, 0, 1);
    log_attempt(ROUNDS, false);
    /* Only its four rounds together decode. */
    lose_rounds(rig, (struct fault){-7, .is_dtx = true}, ROUNDS);
    log_attempt(ROUNDS, false);
    lose_rounds(rig, (struct fault){ABSENT_DB, .is_dtx = true, .is_false = true}, ROUNDS);
    log_attempt(ROUNDS, false);
    lose_rounds(rig, (struct fault){-1, .is_dtx = true}, 1);
    log_attempt(2, true);
    attempt++;
    log_attempt(ROUNDS, false);
    fputs("[PHYD] IQ of 1 Msg3 attempts was not captured: 1 were over captures_per_minute\n",
          scene.log);
    close_scene();

    static const char *const results[] = {"below-threshold", "timing-error", "wrong-rv", "late",
                                          "below-threshold", "false-prach",  "decodes",  "no-iq"};
    const unsigned count = COUNT_OF(results);
    phyctl(1, "replay --json --log gnb.log captures");
    for (unsigned i = 0; i < count; i++)
        assert_string_equal(result_of(phyctl_json(i, count)), results[i]);
    assert_null(strstr(phyctl_out, "threshold -100"));
    assert_null(strstr(phyctl_out, "Msg3 rule"));
    assert_int_equal(length_at(phyctl_json(0, count), "iq_captures"), ROUNDS);
    assert_int_at(phyctl_json(0, count), "rounds/3/gnb/round", 3);
    assert_text_at(phyctl_json(1, count), "join", "capture");
    assert_payload(phyctl_json(4, count));
    assert_text_at(phyctl_json(5, count), "false_prach", "not-in-iq");
    assert_says(7, count, "advice", "captures_per_minute");
    assert_conclusion(count, "below-threshold");

    phyctl(1, "replay --log gnb.log --pcap lost.pcap captures");
    assert_non_null(strstr(phyctl_out, "wrote 6 payloads"));
    rig_close(rig);
}

static void a_relinked_gnb_is_not_told_of_oais_thresholds(void **state)
{
    struct rig *rig = rig_open_as(phyd, "north");
    (void)state;
    recording_flush(rig);
    recording_take(phyd->captures);
    open_scene(NO_STAMP);
    put_plugin_start("north");
    fputs("[PHYD] Msg3s are known from the MAC, and their capture is off\n"
          "[PHYD] relinked: PUSCH is received by phyd, and PRACH by phyd\n",
          scene.log);
    attempt++;
    fprintf(log_line(attempt * ATTEMPT_MS - 9),
            "[RAPROC] %u.19 Initiating RA procedure with preamble 3, energy 43.0 dB (I0 108, thres "
            "120), delay 0 start symbol 0 freq index 0\n",
            frame_at(attempt * ATTEMPT_MS - FRAME_MS));
    run_live(rig, (struct fault){.snr_db = ABSENT_DB}, 0, 0, 0);
    log_attempt(ROUNDS, false);
    close_scene();

    phyctl(1, "replay --json --log gnb.log captures");
    assert_members(phyctl_json(0, 1), "{'join': 'capture', 'verdict': 'no-signal'}");
    assert_says(0, 1, "conclusion/advice", "set capture = on");
    phyctl(1, "replay --log gnb.log captures");
    assert_null(strstr(phyctl_out, "threshold"));
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(faults_are_named_and_measured),
        RIG_TEST(a_signal_that_does_not_decode_is_still_measured),
        RIG_TEST(the_occasion_tells_why_nothing_came),
        RIG_TEST(unsound_evidence_is_ignored),
        RIG_TEST(the_export_runs_in_the_receivers),
        cmocka_unit_test(each_attempt_gets_one_verdict),
        cmocka_unit_test(a_relinked_gnb_is_not_told_of_oais_thresholds),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
