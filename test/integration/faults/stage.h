/* Where the misbehaviours take place: a daemon with low limits, and a witness at work in it. */
#ifndef TEST_INTEGRATION_FAULTS_STAGE_H
#define TEST_INTEGRATION_FAULTS_STAGE_H

#include <sys/resource.h>

#include "test/integration/faults/census.h"
#include "test/integration/faults/course.h"
#include "test/integration/faults/witness.h"
#include "test/support/raw_client.h"

/* As in the settings below. */
enum {
    STAGE_CLIENTS = 8,
    STAGE_USER_CLIENTS = 7,
    STAGE_QUEUES = 12,
    STAGE_CLIENT_QUEUES = 4,
    STAGE_ARENA_MIB = 16,
    STAGE_CLIENT_ARENA_MIB = 4,
    STAGE_JOB_MIB = 1,
    STAGE_HARQ_MIB = 16,
    STAGE_CLIENT_HARQ_MIB = 6,
    STAGE_WEIGHTS_MIB = 3,
    STAGE_CLIENT_WEIGHTS_MIB = 1,
    STAGE_RESIDENTS = 2, /* the witness and the observer */
};

#define STAGE_SETTINGS                                                                             \
    COURSE_SETTINGS CENSUS_SETTINGS                                                                \
        "[cpu]\nworkers = 2\n"                                                                     \
        "[harq]\nmemory_mib = 16\nclient_quota_mib = 6\n"                                          \
        "[weights]\nmemory_mib = 3\nclient_quota_mib = 1\n"                                        \
        "[limits]\nclients = 8\nqueues = 12\nclient_queues = 4\n"                                  \
        "arena_mib = 16\nclient_arena_mib = 4\njob_mib = 1\nhello_timeout_ms = 1000\n"

/* Tests have one user, so this limit would hide that on all clients. */
#define STAGE_USER_LIMIT "[limits]\nuser_clients = 7\n"

#define MIB (INT64_C(1) << 20)

extern struct stage {
    struct witness *witness;
    struct rig *observer;
    struct census usual;
    struct course *course; /* for the misbehaving clients; each test has a new one */
    uint64_t random;
    unsigned bad_rings; /* clients that have written an impossible index */
} stage;

/* The caller has started `phyd`, with STAGE_SETTINGS, and stops it afterwards. */
void stage_open(void);
void stage_close(void);

/* The witness works from a test's start. At its end it must have been served again, and the daemon
 * must hold what it did when the stage was opened. */
int stage_set_up(void **state);
int stage_tear_down(void **state);
#define STAGE_TEST(test) cmocka_unit_test_setup_teardown(test, stage_set_up, stage_tear_down)

/* From `low` to `high`, both included. */
unsigned stage_between(unsigned low, unsigned high);

/* A client with the workload in its arena, and room for the course. */
struct raw_client stage_enter(unsigned depth);

/* Submits the course. The run's jobs then take the ring's latest slots. */
void stage_submit_course(struct raw_client *client, struct course_run *run);

/* Runs the course, and checks its results. */
void stage_run_course(struct raw_client *client);

/* The same, to show that the client is still served; then closes it. */
void stage_leave(struct raw_client *client);

/* Submits slow jobs with cookie 0, which run one after another. The course's HARQ rounds wait for
 * them. */
void stage_submit_backlog(struct raw_queue *queue, unsigned count);

/* Sets the daemon's limit on open files, to no more than it began with. */
void stage_limit_descriptors(rlim_t count);

#endif
