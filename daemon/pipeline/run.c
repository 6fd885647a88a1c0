/* From the routes' queues to the backend, and back. */
#include "daemon/pipeline/stages.h"
#include "proto/clock.h"

enum {
    REAP_BATCH = 64
};

/* Whose memory has the soft bits that the job continues; PROCESSORS if none has. */
static enum processor holder_of(const struct pipeline *pipeline, const struct job *job)
{
    if (job->place.step != JOB_CONTINUES || !job->kind->harq_subject || !pipeline->backend->cpu)
        return PROCESSORS;
    struct harq_subject subject = job->kind->harq_subject(&job->request);
    return harq_store_holder(pipeline->services.harq,
                             (struct harq_key){job->client, job->place.key}, &subject);
}

/* `load` is NULL unless the job may be routed. Soft bits are in one processor's memory, so a chain
 * stays where its first round ran. */
static enum route route_of(struct pipeline *pipeline, const struct ticket *ticket,
                           const struct job_load *load)
{
    const struct job *job = &ticket->job;
    if (job->second_pass)
        return job->processor == PROCESSOR_GPU ? ROUTE_GPU_DEEP : ROUTE_CPU_DEEP;
    /* By the class that was asked for: it is a client's way to ask for the GPU. */
    bool has_choice = load && job->request.job_class != PHYD_CLASS_BACKGROUND;
    pipeline->wants_workers |= has_choice;
    bool has_begun = ticket->state == TICKET_BEGUN;
    enum processor holder = has_begun ? PROCESSORS : holder_of(pipeline, job);
    if (holder != PROCESSORS)
        return holder == PROCESSOR_CPU ? ROUTE_CPU : ROUTE_GPU;
    if (job_prefers_cpu(job))
        return ROUTE_CPU;
    struct backend *cpu = pipeline->backend->cpu;
    if (has_begun
            ? cpu && job->processor == PROCESSOR_CPU
            : has_choice && router_prefers_cpu(&pipeline->router, load,
                                               cpu->ops->alert_workers(cpu, pipeline->now_ns)))
        return ROUTE_CPU;
    return backend_route(pipeline->backend, job);
}

static void wait_on_route(struct pipeline *pipeline, struct ticket *ticket)
{
    struct job *job = &ticket->job;
    bool routes = pipeline->backend->routes;
    struct job_load known, *load = NULL;
    if (routes && job->kind->load && !job->second_pass) {
        known = job->kind->load(&job->request, pipeline->services.default_iterations);
        load = &known;
    }
    ticket->route = route_of(pipeline, ticket, load);
    job->processor = backend_processor(pipeline->backend, ticket->route);
    if (routes && job->processor == PROCESSOR_CPU) {
        ticket->booking = router_book(&pipeline->router, load);
        pipeline->wants_workers |= job->request.job_class != PHYD_CLASS_BACKGROUND;
    }
    ticket->place.share = &ticket->tenant->route_shares[ticket->route];
    scheduler_add(&pipeline->routes[ticket->route], &ticket->place, pipeline->now_ns);
}

void pipeline_enqueue(struct pipeline *pipeline, struct ticket *ticket)
{
    const struct job *job = &ticket->job;
    ticket->is_in_sequence = job->place.step != JOB_STANDS_ALONE || job->place.takes_turns;
    ticket->turn = (struct sequence_member){.client = job->client, .key = job->place.key};
    if (!ticket->is_in_sequence || sequence_join(&pipeline->sequences, &ticket->turn))
        wait_on_route(pipeline, ticket);
}

void pipeline_end_turn(struct pipeline *pipeline, struct ticket *ticket)
{
    if (!ticket->is_in_sequence)
        return;
    ticket->is_in_sequence = false;
    struct sequence_member *successor = sequence_leave(&pipeline->sequences, &ticket->turn);
    if (successor)
        wait_on_route(pipeline, TICKET_OF(successor, turn));
}

/* For a pass that will not run, since its job has expired or was cancelled. A second pass leaves
 * the job its first pass's result. */
