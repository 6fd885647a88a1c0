/* Each limit, and each other setting that SIGHUP changes, on one daemon that never restarts. */
#include <signal.h>

#include "proto/settings/settings.h"
#include "test/support/recording.h"

static struct rig *resident;

static void reload(const char *ini)
{
    assert_true(test_daemon_reload(phyd, ini));
}

static int restore(void **state)
{
    (void)state;
    assert_eventually(rig_client_count(resident) == 1);
    reload(NULL);
    rig_check_service(resident);
    return 0;
}

static struct phyd *connect_with(uint64_t arena_mib)
{
    struct phyd *connection;
    assert_int_equal(try_connect(NULL, arena_mib * BYTES_PER_MIB, &connection), 0);
    return connection;
}

static void expect_no_connection(uint64_t arena_mib, int error, const char *remedy)
{
    struct phyd *connection;
    assert_int_equal(try_connect(NULL, arena_mib * BYTES_PER_MIB, &connection), -error);
    assert_contains(phyd_error(), remedy);
    assert_true(log_count(phyd, remedy) > 0);
}

/* Limits */

static void connections_are_limited_in_all_and_for_a_user(void **state)
{
    (void)state;
    reload("[limits]\nclients = 2\n");
    struct phyd *second = connect_with(0);
    expect_no_connection(0, EUSERS, "limit of 2 clients is reached (raise [limits] clients)");
    reload("[limits]\nuser_clients = 3\n");
    struct phyd *third = connect_with(0);
    expect_no_connection(0, EUSERS, "(raise [limits] user_clients)");

    reload("[limits]\nclients = 1\n");
    assert_int_equal(rig_client_count(resident), 3);
    phyd_close(second);
    phyd_close(third);
}

static void queues_are_limited_in_all_and_for_a_client(void **state)
{
    (void)state;
    reload("[limits]\nqueues = 3\nclient_queues = 2\n");
    struct phyd *other = connect_with(0);
    struct phyd_queue *first, *second, *surplus;
    assert_int_equal(phyd_queue_open(other, 1, &first), 0);
    assert_int_equal(phyd_queue_open(other, 1, &second), 0);
    assert_int_equal(phyd_queue_open(other, 1, &surplus), -EMFILE);
    assert_contains(phyd_error(), "(raise [limits] client_queues)");
    assert_int_equal(phyd_queue_open(resident->connection, 1, &surplus), -ENFILE);
    assert_contains(phyd_error(), "limit of 3 queues in all is reached (raise [limits] queues)");

    assert_int_equal(phyd_queue_close(first), 0);
    assert_int_equal(phyd_queue_open(resident->connection, 1, &surplus), 0);
    assert_int_equal(phyd_queue_close(surplus), 0);
    phyd_close(other);
}

/* The dispatcher never rests, so a departed client's arena stays until its room is needed. */
static void arenas_are_limited_in_all_and_for_a_client(void **state)
{
    (void)state;
    reload("[limits]\narena_mib = 6\nclient_arena_mib = 4\n");
    expect_no_connection(5, EFBIG, "(raise [limits] client_arena_mib)");
    struct phyd *first = connect_with(4);
    expect_no_connection(2, ENOSPC, "limit of 6 MiB in all (raise [limits] arena_mib)");
    unsigned mappings = shared_mappings(phyd->pid);
    phyd_close(first);
    assert_eventually(rig_client_count(resident) == 1);

    struct phyd *successor = connect_with(4);
    assert_int_equal(shared_mappings(phyd->pid), mappings);
    phyd_close(successor);
}

static void a_job_past_the_limit_is_invalid(void **state)
{
    (void)state;
    const uint32_t points = 4096, transforms = 64;
    const uint64_t bytes = 2 * sizeof(int16_t) * points * transforms;
    struct rig *rig = rig_open(phyd);
    struct phyd_job job = {.kind = PHYD_FFT,
                           .input = rig_take(rig, bytes, 8),
                           .output = rig_take(rig, bytes, 8),
                           .fft = {.points = points, .transforms = transforms}};
    reload("[limits]\njob_mib = 1\n");
    struct phyd_completion done = rig_expect(rig, &job, PHYD_INVALID);
    assert_contains(phyd_field_rule(done.field), "[limits] job_mib");
    reload("[limits]\njob_mib = 2\n");
    rig_expect(rig, &job, PHYD_OK);
    rig_close(rig);
}

/* Reloading */

static void a_bad_file_changes_nothing(void **state)
{
    (void)state;
    reload("[limits]\nuser_clients = 1\n");
    assert_false(test_daemon_reload(phyd, "[limits]\nuser_clients = 9\nqueues = lots\n"));
    assert_int_equal(log_count(phyd, "phyd.conf:3: queues is 'lots'"), 1);
    expect_no_connection(0, EUSERS, "limit of 1 clients for uid");

    assert_return_code(unlink(phyd->config_path), errno);
    assert_return_code(kill(phyd->pid, SIGHUP), errno);
    assert_eventually(log_count(phyd, "the old settings stay: can't read") == 1);
    expect_no_connection(0, EUSERS, "limit of 1 clients for uid");
}

