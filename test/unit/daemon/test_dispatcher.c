/* The dispatcher's and the arena keeper's threads, on a mock backend. */
#include <errno.h>

#include "daemon/control/arena.h"
#include "daemon/dispatcher.h"
#include "test/support/probe.h"
#include "test/unit/daemon/pipeline_rig.h"

static struct dispatcher *dispatcher;
static struct rig_queue queue;
static bool faulted;

static int open_mock(void **state)
{
    (void)state;
    mock_open(&mock, 2);
    return mailbox_init(&owner) ? 0 : -1;
}

static int close_mock(void **state)
{
    (void)state;
    mailbox_destroy(&owner);
    mock.base.ops->close(&mock.base);
    return 0;
}

static void await_letter(const bool *flag)
{
    while (!*flag) {
        raw_await_readable(owner.fd);
        mailbox_deliver_signalled(&owner, NULL);
    }
}

static void add_queue(struct rig_queue *added)
{
    rig_queue_open(added, &tenant, QUEUE_MIN_CAPACITY);
    assert_int_equal(dispatcher_add_queue(dispatcher, &added->queue), 0);
}

static void remove_queue(struct rig_queue *removed)
{
    dispatcher_remove_queue(dispatcher, &removed->queue);
    await_letter(&removed->removed);
    rig_queue_close(removed);
}

static void start(uint64_t poll_ns)
{
    struct dispatcher_options options = {rig_options, poll_ns, rig_letter(&faulted)};
    dispatcher = dispatcher_create(&mock.base, &options, &owner);
    assert_non_null(dispatcher);
    rig_tenant_init(&tenant, 1);
    add_queue(&queue);
}

static void stop(void)
{
    remove_queue(&queue);
    dispatcher_remove_tenant(dispatcher, &tenant.tenant);
    await_letter(&tenant.removed);
    dispatcher_destroy(dispatcher);
}

static void expect_encoded(uint64_t cookie)
{
    struct phyd_completion completion = raw_wait(&queue.client);
    assert_int_equal(completion.cookie, cookie);
    assert_true(workload_verify(tenant.arena, &completion));
}

static void no_wake_up_is_lost_when_both_sides_sleep_after_each_job(void **state)
{
    (void)state;
    start(0);
    for (uint64_t cookie = 0; cookie < 3000; cookie++) {
        submit(&queue, workload_encode(cookie));
        mock_allow(&mock, 1);
        expect_encoded(cookie);
    }
    stop();
}

static void the_doorbell_alone_wakes_it(void **state)
{
    (void)state;
    mock_allow(&mock, MOCK_UNLIMITED);
    start(0);
    for (uint64_t cookie = 0; cookie < 3000; cookie++) {
        submit(&queue, workload_encode(cookie));
        expect_encoded(cookie);
    }
    assert_eventually(dispatcher_is_idle(dispatcher));
    stop();
}

static void a_polling_dispatcher_needs_no_doorbell(void **state)
{
    (void)state;
    mock_allow(&mock, MOCK_UNLIMITED);
    start(TEST_PATIENCE_NS);
    for (uint64_t cookie = 0; cookie < 50; cookie++) {
        assert_true(!submit(&queue, workload_encode(cookie)) || cookie == 0);
        expect_encoded(cookie);
    }
    assert_false(dispatcher_is_idle(dispatcher));
    stop();
}

static void a_deadline_wakes_it_while_the_backend_is_full(void **state)
{
    (void)state;
    start(0);
    submit(&queue, workload_encode(0));
    submit(&queue, workload_encode(1));
    assert_eventually(mock.started == 2);
    struct phyd_job job = workload_encode(2);
    job.deadline_ns = clock_now_ns() + 20 * NS_PER_MS;
    submit(&queue, job);
    assert_int_equal(raw_wait(&queue.client).status, PHYD_EXPIRED);
    assert_false(dispatcher_is_idle(dispatcher));
    mock_allow(&mock, 2);
    expect_encoded(0);
    expect_encoded(1);
    stop();
}

static void queues_come_and_go_under_traffic(void **state)
{
    (void)state;
    mock_allow(&mock, MOCK_UNLIMITED);
    start(50 * NS_PER_US);
    for (uint64_t cookie = 0; cookie < 100; cookie++) {
        struct rig_queue visitor;
        add_queue(&visitor);
        for (unsigned i = 0; i < 8; i++)
            submit(&visitor, workload_noise(i, i % 2));
        submit(&queue, workload_encode(cookie));
        remove_queue(&visitor);
        expect_encoded(cookie);
    }
    assert_int_equal(tenant.tenant.jobs_completed, 100 * 9);
    stop();
}

