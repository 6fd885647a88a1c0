/* FFT, beamforming and OFDM jobs, from a daemon's recorder and shadow check to phyctl replay. */
#include "kernels/awgn/awgn.h"
#include "proto/capture/signal.h"
#include "test/support/made_capture.h"
#include "test/support/phyctl.h"
#include "test/support/recording.h"

enum {
    POINTS = 256,
    WEIGHTS_ID = 77,
    ARENA_BYTES = 24 << 20,
};

static struct rig *client;

static const struct phyd_job small_jobs[] = {
    {.kind = PHYD_FFT,
     .fft = {.flags = PHYD_FFT_INVERSE,
             .output_format = PHYD_CF32,
             .points = POINTS,
             .transforms = 3}},
    {.kind = PHYD_BEAMFORM,
     .beamform = {.gain = 20,
                  .ports = 2,
                  .antennas = 4,
                  .subcarriers = 120,
                  .symbols = 3,
                  .weights_id = WEIGHTS_ID}},
    {.kind = PHYD_OFDM_MODULATE,
     .ofdm = {.ports = 2,
              .antennas = 4,
              .subcarriers = 120,
              .symbols = 3,
              .weights_id = WEIGHTS_ID,
              .carrier_hz = 3619200000,
              .points = POINTS,
              .numerology = 1}},
    {.kind = PHYD_OFDM_DEMODULATE,
     .ofdm = {.flags = PHYD_WEIGHTS_CONJUGATE,
              .ports = 2,
              .antennas = 4,
              .subcarriers = 120,
              .symbols = 3,
              .weights_id = WEIGHTS_ID,
              .points = POINTS,
              .window_advance = 9}},
    {.kind = PHYD_OFDM_DEMODULATE,
     .ofdm = {.antennas = 2, .subcarriers = 120, .symbols = 2, .points = POINTS}},
};

static const struct phyd_job *const small_modulation = &small_jobs[2];

static int set_up(void **state)
{
    (void)state;
    client = rig_connect(phyd->socket, "radio", ARENA_BYTES, 8);
    recording_set_mode(client, PHYD_RECORD_ALL);
    return 0;
}

/* No test leaves a capture behind, nor a hold on weights. */
static int tear_down(void **state)
{
    (void)state;
    recording_flush(client);
    assert_int_equal(recording_take(phyd->captures)->count, 0);
    struct phyd_job release = {.kind = PHYD_WEIGHTS_RELEASE, .weights.id = WEIGHTS_ID};
    assert_int_equal(rig_call(client, release).status, PHYD_OK);
    assert_eventually(rig_count(client, "weights/bytes") == 0);
    rig_close(client);
    return 0;
}

/* Gives the job its spans, and a random input of int16. */
static struct phyd_job placed(struct rig *owner, struct phyd_job job)
{
    struct job_spans spans = job_spans_of(&job);
    owner->used = job_spans_pack(&spans, owner->used);
    job_set_spans(&job, &spans);
    int16_t *input = (int16_t *)(owner->arena + job.input.offset);
    for (size_t i = 0; i < job.input.bytes / sizeof *input; i++)
        input[i] = (int16_t)((int)(awgn_random(&owner->random) % 16001) - 8000);
    return job;
}

static struct phyd_job upload_of(struct rig *owner, uint8_t ports, uint8_t antennas,
                                 uint16_t groups)
{
    return placed(owner, (struct phyd_job){.kind = PHYD_WEIGHTS_UPLOAD,
                                           .weights = {.id = WEIGHTS_ID,
                                                       .ports = ports,
                                                       .antennas = antennas,
                                                       .groups = groups,
                                                       .group_subcarriers = 12}});
}

/* Submits a job between the upload that it needs and one that replaces that. Returns the first. */
static struct phyd_job run_between_uploads(struct phyd_job job, uint8_t ports, uint8_t antennas,
                                           uint16_t groups, enum phyd_status status)
{
    struct phyd_job jobs[3] = {upload_of(client, ports, antennas, groups)};
    jobs[1] = placed(client, job);
    jobs[2] = upload_of(client, ports, antennas, groups);
    assert_int_equal(phyd_submit(client->queue, jobs, COUNT_OF(jobs)), 0);
    for (unsigned i = 0; i < COUNT_OF(jobs); i++) {
        struct phyd_completion done = rig_wait(client);
        assert_int_equal(done.status, done.kind == job.kind ? status : PHYD_OK);
    }
    return jobs[0];
}

static struct capture take_capture(void)
{
    return *recording_take_one(client, phyd->captures);
}

static struct capture capture_small(struct phyd_job job, enum phyd_status status)
{
    run_between_uploads(job, 2, 4, 10, status);
    return take_capture();
}

static const json_t *expect_verdict(const struct capture *capture, const char *verdict)
{
    put_capture(capture, "a.phycap");
    phyctl(strcmp(verdict, "decodes") != 0, NO_DAEMON "replay --json a.phycap");
    const json_t *result = phyctl_json(0, 1);
    assert_text_at(result, "verdict", verdict);
    return value_at(result, "rounds/0");
}

