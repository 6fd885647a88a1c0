/* Captures of IQ, from the daemon to phyctl replay. Its workers round otherwise than its shadow
 * check and replay do, where the processor has a second instruction set. */
#include "kernels/awgn/awgn.h"
#include "kernels/prach/transmit.h"
#include "proto/capture/pusch.h"
#include "test/support/made_capture.h"
#include "test/support/phyctl.h"
#include "test/support/recording.h"
#include "test/support/uplink_slot.h"

enum {
    WIDEST_PRBS = 273,
    PREAMBLE = 11,
};

static struct rig *rig;

static int set_up(void **state)
{
    (void)state;
    rig = rig_open_as(phyd, "gnb");
    recording_set_mode(rig, PHYD_RECORD_URGENT);
    recording_flush(rig);
    recording_take(phyd->captures);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rig_close(rig);
    return 0;
}

static struct phyd_job run(struct phyd_job job, float snr_db, enum phyd_status status)
{
    job = rig_slot(rig, job, snr_db);
    assert_string_equal(phyd_status_name(rig_call(rig, job).status), phyd_status_name(status));
    return job;
}

static void assert_section_is(const struct capture_round *round, enum job_span_role role,
                              struct phyd_span span)
{
    assert_int_equal(round->sections[role].bytes, span.bytes);
    assert_int_equal(memcmp(round->sections[role].data, rig_at(rig, span), span.bytes), 0);
}

static json_t *replay(const struct capture *capture, int status, const char *verdict)
{
    put_capture(capture, "a.phycap");
    phyctl(status, "replay --quick --json a.phycap");
    json_t *report = phyctl_json(0, 1);
    assert_text_at(report, "verdict", verdict);
    return report;
}

static void assert_indexed_last(unsigned kind, uint32_t tbs)
{
    struct capture_index index;
    char error[CAPTURE_ERROR_BYTES];
    assert_true(capture_index_read(phyd->captures, &index, error));
    assert_int_equal(index.jobs[index.job_count - 1].summary.kind, kind);
    assert_int_equal(index.jobs[index.job_count - 1].summary.tbs, tbs);
    capture_index_free(&index);
}

static void a_failed_msg3_keeps_each_rounds_whole_grid(void **state)
{
    (void)state;
    /* The narrow one runs in the recorder's memory. */
    for (unsigned prbs = 3; prbs <= WIDEST_PRBS; prbs += WIDEST_PRBS - 3) {
        struct phyd_job jobs[4];
        for (unsigned i = 0; i < 4; i++)
            jobs[i] = run(slot_in_round(slot_msg3(prbs, 4), 1, i), SLOT_SILENT_DB, PHYD_CRC_FAILED);
        const struct capture *capture = recording_take_one(rig, phyd->captures);
        assert_rerun(capture, "AAAA");
        for (unsigned i = 0; i < 4; i++) {
            assert_section_is(&capture->rounds[i], JOB_INPUT, jobs[i].input);
            assert_int_equal(capture->rounds[i].shadow, CAPTURE_SHADOW_AGREES);
        }
        assert_indexed_last(PHYD_PUSCH, 56);
        json_t *report = replay(capture, 1, "no-signal");
        assert_members(report, "{'job': 'pusch', 'grant': {'rb_count': 3, 'rv': [0, 2, 3, 1]},"
                               " 'daemon_rerun': {'comparison': 'agrees'}}");
        assert_members(value_at(report, "rounds/3"), "{'front_end': {'comparison': 'agrees'}}");
        assert_mentions(report, "evidence", "found no DM-RS");
        assert_mentions(report, "evidence", "quieter PRBs");
    }
}

static void the_llrs_are_diagnosed(void **state)
{
    (void)state;
    struct phyd_job job = rig_slot(rig, slot_msg3(6, 2), 10);
    job.pusch.rv = 1;
    assert_int_equal(rig_call(rig, job).status, PHYD_CRC_FAILED);
    json_t *report = replay(recording_take_one(rig, phyd->captures), 1, "wrong-rv");
    assert_true(number_at(report, "rounds/0/sinr_db") > 10);
    phyctl(1, "replay --quick a.phycap");
    assert_contains(phyctl_out, "urgent pusch on");
    assert_contains(phyctl_out, "rb_count=3");
    assert_contains(phyctl_out, "SINR");
}

