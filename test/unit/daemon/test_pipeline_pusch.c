/* A job of several short passes, which holds a room from its first to its last. */
#include "test/support/uplink_slot.h"
#include "test/unit/daemon/pipeline_rig.h"

enum {
    PASSES = 4, /* of a wide slot: estimate, equalise, separate, decode */
    FLOOD = 32,
};

static alignas(64) uint8_t arena[1 << 20];
static struct phyd_job wide, msg3;

static int set_up_slots(void **state)
{
    set_up(state);
    tenant.tenant.arena = neighbour.tenant.arena = arena;
    tenant.tenant.arena_bytes = neighbour.tenant.arena_bytes = sizeof arena;
    wide = slot_of_data(32, 4);
    msg3 = slot_msg3(273, 4);
    slot_lay_out(&msg3, slot_lay_out(&wide, 0));
    slot_receive(&wide, (struct fading){0}, SLOT_CLEAN_DB, arena);
    slot_receive(&msg3, (struct fading){0}, SLOT_CLEAN_DB, arena);
    struct pipeline_settings settings = rig_options.settings;
    settings.default_iterations = 10;
    settings.harq.client_bytes = SIZE_MAX;
    settings.classes.urgent_job_bytes = 128 << 10;
    pipeline_retune(pipeline, &settings);
    return 0;
}

static struct phyd_job numbered(struct phyd_job job, uint64_t cookie)
{
    job.cookie = cookie;
    return job;
}

static void assert_nothing_is_held(void)
{
    assert_int_equal(counters->room_bytes, 0);
    assert_int_equal(counters->harq_bytes, 0);
    assert_true(pipeline_is_empty(pipeline));
}

static void it_keeps_its_place_and_outlasts_its_deadline(void **state)
{
    (void)state;
    uint64_t deadline_ns = clock_now_ns() + AN_HOUR_NS;
    submit(&first, due_at(numbered(wide, 1), deadline_ns));
    submit(&first, due_at(numbered(wide, 2), deadline_ns));
    settle();
    finish(PASSES);
    expect(&first, 1, PHYD_OK);

    /* An urgent job takes the backend, so that the second waits between its passes. */
    submit(&first, numbered(msg3, 3));
    finish(1);
    settle_at(deadline_ns + 1);
    finish(PASSES);
    expect(&first, 3, PHYD_OK);
    expect(&first, 2, PHYD_OK);
    assert_true(slot_has_payload(&wide, arena));
    assert_nothing_is_held();
}

static void a_msg3_in_a_wide_grid_is_one_small_pass(void **state)
{
    (void)state;
    submit(&first, msg3);
    finish(1);
    assert_int_equal(expect(&first, 0, PHYD_OK).flags, 0);
}

static void a_cancel_at_any_pass_frees_what_it_held(void **state)
{
    (void)state;
    for (unsigned done = 0; done + 1 < PASSES; done++) {
        submit(&first, slot_in_round(numbered(wide, 1), 7, 0));
        settle();
        finish(done);
        submit(&first, (struct phyd_job){.kind = PHYD_CANCEL, .cookie = 2, .cancel.cookie = 1});
        settle();
        expect(&first, 2, PHYD_OK);
        assert_true(counters->room_bytes > 0 && counters->harq_bytes > 0);
        finish(1);
        expect(&first, 1, PHYD_CANCELLED);
        assert_nothing_is_held();
    }
}

static void a_client_that_leaves_between_passes_frees_it_too(void **state)
{
    (void)state;
    submit(&neighbours, slot_in_round(wide, 7, 0));
    settle();
    submit(&first, msg3);
    finish(1);
    pipeline_remove_queue(pipeline, &neighbours.queue);
    settle();
    assert_true(neighbours.removed);
    pipeline_remove_tenant(pipeline, &neighbour.tenant);
    finish(1);
    expect(&first, 0, PHYD_OK);
    assert_nothing_is_held();
}

