/* What a gNB's lost Msg3s leave in the daemon's folder. */
#include <math.h>
#include <signal.h>

#include "kernels/awgn/awgn.h"
#include "proto/pusch_layout.h"
#include "test/integration/oai/stand_in_gnb.h"
#include "test/support/recording.h"

enum {
    MARGIN = POINTS + PREFIX,
    RNTI = 0x4601,
    PREAMBLE = 41,
};

static struct gnb_failure failure_of(uint16_t rnti, unsigned slot, unsigned round, bool is_dtx)
{
    struct phyd_job job = slot_msg3(PRBS, ANTENNAS);
    job.pusch.rnti = rnti;
    job.pusch.slot = (uint8_t)slot;
    accesses_expect(&oai.gnb.accesses, &(struct access){rnti, 1023, 4, 19, PREAMBLE, 12}, 1);
    return (struct gnb_failure){
        stand_in_pusch(job, 0, round), round, is_dtx, 4000, 2000, 50, samples, grid};
}

static void lose(const struct gnb_failure *failure)
{
    gnb_report_failure(&oai.gnb, &cell, failure);
    capturer_advance(oai.gnb.capturer, &cell, (failure->pusch.job.slot + 1U) % 20);
}

static const struct recording *take_captures(uint64_t rounds)
{
    assert_eventually(capturer_counts(oai.gnb.capturer).rounds == rounds);
    struct rig *rig = rig_open(phyd);
    recording_flush(rig);
    rig_close(rig);
    return recording_take(phyd->captures);
}

static const struct phyd_evidence *evidence_of(const struct capture_round *round)
{
    struct pusch_layout layout;
    assert_int_equal(pusch_layout_of(&round->job, &layout), PHYD_FIELD_NONE);
    return (const void *)(round->sections[JOB_INPUT].data + pusch_evidence_offset(&layout));
}

static void fill_with_noise(uint64_t random)
{
    for (unsigned n = 0; n < ANTENNAS * FRAME_SAMPLES * 2; n++)
        stand_in_sample(n / 2 / FRAME_SAMPLES, (int)(n / 2))[n % 2] =
            (int16_t)((int)(awgn_random(&random) % 201) - 100);
}

static void assert_has_samples(const struct capture_round *round, int first, int end)
{
    const int16_t(*kept)[SLOT_SAMPLES + 2 * MARGIN][2] =
        (const void *)round->sections[JOB_INPUT].data;
    int start = round->job.slot * SLOT_SAMPLES - TIMING_OFFSET;
    for (unsigned antenna = 0; antenna < ANTENNAS; antenna++)
        for (int n = first; n < end; n++)
            assert_memory_equal(kept[antenna][MARGIN + n], stand_in_sample(antenna, start + n), 4);
}

/* Both ends of the frame. The margin after a slot has not arrived when the gNB gives up on it. */
static void a_capture_has_the_slot_its_margins_and_its_occasion(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    for (unsigned slot = 0; slot < 20; slot += 19) {
        const struct occasion *occasion = stand_in_occasion(PREAMBLE);
        accesses_saw_occasion(&oai.gnb.accesses, 1023, 19, 4, occasion);
        accesses_saw_preamble(&oai.gnb.accesses, 1023, 19, 4);
        struct gnb_failure failure = failure_of(RNTI, slot, 0, true);
        fill_with_noise(1);
        gnb_report_failure(&oai.gnb, &cell, &failure);
        capturer_advance(oai.gnb.capturer, &cell, slot);
        fill_with_noise(2);
        capturer_advance(oai.gnb.capturer, &cell, (slot + 1) % 20);

        const struct recording *recording = take_captures(1 + slot / 19);
        assert_int_equal(recording->count, 1);
        const struct capture_round *round = &recording->files[0].capture.rounds[0];
        assert_int_equal(round->job.rnti, RNTI);
        assert_int_equal(round->job.pusch.margin_samples, MARGIN);
        assert_has_samples(round, SLOT_SAMPLES, SLOT_SAMPLES + MARGIN);
        fill_with_noise(1);
        assert_has_samples(round, -MARGIN, SLOT_SAMPLES);

        const struct phyd_evidence *evidence = evidence_of(round);
        assert_int_equal(evidence->flags,
                         PHYD_EVIDENCE_DTX | PHYD_EVIDENCE_HAS_OCCASION | PHYD_EVIDENCE_SUMMED);
        assert_true(evidence->gnb == PHYD_GNB_OAI && evidence->preamble == PREAMBLE &&
                    evidence->timing_advance == 12 && evidence->prach_frame == 1023);
        assert_true(fabsf(evidence->power_db - 3.01F) < 0.01F && evidence->threshold_db == 5);
        assert_memory_equal(&evidence->prach, &occasion->prach, sizeof occasion->prach);
        const int16_t(*kept)[4][NR_PRACH_SHORT][2] = (const void *)(evidence + 1);
        assert_memory_equal(kept[1][0], occasion->sums[NR_PRACH_SHORT], sizeof kept[1][0]);
    }
}

static void a_msg3_that_only_phyd_decodes_is_kept_as_a_failure(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    struct phyd_job sent = slot_msg3(PRBS, ANTENNAS);
    for (unsigned round = 0; round < 2; round++) {
        struct gnb_failure failure = failure_of(RNTI, sent.pusch.slot, round, false);
        sent.pusch.flags = round ? 0 : PHYD_PUSCH_TIME_SAMPLES;
        stand_in_hear(sent, 10, 0.5F);
        /* As with a radio that makes the FFTs. */
        if (round)
            failure.samples.antennas = NULL;
        lose(&failure);
    }
    const struct recording *recording = take_captures(2);
    assert_int_equal(recording->count, 2);
    for (unsigned i = 0; i < 2; i++) {
        const struct capture_round *round = &recording->files[i].capture.rounds[0];
        assert_null(strstr(recording->files[i].name, "-ok"));
        assert_int_equal(round->completion.status, PHYD_OK);
        assert_int_equal(round->completion.flags & PHYD_DONE_HARQ_LOST, 0);
        assert_true(fabsf(round->completion.pusch.delay_us - 0.5F) < 0.2F);
        assert_true(slot_has_payload(&sent, round->sections[JOB_OUTPUT].data));
        assert_int_equal(evidence_of(round)->round, i);
        assert_int_equal(evidence_of(round)->flags, 0);
        assert_rerun(&recording->files[i].capture, "A");
    }
}

