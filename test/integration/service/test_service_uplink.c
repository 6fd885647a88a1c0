/* PUSCH jobs in a real daemon: on the cpu backend, and beside and on a mock GPU. */
#include "proto/pusch_layout.h"
#include "test/integration/service/manager.h"
#include "test/integration/service/mock_gpu.h"
#include "test/support/phyctl.h"
#include "test/support/uplink_slot.h"

#define SETTINGS RIG_LONG_EXPIRY RIG_UNLIMITED_DEEP "[cpu]\nworkers = 2\n"

enum {
    WIDE_PRBS = 106,
    CROWD = 48,
    /* One round of slot_of_data() on two antennas fails here, and two pass. */
    MARGINAL_DB = 6,
};

static struct rig *connect_rig(void)
{
    return rig_connect(phyd->socket, "gnb", RIG_ARENA_BYTES, RIG_DEPTH);
}

static struct rig *start(struct manager *manager, const char *backend, const char *ini)
{
    test_daemon_configure(phyd, ini);
    mock_gpu_use(MOCK_GPU_WORKS);
    manager_start(manager, OPTIONS("--backend", backend));
    return connect_rig();
}

static struct phyd_completion expect(struct rig *rig, struct phyd_job job, enum phyd_status status)
{
    struct phyd_completion done = rig_call(rig, job);
    assert_string_equal(phyd_status_name(done.status), phyd_status_name(status));
    if (job.kind == PHYD_PUSCH && status == PHYD_OK)
        assert_true(slot_has_payload(&job, rig->arena));
    return done;
}

static void combine_two_rounds(struct rig *rig, enum phyd_backend backend)
{
    struct phyd_job job = slot_of_data(WIDE_PRBS, 2);
    expect(rig, rig_slot(rig, slot_in_round(job, 1, 0), MARGINAL_DB), PHYD_CRC_FAILED);
    assert_int_equal(rig_count(rig, "harq/entries"), 1);
    struct phyd_completion done =
        expect(rig, rig_slot(rig, slot_in_round(job, 1, 1), MARGINAL_DB), PHYD_OK);
    assert_int_equal(done.backend, backend);
    assert_int_equal(done.flags, 0);
    assert_int_equal(rig_count(rig, "harq/entries"), 0);
    assert_int_equal(rig_count(rig, "uplink/bytes"), 0);
}

static void the_cpu_backend_combines_rounds(void **state)
{
    struct rig *rig = start(*state, "cpu", SETTINGS);
    combine_two_rounds(rig, PHYD_BACKEND_CPU);
    phyctl(0, "status");
    assert_contains(phyctl_out, "uplink   0.0 of 1024 MiB in use");
    rig_close(rig);
}

static void so_does_a_gpu_but_it_leaves_retries_to_the_cpu(void **state)
{
    struct rig *rig = start(*state, "cuda", SETTINGS);
    combine_two_rounds(rig, PHYD_BACKEND_CUDA);
    struct phyd_job msg3 = rig_slot(rig, slot_msg3(3, 1), SLOT_CLEAN_DB);
    assert_int_equal(expect(rig, msg3, PHYD_OK).backend, PHYD_BACKEND_CPU);
    msg3.pusch.effort = PHYD_EFFORT_FAST;
    assert_int_equal(expect(rig, msg3, PHYD_OK).backend, PHYD_BACKEND_CUDA);
    assert_int_equal(rig_count(rig, "unplanned"), 0);
    phyctl(0, "selftest --json");
    assert_int_at(phyctl_json(0, 1), "failed", 0);
    rig_close(rig);
}

static struct phyd_job decode_of(struct rig *rig, struct phyd_job pusch)
{
    struct pusch_layout layout;
    pusch_layout_of(&pusch, &layout);
    return rig_decode_silence(rig, layout.decode.ldpc);
}