static void a_signal_with_another_slots_dmrs_is_no_empty_slot(void **state)
{
    (void)state;
    for (unsigned points = 0; points <= 512; points += 512) {
        struct phyd_job job = slot_msg3(24, 2);
        job.pusch.rb_start = 9;
        job.pusch.rb_count = 8;
        job.pusch.qm = 6; /* QPSK can decode with a channel that is only guessed */
        job.pusch.tbs = 3240;
        job.pusch.grid.points = (uint16_t)points;
        job.pusch.flags = points ? PHYD_PUSCH_TIME_SAMPLES : 0;
        job = rig_slot(rig, job, 10);
        job.pusch.slot += 2;
        assert_int_equal(rig_call(rig, job).status, PHYD_CRC_FAILED);
        assert_mentions(replay(recording_take_one(rig, phyd->captures), 1, "not-demodulated"),
                        "evidence", "dB more power");
    }
}

/* Its DM-RS are symbols 2 and 11. */
static struct phyd_job slot_of_qpsk(void)
{
    struct phyd_job job = slot_msg3(24, 2);
    job.pusch.rb_start = 0;
    job.pusch.rb_count = 12;
    job.pusch.dmrs_symbol_mask = 0x804;
    job.pusch.tbs = 2024;
    job.pusch.alpha_index = 3;
    job.pusch.beta_ack_index = 11;
    return job;
}

/* Also leaves the text report in phyctl_out. */
static json_t *replay_failure(struct phyd_job job, const char *verdict)
{
    assert_int_equal(rig_call(rig, job).status, PHYD_CRC_FAILED);
    json_t *report = replay(recording_take_one(rig, phyd->captures), 1, verdict);
    assert_true(json_is_null(value_at(report, "esn0_high_db")));
    phyctl(1, "replay --quick a.phycap");
    static const char *const guesses[] = {"demapper", "Scale", "Es/N0", "Taken as", "Descramble"};
    for (size_t i = 0; i < COUNT_OF(guesses); i++)
        assert_null(strstr(phyctl_out, guesses[i]));
    return report;
}

static void saturated_llrs_are_no_fault(void **state)
{
    (void)state;
    struct phyd_job job = slot_of_qpsk();
    job.pusch.ack_len = 4;
    job = rig_slot(rig, job, 27);
    job.pusch.ack_len = 3;
    assert_mentions(replay_failure(job, "undetermined"), "advice", "ack_len");
    assert_contains(phyctl_out, "100% saturated");
}

static void an_unmeasured_frequency_offset_is_named(void **state)
{
    (void)state;
    struct phyd_job job = slot_of_qpsk();
    job.pusch.dmrs_symbol_mask = 4;
    job.pusch.effort = PHYD_EFFORT_FAST;
    job = rig_slot(rig, job, 27);
    slot_receive(&job, (struct fading){.random = 1, .cfo_hz = 1500}, 27,
                 rig_at(rig, (struct phyd_span){0}));
    assert_mentions(replay_failure(job, "undetermined"), "advice", "could not be measured");
}

static void an_empty_hop_is_no_missing_or_weak_signal(void **state)
{
    (void)state;
    struct phyd_job job = slot_of_qpsk();
    job.pusch.flags = PHYD_PUSCH_FREQUENCY_HOPPING;
    job.pusch.dmrs_symbol_mask = 0x8c4;
    job.pusch.qm = 4;
    job.pusch.tbs = 2792;
    job = rig_slot(rig, job, 27);
    job.pusch.hop_rb_start = 12;
    assert_mentions(replay_failure(job, "undetermined"), "advice", "hop_rb_start");
}

static void a_pattern_is_not_put_on_a_guessed_grid(void **state)
{
    (void)state;
    struct phyd_job job = slot_msg3(24, 2);
    job.pusch.flags = PHYD_PUSCH_FREQUENCY_HOPPING;
    job.pusch.dmrs_symbol_mask = 0x8c4;
    job.pusch.hop_rb_start = 12;
    job = rig_slot(rig, job, 27);
    job.pusch.hop_rb_start = 13;
    job.pusch.n_id ^= 1;
    json_t *report = replay_failure(job, "wrong-scrambling");
    assert_mentions(report, "evidence", "From the allocation's start to its end");
    assert_mentions(report, "advice", "hop_rb_start");
}

