/* Which weights a job gets, and how long the daemon keeps them. */
#include "test/support/rig.h"
#include "test/support/signal_model.h"

enum {
    PORTS = 8,
    ANTENNAS = 32,
    MIB_GROUPS = (1 << 20) / (PORTS * ANTENNAS * 4), /* that take 1 MiB */
    QUOTA_MIB = 6,
    LONG_AGO_NS = 1,
};

#define CONFIG "[weights]\nmemory_mib = 8\nclient_quota_mib = 6\n"

/* By subcarrier, with room for as many as `groups`. */
static struct phyd_job upload(struct rig *rig, uint64_t id, unsigned groups)
{
    return rig_upload(rig, (struct phyd_weights){.id = id,
                                                 .ports = PORTS,
                                                 .antennas = ANTENNAS,
                                                 .groups = (uint16_t)groups,
                                                 .group_subcarriers = 1});
}

static struct phyd_job precode(struct rig *rig, uint64_t id, unsigned subcarriers)
{
    return rig_signal(rig, (struct phyd_job){.kind = PHYD_BEAMFORM,
                                             .beamform = {.ports = PORTS,
                                                          .antennas = ANTENNAS,
                                                          .subcarriers = (uint16_t)subcarriers,
                                                          .symbols = 2,
                                                          .weights_id = id}});
}

static struct phyd_job release(uint64_t id)
{
    return (struct phyd_job){.kind = PHYD_WEIGHTS_RELEASE, .weights.id = id};
}

static void check_used(struct rig *rig, const struct phyd_job *job, const struct phyd_job *weights,
                       const struct phyd_completion *done)
{
    signal_check(&(struct model){.job = job, .upload = weights, .arena = rig->arena}, done);
    assert_int_equal(done->backend, test_backend());
}

static void expect_weights(struct rig *rig, const struct phyd_job *weights)
{
    struct phyd_job job = precode(rig, weights->weights.id, weights->weights.groups);
    struct phyd_completion done = rig_run(rig, &job);
    check_used(rig, &job, weights, &done);
}

static void check_refused(const struct phyd_completion *done)
{
    assert_int_equal(done->status, PHYD_INVALID);
    assert_int_equal(done->field, PHYD_FIELD_WEIGHTS_ID);
    assert_int_equal(done->backend, PHYD_BACKEND_NONE);
}

/* The output stays untouched. */
static void expect_refusal(struct rig *rig, struct phyd_job job)
{
    struct phyd_completion done = rig_run(rig, &job);
    check_refused(&done);
}

static struct phyd_job uploaded(struct rig *rig, uint64_t id, unsigned groups)
{
    struct phyd_job job = upload(rig, id, groups);
    rig_expect(rig, &job, PHYD_OK);
    return job;
}

static void an_urgent_job_waits_for_the_upload_before_it(void **state)
{
    struct phyd_job jobs[2] = {upload(*state, 0, 3 * MIB_GROUPS + 1)};
    jobs[0].job_class = PHYD_CLASS_BACKGROUND;
    jobs[1] = precode(*state, 0, 3 * MIB_GROUPS + 1);
    jobs[1].job_class = PHYD_CLASS_URGENT;
    struct phyd_completion done[2];
    rig_run_signals(*state, jobs, 2, false, done);
}

static void the_uploads_buffer_is_free_after_its_completion(void **state)
{
    struct rig *rig = *state;
    struct phyd_job job = uploaded(rig, UINT64_MAX, 100);
    struct phyd_job copy = upload(rig, UINT64_MAX, 100);
    memcpy(rig_at(rig, copy.input), rig_at(rig, job.input), job.input.bytes);
    memset(rig_at(rig, job.input), 0, job.input.bytes);
    expect_weights(rig, &copy);
}

/* Each version's jobs are more pressing than those of the one before, or due earlier, so the
 * scheduler would take them in reverse. */
static void arrival_decides_whatever_the_classes_and_deadlines(void **state)
{
    enum {
        VERSIONS = 6,
        STEP = 5,
        GROUPS = 200
    };
    static const uint8_t classes[] = {PHYD_CLASS_BACKGROUND, PHYD_CLASS_SLOT, PHYD_CLASS_URGENT};
    struct rig *rig = *state;
    struct phyd_job jobs[VERSIONS * STEP];
    struct phyd_completion done[VERSIONS * STEP];
    uint64_t far_ns = phyd_now_ns() + 10 * TEST_PATIENCE_NS;
    for (unsigned i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i] = i % STEP ? precode(rig, 1, GROUPS) : upload(rig, 1, GROUPS);
        jobs[i].job_class = classes[i / STEP / 2];
        jobs[i].deadline_ns = far_ns - i;
    }
    rig_expect(rig, &jobs[0], PHYD_OK);
    rig_call_all(rig, jobs + 1, COUNT_OF(jobs) - 1, done + 1);
    for (unsigned i = 1; i < COUNT_OF(jobs); i++)
        check_used(rig, &jobs[i], &jobs[i - i % STEP], &done[i]);
    expect_weights(rig, &jobs[COUNT_OF(jobs) - STEP]);
}

