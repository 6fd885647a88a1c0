/* The shadow check finds a decoder that is wrong, and accuses none that is right. */
#include <pthread.h>
#include <stdatomic.h>

#include "test/support/phyctl.h"
#include "test/support/random_jobs.h"
#include "test/support/recording.h"

#define FAULTY_NAME "bad\x1b[2J\n"

static struct rig *rig;

static void no_alarm_over_a_random_load(void **state)
{
    (void)state;
    struct exact_batch *batch = zeroed(sizeof *batch);
    batch->rig = rig;
    for (unsigned chain = 0; chain < 24; chain++) {
        unsigned graph = 1 + chain % 2;
        uint32_t tbs = chain % 4 == 3 ? random_tbs(rig, graph, 3) : 8 * rig_between(rig, 3, 100);
        struct phyd_ldpc coding = random_transport_block(rig, graph, tbs, 60);
        add_harq_rounds(batch, coding, chain);
        exact_add(batch, random_decode(rig, with_random_decoding(rig, coding)));
        exact_add(batch, random_encode(rig, coding));
        for (unsigned i = 0; i < batch->count; i++)
            batch->jobs[i].job_class = PHYD_CLASS_URGENT;
        struct phyd_completion done[6];
        rig_call_all(rig, batch->jobs, batch->count, done);
        batch->count = 0;
        rig_reset(rig);
    }
    free(batch);
    assert_int_equal(flushed_count(rig, "shadow/disagreements"), 0);
    assert_true(flushed_count(rig, "shadow/checked") >= 24);

    /* The daemon's check only combines earlier rounds; this decodes them all. */
    const struct recording *taken = recording_take(phyd->captures);
    unsigned combined = 0, deep = 0;
    for (unsigned i = 0; i < taken->count; i++) {
        const struct capture *capture = &taken->files[i].capture;
        assert_rerun(capture, &"AAAA"[4 - capture->round_count]);
        combined += capture->round_count > 1;
        deep += (capture->rounds[0].completion.flags & PHYD_DONE_DEEP) != 0;
    }
    assert_true(combined >= 4 && deep >= 4);
}

struct scribbler {
    volatile uint8_t *start;
    size_t bytes;
    atomic_bool stop;
};

static void *scribble(void *argument)
{
    struct scribbler *scribbler = argument;
    for (uint32_t noise = 1; !scribbler->stop;)
        for (size_t i = 0; i < scribbler->bytes; i++, noise = noise * 1664525 + 1013904223)
            scribbler->start[i] = (uint8_t)(noise >> 24);
    return NULL;
}

static void a_scribbling_client_fakes_no_fault(void **state)
{
    (void)state;
    const unsigned jobs = 50;
    json_int_t before = flushed_count(rig, "shadow/checked") + flushed_count(rig, "shadow/skipped");
    json_int_t checked_before = flushed_count(rig, "shadow/checked");
    struct phyd_job job = msg3_round(rig, 1, 0, MSG3_NOISE);
    struct scribbler scribbler = {.start = rig->arena, .bytes = rig->used};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, scribble, &scribbler), 0);
    for (unsigned i = 0; i < jobs; i++)
        rig_call(rig, job);
    scribbler.stop = true;
    pthread_join(thread, NULL);
    rig_reset(rig);

    assert_int_equal(flushed_count(rig, "shadow/checked") + flushed_count(rig, "shadow/skipped"),
                     before + jobs);
    assert_true(flushed_count(rig, "shadow/checked") > checked_before);
    assert_int_equal(flushed_count(rig, "shadow/disagreements"), 0);
    recording_take(phyd->captures);
}