static void a_weak_signal_is_measured_by_its_dmrs(void **state)
{
    (void)state;
    json_t *report = replay_failure(rig_slot(rig, slot_of_qpsk(), -5), "too-weak");
    assert_mentions(report, "evidence", "The DM-RS shows an SNR of -");
}

static void identities_are_named_beside_a_short_ack(void **state)
{
    (void)state;
    struct phyd_job job = slot_of_qpsk();
    job.pusch.ack_len = 2;
    job.pusch.n_id = 42;
    job = rig_slot(rig, job, 27);
    job.pusch.n_id = 1;
    json_t *report = replay_failure(job, "wrong-scrambling");
    assert_mentions(report, "evidence", "cell id 42, not 1");
    assert_int_at(report, "corrected/rnti", job.pusch.rnti);
    assert_contains(phyctl_out, "--nid 42");
}

static void identities_are_not_named_where_uci_moves_the_data(void **state)
{
    (void)state;
    struct phyd_job job = slot_of_qpsk();
    job.pusch.dmrs_symbol_mask = 0x800;
    job.pusch.ack_len = 4;
    job.pusch.tbs = 256;
    job = rig_slot(rig, job, 27);
    job.pusch.n_id ^= 1;
    json_t *report = replay_failure(job, "wrong-scrambling");
    assert_mentions(report, "evidence", "can't be named");
    assert_true(json_is_null(value_at(report, "corrected")));
}

static void a_large_slot_is_sampled_whole_with_its_uci(void **state)
{
    (void)state;
    recording_set_mode(rig, PHYD_RECORD_ALL);
    struct phyd_job job = run(slot_of_data(WIDEST_PRBS, 4), SLOT_CLEAN_DB, PHYD_OK);
    const struct capture *capture = recording_take_one(rig, phyd->captures);
    assert_int_equal(capture->rounds[0].shadow, CAPTURE_SHADOW_AGREES);
    assert_section_is(capture->rounds, JOB_SOFT_OUT, job.pusch.uci);
    assert_section_is(capture->rounds, JOB_OUTPUT, job.output);
    replay(capture, 0, "decodes");

    made_capture_data(capture->rounds, JOB_LLRS)[1001] ^= 0x80;
    assert_mentions(replay(capture, 1, "accelerator-fault"), "evidence", "differs in its LLRs");
}

static void an_expired_msg3_is_received_from_its_iq(void **state)
{
    (void)state;
    struct phyd_job job = slot_msg3(WIDEST_PRBS, 2);
    job.deadline_ns = 1;
    run(job, SLOT_CLEAN_DB, PHYD_EXPIRED);
    json_t *report = replay(recording_take_one(rig, phyd->captures), 1, "late");
    assert_int_equal(strlen(text_at(report, "payload")), 56 / 4);
    assert_true(number_at(report, "rounds/0/sinr_db") > 20);
}

static void an_injected_fault_is_found(void **state)
{
    (void)state;
    rig_close(rig);
    rig = rig_open_as(phyd, "faulty");
    run(slot_msg3(6, 1), SLOT_CLEAN_DB, PHYD_CRC_FAILED);
    const struct capture *capture = recording_take_one(rig, phyd->captures);
    assert_int_equal(capture->rounds[0].shadow, CAPTURE_SHADOW_DIFFERS);
    assert_eventually(log_count(phyd, "disagree on a pusch of") == 1);
    replay(capture, 1, "accelerator-fault");
}

static void phyctl_pusch_reads_what_is_exported(void **state)
{
    (void)state;
    recording_set_mode(rig, PHYD_RECORD_FAILURES);
    for (unsigned is_time = 0; is_time < 2; is_time++) {
        struct phyd_job job = slot_of_data(8, 2);
        if (is_time) {
            job.pusch.flags = PHYD_PUSCH_TIME_SAMPLES;
            job.pusch.grid.points = 128;
        }
        run(slot_in_round(job, 1, 0), 5, PHYD_CRC_FAILED);
        job = run(slot_in_round(job, 1, 1), 8, PHYD_OK);
        put_capture(recording_take_one(rig, phyd->captures), "a.phycap");
        phyctl(0, "replay --export x.npy a.phycap");
        phyctl(0, "pusch --local --grant x.json x.0.npy x.1.npy -o payload");
        assert_file_is("payload", rig_at(rig, job.output), job.output.bytes);
    }
    phyctl(0, "replay --export x.data a.phycap");
}

