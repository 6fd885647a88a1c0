/* The notes that the dispatcher posts to the recorder. */
#include "daemon/recorder/tap.h"
#include "kernels/job/run.h"
#include "test/support/uplink_slot.h"

enum {
    POOL_BYTES = 1 << 20,
    DEFAULT_AT_START = 3,
    DEFAULT_AT_END = 5,
    OWN_LIMIT = 7,
};

static void take_default(void *iterations, void *subject)
{
    const struct note *note = subject;
    *(unsigned *)iterations = note->round.default_iterations;
}

/* Between the end of a Msg3 and its note, a reload changes the default, and another job fills the
 * room that the Msg3 had. */
static unsigned noted_default(uint8_t own_limit, uint8_t filling)
{
    static alignas(64) uint8_t arena[1 << 16];
    struct recorder_feed feed = {.handle_note = take_default,
                                 .has_folder = true,
                                 .default_iterations = DEFAULT_AT_END,
                                 .mode = PHYD_RECORD_ALL};
    struct job_runner runner;
    assert_true(pool_init(&feed.pool, POOL_BYTES, false));
    assert_true(mailbox_init(&feed.inbox));
    assert_true(job_runner_open(&runner, 1, 0));
    runner.services.default_iterations = DEFAULT_AT_START;
    struct tap tap = {0};
    tap_init(&tap, &feed, runner.services.weights);

    struct job_watch watch = {0};
    struct job job = {
        .request = slot_msg3(3, 1), .completion.kind = PHYD_PUSCH, .arena = arena, .watch = &watch};
    job.request.pusch.max_iterations = own_limit;
    slot_lay_out(&job.request, 0);
    slot_receive(&job.request, (struct fading){0}, SLOT_CLEAN_DB, arena);
    job_admit(&job, &runner.services);
    tap_begin(&tap, &job);
    job.kind->begin(&job, &runner.services);
    job_run_begun(&runner, &job);
    assert_int_equal(job.completion.status, PHYD_OK);
    assert_false(tap_end(&tap, &job));
    memset(runner.rooms.cpu.memory, filling, runner.rooms.cpu.bytes);
    tap_answered(&tap, &job);

    unsigned iterations = 0;
    assert_true(mailbox_deliver(&feed.inbox, &iterations));
    job_runner_close(&runner);
    mailbox_destroy(&feed.inbox);
    pool_destroy(&feed.pool);
    return iterations;
}

static void a_puschs_default_iterations_outlast_its_room(void **state)
{
    (void)state;
    assert_int_equal(noted_default(0, OWN_LIMIT), DEFAULT_AT_START);
    assert_int_equal(noted_default(OWN_LIMIT, 0), DEFAULT_AT_END);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_puschs_default_iterations_outlast_its_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