static void expect_daemon_to_agree(int status)
{
    phyctl(status, "replay --json a.phycap");
    const json_t *rerun = json_object_get(phyctl_json(0, 1), "daemon_rerun");
    assert_text_at(rerun, "comparison", "agrees");
    assert_text_at(rerun, "backend", phyd_backend_name(test_backend()));
}

static void expect_weights(const struct capture *capture, const struct phyd_job *upload)
{
    const struct capture_section *sections = capture->rounds[0].sections;
    assert_int_equal(sections[JOB_WEIGHTS].bytes, upload->input.bytes);
    assert_memory_equal(sections[JOB_WEIGHTS].data, client->arena + upload->input.offset,
                        upload->input.bytes);
    assert_memory_equal(sections[JOB_WEIGHTS_UPLOAD].data, &upload->weights,
                        sizeof upload->weights);
}

static void each_kind_is_captured_checked_and_replayed(void **state)
{
    (void)state;
    for (unsigned i = 0; i < COUNT_OF(small_jobs); i++) {
        uint64_t id;
        struct phyd_job upload = run_between_uploads(small_jobs[i], 2, 4, 10, PHYD_OK);
        struct capture capture = take_capture();
        const struct capture_round *round = capture.rounds;
        if (signal_needs_weights(&small_jobs[i], &id))
            expect_weights(&capture, &upload);
        assert_memory_equal(round->sections[JOB_OUTPUT].data,
                            client->arena + round->job.output.offset, round->job.output.bytes);
        assert_int_equal(round->shadow, CAPTURE_SHADOW_AGREES);
        assert_int_equal(round->completion.signal.clipped_samples > 0,
                         round->job.kind == PHYD_BEAMFORM);

        const json_t *result = expect_verdict(&capture, "decodes");
        assert_text_at(result, "comparison", "agrees");
        assert_int_at(result, "recorded/clipped_samples", round->completion.signal.clipped_samples);
        expect_daemon_to_agree(0);
    }
}

static void a_doctored_record_is_a_fault_but_rounding_is_not(void **state)
{
    (void)state;
    struct capture capture = capture_small(*small_modulation, PHYD_OK);
    struct capture_round *round = capture.rounds;
    int16_t *output = (int16_t *)round->sections[JOB_OUTPUT].data;
    size_t count = round->sections[JOB_OUTPUT].bytes / sizeof *output;
    for (size_t i = 0; i < count; i++)
        output[i] ^= 1;
    assert_in_range(number_at(expect_verdict(&capture, "decodes"), "largest_difference"), 1, 2);

    round->completion.signal.clipped_samples++;
    expect_verdict(&capture, "accelerator-fault");
    assert_contains(phyctl_out, "count of clipped samples is 1, and must be from 0 to 0");
    round->completion.signal.clipped_samples--;

    output[count - 1] += 20;
    assert_int_at(expect_verdict(&capture, "accelerator-fault"), "differing_pieces", 1);
    assert_contains(phyctl_out, "symbol 2 of antenna 3");
    phyctl(1, "replay a.phycap");
    assert_contains(phyctl_out, "input      2 ports x 3 symbols x 120 subcarriers, cs16; rms 6");
    assert_contains(phyctl_out, "the CPU DIFFERS");

    round->completion.status = PHYD_DEVICE_FAULT;
    round->sections[JOB_OUTPUT] = (struct capture_section){0};
    assert_text_at(expect_verdict(&capture, "accelerator-fault"), "comparison", "no-result");
}

static void large_data_is_copied_beside_and_a_piece_is_checked(void **state)
{
    (void)state;
    json_int_t checked = flushed_count(client, "shadow/checked");
    struct phyd_job upload =
        run_between_uploads(small_jobs[1], 2, 4, PHYD_MAX_SUBCARRIERS, PHYD_OK);
    struct capture capture = take_capture();
    expect_weights(&capture, &upload);
    assert_int_equal(capture.rounds[0].flags, CAPTURE_COPIED_BESIDE);
    assert_text_at(expect_verdict(&capture, "decodes"), "comparison", "agrees");

    /* As large as a slot of 100 MHz on 64 antennas, which the default memory is to hold. */
    struct phyd_job slot = {.kind = PHYD_BEAMFORM,
                            .beamform = {.ports = 1,
                                         .antennas = 64,
                                         .subcarriers = 3276,
                                         .symbols = 21,
                                         .weights_id = WEIGHTS_ID}};
    run_between_uploads(slot, 1, 64, 273, PHYD_OK);
    assert_true(capture_round_has_output(take_capture().rounds));

    json_int_t dropped = flushed_count(client, "recorder/rounds_dropped");
    client->used = 0;
    slot.beamform.symbols = 26;
    run_between_uploads(slot, 1, 64, 273, PHYD_OK);
    capture = take_capture();
    assert_text_at(expect_verdict(&capture, "decodes"), "comparison", "no-input");
    assert_int_equal(flushed_count(client, "recorder/rounds_dropped"), dropped + 1);
    assert_int_equal(flushed_count(client, "shadow/checked"), checked + 3);
}