static void a_storm_is_limited_and_hides_no_phone(void **state)
{
    (void)state;
    struct options options = stand_in_options();
    options.captures_per_minute = 1;
    stand_in_start(options);
    fill_with_noise(1);
    for (unsigned n = 0; n < 4 * 20; n++) {
        struct gnb_failure failure = failure_of(100 + n / 4, 3, n % 4, true);
        lose(&failure);
    }
    struct gnb_failure failure = failure_of(RNTI, 3, 0, false);
    gnb_receive(&oai.gnb, &cell, &grid, &failure.pusch, 1);
    oai.gnb.contexts[0].is_ours = false;
    lose(&failure);
    accesses_expect(&oai.gnb.accesses, NULL, 0);
    lose(&failure);

    const struct recording *recording = take_captures(5);
    assert_int_equal(recording->count, 2);
    assert_int_equal(recording->files[0].capture.round_count, 4);
    assert_int_equal(recording->files[1].capture.rounds[0].job.rnti, RNTI);
    assert_int_equal(capturer_counts(oai.gnb.capturer).over_rate, 19);
    assert_eventually(oai.losses);
}

static void rounds_wait_for_the_daemon_while_there_is_room(void **state)
{
    (void)state;
    struct options options = stand_in_options();
    options.captures_per_minute = 1000;
    stand_in_start(options);
    fill_with_noise(1);
    stand_in_lose_daemon();
    unsigned rounds = 0;
    for (; !capturer_counts(oai.gnb.capturer).not_kept; rounds++) {
        struct gnb_failure failure = failure_of(100 + rounds / 16, 3, rounds % 16, true);
        lose(&failure);
    }
    capturer_drain(oai.gnb.capturer);
    assert_int_equal(capturer_counts(oai.gnb.capturer).rounds, 0);
    stand_in_regain_daemon();
    assert_in_range(rounds, 100, 1000);
    const struct recording *recording = take_captures(rounds - 1);
    assert_int_equal(recording->files[0].capture.rounds[0].job.rnti, 100);
    assert_has_samples(&recording->files[0].capture.rounds[0], -MARGIN, SLOT_SAMPLES + MARGIN);
}

static void a_round_outlives_a_daemon_that_stalls_and_dies(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    fill_with_noise(1);
    for (unsigned dies = 0; dies < 2; dies++) {
        unsigned returns = oai.returns;
        freeze_process(phyd->pid);
        struct gnb_failure failure = failure_of(RNTI, 3, 0, true);
        lose(&failure);
        /* The capture has its port, and then another call times out. */
        pthread_mutex_t *lock = &oai.offload.ports.places[1].lock;
        assert_eventually(pthread_mutex_trylock(lock) != 0 || pthread_mutex_unlock(lock) != 0);
        keeper_report(&oai.offload.keeper, PORT_TIMED_OUT);
        assert_eventually(pthread_mutex_trylock(lock) == 0);
        pthread_mutex_unlock(lock);
        if (dies) {
            test_daemon_kill(phyd);
            test_daemon_restart(phyd);
        } else {
            assert_int_equal(kill(phyd->pid, SIGCONT), 0);
        }
        assert_eventually(oai.returns > returns);
        const struct recording *recording = take_captures(1 + dies);
        assert_int_equal(recording->count, 1);
        assert_int_equal(recording->files[0].capture.round_count, 1);
    }
}

static void an_unfinished_attempt_outlives_the_daemon_and_the_radio(void **state)
{
    (void)state;
    stand_in_start(stand_in_options());
    fill_with_noise(1);
    struct gnb_failure failure = failure_of(RNTI, 3, 0, true);
    gnb_report_failure(&oai.gnb, &cell, &failure);
    capturer_advance(oai.gnb.capturer, NULL, 3);
    assert_eventually(recording_count(phyd->captures, CAPTURE_DRAFT_SUFFIX) == 1);
    stand_in_lose_daemon();
    stand_in_regain_daemon();

    const struct recording *recording = take_captures(1);
    assert_int_equal(recording->count, 1);
    assert_has_samples(&recording->files[0].capture.rounds[0], -MARGIN, SLOT_SAMPLES);
    memset(oai.samples, 0, sizeof oai.samples);
    assert_has_samples(&recording->files[0].capture.rounds[0], SLOT_SAMPLES, SLOT_SAMPLES + MARGIN);
}

#define GNB_TEST(test) cmocka_unit_test_teardown(test, stand_in_stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        GNB_TEST(a_capture_has_the_slot_its_margins_and_its_occasion),
        GNB_TEST(a_msg3_that_only_phyd_decodes_is_kept_as_a_failure),
        GNB_TEST(a_storm_is_limited_and_hides_no_phone),
        GNB_TEST(rounds_wait_for_the_daemon_while_there_is_room),
        GNB_TEST(a_round_outlives_a_daemon_that_stalls_and_dies),
        GNB_TEST(an_unfinished_attempt_outlives_the_daemon_and_the_radio),
    };
    phyd = test_daemon_start(RIG_LONG_EXPIRY "[fft]\nsizes = 512\n");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
