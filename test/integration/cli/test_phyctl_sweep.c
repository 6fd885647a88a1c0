/* phyctl bench --sweep. No test needs either side to be the faster. */
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "test/support/phyctl.h"

static double real_at(const json_t *object, const char *key)
{
    return json_real_value(json_object_get(object, key));
}

/* Requires a report in order, with equal results on both sides. Returns its failed blocks. */
static unsigned check_report(unsigned slots, const char *peer_backend)
{
    double previous = 0, log_sum = 0;
    unsigned behind = 0, failures = 0;
    for (unsigned i = 0; i < slots; i++) {
        const json_t *slot = phyctl_json(i, slots + 1);
        double daemon_us = real_at(json_object_get(slot, "daemon"), "p50_us");
        double peer_us = real_at(json_object_get(slot, "peer"), "p50_us");
        double speedup = real_at(slot, "speedup");
        assert_true(fabs(speedup * daemon_us / peer_us - 1) < 1e-3);
        assert_true(speedup >= previous);
        assert_int_at(slot, "daemon/wrong_outputs", 0);
        assert_int_at(slot, "daemon/crc_failures", number_at(slot, "peer/crc_failures"));
        previous = speedup;
        log_sum += log(speedup);
        behind += json_is_true(json_object_get(slot, "behind"));
        failures += number_at(slot, "daemon/crc_failures");
    }
    const json_t *summary = phyctl_json(slots, slots + 1);
    assert_text_at(summary, "backend", phyd_backend_name(test_backend()));
    assert_text_at(summary, "peer_backend", peer_backend);
    assert_int_at(summary, "slots_behind", behind);
    assert_true(fabs(log(real_at(summary, "speedup")) - log_sum / slots) < 1e-3);
    return failures;
}

static void of_the_shapes_only_the_weak_one_fails(void **state)
{
    (void)state;
    phyctl(0, "bench --sweep --shapes --count 1 --json");
    assert_int_equal(check_report(21, "local"), 1);
}

static void a_seed_gives_its_slot_again(void **state)
{
    (void)state;
    struct test_daemon *peer = test_daemon_start(NULL);
    phyctl(0, "bench --sweep --seed 1 --slots 12 --count 2 --against %s --json", peer->socket);
    assert_true(check_report(12, phyd_backend_name(test_backend())) > 0);
    test_daemon_stop(peer);

    json_t *worst = json_incref(phyctl_json(0, 13));
    phyctl(0, "bench --sweep --seed %.0f --slots 1 --count 1 --json", number_at(worst, "seed"));
    const json_t *again = phyctl_json(0, 2);
    assert_int_at(again, "bits", number_at(worst, "bits"));
    assert_int_at(again, "daemon/crc_failures", number_at(worst, "daemon/crc_failures"));
    json_decref(worst);
}

static void seeds_wrap_so_that_each_is_accepted(void **state)
{
    (void)state;
    phyctl(0, "bench --sweep --seed 4294967295 --slots 2 --count 1");
    assert_contains(phyctl_out, "seed 4294967295: ");
    assert_contains(phyctl_out, "seed 0: ");
}

static void each_side_counts_its_routed_jobs(void **state)
{
    (void)state;
    phyctl(0, "bench --sweep --seed 1 --slots 1 --count 1 --json");
    assert_int_at(phyctl_json(0, 2), "daemon/routed", 0);
    assert_int_at(phyctl_json(0, 2), "peer/routed", 0);
}

static void the_heading_names_the_peers_socket(void **state)
{
    (void)state;
    put_link("peer.sock", phyd->socket);
    phyctl(0, "bench --sweep --seed 1 --slots 1 --count 1 --against peer.sock");
    assert_contains(phyctl_out, "against the daemon at peer.sock with backend ");
}

/* Sends SIGINT once the daemon has run more jobs than any slot has with --count 1. */
static void interrupt_sweep(const char *arguments)
{
    enum {
        JOBS = 256
    };
    signal(SIGINT, SIG_DFL);
    struct rig *rig = rig_open_small(phyd, "observer", 1);
    pid_t pid = phyctl_start("bench --sweep --seed 1 --json %s", arguments);
    assert_eventually(rig_jobs_of(rig, pid) > JOBS);
    rig_close(rig);
    kill(pid, SIGINT);
    int result = child_wait(pid);
    assert_true(WIFSIGNALED(result) && WTERMSIG(result) == SIGINT);
    free(phyctl_out);
    free(phyctl_err);
    phyctl_out = get_file("stdout", NULL);
    phyctl_err = get_file("stderr", NULL);
}

static void an_interrupt_keeps_the_finished_slots(void **state)
{
    (void)state;
    interrupt_sweep("--slots 10000 --count 1");
    assert_contains(phyctl_err, "interrupted after ");
    unsigned lines = 0;
    for (const char *at = phyctl_out; *at; at++)
        lines += *at == '\n';
    assert_in_range(lines, 2, 10000);
    check_report(lines - 1, "local");
}

static void an_interrupt_drops_the_unfinished_slot(void **state)
{
    (void)state;
    interrupt_sweep("--slots 1 --count 4000000000");
    assert_contains(phyctl_err, "interrupted after 0 of 1 slot\n");
    assert_string_equal(phyctl_out, "");
}

static void a_faulty_side_is_named(void **state)
{
    (void)state;
    struct test_daemon *faulty = test_daemon_start_faulty(NULL, "phyctl");
    phyctl(1, "bench --sweep --seed 1 --slots 4 --count 1 --against %s", faulty->socket);
    assert_contains(phyctl_err, "the peer gave ");
    phyctl(1, "bench --sweep --seed 1 --slots 4 --count 1 --socket %s", faulty->socket);
    assert_contains(phyctl_err, "the daemon gave ");
    test_daemon_stop(faulty);

    phyctl(3, "bench --sweep --against absent.sock");
    assert_contains(phyctl_err, "--against: can't reach phyd at absent.sock");
    assert_contains(phyctl_err, "(start phyd there, or correct the path)");
}

static void a_refusal_names_its_side_and_keeps_the_finished_slots(void **state)
{
    (void)state;
    struct test_daemon *small = test_daemon_start("[harq]\nclient_quota_mib = 1\n");
    phyctl(1, "bench --sweep --shapes --count 1 --against %s", small->socket);
    assert_contains(phyctl_err, "that was the peer, in the slot 'decode ");
    assert_contains(phyctl_out, "decode QPSK at 0.3, 4 PRBs");
    test_daemon_stop(small);
}

static void bad_usage_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--seed 0", "go with --sweep"},
        {"--shapes", "go with --sweep"},
        {"--sweep --slots 0", "--slots"},
        {"--sweep --against=", "--against is empty"},
        {"--sweep --shapes --seed 1", "has fixed slots"},
        {"--sweep msg3", "has its own work"},
        {"--sweep --seconds 1", "has its own work"},
    };
    phyctl_refuses_each("bench", cases, COUNT_OF(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(of_the_shapes_only_the_weak_one_fails),
        cmocka_unit_test(a_seed_gives_its_slot_again),
        cmocka_unit_test(seeds_wrap_so_that_each_is_accepted),
        cmocka_unit_test(each_side_counts_its_routed_jobs),
        cmocka_unit_test(the_heading_names_the_peers_socket),
        cmocka_unit_test(an_interrupt_keeps_the_finished_slots),
        cmocka_unit_test(an_interrupt_drops_the_unfinished_slot),
        cmocka_unit_test(a_faulty_side_is_named),
        cmocka_unit_test(a_refusal_names_its_side_and_keeps_the_finished_slots),
        cmocka_unit_test(bad_usage_is_named),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