static const struct phyd_weights beams = {
    .id = 3, .antennas = 12, .ports = 4, .groups = 1, .group_subcarriers = 200};

static void each_round_keeps_its_weights(void **state)
{
    (void)state;
    recording_set_mode(rig, PHYD_RECORD_ALL);
    struct phyd_job job = slot_combined(slot_of_data(8, 0), &beams, 128), uploads[2];
    job.pusch.flags |= PHYD_PUSCH_CONJUGATE;
    for (unsigned i = 0; i < 2; i++) {
        uploads[i] = rig_upload(rig, beams);
        assert_int_equal(rig_call(rig, uploads[i]).status, PHYD_OK);
        run(slot_in_round(job, 1, i), i ? SLOT_CLEAN_DB : -5, i ? PHYD_OK : PHYD_CRC_FAILED);
    }
    const struct capture *capture = recording_take_one(rig, phyd->captures);
    assert_rerun(capture, "AA");
    assert_int_equal(capture->rounds[0].shadow, CAPTURE_SHADOW_AGREES);
    for (unsigned i = 0; i < 2; i++)
        assert_section_is(&capture->rounds[i], JOB_WEIGHTS, uploads[i].input);
    assert_members(value_at(replay(capture, 0, "decodes"), "rounds/1"),
                   "{'radio_antennas': 12, 'front_end': {'comparison': 'agrees'}}");

    phyctl(0, "replay --export w.npy a.phycap");
    assert_contains(phyctl_out, "--conjugate");
    assert_true(file_exists("w.weights0.npy"));
    phyctl(0, "pusch --grant w.json --rv 2 w.1.npy --weights w.weights1.npy --conjugate -o payload "
              "--json");
    assert_float_equal(number_at(phyctl_json(0, 1), "sinr_db"),
                       capture->rounds[1].completion.pusch.sinr_db, 0.1);

    made_capture_data(&capture->rounds[1], JOB_WEIGHTS)[1] ^= 0x40;
    replay(capture, 1, "accelerator-fault");
}

static void an_expired_job_may_have_had_no_weights(void **state)
{
    (void)state;
    struct phyd_job job = slot_combined(slot_msg3(8, 0), &beams, 128);
    job.deadline_ns = 1;
    run(job, SLOT_CLEAN_DB, PHYD_EXPIRED);
    assert_mentions(replay(recording_take_one(rig, phyd->captures), 1, "late"), "evidence",
                    "no weights");
    assert_int_equal(rig_call(rig, rig_upload(rig, beams)).status, PHYD_OK);
    run(job, SLOT_CLEAN_DB, PHYD_EXPIRED);
    assert_int_equal(
        strlen(text_at(replay(recording_take_one(rig, phyd->captures), 1, "late"), "payload")),
        56 / 4);
}

static void the_parser_wants_the_llrs_and_one_kind(void **state)
{
    (void)state;
    run(slot_in_round(slot_msg3(3, 1), 1, 0), SLOT_SILENT_DB, PHYD_CRC_FAILED);
    struct capture capture = *recording_take_one(rig, phyd->captures);
    capture.rounds[capture.round_count++] = capture_decode_round(capture.rounds);
    put_capture(&capture, "a.phycap");
    phyctl_refuses("replay a.phycap", "round 2 is a job of another sort");
    capture.rounds[0].sections[JOB_LLRS].bytes -= 2;
    put_capture(&capture, "a.phycap");
    phyctl_refuses("replay a.phycap", "the data of round 1 does not fit");
}