static void a_drain_lets_it_end_and_a_fault_answers_it(void **state)
{
    (void)state;
    submit(&first, numbered(wide, 1));
    submit(&first, numbered(wide, 2));
    pipeline_drain(pipeline);
    finish(PASSES + 1);
    expect(&first, 1, PHYD_OK);
    mock_break(&mock);
    settle();
    expect(&first, 2, PHYD_DEVICE_FAULT);
}

static void only_a_job_without_harq_waits_for_its_weights(void **state)
{
    (void)state;
    struct phyd_job upload = {.kind = PHYD_WEIGHTS_UPLOAD,
                              .weights = {.antennas = 1, .ports = 1, .groups = 1}};
    struct phyd_job job = slot_combined(slot_msg3(3, 0), &upload.weights, 128);
    const int16_t half[2] = {1 << 14};
    upload.input = (struct phyd_span){slot_lay_out(&job, 0), sizeof half};
    memcpy(arena + upload.input.offset, half, sizeof half);
    slot_receive(&job, (struct fading){0}, SLOT_CLEAN_DB, arena);

    submit(&first, numbered(upload, 1));
    submit(&first, numbered(job, 2));
    submit(&first, slot_in_round(numbered(job, 3), 7, 0));
    settle();
    assert_int_equal(expect(&first, 3, PHYD_INVALID).field, PHYD_FIELD_WEIGHTS_ID);
    finish(2);
    expect(&first, 1, PHYD_OK);
    expect(&first, 2, PHYD_OK);
    assert_true(slot_has_payload(&job, arena));
    assert_nothing_is_held();
}

static unsigned flood(struct rig_queue *queue)
{
    for (unsigned i = 0; i < FLOOD; i++)
        submit(queue, wide);
    settle();
    return FLOOD - count_all(queue, PHYD_OUT_OF_RESOURCES);
}

static void floods_leave_rooms_for_others_and_for_urgent_jobs(void **state)
{
    (void)state;
    mock.capacity = MOCK_MAX_JOBS;
    unsigned ours = flood(&first);
    assert_in_range(counters->room_bytes, mock.base.rooms.cpu.bytes / 4,
                    mock.base.rooms.cpu.bytes / 2);
    unsigned theirs = flood(&neighbours);
    assert_in_range(theirs, 1, ours);
    submit(&second, msg3);
    finish(MOCK_UNLIMITED);
    expect(&second, 0, PHYD_OK);
    assert_int_equal(count_all(&first, PHYD_OK), ours);
    assert_int_equal(count_all(&neighbours, PHYD_OK), theirs);
    assert_nothing_is_held();
}

static void only_urgent_jobs_get_the_end_of_the_pool(void **state)
{
    (void)state;
    struct workspace pool = mock.base.rooms.cpu;
    struct room rooms[2];
    uint64_t shared = pool.bytes - pool.urgent_bytes;
    assert_true(workspace_take_share(&pool, &rooms[0], shared, (struct room_tenant){1, false}));
    assert_false(workspace_take_share(&pool, &rooms[1], 1, (struct room_tenant){2, false}));
    assert_true(
        workspace_take_share(&pool, &rooms[1], pool.urgent_bytes, (struct room_tenant){1, true}));
}

#define SLOT_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_slots, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SLOT_TEST(it_keeps_its_place_and_outlasts_its_deadline),
        SLOT_TEST(a_msg3_in_a_wide_grid_is_one_small_pass),
        SLOT_TEST(a_cancel_at_any_pass_frees_what_it_held),
        SLOT_TEST(a_client_that_leaves_between_passes_frees_it_too),
        SLOT_TEST(a_drain_lets_it_end_and_a_fault_answers_it),
        SLOT_TEST(only_a_job_without_harq_waits_for_its_weights),
        SLOT_TEST(floods_leave_rooms_for_others_and_for_urgent_jobs),
        SLOT_TEST(only_urgent_jobs_get_the_end_of_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
