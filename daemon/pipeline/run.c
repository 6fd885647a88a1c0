/* From the scheduler to the backend, and back. */
#include "daemon/pipeline/stages.h"
#include "proto/clock.h"

enum {
    REAP_BATCH = 64
};

/* For a job that was taken from the scheduler, and will not run: it expired, or was answered. */
static void shed(struct pipeline *pipeline, struct ticket *ticket)
{
    if (ticket->queue)
        tap_expire(&pipeline->tap, &ticket->job);
    ticket->job.kind->abandon(&ticket->job, &pipeline->services);
    ticket->job.completion.status = PHYD_EXPIRED;
    if (ticket->queue)
        pipeline_conclude(pipeline, ticket);
    else
        pipeline_retire(pipeline, ticket);
}

bool pipeline_shed_doomed(struct pipeline *pipeline)
{
    bool moved = false;
    for (struct scheduled *place; (place = scheduler_doomed(pipeline->scheduler, pipeline->now_ns));
         moved = true) {
        scheduler_drop(pipeline->scheduler, place);
        shed(pipeline, TICKET_OF(place, place));
    }
    return moved;
}

static void set_aside(struct pipeline *pipeline, struct ticket *ticket, unsigned line)
{
    ticket->state = TICKET_ASIDE;
    ticket->side_line = line;
    ticket->side_place = ticket->place;
    ticket->side_place.share = &ticket->tenant->side_shares[line];
    ticket->side_place.in_sequence = false;
    scheduler_add(pipeline->side_lines[line], &ticket->side_place, pipeline->now_ns);
}

static bool hand_to_backend(struct pipeline *pipeline, struct ticket *ticket)
{
    struct job *job = &ticket->job;
    if (!pipeline->backend->ops->start(pipeline->backend, job))
        return false;
    if (job->completion.backend == PHYD_BACKEND_NONE)
        job->completion.backend = pipeline->backend->id;
    ticket->state = TICKET_RUNNING;
    pipeline->running++;
    pipeline->owes_flush = true;
    return true;
}

/* False if the backend has no room. The job then keeps its place, where a more urgent one can
 * still pass it. */
static bool start(struct pipeline *pipeline, struct scheduler *scheduler, struct scheduled *place)
{
    struct ticket *ticket = TICKET_OF(place, place);
    struct backend *backend = pipeline->backend;
    struct job *job = &ticket->job;
    if (ticket->state == TICKET_WAITING) {
        tap_begin(&pipeline->tap, job);
        job->kind->begin(job, &pipeline->services);
    }
    ticket->state = TICKET_BEGUN;
    unsigned line =
        job->parts && backend->ops->side_line ? backend->ops->side_line(backend, job) : 0;
    if (job->parts && !line && !hand_to_backend(pipeline, ticket))
        return false;

    scheduler_take(scheduler, place, pipeline->now_ns);
    if (line)
        set_aside(pipeline, ticket, line);
    else if (!job->parts)
        pipeline_conclude(pipeline, ticket);
    return true;
}

/* A second pass that is past its deadline, or cancelled, leaves the job its first pass's result. */
static void shed_from_side(struct pipeline *pipeline, struct ticket *ticket)
{
    if (ticket->job.second_pass) {
        ticket->job.kind->skip_second_pass(&ticket->job, &pipeline->services);
        pipeline_conclude(pipeline, ticket);
        return;
    }
    if (ticket->cancelled)
        pipeline_answer_as(pipeline, ticket, PHYD_CANCELLED);
    shed(pipeline, ticket);
}

static bool start_from_side(struct pipeline *pipeline, struct scheduler *line,
                            struct scheduled *place)
{
    if (!hand_to_backend(pipeline, TICKET_OF(place, side_place)))
        return false;
    scheduler_take(line, place, pipeline->now_ns);
    return true;
}

/* A starved job that the backend refuses holds up its own class, whose smaller jobs could keep it
 * out for ever, and no other, for which the backend may have room. */
