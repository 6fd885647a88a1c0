#include "test/unit/daemon/pipeline_rig.h"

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

void rig_tenant_init(struct rig_tenant *client, uint64_t id)
{
    client->tenant = (struct tenant){
        .id = id,
        .arena = client->arena,
        .arena_bytes = sizeof client->arena,
        .on_removed = rig_letter(&client->removed),
    };
    workload_fill(client->arena);
}

void rig_queue_open(struct rig_queue *queue, struct rig_tenant *client, unsigned depth)
{
    struct control_fds fds;
    assert_int_equal(queue_open(&queue->queue, &client->tenant, depth, &fds), 0);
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

struct mock_backend mock;
struct mailbox owner;
struct pipeline *pipeline;
const struct pipeline_counters *counters;
struct rig_tenant tenant, neighbour;
struct rig_queue first, second, neighbours;

void open_pipeline(void)
{
    assert_true(mailbox_init(&owner));
    pipeline = pipeline_create(&mock.base, &rig_options, &owner);
    counters = pipeline_counters(pipeline);
    rig_tenant_init(&tenant, 1);
    rig_tenant_init(&neighbour, 2);
    rig_queue_open(&first, &tenant, QUEUE_MAX_DEPTH);
    rig_queue_open(&second, &tenant, QUEUE_MIN_CAPACITY);
    rig_queue_open(&neighbours, &neighbour, QUEUE_MIN_CAPACITY);
    pipeline_add_queue(pipeline, &first.queue);
    pipeline_add_queue(pipeline, &second.queue);
    pipeline_add_queue(pipeline, &neighbours.queue);
}

int set_up(void **state)
{
    (void)state;
    mock_open(&mock, 1);
    open_pipeline();
    return 0;
}

int tear_down(void **state)
{
    (void)state;
    pipeline_destroy(pipeline);
    rig_queue_close(&first);
    rig_queue_close(&second);
    rig_queue_close(&neighbours);
    mailbox_destroy(&owner);
    mock.base.ops->close(&mock.base);
    return 0;
}

void settle_at(uint64_t now_ns)
{
    while (pipeline_turn(pipeline, now_ns) == PIPELINE_MOVED)
        continue;
    mailbox_deliver(&owner, NULL);
}

void settle(void)
{
    settle_at(clock_now_ns());
}

void finish(unsigned jobs)
{
    mock_allow(&mock, jobs);
    settle();
}

bool submit(struct rig_queue *queue, struct phyd_job job)
{
    return raw_submit(&queue->client, &job);
}

void submit_encodes(struct rig_queue *queue, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        submit(queue, workload_encode(i));
}

struct phyd_job in_class(struct phyd_job job, enum phyd_class job_class)
{
    job.job_class = job_class;
    return job;
}

struct phyd_job due_at(struct phyd_job job, uint64_t deadline_ns)
{
    job.deadline_ns = deadline_ns;
    return job;
}

struct phyd_job retransmission(uint64_t cookie, uint64_t harq_id)
{
    struct phyd_job job = workload_noise(cookie, harq_id);
    job.ldpc.flags = PHYD_LDPC_HARQ;
    return job;
}

struct phyd_completion expect(struct rig_queue *queue, uint64_t cookie, enum phyd_status status)
{
    struct phyd_completion completion = {0};
    assert_true(raw_poll(&queue->client, &completion));
    assert_int_equal(completion.cookie, cookie);
    assert_string_equal(phyd_status_name(completion.status), phyd_status_name(status));
    return completion;
}

unsigned count_all(struct rig_queue *queue, enum phyd_status status)
{
    unsigned count = 0;
    for (struct phyd_completion completion; raw_poll(&queue->client, &completion); count++)
        assert_int_equal(completion.status, status);
    return count;
}