static void a_fault_wakes_the_client_and_ends_the_thread(void **state)
{
    (void)state;
    start(0);
    for (uint64_t cookie = 0; cookie < 5; cookie++)
        submit(&queue, workload_encode(cookie));
    mock_break(&mock);
    for (unsigned i = 0; i < 5; i++)
        assert_int_equal(raw_wait(&queue.client).status, PHYD_DEVICE_FAULT);
    await_letter(&faulted);
    dispatcher_destroy(dispatcher);
    rig_queue_close(&queue);
}

static void the_probe_fails_only_while_the_backend_is_stuck(void **state)
{
    (void)state;
    start(0);
    assert_true(dispatcher_makes_progress(dispatcher));
    assert_eventually(dispatcher_makes_progress(dispatcher));
    submit(&queue, workload_encode(0));
    assert_eventually(mock.started == 1);
    /* The answer to a retuning shows that the probe before it was answered too. */
    for (unsigned probe = 0; probe < 6; probe++) {
        bool passed = dispatcher_makes_progress(dispatcher), done;
        assert_true(probe < 2 || !passed);
        struct retuning retuning = {.settings = rig_options.settings, .on_done = rig_letter(&done)};
        dispatcher_retune(dispatcher, &retuning);
        await_letter(&done);
    }
    mock_allow(&mock, 1);
    expect_encoded(0);
    assert_eventually(dispatcher_makes_progress(dispatcher));
    stop();
}

static void a_drain_is_over_when_the_last_job_is(void **state)
{
    (void)state;
    start(0);
    for (uint64_t cookie = 0; cookie < 5; cookie++)
        submit(&queue, workload_encode(cookie));
    bool drained;
    dispatcher_drain(dispatcher, rig_letter(&drained));
    mock_allow(&mock, 4);
    for (uint64_t cookie = 0; cookie < 4; cookie++)
        expect_encoded(cookie);
    mailbox_deliver(&owner, NULL);
    assert_false(drained);
    mock_allow(&mock, 1);
    await_letter(&drained);
    expect_encoded(4);
    stop();
}

static struct arena *attach(struct arena_keeper *keeper)
{
    bool attached;
    struct letter letter = rig_letter(&attached);
    int fd = control_sealed_memfd("test", WORKLOAD_BYTES);
    assert_null(arena_flaw(fd, WORKLOAD_BYTES));
    struct arena *arena = arena_attach(keeper, fd, WORKLOAD_BYTES, &letter);
    await_letter(&attached);
    return arena;
}

/* The keeper works in order, so each attach shows that it has done all it was asked before. */
static void arenas_are_detached_only_on_request_or_past_the_cap(void **state)
{
    (void)state;
    struct arena_keeper *keeper =
        arena_keeper_create(&mock.base, 2 * (size_t)WORKLOAD_BYTES, &owner);
    for (unsigned i = 0; i < 5; i++) {
        struct arena *arena = attach(keeper);
        assert_int_equal(mock.arenas, i % 3 + 1);
        arena_retire(keeper, arena);
    }
    arena_detach_deferred(keeper);

    mock.attach_error = -EIO;
    struct arena *refused = attach(keeper);
    assert_int_equal(refused->error, -EIO);
    arena_retire(keeper, refused);
    assert_int_equal(mock.arenas, 0);
    arena_keeper_destroy(keeper);
    assert_int_equal(mock.arenas, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_mock, close_mock)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(no_wake_up_is_lost_when_both_sides_sleep_after_each_job),
        TEST(the_doorbell_alone_wakes_it),
        TEST(a_polling_dispatcher_needs_no_doorbell),
        TEST(a_deadline_wakes_it_while_the_backend_is_full),
        TEST(queues_come_and_go_under_traffic),
        TEST(a_fault_wakes_the_client_and_ends_the_thread),
        TEST(the_probe_fails_only_while_the_backend_is_stuck),
        TEST(a_drain_is_over_when_the_last_job_is),
        TEST(arenas_are_detached_only_on_request_or_past_the_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
