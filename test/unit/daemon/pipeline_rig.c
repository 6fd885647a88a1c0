#include "test/unit/daemon/pipeline_rig.h"

struct mock_backend mock;
struct mailbox owner;
struct pipeline *pipeline;
const struct pipeline_counters *counters;
struct rig_tenant tenant, neighbour;
struct rig_queue first, second, neighbours;

int set_up(void **state)
{
    (void)state;
    mock_open(&mock, 1);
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

void submit(struct rig_queue *queue, struct phyd_job job)
{
    raw_submit(&queue->client, &job);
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
