/* Jobs that wait for their own part of a mock backend. */
#include "daemon/policy/sequences.h"
#include "test/unit/daemon/pipeline_rig.h"

static void jobs_pass_those_on_another_route(void **state)
{
    (void)state;
    mock.refused_kind = PHYD_LDPC_ENCODE;
    submit(&neighbours, workload_encode(0));
    submit(&neighbours, in_class(workload_encode(1), PHYD_CLASS_URGENT));
    submit(&first, in_class(workload_noise(2, 1), PHYD_CLASS_BACKGROUND));
    finish(MOCK_UNLIMITED);
    expect(&first, 2, PHYD_CRC_FAILED);
    assert_int_equal(count_all(&neighbours, PHYD_OK), 0);

    mock.refused_kind = 0;
    settle();
    expect(&neighbours, 1, PHYD_OK);
    struct phyd_completion last = expect(&neighbours, 0, PHYD_OK);
    assert_true(workload_verify(neighbour.arena, &last));
}

static void jobs_on_another_route_expire_and_are_cancelled(void **state)
{
    (void)state;
    uint64_t deadline_ns = clock_now_ns() + AN_HOUR_NS;
    mock.refused_kind = PHYD_LDPC_ENCODE;
    submit(&first, due_at(workload_encode(0), deadline_ns));
    submit(&first, workload_encode(1));
    settle();
    assert_int_equal(pipeline_next_due(pipeline), deadline_ns);
    settle_at(deadline_ns + 1);
    assert_int_equal(expect(&first, 0, PHYD_EXPIRED).backend, PHYD_BACKEND_NONE);

    pipeline_remove_queue(pipeline, &first.queue);
    settle();
    expect(&first, 1, PHYD_CANCELLED);
    assert_true(first.removed);
    assert_int_equal(mock.started, 0);
}

static void a_job_that_waited_for_its_turn_keeps_its_place(void **state)
{
    (void)state;
    mock.capacity = 1;
    submit(&first, workload_noise(0, 1));
    submit(&first, retransmission(1, 1));
    submit(&first, workload_encode(2));
    submit(&first, workload_encode(3));
    settle();
    for (unsigned i = 0; i < 4; i++)
        finish(1);
    expect(&first, 0, PHYD_CRC_FAILED);
    expect(&first, 1, PHYD_CRC_FAILED);
    expect(&first, 2, PHYD_OK);
    expect(&first, 3, PHYD_OK);
}

static void a_sequence_runs_in_arrival_order_whatever_the_classes(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    submit(&first, in_class(workload_noise(0, 7), PHYD_CLASS_BACKGROUND));
    submit(&first, in_class(workload_noise(1, 7), PHYD_CLASS_URGENT));
    submit(&first, workload_noise(2, 7));
    settle();
    assert_int_equal(mock.started, 1);
    finish(MOCK_UNLIMITED);
    for (unsigned i = 0; i < 3; i++)
        expect(&first, i, PHYD_CRC_FAILED);
}

/* It is abandoned only in its turn, which is when the soft bits go. */
static void a_cancelled_job_keeps_its_place_in_its_sequence(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    submit(&first, workload_noise(0, 7));
    submit(&first, retransmission(1, 7));
    submit(&first, retransmission(2, 7));
    submit(&first, (struct phyd_job){.cookie = 3, .kind = PHYD_CANCEL, .cancel.cookie = 1});
    settle();
    assert_int_equal(mock.started, 1);
    finish(MOCK_UNLIMITED);
    expect(&first, 1, PHYD_CANCELLED);
    expect(&first, 3, PHYD_OK);
    expect(&first, 0, PHYD_CRC_FAILED);
    assert_int_equal(expect(&first, 2, PHYD_CRC_FAILED).flags, PHYD_DONE_HARQ_LOST);
}

static void sequences_in_one_bucket_are_kept_apart_by_client_and_key(void **state)
{
    (void)state;
    struct sequences sequences;
    struct sequence_member members[3][9];
    assert_true(sequences_init(&sequences, 1));
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned i = 0; i < 9; i++) {
            members[round][i] = (struct sequence_member){.client = i % 3, .key = i / 3};
            assert_int_equal(sequence_join(&sequences, &members[round][i]), round != 1);
        }
        for (unsigned i = 9; round == 1 && i-- > 0;) {
            assert_ptr_equal(sequence_leave(&sequences, &members[0][i]), &members[1][i]);
            assert_null(sequence_leave(&sequences, &members[1][i]));
        }
    }
    sequences_destroy(&sequences);
}

static struct phyd_job upload(uint64_t cookie)
{
    return (struct phyd_job){.kind = PHYD_WEIGHTS_UPLOAD,
                             .cookie = cookie,
                             .input = {0, 4},
                             .weights = {.ports = 1, .antennas = 1, .groups = 1}};
}

