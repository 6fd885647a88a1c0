/* The [scheduler] settings, on a real daemon with one worker. It is stopped while two clients
 * submit, so that the order in which it launches their jobs is its own choice. */
#include <signal.h>

#include "proto/clock.h"
#include "test/support/rig.h"

enum {
    FLOOD = 128,
    LONG_FLOOD = 2000,
    BACKEND_JOBS = 8, /* that may be launched before the daemon has seen the other client's */
};

struct outcome {
    unsigned ahead; /* of the flood, launched before the cell's job */
    unsigned demoted;
    bool was_a_race; /* false if the daemon was stopped between looking at the two rings */
};

static struct outcome try_race(const char *settings, enum phyd_class flood_class,
                               enum phyd_class cell_class)
{
    char ini[256];
    snprintf(ini, sizeof ini, "[cpu]\nworkers = 1\n[scheduler]\npatience_ms = none\n%s\n",
             settings);
    struct test_daemon *daemon = test_daemon_start(ini);
    struct rig *flooder = rig_open_small(daemon, "flooder", FLOOD);
    struct rig *cell = rig_open_small(daemon, "cell", 1);
    rig_check_service(flooder);
    rig_check_service(cell);

    freeze_process(daemon->pid);
    struct phyd_job job = workload_encode(0);
    job.job_class = cell_class;
    rig_send(cell, job);
    job.job_class = flood_class;
    job.deadline_ns = phyd_now_ns() + 3600 * NS_PER_SECOND;
    for (unsigned i = 0; i < FLOOD; i++)
        rig_send(flooder, job);
    kill(daemon->pid, SIGCONT);

    struct phyd_completion cells = rig_wait(cell);
    assert_true(workload_verify(cell->arena, &cells));
    struct outcome outcome = {0};
    for (unsigned i = 0; i < FLOOD; i++) {
        struct phyd_completion completion = rig_wait(flooder);
        assert_int_equal(completion.status, PHYD_OK);
        outcome.was_a_race |= completion.accepted_ns <= cells.launched_ns;
        outcome.ahead += completion.launched_ns < cells.launched_ns;
        outcome.demoted += (completion.flags & PHYD_DONE_DEMOTED) != 0;
    }
    rig_close(flooder);
    rig_close(cell);
    test_daemon_stop(daemon);
    return outcome;
}

static struct outcome race(const char *settings, enum phyd_class flood_class,
                           enum phyd_class cell_class)
{
    struct outcome outcome;
    assert_eventually((outcome = try_race(settings, flood_class, cell_class)).was_a_race);
    return outcome;
}

/* A small job costs 16 KiB. Jobs of one flush share a time, so a few go uncounted. */
static void earlier_deadlines_go_first_up_to_the_lead(void **state)
{
    (void)state;
    assert_in_range(race("", PHYD_CLASS_SLOT, PHYD_CLASS_SLOT).ahead, 64 - BACKEND_JOBS,
                    64 + BACKEND_JOBS);
    assert_in_range(race("lead_kib = 256", PHYD_CLASS_SLOT, PHYD_CLASS_SLOT).ahead,
                    16 - BACKEND_JOBS, 16 + BACKEND_JOBS);
}

static void a_named_client_goes_first_by_priority(void **state)
{
    (void)state;
    assert_in_range(
        race("order = priority\npriorities = cell", PHYD_CLASS_SLOT, PHYD_CLASS_SLOT).ahead, 0,
        BACKEND_JOBS);
    assert_in_range(
        race("order = priority\npriorities = flooder, cell", PHYD_CLASS_SLOT, PHYD_CLASS_SLOT)
            .ahead,
        FLOOD - BACKEND_JOBS, FLOOD);
}

static void an_urgent_job_goes_first_unless_classes_are_off(void **state)
{
    (void)state;
    assert_in_range(race("", PHYD_CLASS_SLOT, PHYD_CLASS_URGENT).ahead, 0, BACKEND_JOBS);
    struct outcome flat = race("classes = off", PHYD_CLASS_URGENT, PHYD_CLASS_URGENT);
    assert_true(flat.ahead >= 64 - BACKEND_JOBS);
    assert_int_equal(flat.demoted, 0);
}

static void an_urgent_flood_is_demoted(void **state)
{
    (void)state;
    struct outcome outcome = race("urgent_jobs = 16", PHYD_CLASS_URGENT, PHYD_CLASS_URGENT);
    assert_int_equal(outcome.demoted, FLOOD - 16);
    assert_in_range(outcome.ahead, 0, 16);
}

/* The whole flood is in its ring before the daemon goes on. The background job follows it there, or
 * has a queue of its own. Returns how much of the flood completed first. */
static unsigned wait_behind_own_flood(bool shares_queue)
{
    struct test_daemon *daemon = test_daemon_start(
        "[cpu]\nworkers = 1\n[scheduler]\npatience_ms = 1\n[recorder]\nmode = off\n");
    struct rig *flooder = rig_open_small(daemon, "flooder", LONG_FLOOD + 1);
    struct rig other = *flooder;
    if (!shares_queue)
        assert_int_equal(phyd_queue_open(flooder->connection, 1, &other.queue), 0);

    freeze_process(daemon->pid);
    for (unsigned i = 0; i < LONG_FLOOD; i++) {
        struct phyd_job job = workload_noise(i + 1, i);
        job.job_class = PHYD_CLASS_URGENT;
        rig_send(flooder, job);
    }
    struct phyd_job job = workload_encode(0);
    job.job_class = PHYD_CLASS_BACKGROUND;
    assert_int_equal(phyd_submit(other.queue, &job, 1), 0);
    kill(daemon->pid, SIGCONT);

    unsigned ahead = 0;
    if (shares_queue) {
        while (rig_wait(flooder).cookie != 0)
            ahead++;
    } else {
        uint64_t completed_ns = rig_wait(&other).completed_ns;
        for (unsigned i = 0; i < LONG_FLOOD; i++)
            ahead += rig_wait(flooder).completed_ns < completed_ns;
    }
    rig_close(flooder);
    test_daemon_stop(daemon);
    return ahead;
}

static void a_background_job_passes_its_own_clients_urgent_flood(void **state)
{
    (void)state;
    assert_in_range(wait_behind_own_flood(false), 0, LONG_FLOOD / 2);
    assert_in_range(wait_behind_own_flood(true), 0, LONG_FLOOD / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(earlier_deadlines_go_first_up_to_the_lead),
        cmocka_unit_test(a_named_client_goes_first_by_priority),
        cmocka_unit_test(an_urgent_job_goes_first_unless_classes_are_off),
        cmocka_unit_test(an_urgent_flood_is_demoted),
        cmocka_unit_test(a_background_job_passes_its_own_clients_urgent_flood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