static void shed(struct pipeline *pipeline, struct ticket *ticket)
{
    struct job *job = &ticket->job;
    if (job->second_pass) {
        job->parts = 0;
        job->kind->end(job, &pipeline->services);
        pipeline_conclude(pipeline, ticket);
    } else if (ticket->place.cancelled) {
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
        route = shed_doomed(pipeline, &pipeline->routes[route]) ? 0 : route + 1;
}

static bool hand_to_backend(struct pipeline *pipeline, struct ticket *ticket)
{
    struct job *job = &ticket->job;
    struct processor_use *processor = &pipeline->processors[job->processor];
    if (!processor->backend->ops->start(processor->backend, job))
        return false;
    job->completion.backend = processor->backend->id;
    if (processor->backend != pipeline->backend && !job->kind->load && !job->kind->prefers_cpu)
        job->completion.flags |= PHYD_DONE_UNPLANNED;
    ticket->state = TICKET_RUNNING;
    processor->running++;
    processor->owes_flush = true;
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

/* The routes share the turn's time, but each is sure of one job. */
static bool serve(struct pipeline *pipeline, enum route route, uint64_t began_ns)
{
    struct scheduler *waiting = &pipeline->routes[route];
    bool moved = false;
    do {
        /* Each time, since a job that ends at once makes its successor ready. */
        moved |= shed_doomed(pipeline, waiting);
        if (!start_next(pipeline, waiting))
            return moved;
        moved = true;
    } while (has_time(pipeline, began_ns));
    return true;
}

bool pipeline_start_ready(struct pipeline *pipeline)
{
    uint64_t began_ns = pipeline->now_ns;
    bool moved = false;
    for (enum route route = 0; route < ROUTES; route++)
        if (!scheduler_is_empty(&pipeline->routes[route]))
            moved |= serve(pipeline, route, began_ns);
    for (enum processor i = 0; i < PROCESSORS; i++) {
        struct processor_use *processor = &pipeline->processors[i];
        if (processor->owes_flush) {
            processor->owes_flush = false;
            processor->backend->ops->flush(processor->backend);
        }
    }
    return moved;
}

static void place_next_pass(struct pipeline *pipeline, struct ticket *ticket)
{
    const struct job *job = &ticket->job;
    struct scheduled *place = &ticket->place;
    place->is_under_way = !job->second_pass;
    if (job->second_pass) {
        place->cost_bytes = ticket->cost_bytes;
        place->arrival = pipeline->arrivals++;
    } else if (job->kind->is_long) {
        /* It goes to the back of its class. */
        place->deadline_ns = SCHEDULER_NEVER;
        place->cost_bytes = (uint64_t)job->parts * JOB_COST_BYTES;
        place->arrival = pipeline->arrivals++;
    } else {
        /* It keeps its place, for which its first pass has paid. */
        place->cost_bytes = 0;
    }
}

static void take_back(struct pipeline *pipeline, struct ticket *ticket)
{
    struct job *job = &ticket->job;
    pipeline->processors[job->processor].running--;
    router_release(&pipeline->router, &ticket->booking);
    if (job->processor == PROCESSOR_CPU)
        pipeline->probe.had_jobs = false;
    job->completion.finished_ns = pipeline->now_ns;
    if (!job_next_pass(job, &pipeline->services)) {
        pipeline_conclude(pipeline, ticket);
        return;
    }
    if (job->second_pass)
        tap_second_pass(&pipeline->tap, job);
    place_next_pass(pipeline, ticket);
    ticket->state = TICKET_BEGUN;
    wait_on_route(pipeline, ticket);
}

int pipeline_end_finished(struct pipeline *pipeline)
{
    int finished = 0;
    for (enum processor i = 0; i < PROCESSORS; i++) {
        if (!pipeline->processors[i].running)
            continue;
        struct backend *backend = pipeline->processors[i].backend;
        struct job *jobs[REAP_BATCH];
        int count = backend->ops->reap(backend, jobs, REAP_BATCH);
        if (count < 0)
            return count;
        if (count > 0)
            pipeline->now_ns = clock_now_ns();
        for (int j = 0; j < count; j++)
            take_back(pipeline, TICKET_OF(jobs[j], job));
        finished += count;
    }
    return finished;
}