static void expect_nothing_of_ldpc_in_the_index(size_t jobs)
{
    char error[CAPTURE_ERROR_BYTES];
    struct capture_index index;
    assert_true(capture_index_read(phyd->captures, &index, error));
    assert_int_equal(index.job_count, jobs);
    for (size_t i = 0; i < jobs; i++) {
        const struct capture_index_summary *job = &index.jobs[i].summary;
        assert_int_equal(job->kind, PHYD_OFDM_MODULATE);
        assert_true(!job->tbs && !job->coded_bits && !job->rv && job->first_round);
    }
    capture_index_free(&index);
}

static void by_default_only_an_urgent_job_past_its_deadline_is_kept(void **state)
{
    (void)state;
    recording_set_mode(client, PHYD_RECORD_URGENT);
    struct phyd_job job = *small_modulation;
    job.job_class = PHYD_CLASS_URGENT;
    run_between_uploads(job, 2, 4, 10, PHYD_OK);
    run_between_uploads(job, 1, 4, 10, PHYD_INVALID);

    job.deadline_ns = 1;
    struct phyd_job upload = run_between_uploads(job, 2, 4, 10, PHYD_EXPIRED);
    struct capture capture = take_capture();
    expect_weights(&capture, &upload);
    assert_text_at(expect_verdict(&capture, "late"), "comparison", "no-result");
    expect_daemon_to_agree(1);

    run_between_uploads(job, 1, 4, 10, PHYD_EXPIRED);
    capture = take_capture();
    expect_verdict(&capture, "late");
    assert_contains(phyctl_out, "had no weights");
    expect_nothing_of_ldpc_in_the_index(3);
}

static void a_job_refused_for_its_weights_is_no_capture(void **state)
{
    (void)state;
    assert_int_equal(rig_call(client, placed(client, *small_modulation)).status, PHYD_INVALID);
    run_between_uploads(*small_modulation, 2, 4, 9, PHYD_INVALID);
}

static void an_injected_fault_is_found_in_each_kind(void **state)
{
    (void)state;
    recording_set_mode(client, PHYD_RECORD_URGENT);
    struct rig *faulty = rig_connect(phyd->socket, "faulty", ARENA_BYTES, 8);
    assert_int_equal(rig_call(faulty, upload_of(faulty, 2, 4, 10)).status, PHYD_OK);
    for (unsigned i = 0; i < COUNT_OF(small_jobs); i++) {
        assert_int_equal(rig_call(faulty, placed(faulty, small_jobs[i])).status, PHYD_OK);
        struct capture capture = take_capture();
        assert_int_equal(capture.rounds[0].shadow, CAPTURE_SHADOW_DIFFERS);
        expect_verdict(&capture, "accelerator-fault");
    }
    rig_close(faulty);
    assert_int_equal(flushed_count(client, "shadow/disagreements"), COUNT_OF(small_jobs));
    assert_int_equal(log_count(phyd, "disagree on an fft of"), 1);
}

static void expect_array(const char *name, const char *header, struct capture_section section)
{
    size_t size;
    char *bytes = get_file(name, &size);
    assert_int_equal(size, 128 + section.bytes);
    assert_contains(bytes + 10, header);
    assert_memory_equal(bytes + 128, section.data, section.bytes);
    free(bytes);
}

static void the_arrays_are_exported(void **state)
{
    (void)state;
    struct phyd_job job = *small_modulation;
    job.ofdm.output_format = PHYD_CF32;
    struct capture capture = capture_small(job, PHYD_OK);
    const struct capture_section *sections = capture.rounds[0].sections;
    put_capture(&capture, "a.phycap");
    phyctl(0, NO_DAEMON "replay --export x.npy a.phycap");
    expect_array("x.0.npy", "'<i2', 'fortran_order': False, 'shape': (2, 3, 120, 2)",
                 sections[JOB_INPUT]);
    expect_array("x.1.npy", "'<c8', 'fortran_order': False, 'shape': (4, 826)",
                 sections[JOB_OUTPUT]);
    expect_array("x.2.npy", "(4, 2, 10, 2)", sections[JOB_WEIGHTS]);
    phyctl_refuses(NO_DAEMON "replay --export x.data a.phycap",
                   "bbdev has no form for the ofdm-modulate job");
}

#define CLIENT_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLIENT_TEST(each_kind_is_captured_checked_and_replayed),
        CLIENT_TEST(a_doctored_record_is_a_fault_but_rounding_is_not),
        CLIENT_TEST(large_data_is_copied_beside_and_a_piece_is_checked),
        CLIENT_TEST(by_default_only_an_urgent_job_past_its_deadline_is_kept),
        CLIENT_TEST(a_job_refused_for_its_weights_is_no_capture),
        CLIENT_TEST(an_injected_fault_is_found_in_each_kind),
        CLIENT_TEST(the_arrays_are_exported),
    };
    phyd = test_daemon_start_faulty("[fft]\nsizes = 256\n[shadow]\none_in = 1\n", "faulty");
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