static bool start_next(struct pipeline *pipeline, struct scheduler *line,
                       bool (*try_start)(struct pipeline *, struct scheduler *, struct scheduled *))
{
    struct scheduled *next = scheduler_next(line);
    if (!next)
        return false;
    struct class_set refused = {0};
    for (struct scheduled *starved;
         (starved = scheduler_starved(line, pipeline->now_ns, refused));) {
        if (try_start(pipeline, line, starved))
            return true;
        refused.has[starved->job_class] = true;
    }
    return !refused.has[next->job_class] && try_start(pipeline, line, next);
}

static bool has_time(const struct pipeline *pipeline, uint64_t began_ns)
{
    uint64_t limit_ns = pipeline->backend->starting_ns;
    return !limit_ns || clock_now_ns() - began_ns < limit_ns;
}

static bool start_side_line(struct pipeline *pipeline, struct scheduler *line)
{
    for (bool moved = false;; moved = true) {
        struct scheduled *doomed = scheduler_doomed(line, pipeline->now_ns);
        if (doomed) {
            scheduler_drop(line, doomed);
            shed_from_side(pipeline, TICKET_OF(doomed, side_place));
        } else if (!start_next(pipeline, line, start_from_side)) {
            return moved;
        }
    }
}

bool pipeline_start_ready(struct pipeline *pipeline)
{
    uint64_t began_ns = pipeline->now_ns;
    bool moved = false, has_more;
    do {
        /* Each time, since a job that ends at once makes its successor ready. */
        moved |= pipeline_shed_doomed(pipeline);
        has_more = start_next(pipeline, pipeline->scheduler, start);
        moved |= has_more;
    } while (has_more && has_time(pipeline, began_ns));
    for (unsigned line = 0; line < SIDE_LINES; line++)
        moved |= start_side_line(pipeline, pipeline->side_lines[line]);
    if (pipeline->owes_flush) {
        pipeline->owes_flush = has_more && scheduler_next(pipeline->scheduler);
        pipeline->backend->ops->flush(pipeline->backend, pipeline->owes_flush);
    }
    return moved;
}

/* A long job goes to the back of its class after each slice. Having started, it can't expire. */
static void await_next_slice(struct pipeline *pipeline, struct ticket *ticket)
{
    if (ticket->cancelled) {
        pipeline_answer_as(pipeline, ticket, PHYD_CANCELLED);
        shed(pipeline, ticket);
        return;
    }
    ticket->state = TICKET_BEGUN;
    ticket->place.deadline_ns = SCHEDULER_NEVER;
    ticket->place.cost_bytes = (uint64_t)ticket->job.parts * JOB_COST_BYTES;
    scheduler_add(pipeline->scheduler, &ticket->place, pipeline->now_ns);
}

static void take_back(struct pipeline *pipeline, struct ticket *ticket)
{
    struct job *job = &ticket->job;
    pipeline->running--;
    pipeline->probe.had_jobs = false;
    if (!ticket->first_launched_ns)
        ticket->first_launched_ns = job->completion.launched_ns;
    job->completion.launched_ns = ticket->first_launched_ns;
    job->completion.finished_ns = pipeline->now_ns;
    if (job->kind->next_slice && job->kind->next_slice(job))
        await_next_slice(pipeline, ticket);
    else if (!job->kind->end(job, &pipeline->services))
        pipeline_conclude(pipeline, ticket);
    else if (ticket->cancelled)
        shed_from_side(pipeline, ticket);
    else
        set_aside(pipeline, ticket, SECOND_PASSES);
}

int pipeline_end_finished(struct pipeline *pipeline)
{
    struct job *jobs[REAP_BATCH];
    int count = pipeline->backend->ops->reap(pipeline->backend, jobs, REAP_BATCH);
    if (count > 0)
        pipeline->now_ns = clock_now_ns();
    for (int i = 0; i < count; i++)
        take_back(pipeline, TICKET_OF(jobs[i], job));
    return count;
}
