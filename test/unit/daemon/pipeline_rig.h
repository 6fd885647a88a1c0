/* A pipeline on a mock backend that takes one job, with two clients, turned by the test itself.
 * Both ends of each queue are in this process. */
#ifndef TEST_UNIT_DAEMON_PIPELINE_RIG_H
#define TEST_UNIT_DAEMON_PIPELINE_RIG_H

#include "daemon/pipeline/pipeline.h"
#include "proto/clock.h"
#include "test/support/check.h"
#include "test/support/raw_client.h"
#include "test/support/workload.h"
#include "test/unit/daemon/mock_backend.h"

#define AN_HOUR_NS (3600 * NS_PER_SECOND)
#define PIPELINE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* Each flag is set when its letter is delivered. */
struct rig_tenant {
    struct tenant tenant;
    bool removed;
    alignas(64) uint8_t arena[WORKLOAD_BYTES];
};

struct rig_queue {
    struct queue queue;
    struct raw_queue client;
    bool corrupt, removed;
};

extern const struct pipeline_options rig_options;

/* A letter that sets `flag`. */
struct letter rig_letter(bool *flag);

void rig_tenant_init(struct rig_tenant *client, uint64_t id);
void rig_queue_open(struct rig_queue *queue, struct rig_tenant *client, unsigned depth);
void rig_queue_close(struct rig_queue *queue);

extern struct mock_backend mock;
extern struct mailbox owner;
extern struct pipeline *pipeline;
extern const struct pipeline_counters *counters;
extern struct rig_tenant tenant, neighbour;
extern struct rig_queue first, second, neighbours; /* the first two are the tenant's */

/* For a test that opens the mock itself. */
void open_pipeline(void);
int set_up(void **state);
int tear_down(void **state);

/* Turns the pipeline until nothing moves, and delivers its letters. */
void settle_at(uint64_t now_ns);
void settle(void);
/* Lets that many jobs, or passes finish, and settles. */
void finish(unsigned jobs);

/* True if it rang the doorbell. */
bool submit(struct rig_queue *queue, struct phyd_job job);
void submit_encodes(struct rig_queue *queue, unsigned count);

struct phyd_job in_class(struct phyd_job job, enum phyd_class job_class);
struct phyd_job due_at(struct phyd_job job, uint64_t deadline_ns);
struct phyd_job retransmission(uint64_t cookie, uint64_t harq_id);

struct phyd_completion expect(struct rig_queue *queue, uint64_t cookie, enum phyd_status status);
/* Collects all that has come, which must have this status. */
unsigned count_all(struct rig_queue *queue, enum phyd_status status);

#endif