/* Nothing waits for anything: versions come and go, and their memory is used again. */
static void replacing_weights_in_flight_never_tears_them(void **state)
{
    enum {
        JOBS = 120,
        IN_FLIGHT = 12,
        IDS = 2,
        GROUPS = 150
    };
    struct rig *rig = *state;
    struct phyd_job jobs[JOBS];
    unsigned latest[IDS] = {0}, upload_of[JOBS];
    for (unsigned i = 0; i < JOBS; i++) {
        unsigned id = i % IDS;
        latest[id] = i < IDS || rig_between(rig, 0, 2) == 0 ? i : latest[id];
        upload_of[i] = latest[id];
        jobs[i] = latest[id] == i ? upload(rig, id, GROUPS) : precode(rig, id, GROUPS);
        jobs[i].job_class = (uint8_t)rig_between(rig, 0, PHYD_CLASS_BACKGROUND);
        jobs[i].cookie = i;
    }
    struct phyd_completion done[JOBS];
    for (unsigned i = 0; i < JOBS + IN_FLIGHT; i++) {
        if (i < JOBS)
            rig_send(rig, jobs[i]);
        if (i >= IN_FLIGHT)
            done[i - IN_FLIGHT] = rig_wait(rig);
    }
    for (unsigned i = 0; i < JOBS; i++)
        check_used(rig, &jobs[done[i].cookie], &jobs[upload_of[done[i].cookie]], &done[i]);
}

static void a_release_spares_the_jobs_before_it(void **state)
{
    struct rig *rig = *state;
    struct phyd_job jobs[] = {upload(rig, 1, 50), precode(rig, 1, 50), release(1),
                              precode(rig, 1, 50), release(1)};
    jobs[2].job_class = PHYD_CLASS_URGENT;
    struct phyd_completion done[COUNT_OF(jobs)];
    rig_call_all(rig, jobs, COUNT_OF(jobs), done);
    check_used(rig, &jobs[1], &jobs[0], &done[1]);
    check_refused(&done[3]);
    assert_int_equal(done[2].status, PHYD_OK);
    assert_int_equal(done[4].status, PHYD_OK);
    assert_eventually(rig_count(rig, "weights/bytes") == 0);
}

static void an_expired_upload_leaves_no_weights(void **state)
{
    struct rig *rig = *state;
    struct phyd_job old = uploaded(rig, 1, 50);
    struct phyd_job jobs[] = {precode(rig, 1, 50), precode(rig, 1, 50), upload(rig, 1, 50),
                              precode(rig, 1, 50)};
    jobs[1].deadline_ns = jobs[2].deadline_ns = LONG_AGO_NS;
    struct phyd_completion done[COUNT_OF(jobs)];
    rig_call_all(rig, jobs, COUNT_OF(jobs), done);
    check_used(rig, &jobs[0], &old, &done[0]);
    assert_int_equal(done[1].status, PHYD_EXPIRED);
    assert_int_equal(done[2].status, PHYD_EXPIRED);
    check_refused(&done[3]);
    expect_refusal(rig, jobs[3]);
    assert_eventually(rig_count(rig, "weights/bytes") == 0);
}

static void an_expired_upload_does_not_take_a_later_one_with_it(void **state)
{
    struct phyd_job jobs[] = {upload(*state, 1, 50), upload(*state, 1, 50)};
    jobs[0].deadline_ns = LONG_AGO_NS;
    struct phyd_completion done[COUNT_OF(jobs)];
    rig_call_all(*state, jobs, COUNT_OF(jobs), done);
    assert_int_equal(done[0].status, PHYD_EXPIRED);
    expect_weights(*state, &jobs[1]);
}

static void an_invalid_upload_changes_nothing(void **state)
{
    struct phyd_job old = uploaded(*state, 1, 50);
    struct phyd_job bad = upload(*state, 1, 50);
    bad.input.bytes--;
    assert_int_equal(rig_expect(*state, &bad, PHYD_INVALID).field, PHYD_FIELD_INPUT);
    expect_weights(*state, &old);
}