static struct phyd_job run_occasion(float amplitude)
{
    struct phyd_job job = {.kind = PHYD_PRACH,
                           .job_class = PHYD_CLASS_URGENT,
                           .prach = {.grid = {.format = PHYD_CF32, .antennas = 2},
                                     .max_cfo_hz = 700,
                                     .scs_hz = 30000,
                                     .false_alarms = 1e-6F,
                                     .format = PHYD_PRACH_B4,
                                     .zero_correlation_zone = 12}};
    size_t bytes = prach_samples(&job.prach) * sizeof(struct sample);
    job.input = rig_take(rig, bytes, sizeof(struct sample));
    job.output = rig_take(rig, PHYD_PRACH_PREAMBLES * sizeof(struct phyd_preamble), 1);
    struct sample *samples = memset(rig_at(rig, job.input), 0, bytes);
    struct fading air = {.random = awgn_random(&rig->random), .delay_us = 1};
    prach_add_preamble(&job.prach, PREAMBLE, amplitude, &air, samples);
    fading_add_noise(&air, 1, samples, prach_samples(&job.prach));
    assert_int_equal(rig_call(rig, job).prach.preambles, amplitude > 0);
    return job;
}

static void only_an_occasion_with_a_preamble_is_kept(void **state)
{
    (void)state;
    run(slot_msg3(3, 1), SLOT_CLEAN_DB, PHYD_OK);
    run_occasion(0);
    recording_flush(rig);
    assert_indexed_last(PHYD_PUSCH, 56);

    struct phyd_job job = run_occasion(1);
    const struct capture *capture = recording_take_one(rig, phyd->captures);
    assert_section_is(capture->rounds, JOB_INPUT, job.input);
    assert_indexed_last(PHYD_PRACH, 0);
    json_t *report = replay(capture, 0, "decodes");
    assert_members(report, "{'job': 'prach', 'comparison': 'agrees', "
                           "'occasion': {'format': 'B4', 'max_cfo_hz': 700}}");
    assert_int_at(report, "preambles/0/index", PREAMBLE);
    phyctl(0, "replay --export y.npy a.phycap");
    assert_contains(phyctl_out, "11: delay 1.0");
    assert_true(file_exists("y.npy") && file_exists("y.json"));
}

static void replay_catches_a_daemon_that_detects_wrongly(void **state)
{
    (void)state;
    run_occasion(1);
    json_t *report = replay(recording_take_one(rig, phyd->captures), 0, "decodes");
    assert_members(report, "{'daemon_rerun': {'comparison': 'agrees'}}");
    assert_text_at(value_at(report, "daemon_rerun"), "backend", phyd_backend_name(test_backend()));

    struct test_daemon *faulty = test_daemon_start_faulty(NULL, "phyctl");
    phyctl(1, "replay --json --socket %s a.phycap", faulty->socket);
    assert_text_at(phyctl_json(0, 1), "verdict", "accelerator-fault");
    assert_mentions(phyctl_json(0, 1), "evidence", "The running daemon");
    test_daemon_stop(faulty);
}

#define CLIENT_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_TEST(a_failed_msg3_keeps_each_rounds_whole_grid),
        CLIENT_TEST(the_llrs_are_diagnosed),
        CLIENT_TEST(a_signal_with_another_slots_dmrs_is_no_empty_slot),
        CLIENT_TEST(saturated_llrs_are_no_fault),
        CLIENT_TEST(an_unmeasured_frequency_offset_is_named),
        CLIENT_TEST(an_empty_hop_is_no_missing_or_weak_signal),
        CLIENT_TEST(a_pattern_is_not_put_on_a_guessed_grid),
        CLIENT_TEST(a_weak_signal_is_measured_by_its_dmrs),
        CLIENT_TEST(identities_are_named_beside_a_short_ack),
        CLIENT_TEST(identities_are_not_named_where_uci_moves_the_data),
        CLIENT_TEST(a_large_slot_is_sampled_whole_with_its_uci),
        CLIENT_TEST(an_expired_msg3_is_received_from_its_iq),
        CLIENT_TEST(an_injected_fault_is_found),
        CLIENT_TEST(phyctl_pusch_reads_what_is_exported),
        CLIENT_TEST(each_round_keeps_its_weights),
        CLIENT_TEST(an_expired_job_may_have_had_no_weights),
        CLIENT_TEST(the_parser_wants_the_llrs_and_one_kind),
        CLIENT_TEST(only_an_occasion_with_a_preamble_is_kept),
        CLIENT_TEST(replay_catches_a_daemon_that_detects_wrongly),
    };
    phyd = test_daemon_start_faulty(RIG_LONG_EXPIRY "[cpu]\nkernels = portable\n", "faulty");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
