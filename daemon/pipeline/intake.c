/* From the rings into the scheduler, and out of it again for a job that is cancelled. */
#include "daemon/pipeline/stages.h"
#include "proto/clock.h"
#include "proto/portable.h"

/* A waiting job is answered at once, but is abandoned only in its sequence's turn. One that waits
 * for its second pass gets its first pass's result instead. */
static void cancel(struct pipeline *pipeline, struct ticket *ticket)
{
    scheduler_cancel(&pipeline->routes[ticket->route], &ticket->place);
    bool waits = ticket->state == TICKET_WAITING || ticket->state == TICKET_BEGUN;
    if (waits && !ticket->job.second_pass)
        pipeline_answer_as(pipeline, ticket, PHYD_CANCELLED);
}

/* All of the queue's jobs, or those with this cookie. Returns how many. */
static unsigned cancel_jobs(struct pipeline *pipeline, struct queue *queue, const uint64_t *cookie)
{
    unsigned count = 0;
    for (struct ticket *ticket = LIST_FIRST(&queue->tickets), *next; ticket; ticket = next) {
        next = LIST_NEXT(ticket, link);
        if (!cookie || ticket->job.request.cookie == *cookie) {
            cancel(pipeline, ticket);
            count++;
        }
    }
    return count;
}

static void classify(struct pipeline *pipeline, struct ticket *ticket, uint64_t bytes)
{
    struct job *job = &ticket->job;
    enum phyd_class asked = job->request.job_class;
    job->served_class =
        classes_admit(&pipeline->classes, &ticket->tenant->classes, asked, bytes, pipeline->now_ns);
    if (job->served_class != asked && !pipeline->classes.settings.are_off)
        job->completion.flags |= PHYD_DONE_DEMOTED;
}

static void schedule(struct pipeline *pipeline, struct queue *queue, struct ticket *ticket,
                     const struct phyd_sizes *sizes)
{
    struct job *job = &ticket->job;
    ticket->state = TICKET_WAITING;
    ticket->queue = queue;
    LIST_INSERT_HEAD(&queue->tickets, ticket, link);
    job->arena = queue->tenant->arena;
    job->client = queue->tenant->id;
    job->has_injected_fault = queue->tenant->has_injected_fault;
    ticket->watch = (struct job_watch){.sampler = &queue->tenant->sampler};
    job->watch = &ticket->watch;
    job_admit(job, &pipeline->services);
    uint64_t bytes = job_read_bytes(job, sizes->input_bytes) + sizes->output_bytes;
    classify(pipeline, ticket, bytes);
    ticket->place = (struct scheduled){
        .job_class = job->served_class,
        .priority = queue->tenant->priority,
        .deadline_ns = job->request.deadline_ns ? job->request.deadline_ns : SCHEDULER_NEVER,
        .cost_bytes = JOB_COST_BYTES + (job->kind->is_long ? 0 : bytes),
        .arrival = pipeline->arrivals++,
    };
    ticket->cost_bytes = ticket->place.cost_bytes;
    pipeline_enqueue(pipeline, ticket);
}

static enum phyd_field check(const struct pipeline *pipeline, const struct ticket *ticket,
                             struct phyd_sizes *sizes)
{
    enum phyd_field field =
        job_check_with_sizes(&ticket->job.request, ticket->tenant->arena_bytes, sizes);
    uint64_t most_bytes = pipeline->settings.most_job_bytes;
    if (!field && most_bytes && sizes->input_bytes + sizes->output_bytes > most_bytes)
        return PHYD_FIELD_SIZE;
    return field;
}

/* False after a cancel, which walks all of the queue's jobs, and so ends its burst. */
static bool admit(struct pipeline *pipeline, struct queue *queue)
{
    struct ticket *ticket = ticket_pool_take(&pipeline->pool, queue->tenant);
    struct job *job = &ticket->job;
    struct phyd_completion *completion = &job->completion;
    queue_read(queue, pipeline->now_ns, &job->request, completion);
    struct phyd_sizes sizes;
    completion->field = check(pipeline, ticket, &sizes);
    if (completion->field) {
        completion->status = PHYD_INVALID;
    } else if (job->request.kind == PHYD_CANCEL) {
        completion->cancel.jobs = cancel_jobs(pipeline, queue, &job->request.cancel.cookie);
        completion->status = PHYD_OK;
    } else {
        schedule(pipeline, queue, ticket, &sizes);
        return true;
    }
    bool may_go_on = completion->status != PHYD_OK;
    queue_set_answer(&pipeline->rings, queue, &job->request, completion);
    ticket_pool_put(&pipeline->pool, ticket);
    return may_go_on;
}

static bool read_burst(struct pipeline *pipeline, struct queue *queue)
{
    unsigned burst = min_unsigned(queue_set_readable(&pipeline->rings, queue), PIPELINE_BURST);
    if (burst && pipeline->draining) {
        queue_set_answer_unread(&pipeline->rings, queue, PHYD_CANCELLED);
        return true;
    }
    if (!burst || !ticket_pool_has(&pipeline->pool, queue->tenant))
        return false;
    pipeline->now_ns = clock_now_ns();
    while (burst && ticket_pool_has(&pipeline->pool, queue->tenant) && admit(pipeline, queue))
        burst--;
    queue_set_served(&pipeline->rings, queue);
    return true;
}

bool pipeline_read_rings(struct pipeline *pipeline)
{
    bool moved = false;
    struct queue *next = TAILQ_FIRST(&pipeline->rings.queues);
    for (unsigned left = pipeline->rings.count; left && next; left--) {
        struct queue *queue = next;
        next = TAILQ_NEXT(queue, turn);
        moved |= read_burst(pipeline, queue);
    }
    return moved;
}

void pipeline_drain(struct pipeline *pipeline)
{
    for (unsigned bursts = 0; bursts < QUEUE_MAX_DEPTH / PIPELINE_BURST; bursts++)
        pipeline_read_rings(pipeline);
    pipeline->draining = true;
}

void pipeline_add_queue(struct pipeline *pipeline, struct queue *queue)
{
    classes_open_queue(&pipeline->classes, &queue->tenant->classes);
    queue_set_add(&pipeline->rings, queue);
}

void pipeline_remove_queue(struct pipeline *pipeline, struct queue *queue)
{
    cancel_jobs(pipeline, queue, NULL);
    classes_close_queue(&pipeline->classes, &queue->tenant->classes);
    queue_set_close(&pipeline->rings, queue);
}