static void an_injected_fault_is_found_logged_and_captured(void **state)
{
    (void)state;
    struct rig *faulty = rig_open_as(phyd, FAULTY_NAME);
    for (unsigned round = 0; round < 4; round++) {
        struct phyd_job job = msg3_round(faulty, 1, round, MSG3_CLEAN);
        rig_expect(faulty, &job, PHYD_CRC_FAILED);
    }
    run_msg3_round(rig, 1, 0, MSG3_CLEAN);
    const struct capture *capture = recording_take_one(rig, phyd->captures);
    assert_rerun(capture, "DDDD");
    assert_int_equal(capture->header.flags, CAPTURE_FAULT_INJECTED);
    assert_string_equal(capture->header.client, FAULTY_NAME);
    assert_int_equal(capture->rounds[3].shadow, CAPTURE_SHADOW_DIFFERS);
    assert_int_equal(flushed_count(rig, "shadow/disagreements"), 4);
    assert_in_range(log_count(phyd, "accelerator fault: "), 1, 3);
    assert_true(log_count(phyd, "ldpc-decode of \"bad\\u001B[2J\\n\"") > 0);
    assert_true(log_count(phyd, "RNTI 0x4601, slot 700.17: crc-failed against ok") > 0);
    assert_int_equal(log_count(phyd, "\x1b"), 0);
    phyctl(0, "status");
    assert_contains(phyctl_out, " 4 disagreed\nWARNING  --inject-fault");
    assert_null(strchr(phyctl_out, '\x1b'));

    /* The mode does not ask for this job, but the sample does. */
    struct phyd_job job = msg3_round(faulty, 1, 0, MSG3_CLEAN);
    job.job_class = PHYD_CLASS_SLOT;
    rig_expect(faulty, &job, PHYD_CRC_FAILED);
    assert_rerun(recording_take_one(rig, phyd->captures), "D");

    recording_set_mode(rig, PHYD_RECORD_OFF);
    rig_expect(faulty, &job, PHYD_CRC_FAILED);
    assert_int_equal(flushed_count(rig, "shadow/disagreements"), 6);
    assert_int_equal(recording_take(phyd->captures)->count, 0);

    job.flags |= PHYD_JOB_UNRECORDED;
    rig_expect(faulty, &job, PHYD_CRC_FAILED);
    assert_int_equal(flushed_count(rig, "shadow/disagreements"), 6);
    rig_close(faulty);
}

static void about_one_job_in_n_is_sampled(void **state)
{
    (void)state;
    struct test_daemon *sampler = test_daemon_start("[shadow]\none_in = 10\n");
    struct rig *client = rig_open_small(sampler, NULL, 1);
    bool has_gap[2 * 10] = {0};
    unsigned gaps = 0;
    json_int_t checked = 0;
    for (unsigned i = 0, since = 1; i < 400; i++, since++) {
        rig_check_service(client);
        recording_flush(client);
        if (rig_count(client, "shadow/checked") > checked) {
            assert_in_range(since, 1, COUNT_OF(has_gap) - 1);
            gaps += !has_gap[since];
            has_gap[since] = true;
            since = 0;
            checked++;
        }
    }
    assert_true(gaps >= 5 && checked >= 400 / 19);
    assert_int_equal(rig_count(client, "recorder/written"), 0);
    rig_close(client);
    test_daemon_stop(sampler);
}

/* Each of its checks takes as long as the job, which is far more than the client's share. */
static void a_flood_of_failures_uses_up_only_its_own_time(void **state)
{
    (void)state;
    struct test_daemon *daemon = test_daemon_start("[recorder]\nmode = off\n");
    struct rig *flooder = rig_open(daemon), *cell = rig_open(daemon);
    struct phyd_job job = rig_decode(flooder, qpsk_block(8424, 1, 25344));
    job.job_class = PHYD_CLASS_URGENT;
    job.ldpc.effort = PHYD_EFFORT_FAST;
    job.ldpc.max_iterations = PHYD_MAX_ITERATIONS;
    /* So many at once that the check never waits for the next. */
    struct phyd_job burst[32];
    struct phyd_completion done[COUNT_OF(burst)];
    for (size_t i = 0; i < COUNT_OF(burst); i++)
        burst[i] = job;
    json_int_t jobs = 0;
    for (; rig_count(cell, "shadow/skipped") == 0; jobs += COUNT_OF(burst)) {
        assert_in_range(jobs, 0, 100000);
        rig_call_all(flooder, burst, COUNT_OF(burst), done);
    }
    recording_flush(cell);
    json_int_t checked = rig_count(cell, "shadow/checked");
    assert_int_equal(checked + rig_count(cell, "shadow/skipped"), jobs);
    run_msg3_round(cell, 1, 0, MSG3_NOISE);
    recording_flush(cell);
    assert_int_equal(rig_count(cell, "shadow/checked"), checked + 1);
    rig_close(flooder);
    rig_close(cell);
    test_daemon_stop(daemon);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_alarm_over_a_random_load),
        cmocka_unit_test(a_scribbling_client_fakes_no_fault),
        cmocka_unit_test(an_injected_fault_is_found_logged_and_captured),
        cmocka_unit_test(about_one_job_in_n_is_sampled),
        cmocka_unit_test(a_flood_of_failures_uses_up_only_its_own_time),
    };
    phyd = test_daemon_start_faulty(RIG_LONG_EXPIRY "[shadow]\none_in = 1\nmax_kib = 65536\n",
                                    FAULTY_NAME);
    rig = rig_open(phyd);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rig_close(rig);
    return failures + rig_stop_daemon(NULL);
}