static void a_round_follows_its_soft_bits_to_either_processor(void **state)
{
    struct rig *rig = start(*state, "cuda", SETTINGS);
    struct phyd_job first = slot_in_round(slot_msg3(3, 1), 1, 0);
    struct phyd_job second = slot_in_round(slot_msg3(3, 1), 1, 1);
    assert_int_equal(expect(rig, decode_of(rig, first), PHYD_NO_SIGNAL).backend, PHYD_BACKEND_CUDA);
    struct phyd_completion done = expect(rig, rig_slot(rig, second, SLOT_CLEAN_DB), PHYD_OK);
    assert_int_equal(done.backend, PHYD_BACKEND_CUDA);
    assert_int_equal(done.flags, 0);
    assert_int_equal(rig_count(rig, "harq/entries"), 0);

    expect(rig, rig_slot(rig, first, SLOT_SILENT_DB), PHYD_CRC_FAILED);
    done = expect(rig, decode_of(rig, second), PHYD_NO_SIGNAL);
    assert_int_equal(done.backend, PHYD_BACKEND_CPU);
    assert_false(done.flags & PHYD_DONE_HARQ_LOST);
    rig_close(rig);
}

/* They share a grid, as the UEs of a slot do. Every fourth is an urgent Msg3. */
static void make_crowd(struct rig *rig, struct phyd_job jobs[CROWD])
{
    struct phyd_job wide = rig_slot(rig, slot_of_data(WIDE_PRBS, 4), SLOT_CLEAN_DB);
    struct phyd_job msg3 = rig_slot(rig, slot_msg3(WIDE_PRBS, 4), SLOT_CLEAN_DB);
    wide.pusch.uci = (struct phyd_span){0};
    for (unsigned i = 0; i < CROWD; i++) {
        jobs[i] = slot_in_round(i % 4 == 3 ? msg3 : wide, i, 0);
        jobs[i].job_class = i % 4 == 0 ? PHYD_CLASS_BACKGROUND : jobs[i].job_class;
        jobs[i].output = rig_take(rig, jobs[i].output.bytes, 1);
    }
}

static void classes_interrupt_each_other_and_all_decode(void **state)
{
    struct rig *rig = start(*state, "cpu", SETTINGS);
    struct phyd_job jobs[CROWD];
    struct phyd_completion done[CROWD];
    make_crowd(rig, jobs);
    rig_call_all(rig, jobs, CROWD, done);
    for (unsigned i = 0; i < CROWD; i++) {
        assert_int_equal(done[i].status, PHYD_OK);
        assert_true(slot_has_payload(&jobs[i], rig->arena));
    }
    rig_close(rig);
}

static void a_full_pool_refuses_slots_and_no_msg3(void **state)
{
    struct rig *rig = start(*state, "cpu", SETTINGS "[uplink]\nmemory_mib = 2\n");
    struct phyd_job jobs[CROWD];
    struct phyd_completion done[CROWD];
    make_crowd(rig, jobs);
    rig_call_all(rig, jobs, CROWD, done);
    for (unsigned i = 0; i < CROWD; i++)
        assert_true(done[i].status == PHYD_OK ||
                    (done[i].status == PHYD_OUT_OF_RESOURCES && i % 4 != 3));
    assert_true(rig_count(rig, "jobs/out-of-resources") > 0);
    assert_int_equal(rig_count(rig, "harq/entries"), 0);
    expect(rig, jobs[0], PHYD_OK);
    rig_close(rig);
}

static void a_client_that_leaves_in_mid_slot_leaves_nothing(void **state)
{
    struct rig *observer = start(*state, "cpu", SETTINGS), *rig = connect_rig();
    struct phyd_job jobs[CROWD];
    make_crowd(rig, jobs);
    for (unsigned i = 0; i < CROWD; i++)
        rig_send(rig, jobs[i]);
    rig_wait(rig);
    rig_close(rig);
    assert_eventually(rig_client_count(observer) == 1 && rig_count(observer, "uplink/bytes") == 0 &&
                      rig_count(observer, "harq/bytes") == 0);
    rig_close(observer);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return mock_gpu_main(argc, argv);
    const struct CMUnitTest tests[] = {
        MANAGED_TEST(the_cpu_backend_combines_rounds),
        MANAGED_TEST(so_does_a_gpu_but_it_leaves_retries_to_the_cpu),
        MANAGED_TEST(a_round_follows_its_soft_bits_to_either_processor),
        MANAGED_TEST(classes_interrupt_each_other_and_all_decode),
        MANAGED_TEST(a_full_pool_refuses_slots_and_no_msg3),
        MANAGED_TEST(a_client_that_leaves_in_mid_slot_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
