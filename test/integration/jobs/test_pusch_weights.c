/* PUSCH jobs that combine a radio's antennas by uploaded weights. */
#include "proto/pusch_layout.h"
#include "test/support/uplink_slot.h"

enum {
    PRBS = 20,
    POINTS = 256,
};

static const struct phyd_weights wideband = {.id = 7, .antennas = 12, .ports = 2, .groups = 1};

/* The same grant on the output of the job's demodulation, which runs first. */
static struct phyd_job demodulate_apart(struct rig *rig, struct phyd_job job)
{
    struct phyd_job ofdm = rig_signal(rig, pusch_demodulation(&job.pusch));
    ofdm.input = job.input;
    assert_int_equal(rig_call(rig, ofdm).status, PHYD_OK);
    job.input = ofdm.output;
    job.output = rig_take(rig, job.output.bytes, 1);
    job.pusch.uci = rig_take(rig, job.pusch.uci.bytes, sizeof(int16_t));
    job.pusch.grid = (struct phyd_grid){.format = PHYD_CF32, .antennas = job.pusch.grid.antennas};
    job.pusch.flags = job.pusch.weights_id = job.pusch.radio_antennas = 0;
    return job;
}

static void one_job_gives_what_two_do(void **state)
{
    struct rig *rig = *state;
    const struct phyd_weights uploads[] = {
        {.antennas = 64, .ports = 8, .groups = 1},
        {.antennas = 9,
         .ports = 4,
         .groups = 3,
         .group_subcarriers = 96,
         .skipped_subcarriers = 24,
         .format = PHYD_CF32},
    };
    for (unsigned i = 0; i < COUNT_OF(uploads); i++) {
        struct phyd_job job = slot_combined(slot_of_data(PRBS, 0), &uploads[i], POINTS);
        job.pusch.flags |= i ? PHYD_PUSCH_CONJUGATE : 0;
        job.pusch.carrier_hz = 3619200000;
        job.pusch.window_advance = 2;
        job = rig_slot(rig, job, SLOT_CLEAN_DB);
        struct phyd_job upload = rig_upload(rig, uploads[i]);
        /* So that each group is the same channel, which the estimator can follow. */
        struct sample *values = rig_at(rig, upload.input);
        for (unsigned n = 0; uploads[i].groups > 1 && n < upload.input.bytes / sizeof *values; n++)
            values[n] = n % 3 ? sample_scaled(values[n - 1], 0.99F) : values[n];
        assert_int_equal(rig_call(rig, upload).status, PHYD_OK);
        struct phyd_completion one = rig_call(rig, job);
        assert_int_equal(one.status, PHYD_OK);
        assert_true(slot_has_payload(&job, rig->arena));

        struct phyd_job apart = demodulate_apart(rig, job);
        struct phyd_completion two = rig_call(rig, apart);
        assert_true(slot_has_payload(&apart, rig->arena));
        assert_float_equal(one.pusch.sinr_db, two.pusch.sinr_db, 0.1);
        assert_float_equal(one.pusch.signal_power / two.pusch.signal_power, 1, 1e-3);
        const int16_t *ours = rig_at(rig, job.pusch.uci), *theirs = rig_at(rig, apart.pusch.uci);
        for (size_t n = 0; n < job.pusch.uci.bytes / sizeof *ours; n++)
            assert_true(abs(ours[n] - theirs[n]) <= 2 + abs(theirs[n]) / 50);
    }
}

static void assert_refused(struct rig *rig, struct phyd_job job)
{
    struct phyd_completion done = rig_call(rig, job);
    assert_int_equal(done.status, PHYD_INVALID);
    assert_int_equal(done.field, PHYD_FIELD_WEIGHTS_ID);
}

static void the_weights_must_suit_and_are_let_go(void **state)
{
    struct rig *rig = *state;
    struct phyd_job job = slot_in_round(slot_combined(slot_msg3(PRBS, 0), &wideband, POINTS), 1, 0);
    job = rig_slot(rig, job, SLOT_CLEAN_DB);
    assert_refused(rig, job);
    struct phyd_weights others[] = {wideband, wideband, wideband};
    others[0].antennas++;
    others[1].ports++;
    others[2].group_subcarriers = PRBS * NR_PRB_SUBCARRIERS - 1;
    for (unsigned i = 0; i < COUNT_OF(others); i++) {
        assert_int_equal(rig_call(rig, rig_upload(rig, others[i])).status, PHYD_OK);
        assert_refused(rig, job);
    }
    assert_int_equal(rig_call(rig, rig_upload(rig, wideband)).status, PHYD_OK);
    assert_int_equal(rig_call(rig, job).status, PHYD_OK);
    job.deadline_ns = 1;
    assert_int_equal(rig_call(rig, job).status, PHYD_EXPIRED);

    rig_call(rig, (struct phyd_job){.kind = PHYD_WEIGHTS_RELEASE, .weights.id = wideband.id});
    assert_int_equal(rig_count(rig, "weights/bytes"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(one_job_gives_what_two_do),
        RIG_TEST(the_weights_must_suit_and_are_let_go),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
