/* Both ends of a client's queue in one process, for tests of the pipeline and the dispatcher. */
#ifndef TEST_UNIT_DAEMON_RIG_H
#define TEST_UNIT_DAEMON_RIG_H

#include "daemon/pipeline/pipeline.h"
#include "test/support/raw_client.h"
#include "test/support/workload.h"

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

void rig_tenant_init(struct rig_tenant *tenant, uint64_t id);
void rig_queue_open(struct rig_queue *queue, struct rig_tenant *tenant, unsigned depth);
void rig_queue_close(struct rig_queue *queue);

#endif
