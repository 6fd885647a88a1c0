/* A pipeline on a mock backend that takes one job, with two clients, turned by the test itself. */
#ifndef TEST_UNIT_DAEMON_PIPELINE_RIG_H
#define TEST_UNIT_DAEMON_PIPELINE_RIG_H

#include "proto/clock.h"
#include "test/support/check.h"
#include "test/unit/daemon/mock_backend.h"
#include "test/unit/daemon/rig.h"

#define AN_HOUR_NS (3600 * NS_PER_SECOND)
#define PIPELINE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

extern struct mock_backend mock;
extern struct mailbox owner;
extern struct pipeline *pipeline;
extern const struct pipeline_counters *counters;
extern struct rig_tenant tenant, neighbour;
extern struct rig_queue first, second, neighbours; /* the first two are the tenant's */

int set_up(void **state);
int tear_down(void **state);

/* Turns the pipeline until nothing moves, and delivers its letters. */
void settle_at(uint64_t now_ns);
void settle(void);
/* Lets that many jobs, passes or slices finish, and settles. */
void finish(unsigned jobs);

void submit(struct rig_queue *queue, struct phyd_job job);
void submit_encodes(struct rig_queue *queue, unsigned count);

struct phyd_job in_class(struct phyd_job job, enum phyd_class job_class);
struct phyd_job due_at(struct phyd_job job, uint64_t deadline_ns);
struct phyd_job retransmission(uint64_t cookie, uint64_t harq_id);

struct phyd_completion expect(struct rig_queue *queue, uint64_t cookie, enum phyd_status status);
/* Collects all that has come, which must have this status. */
unsigned count_all(struct rig_queue *queue, enum phyd_status status);

#endif
