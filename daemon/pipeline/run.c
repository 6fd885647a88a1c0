/* From the routes' queues to the backend, and back. */
#include "daemon/pipeline/stages.h"
#include "proto/clock.h"

enum {
    REAP_BATCH = 64
};

static enum route route_of(struct backend *backend, const struct job *job)
{
    if (job->second_pass)
        return ROUTE_DEEP;
    return backend->ops->route ? backend->ops->route(backend, job) : ROUTE_CPU;
}

static void wait_on_route(struct pipeline *pipeline, struct ticket *ticket)
{
    ticket->route = route_of(pipeline->backend, &ticket->job);
    ticket->place.share = &ticket->tenant->route_shares[ticket->route];
    scheduler_add(pipeline->routes[ticket->route], &ticket->place, pipeline->now_ns);
    if (ticket->cancelled)
        scheduler_cancel(pipeline->routes[ticket->route], &ticket->place);
}

static void route_whose_turn_came(struct pipeline *pipeline)
{
    struct scheduled *turn = scheduler_next(pipeline->turns);
    if (turn) {
        scheduler_drop(pipeline->turns, turn);
        wait_on_route(pipeline, TICKET_OF(turn, turn));
    }
}

void pipeline_enqueue(struct pipeline *pipeline, struct ticket *ticket)
{
    if (ticket->turn.in_sequence) {
        scheduler_note_arrival(pipeline->routes[route_of(pipeline->backend, &ticket->job)],
                               &ticket->place);
        scheduler_add(pipeline->turns, &ticket->turn, pipeline->now_ns);
        route_whose_turn_came(pipeline);
    } else {
        wait_on_route(pipeline, ticket);
    }
}

void pipeline_end_turn(struct pipeline *pipeline, struct ticket *ticket)
{
    scheduler_finish(pipeline->turns, &ticket->turn, pipeline->now_ns);
    route_whose_turn_came(pipeline);
}

/* For a pass that will not run, since its job has expired or was cancelled. A second pass leaves
 * the job its first pass's result. */
static void shed(struct pipeline *pipeline, struct ticket *ticket)
{
    struct job *job = &ticket->job;
    if (job->second_pass) {
        job->kind->skip_second_pass(job, &pipeline->services);
        pipeline_conclude(pipeline, ticket);
    } else if (ticket->cancelled) {
        if (ticket->queue)
            pipeline_answer_as(pipeline, ticket, PHYD_CANCELLED);
        job->kind->abandon(job, &pipeline->services);
        pipeline_retire(pipeline, ticket);
    } else {
        tap_expire(&pipeline->tap, job);
        job->kind->abandon(job, &pipeline->services);
        job->completion.status = PHYD_EXPIRED;
        pipeline_conclude(pipeline, ticket);
    }
}

static bool shed_doomed(struct pipeline *pipeline, struct scheduler *route)
{
    bool moved = false;
    for (struct scheduled *place; (place = scheduler_doomed(route, pipeline->now_ns));
         moved = true) {
        scheduler_drop(route, place);
        shed(pipeline, TICKET_OF(place, place));
    }
    return moved;
}

void pipeline_shed_doomed(struct pipeline *pipeline)
{
    /* After a shed job, its successor may be doomed too, and on any route. */
    for (enum route route = 0; route < ROUTES;)
        route = shed_doomed(pipeline, pipeline->routes[route]) ? 0 : route + 1;
}

static bool runs_on_workers(const struct pipeline *pipeline, const struct ticket *ticket)
{
    return !pipeline->backend->cpu || ticket->route == ROUTE_CPU;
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
    pipeline->probe.jobs += runs_on_workers(pipeline, ticket);
    pipeline->owes_flush = true;
    return true;
}

/* A job takes its memory only here, at the head of its route. False if the backend has no room.
 * The job then keeps its place, where a more urgent one can still pass it. */
static bool start(struct pipeline *pipeline, struct scheduler *route, struct scheduled *place)
{
    struct ticket *ticket = TICKET_OF(place, place);
    struct job *job = &ticket->job;
    if (ticket->state == TICKET_WAITING) {
        tap_begin(&pipeline->tap, job);
        job->kind->begin(job, &pipeline->services);
    }
    ticket->state = TICKET_BEGUN;
    if (job->parts && !hand_to_backend(pipeline, ticket))
        return false;

    scheduler_take(route, place, pipeline->now_ns);
    if (!job->parts)
        pipeline_conclude(pipeline, ticket);
    return true;
}

/* A starved job that the backend refuses holds up its own class, whose smaller jobs could keep it
 * out for ever, and no other, for which the backend may have room. */
static bool start_next(struct pipeline *pipeline, struct scheduler *route)
{
    struct scheduled *next = scheduler_next(route);
    if (!next)
        return false;
    struct class_set refused = {0};
    for (struct scheduled *starved;
         (starved = scheduler_starved(route, pipeline->now_ns, refused));) {
        if (start(pipeline, route, starved))
            return true;
        refused.has[starved->job_class] = true;
    }
    return !refused.has[next->job_class] && start(pipeline, route, next);
}

static bool has_time(const struct pipeline *pipeline, uint64_t began_ns)
{
    uint64_t limit_ns = pipeline->backend->starting_ns;
    return !limit_ns || clock_now_ns() - began_ns < limit_ns;
}

/* The routes share the turn's time, but each is sure of one job. Second passes are few, and go
 * together so that they share a launch. True if time ran out with jobs still waiting. */
static bool serve(struct pipeline *pipeline, enum route route, uint64_t began_ns, bool *moved)
{
    struct scheduler *waiting = pipeline->routes[route];
    do {
        /* Each time, since a job that ends at once makes its successor ready. */
        *moved |= shed_doomed(pipeline, waiting);
        if (!start_next(pipeline, waiting))
            return false;
        *moved = true;
    } while (route == ROUTE_DEEP || has_time(pipeline, began_ns));
    return scheduler_next(waiting);
}

bool pipeline_start_ready(struct pipeline *pipeline)
{
    uint64_t began_ns = pipeline->now_ns;
    bool moved = false, batch_has_more = serve(pipeline, ROUTE_GPU, began_ns, &moved);
    for (enum route route = ROUTE_GPU + 1; route < ROUTES; route++)
        serve(pipeline, route, began_ns, &moved);
    if (pipeline->owes_flush) {
        pipeline->owes_flush = batch_has_more;
        pipeline->backend->ops->flush(pipeline->backend, batch_has_more);
    }
    return moved;
}

static void take_back(struct pipeline *pipeline, struct ticket *ticket)
{
    struct job *job = &ticket->job;
    pipeline->running--;
    if (runs_on_workers(pipeline, ticket)) {
        pipeline->probe.jobs--;
        pipeline->probe.had_jobs = false;
    }
    job->completion.finished_ns = pipeline->now_ns;
    if (job->kind->next_slice && job->kind->next_slice(job)) {
        /* A long job goes to the back of its class. Having started, it can't expire. */
        ticket->place.deadline_ns = SCHEDULER_NEVER;
        ticket->place.cost_bytes = (uint64_t)job->parts * JOB_COST_BYTES;
    } else if (!job->kind->end(job, &pipeline->services)) {
        pipeline_conclude(pipeline, ticket);
        return;
    }
    ticket->state = TICKET_BEGUN;
    wait_on_route(pipeline, ticket);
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