static void weights_of_another_shape_are_refused(void **state)
{
    struct rig *rig = *state;
    struct phyd_job weights = upload(rig, 1, 10);
    weights.weights.group_subcarriers = 12;
    weights.weights.skipped_subcarriers = 5;
    rig_expect(rig, &weights, PHYD_OK);

    const struct phyd_job fits = precode(rig, 1, 115);
    rig_expect(rig, &fits, PHYD_OK);
    expect_refusal(rig, precode(rig, 1, 116));
    expect_refusal(rig, precode(rig, 2, 115));
    struct phyd_job job = fits;
    job.beamform.ports--;
    expect_refusal(rig, job);
    job = fits;
    job.beamform.antennas--;
    expect_refusal(rig, job);
    job = (struct phyd_job){.kind = PHYD_OFDM_DEMODULATE,
                            .ofdm = {.ports = PORTS,
                                     .antennas = ANTENNAS,
                                     .subcarriers = 116,
                                     .symbols = 1,
                                     .weights_id = 1,
                                     .points = 128}};
    expect_refusal(rig, rig_signal(rig, job));
}

static void ids_are_private_to_a_client(void **state)
{
    struct rig *other = rig_open(phyd);
    other->random++;
    struct phyd_job ours = uploaded(*state, 1, 50);
    expect_refusal(other, precode(other, 1, 50));
    struct phyd_job theirs = uploaded(other, 1, 50);
    expect_weights(*state, &ours);
    expect_weights(other, &theirs);
    struct phyd_job job = release(1);
    rig_expect(other, &job, PHYD_OK);
    expect_weights(*state, &ours);
    rig_close(other);
}

static void the_quota_and_the_memory_both_hold(void **state)
{
    struct rig *rig = *state;
    struct phyd_job kept = uploaded(rig, 1, 3 * MIB_GROUPS);
    uploaded(rig, 2, 3 * MIB_GROUPS);
    /* The version that it replaces makes the room. */
    uploaded(rig, 2, 3 * MIB_GROUPS);
    assert_int_equal(rig_count(rig, "weights/bytes"), QUOTA_MIB << 20);
    struct phyd_job job = upload(rig, 3, 1);
    rig_expect(rig, &job, PHYD_OUT_OF_RESOURCES);

    struct rig *other = rig_open(phyd);
    job = upload(other, 1, 2 * MIB_GROUPS + 1);
    rig_expect(other, &job, PHYD_OUT_OF_RESOURCES);
    uploaded(other, 1, 2 * MIB_GROUPS);
    rig_close(other);

    job = upload(rig, 2, 3 * MIB_GROUPS + 1);
    rig_expect(rig, &job, PHYD_OUT_OF_RESOURCES);
    expect_refusal(rig, precode(rig, 2, 50));
    expect_weights(rig, &kept);
}

static void memory_returns_when_a_client_goes_with_jobs_in_flight(void **state)
{
    struct rig *other = rig_open(phyd);
    uploaded(other, 9, 50);
    struct phyd_job pair[] = {upload(other, 1, 50), precode(other, 1, 50)};
    pair[1].flags = PHYD_JOB_UNRECORDED; /* its copies in flight share one output */
    for (unsigned i = 0; i < RIG_DEPTH / 2; i++)
        assert_int_equal(phyd_submit(other->queue, pair, 2), 0);
    rig_close(other);
    assert_eventually(rig_count(*state, "weights/bytes") == 0);
    struct phyd_job job = uploaded(*state, 1, 50);
    expect_weights(*state, &job);
}

/* The client of the test before may not have left yet. */
static int start_empty(void **state)
{
    rig_setup(state);
    assert_eventually(rig_count(*state, "weights/bytes") == 0);
    return 0;
}

#define WEIGHTS_TEST(test) cmocka_unit_test_setup_teardown(test, start_empty, rig_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WEIGHTS_TEST(the_quota_and_the_memory_both_hold),
        WEIGHTS_TEST(an_urgent_job_waits_for_the_upload_before_it),
        WEIGHTS_TEST(the_uploads_buffer_is_free_after_its_completion),
        WEIGHTS_TEST(arrival_decides_whatever_the_classes_and_deadlines),
        WEIGHTS_TEST(replacing_weights_in_flight_never_tears_them),
        WEIGHTS_TEST(a_release_spares_the_jobs_before_it),
        WEIGHTS_TEST(an_expired_upload_leaves_no_weights),
        WEIGHTS_TEST(an_expired_upload_does_not_take_a_later_one_with_it),
        WEIGHTS_TEST(an_invalid_upload_changes_nothing),
        WEIGHTS_TEST(weights_of_another_shape_are_refused),
        WEIGHTS_TEST(ids_are_private_to_a_client),
        WEIGHTS_TEST(memory_returns_when_a_client_goes_with_jobs_in_flight),
    };
    phyd = test_daemon_start(CONFIG);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
