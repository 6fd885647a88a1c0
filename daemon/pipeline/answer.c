/* Completions, and what follows them: the recorder's copies and the stores' upkeep. */
#include "daemon/pipeline/stages.h"
#include "kernels/job/weight_store.h"
#include "proto/clock.h"

static void count_soft_bits(struct pipeline *pipeline, struct tenant *tenant)
{
    set_counter(&tenant->harq_bytes, harq_store_client_bytes(pipeline->services.harq, tenant->id));
}

/* A client's soft bits change only with its jobs, or by expiry. */
static void count_clients_soft_bits(struct pipeline *pipeline, bool some_expired)
{
    struct queue *queue = pipeline->rings.unpublished;
    for (; queue; queue = queue->next_unpublished)
        count_soft_bits(pipeline, queue->tenant);
    if (some_expired)
        TAILQ_FOREACH (queue, &pipeline->rings.queues, turn)
            count_soft_bits(pipeline, queue->tenant);
}

void pipeline_tend_stores(struct pipeline *pipeline)
{
    pipeline->harq_due_ns = harq_store_expire(pipeline->services.harq, pipeline->now_ns);
    const struct backend_ops *cpu = pipeline->processors[PROCESSOR_CPU].backend->ops;
    if (cpu->discard_harq) {
        uint64_t trim_ns =
            harq_store_trim(pipeline->services.harq, pipeline->now_ns, cpu->discard_harq);
        pipeline->harq_due_ns = earlier(pipeline->harq_due_ns, trim_ns);
    }
    struct harq_usage usage = harq_store_usage(pipeline->services.harq);
    count_clients_soft_bits(pipeline, usage.expired != pipeline->counters.harq_expired);
    set_counter(&pipeline->counters.harq_entries, usage.entries);
    set_counter(&pipeline->counters.harq_bytes, usage.bytes);
    set_counter(&pipeline->counters.harq_expired, usage.expired);
    set_counter(&pipeline->counters.weight_bytes,
                weight_store_used_bytes(pipeline->services.weights));
    set_counter(&pipeline->counters.room_bytes, workspace_used_bytes(&pipeline->rooms.cpu) +
                                                    workspace_used_bytes(&pipeline->rooms.device));
}

static void answer(struct pipeline *pipeline, struct ticket *ticket)
{
    queue_set_answer(&pipeline->rings, ticket->queue, &ticket->job.request,
                     &ticket->job.completion);
    tap_answered(&pipeline->tap, &ticket->job);
    LIST_REMOVE(ticket, link);
    ticket->queue = NULL;
}

void pipeline_answer_as(struct pipeline *pipeline, struct ticket *ticket, enum phyd_status status)
{
    ticket->job.completion.status = status;
    answer(pipeline, ticket);
}

static void count_unplanned(struct pipeline *pipeline, const struct job *job)
{
    count_one(&pipeline->counters.unplanned);
    if (pipeline->unplanned && job_family_of(&job->request) == FAMILY_SIGNAL)
        unplanned_sizes_note(pipeline->unplanned, job->signal.task.layout.points);
}

/* For a job that ran its course. */
static void answer_with_result(struct pipeline *pipeline, struct ticket *ticket)
{
    uint64_t deadline_ns = ticket->job.request.deadline_ns;
    if (deadline_ns && deadline_ns < clock_now_ns()) {
        ticket->job.completion.flags |= PHYD_DONE_LATE;
        count_one(&pipeline->counters.late);
    }
    if (job_has_result(&ticket->job.completion))
        count_one(&pipeline->counters.kinds[ticket->job.request.kind]);
    if (ticket->job.completion.flags & PHYD_DONE_DEEP)
        count_one(&pipeline->counters.deep_ran);
    if (ticket->job.completion.flags & PHYD_DONE_DEEP_SKIPPED)
        count_one(&pipeline->counters.deep_skipped);
    if (ticket->job.completion.flags & PHYD_DONE_UNPLANNED)
        count_unplanned(pipeline, &ticket->job);
    else if (pipeline->backend->cpu && ticket->job.completion.backend == PHYD_BACKEND_CPU)
        count_one(&pipeline->counters.routed);
    answer(pipeline, ticket);
}

void pipeline_publish(struct pipeline *pipeline)
{
    if (pipeline->rings.unpublished || pipeline->harq_due_ns <= pipeline->now_ns) {
        pipeline_tend_stores(pipeline);
        queue_set_publish(&pipeline->rings);
        tap_published(&pipeline->tap);
    }
}

void pipeline_retire(struct pipeline *pipeline, struct ticket *ticket)
{
    router_release(&pipeline->router, &ticket->booking);
    pipeline_end_turn(pipeline, ticket);
    classes_release(&pipeline->classes, &ticket->tenant->classes, ticket->job.served_class,
                    pipeline->now_ns);
    ticket_pool_put(&pipeline->pool, ticket);
}

static void answer_and_retire(struct pipeline *pipeline, struct ticket *ticket)
{
    if (ticket->job.completion.status == PHYD_EXPIRED)
        answer(pipeline, ticket);
    else
        answer_with_result(pipeline, ticket);
    pipeline_retire(pipeline, ticket);
}

void pipeline_conclude(struct pipeline *pipeline, struct ticket *ticket)
{
    if (!tap_end(&pipeline->tap, &ticket->job)) {
        answer_and_retire(pipeline, ticket);
        return;
    }
    ticket->state = TICKET_COPYING;
    /* The jobs that only took turns with it need not wait for its copy. */
    if (ticket->job.place.takes_turns)
        pipeline_end_turn(pipeline, ticket);
}

bool pipeline_copy_a_stretch(struct pipeline *pipeline)
{
    if (!tap_is_copying(&pipeline->tap))
        return false;
    struct job *job = tap_copy(&pipeline->tap, pipeline->now_ns);
    if (job)
        answer_and_retire(pipeline, TICKET_OF(job, job));
    return true;
}

/* The tickets are not retired: the device may still be using them. */
void pipeline_fail_everything(struct pipeline *pipeline)
{
    /* An answer gives the job's buffers back to its client. */
    struct backend *cpu = pipeline->backend->cpu;
    if (cpu)
        cpu->ops->halt(cpu);
    while (pipeline_copy_a_stretch(pipeline))
        continue;
    struct queue *queue;
    TAILQ_FOREACH (queue, &pipeline->rings.queues, turn) {
        for (struct ticket *ticket = LIST_FIRST(&queue->tickets), *next; ticket; ticket = next) {
            next = LIST_NEXT(ticket, link);
            if (ticket->state != TICKET_WAITING)
                tap_salvage(&pipeline->tap, &ticket->job);
            pipeline_answer_as(pipeline, ticket, PHYD_DEVICE_FAULT);
        }
        queue_set_answer_unread(&pipeline->rings, queue, PHYD_DEVICE_FAULT);
    }
}
