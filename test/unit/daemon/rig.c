#include "test/unit/daemon/rig.h"

#include "proto/clock.h"
#include "test/support/check.h"

const struct pipeline_options rig_options = {
    .settings.client_weight_bytes = SIZE_MAX,
    .settings.harq = {.client_bytes = 16 * (size_t)LDPC_PAGE_BYTES,
                      .expiry_ns = 3600 * NS_PER_SECOND},
    .settings.default_iterations = 2,
    .settings.deep_limit_bits = 1500, /* two of workload_noise() */
    .settings.scheduler.lead_bytes = UINT64_MAX,
    .settings.classes = {.urgent_jobs = QUEUE_MAX_DEPTH,
                         .urgent_job_bytes = UINT64_MAX,
                         .urgent_percent = 100},
    .max_tenants = 2,
};

static void set_flag(void *receiver, void *flag)
{
    (void)receiver;
    assert_false(*(bool *)flag);
    *(bool *)flag = true;
}

struct letter rig_letter(bool *flag)
{
    *flag = false;
    return (struct letter){.handle = set_flag, .subject = flag};
}

void rig_tenant_init(struct rig_tenant *tenant, uint64_t id)
{
    tenant->tenant = (struct tenant){
        .id = id,
        .arena = tenant->arena,
        .arena_bytes = sizeof tenant->arena,
        .on_removed = rig_letter(&tenant->removed),
    };
    workload_fill(tenant->arena);
}

void rig_queue_open(struct rig_queue *queue, struct rig_tenant *tenant, unsigned depth)
{
    struct control_fds fds;
    assert_int_equal(queue_open(&queue->queue, &tenant->tenant, depth, &fds), 0);
    queue->queue.on_corrupt = rig_letter(&queue->corrupt);
    queue->queue.on_removed = rig_letter(&queue->removed);
    /* One mapping for both ends: ThreadSanitizer matches an acquire to a release by address. */
    raw_queue_init(&queue->client, &queue->queue.view, &fds);
}

void rig_queue_close(struct rig_queue *queue)
{
    control_close_fds(&queue->client.fds);
    queue_close(&queue->queue);
}