static void keys_that_need_a_restart_are_named_each_time(void **state)
{
    (void)state;
    json_int_t capacity = rig_count(resident, "harq/capacity_bytes");
    unsigned named = log_count(phyd, "keeps its old value");
    for (unsigned times = 1; times <= 2; times++) {
        reload("[harq]\nmemory_mib = 7\nclient_quota_mib = 5\n[limits]\nclients = 65\n"
               "[daemon]\nsocket = /overridden\n[recorder]\ndirectory = /overridden\n");
        assert_int_equal(log_count(phyd, "[harq] memory_mib keeps its old value"), times);
        assert_int_equal(log_count(phyd, "[limits] clients keeps its old value"), times);
    }
    assert_int_equal(log_count(phyd, "keeps its old value") - named, 2 * 3);
    assert_int_equal(rig_count(resident, "harq/capacity_bytes"), capacity);
    assert_int_equal(rig_count(resident, "harq/client_quota_bytes"), 5 * BYTES_PER_MIB);
}

static void the_dispatcher_and_the_shadow_check_take_new_settings(void **state)
{
    (void)state;
    json_int_t checked = rig_count(resident, "shadow/checked");
    reload("[ldpc]\ndefault_iterations = 2\n[shadow]\none_in = 1\n[harq]\nexpiry_ms = 3600000\n");
    assert_int_equal(rig_call(resident, workload_noise(0, 1)).ldpc.iterations, 2);
    assert_eventually(rig_count(resident, "shadow/checked") > checked);
    assert_int_equal(rig_count(resident, "shadow/disagreements"), 0);
    assert_int_equal(rig_count(resident, "harq/entries"), 1);

    reload("[harq]\nexpiry_ms = 1\n");
    assert_eventually(rig_count(resident, "harq/entries") == 0);
    assert_eventually(rig_count(resident, "recorder/open_chains") == 0);
}

static void the_recorders_mode_follows_the_latest_change(void **state)
{
    (void)state;
    reload("[recorder]\nmode = failures\n");
    assert_text_at(rig_status(resident), "recorder/mode", "failures");
    recording_set_mode(resident, PHYD_RECORD_OFF);
    reload("[recorder]\nmode = failures\n[limits]\nqueues = 9\n");
    assert_text_at(rig_status(resident), "recorder/mode", "off");
    reload(NULL);
    assert_text_at(rig_status(resident), "recorder/mode", "urgent");
}

static void a_lower_capture_quota_removes_captures(void **state)
{
    (void)state;
    reload("[recorder]\nmode = all\nquota_mib = 512\n");
    while (rig_count(resident, "recorder/bytes") <= (json_int_t)BYTES_PER_MIB) {
        for (unsigned i = 0; i < 16; i++) {
            struct phyd_job job = workload_slow_noise(i, i);
            job.ldpc.max_iterations = 1;
            rig_call(resident, job);
        }
        recording_flush(resident);
    }
    reload("[recorder]\nquota_mib = 1\n");
    assert_eventually(rig_count(resident, "recorder/removed") > 0);
    assert_in_range(rig_count(resident, "recorder/bytes"), 1, BYTES_PER_MIB);
}

static void the_last_of_many_signals_reads_the_last_file(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 50; i++)
        assert_return_code(kill(phyd->pid, SIGHUP), errno);
    test_daemon_configure(phyd, "[ldpc]\ndefault_iterations = 4\n");
    assert_return_code(kill(phyd->pid, SIGHUP), errno);
    assert_eventually(rig_call(resident, workload_noise(0, 1)).ldpc.iterations == 4);
}

#define TEST(name) cmocka_unit_test_teardown(name, restore)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(connections_are_limited_in_all_and_for_a_user),
        TEST(queues_are_limited_in_all_and_for_a_client),
        TEST(arenas_are_limited_in_all_and_for_a_client),
        TEST(a_job_past_the_limit_is_invalid),
        TEST(a_bad_file_changes_nothing),
        TEST(keys_that_need_a_restart_are_named_each_time),
        TEST(the_dispatcher_and_the_shadow_check_take_new_settings),
        TEST(the_recorders_mode_follows_the_latest_change),
        TEST(a_lower_capture_quota_removes_captures),
        TEST(the_last_of_many_signals_reads_the_last_file),
    };
    phyd = test_daemon_start("[daemon]\npoll_us = 60000000\n");
    resident = rig_open_small(phyd, "resident", 1);
    rig_check_service(resident);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rig_close(resident);
    test_daemon_stop(phyd);
    return failures;
}