static struct phyd_job precode(uint64_t cookie)
{
    return (struct phyd_job){
        .kind = PHYD_BEAMFORM,
        .cookie = cookie,
        .input = {0, 4},
        .output = {4, 4},
        .beamform = {.ports = 1, .antennas = 1, .subcarriers = 1, .symbols = 1}};
}

static void jobs_on_another_route_hold_their_weights_until_they_are_shed(void **state)
{
    (void)state;
    uint64_t deadline_ns = clock_now_ns() + AN_HOUR_NS;
    mock.refused_kind = PHYD_BEAMFORM;
    submit(&first, upload(0));
    submit(&first, due_at(precode(1), deadline_ns));
    submit(&first, upload(2));
    submit(&first, precode(3));
    submit(&first, (struct phyd_job){.kind = PHYD_WEIGHTS_RELEASE});
    finish(MOCK_UNLIMITED);
    assert_int_equal(count_all(&first, PHYD_OK), 3);
    assert_int_equal(counters->weight_bytes, 2 * WEIGHT_GRAIN_BYTES);

    settle_at(deadline_ns + 1);
    expect(&first, 1, PHYD_EXPIRED);
    assert_int_equal(counters->weight_bytes, WEIGHT_GRAIN_BYTES);
    pipeline_remove_queue(pipeline, &first.queue);
    settle();
    expect(&first, 3, PHYD_CANCELLED);
    assert_int_equal(counters->weight_bytes, 0);
}

static void an_upload_that_is_shed_from_its_route_frees_its_followers(void **state)
{
    (void)state;
    mock.refused_kind = PHYD_WEIGHTS_UPLOAD;
    submit(&first, upload(0));
    settle();
    submit(&second, precode(1));
    finish(MOCK_UNLIMITED);
    pipeline_remove_queue(pipeline, &first.queue);
    settle();
    expect(&first, 0, PHYD_CANCELLED);
    assert_int_equal(expect(&second, 1, PHYD_INVALID).field, PHYD_FIELD_WEIGHTS_ID);
    assert_int_equal(counters->weight_bytes, 0);
    assert_int_equal(mock.started, 0);
}

static void a_refused_ldpc_job_holds_up_no_other_route(void **state)
{
    (void)state;
    mock.refused_cookie = 1;
    mock.sliced_kind = PHYD_FFT;
    submit(&first, in_class(workload_encode(1), PHYD_CLASS_URGENT));
    submit(&first, workload_encode(2));
    submit(&first, (struct phyd_job){.kind = PHYD_FFT,
                                     .cookie = 3,
                                     .input = {0, 32},
                                     .output = {32, 32},
                                     .fft = {.points = 8, .transforms = 1}});
    finish(MOCK_UNLIMITED);
    expect(&first, 3, PHYD_OK);
    assert_int_equal(mock.started, 1);

    mock.refused_cookie = 0;
    settle();
    expect(&first, 1, PHYD_OK);
    expect(&first, 2, PHYD_OK);
}

static void jobs_behind_a_refused_one_take_no_harq_memory(void **state)
{
    (void)state;
    mock.refused_cookie = 1;
    for (unsigned cookie = 1; cookie <= 3; cookie++)
        submit(&first, workload_noise(cookie, cookie));
    settle();
    submit(&first, (struct phyd_job){0}); /* an answer brings the counters up to date */
    settle();
    assert_int_equal(counters->harq_bytes, LDPC_PAGE_BYTES);
}

static void a_job_waits_for_an_upload_on_another_route(void **state)
{
    (void)state;
    mock.refused_cookie = 1;
    mock.sliced_kind = PHYD_BEAMFORM;
    submit(&first, upload(1));
    submit(&first, precode(2));
    finish(MOCK_UNLIMITED);
    assert_int_equal(mock.started, 0);
    mock.refused_cookie = 0;
    settle();
    expect(&first, 1, PHYD_OK);
    expect(&first, 2, PHYD_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PIPELINE_TEST(a_refused_ldpc_job_holds_up_no_other_route),
        PIPELINE_TEST(jobs_behind_a_refused_one_take_no_harq_memory),
        PIPELINE_TEST(a_job_waits_for_an_upload_on_another_route),
        PIPELINE_TEST(jobs_pass_those_on_another_route),
        PIPELINE_TEST(a_job_that_waited_for_its_turn_keeps_its_place),
        PIPELINE_TEST(a_sequence_runs_in_arrival_order_whatever_the_classes),
        PIPELINE_TEST(a_cancelled_job_keeps_its_place_in_its_sequence),
        cmocka_unit_test(sequences_in_one_bucket_are_kept_apart_by_client_and_key),
        PIPELINE_TEST(jobs_on_another_route_expire_and_are_cancelled),
        PIPELINE_TEST(jobs_on_another_route_hold_their_weights_until_they_are_shed),
        PIPELINE_TEST(an_upload_that_is_shed_from_its_route_frees_its_followers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
