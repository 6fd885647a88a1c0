/* Jobs of every kind, from clients that come and go, each checked against the CPU kernels in its
 * client's process. The daemon must hold no more at the end than after the first tenth.
 *
 * PHYD_TEST_SECONDS sets the length, and PHYD_TEST_SEED chooses the jobs. */
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "kernels/awgn/awgn.h"
#include "proto/clock.h"
#include "test/integration/faults/census.h"
#include "test/integration/faults/course.h"

enum {
    CLIENTS = 3,
    PERIODS = 10,
    MOST_RUNS = 4, /* of one course on one connection */
};

enum departure {
    CLOSES_ITS_QUEUE,
    JUST_LEAVES,
    ABANDONS_JOBS,
    DEPARTURES,
};

/* Shared with the clients. */
struct tally {
    _Atomic uint64_t visits, jobs;
};

struct visitor {
    struct tally *tally;
    uint64_t random;
    unsigned largest_scale;
    uint64_t end_ns;
};

static unsigned one_to(struct visitor *visitor, unsigned most)
{
    return 1 + (unsigned)(awgn_random(&visitor->random) % most);
}

static void visit(struct visitor *visitor, enum departure departure)
{
    /* Every client has the same ids, for soft bits and weights that differ. */
    struct course_plan plan = {.scale = one_to(visitor, visitor->largest_scale)};
    plan.seed = awgn_random(&visitor->random);
    struct course *course = course_make(plan);
    struct rig *client = rig_connect(phyd->socket, "soak", course->bytes, COURSE_DEPTH);
    struct course_run run;
    for (unsigned runs = one_to(visitor, MOST_RUNS); runs; runs--) {
        course_run(&run, course, client);
        visitor->tally->jobs += run.collected;
    }
    if (departure == ABANDONS_JOBS) {
        course_begin(&run, course, client->arena);
        assert_int_equal(phyd_submit(client->queue, run.jobs, one_to(visitor, course->count)), 0);
    } else if (departure == CLOSES_ITS_QUEUE) {
        assert_int_equal(phyd_queue_close(client->queue), 0);
    }
    rig_close(client);
    course_free(course);
    visitor->tally->visits++;
}

static void come_and_go(void *argument)
{
    struct visitor *visitor = argument;
    for (unsigned visits = 0; visits < DEPARTURES || phyd_now_ns() < visitor->end_ns; visits++)
        visit(visitor, visits % DEPARTURES);
}

static void run_period(struct visitor *model, uint64_t period_ns)
{
    pid_t clients[CLIENTS];
    model->end_ns = phyd_now_ns() + period_ns;
    for (unsigned i = 0; i < CLIENTS; i++) {
        struct visitor visitor = *model;
        visitor.random = awgn_random(&model->random);
        clients[i] = child_start(come_and_go, &visitor);
    }
    for (unsigned i = 0; i < CLIENTS; i++)
        assert_int_equal(child_wait(clients[i]), 0);
}

static void nothing_is_wrong_and_nothing_grows(void **state)
{
    (void)state;
    uint64_t period_ns = test_setting("PHYD_TEST_SECONDS", 0) * NS_PER_SECOND / PERIODS;
    struct visitor model = {.tally = child_shared_memory(sizeof *model.tally),
                            .random = test_seed(),
                            .largest_scale = period_ns ? COURSE_LARGEST_SCALE : 2};
    struct rig *observer = rig_open_small(phyd, "observer", 1);
    struct census bare = census_take(observer, NULL);
    run_period(&model, period_ns);
    struct census usual = census_take(observer, &bare), latest;
    assert_int_equal(usual.of[CENSUS_HARQ_BYTES] + usual.of[CENSUS_WEIGHT_BYTES], 0);

    for (unsigned period = 1; period < (period_ns ? PERIODS : 2); period++) {
        run_period(&model, period_ns);
        latest = census_await(observer, &usual);
        print_message("%" PRIu64 " jobs checked in %" PRIu64 " visits; %" PRId64 " KiB resident\n",
                      (uint64_t)model.tally->jobs, (uint64_t)model.tally->visits,
                      latest.of[CENSUS_RESIDENT_BYTES] >> 10);
    }
    census_print(&usual, &latest);
    assert_int_equal(rig_count(observer, "shadow/disagreements"), 0);
    munmap(model.tally, sizeof *model.tally);
    rig_close(observer);
}

int main(void)
{
    phyd = test_daemon_start(COURSE_SETTINGS CENSUS_SETTINGS "[cpu]\nworkers = 2\n");
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_is_wrong_and_nothing_grows)};
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
