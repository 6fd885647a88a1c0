#include <stdlib.h>

#include "daemon/pipeline/stages.h"
#include "kernels/job/weight_store.h"

struct pipeline *pipeline_create(struct backend *backend, const struct pipeline_options *options,
                                 struct mailbox *owner)
{
    struct pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return NULL;
    pipeline->backend = backend;
    queue_set_init(&pipeline->rings, owner, &pipeline->counters);
    bool can_schedule = ticket_pool_init(&pipeline->pool, options->max_tenants) &&
                        sequences_init(&pipeline->sequences, pipeline->pool.count);
    for (enum route route = 0; route < ROUTES; route++)
        scheduler_init(&pipeline->routes[route]);
    for (enum processor i = 0; i < PROCESSORS; i++)
        pipeline->processors[i].backend = backend_of(backend, i);
    pipeline->rooms = backend_rooms(backend);
    pipeline->services = (struct job_services){
        .harq = harq_store_create(backend_harq_memory(backend), &options->settings.harq),
        .weights = weight_store_create(backend->weight_memory, backend->weight_bytes,
                                       options->settings.client_weight_bytes),
        .rooms = &pipeline->rooms,
    };
    pipeline->router.costs = backend->costs;
    pipeline->worker_poll_ns = options->worker_poll_ns;
    pipeline->unplanned = options->unplanned;
    tap_init(&pipeline->tap, options->feed, pipeline->services.weights);
    if (!can_schedule || !pipeline->services.harq || !pipeline->services.weights) {
        pipeline_destroy(pipeline);
        return NULL;
    }
    pipeline_retune(pipeline, &options->settings);
    return pipeline;
}

void pipeline_retune(struct pipeline *pipeline, const struct pipeline_settings *settings)
{
    pipeline->settings = *settings;
    pipeline->services.default_iterations = settings->default_iterations;
    pipeline->services.deep_limit_bits = settings->deep_limit_bits;
    harq_store_set_limits(pipeline->services.harq, &settings->harq);
    weight_store_set_quota(pipeline->services.weights, settings->client_weight_bytes);
    pipeline->classes.settings = settings->classes;
    for (enum route route = 0; route < ROUTES; route++)
        scheduler_tune(&pipeline->routes[route], &settings->scheduler);
    pipeline_tend_stores(pipeline);
}

void pipeline_destroy(struct pipeline *pipeline)
{
    harq_store_destroy(pipeline->services.harq);
    weight_store_destroy(pipeline->services.weights);
    sequences_destroy(&pipeline->sequences);
    ticket_pool_destroy(&pipeline->pool);
    free(pipeline);
}

const struct pipeline_counters *pipeline_counters(const struct pipeline *pipeline)
{
    return &pipeline->counters;
}

enum pipeline_progress pipeline_turn(struct pipeline *pipeline, uint64_t now_ns)
{
    pipeline->now_ns = now_ns;
    bool moved = pipeline_read_rings(pipeline);
    moved |= pipeline_start_ready(pipeline);
    int finished = pipeline_end_finished(pipeline);
    if (finished < 0)
        pipeline_fail_everything(pipeline);
    pipeline_publish(pipeline);
    if (finished < 0)
        return PIPELINE_FAULTED;
    /* Only once a job has its answer, since waking them takes system calls. */
    if (finished && pipeline->wants_workers) {
        struct backend *cpu = pipeline->backend->cpu;
        cpu->ops->poll_until(cpu, pipeline->now_ns + pipeline->worker_poll_ns);
        pipeline->wants_workers = false;
    }
    /* Last, so that no completion of this turn waits for it. */
    if (pipeline_copy_a_stretch(pipeline)) {
        pipeline_publish(pipeline);
        moved = true;
    }
    return moved || finished ? PIPELINE_MOVED : PIPELINE_STILL;
}

void pipeline_remove_tenant(struct pipeline *pipeline, struct tenant *tenant)
{
    /* With its queues gone, any job that it has left is cancelled and waits for none that runs. */
    pipeline_shed_doomed(pipeline);
    harq_store_drop_client(pipeline->services.harq, tenant->id);
    weight_store_drop_client(pipeline->services.weights, tenant->id);
    pipeline_tend_stores(pipeline);
    mailbox_post(pipeline->rings.owner, &tenant->on_removed);
}

bool pipeline_begin_sleep(struct pipeline *pipeline)
{
    if (pipeline_has_running_jobs(pipeline) &&
        !pipeline->backend->ops->may_sleep(pipeline->backend))
        return false;
    struct queue *queue;
    TAILQ_FOREACH (queue, &pipeline->rings.queues, turn) {
        ring_announce_sleep(&queue->submission_ring);
        if (queue_set_readable(&pipeline->rings, queue) &&
            ticket_pool_has(&pipeline->pool, queue->tenant)) {
            pipeline_end_sleep(pipeline);
            return false;
        }
    }
    return true;
}

void pipeline_end_sleep(struct pipeline *pipeline)
{
    struct queue *queue;
    TAILQ_FOREACH (queue, &pipeline->rings.queues, turn)
        ring_cancel_sleep(&queue->submission_ring);
}

uint64_t pipeline_next_due(const struct pipeline *pipeline)
{
    uint64_t due_ns = pipeline->harq_due_ns;
    for (enum route route = 0; route < ROUTES; route++)
        due_ns = earlier(due_ns, scheduler_next_deadline(&pipeline->routes[route]));
    return due_ns;
}

bool pipeline_has_running_jobs(const struct pipeline *pipeline)
{
    return pipeline->processors[PROCESSOR_CPU].running ||
           pipeline->processors[PROCESSOR_GPU].running;
}

bool pipeline_is_empty(const struct pipeline *pipeline)
{
    return pipeline->pool.unused_count == pipeline->pool.count;
}

bool pipeline_is_stuck(struct pipeline *pipeline)
{
    const struct processor_use *cpu = &pipeline->processors[PROCESSOR_CPU];
    uint64_t steps = cpu->backend->ops->steps(cpu->backend);
    bool is_stuck = pipeline->probe.had_jobs && steps == pipeline->probe.steps;
    pipeline->probe.had_jobs = cpu->running > 0;
    pipeline->probe.steps = steps;
    return is_stuck;
}
