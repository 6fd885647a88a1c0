#include "client/offload/port.h"

#include <errno.h>
#include <string.h>

#include "client/lib/queue.h"
#include "client/lib/uncached_copy.h"
#include "client/offload/chains.h"
#include "proto/cache_line.h"
#include "proto/clock.h"
#include "proto/job_spans.h"

enum {
    COMPLETIONS_A_POLL = 16,
    /* An early wake-up may have to be repeated, which costs more than a shorter copy takes. */
    LONG_COPY_BYTES = 128 << 10,
};

#define WAKE_UP_NS (250 * NS_PER_US)

static bool daemon_holds(const struct port *port, const struct chain *chain)
{
    return chain->held_by == port->call.generation;
}

static unsigned rounds_to_restore(const struct port *port, const struct chain *chain)
{
    return chain && !daemon_holds(port, chain) ? chain->round_count : 0;
}

static uint64_t results_bytes(const struct request *request)
{
    return request->layout.blocks * sizeof *request->results;
}

static bool has_room(const struct port *port, const struct request *request)
{
    unsigned rounds = rounds_to_restore(port, request->chain);
    uint64_t written =
        whole_lines(request->sizes.output_bytes) + whole_lines(results_bytes(request));
    uint64_t bytes = whole_lines(request->sizes.input_bytes) + written;
    for (unsigned i = 0; i < rounds; i++)
        bytes += whole_lines(request->chain->rounds[i].bytes) + written;
    return port->job_count + rounds < PORT_DEPTH && port->used_bytes + bytes <= port->region.bytes;
}

struct phyd_span port_take(struct port *port, uint64_t bytes)
{
    struct phyd_span span = {port->region.offset + port->used_bytes, bytes};
    port->used_bytes += whole_lines(bytes);
    return span;
}

static struct phyd_job *add_job(struct port *port, struct request *request,
                                const struct phyd_job *model, uint64_t input_bytes)
{
    struct phyd_job *job = &port->jobs[port->job_count];
    *job = *model;
    job->input = port_take(port, input_bytes);
    job->output = port_take(port, request->sizes.output_bytes);
    if (ldpc_is_decode(job))
        job->ldpc.block_results = port_take(port, results_bytes(request));
    port->owners[port->job_count++] = request;
    return job;
}

static void join_chain(struct phyd_job *job, const struct chain *chain, bool first)
{
    job->ldpc.flags |= PHYD_LDPC_HARQ | (first ? PHYD_LDPC_NEW_DATA : 0);
    job->ldpc.harq_id = chain->id;
    job->ldpc.harq_generation = chain->generation;
}

/* Jobs on one id run in order, and each that fails leaves its soft bits for the next. One can also
 * pass, if nothing decoded it when it arrived. */
static void add_earlier_rounds(struct port *port, struct request *request)
{
    const struct chain *chain = request->chain;
    for (unsigned i = 0; i < rounds_to_restore(port, chain); i++) {
        const struct round *round = &chain->rounds[i];
        struct phyd_job *job = add_job(port, request, &round->job, round->bytes);
        job->ldpc.effort = PHYD_EFFORT_FAST;
        join_chain(job, chain, i == 0);
        memcpy(port->arena + job->input.offset, round->llrs, job->input.bytes);
    }
}

/* A GPU reads memory faster than it reads this core's cache. */
copy_function *port_copier(const struct port *port, size_t bytes)
{
    bool is_for_gpu = phyd_daemon_backend(port->queue->connection) == PHYD_BACKEND_CUDA;
    return bytes >= LONG_COPY_BYTES && is_for_gpu ? uncached_copy : memcpy;
}

static void add_request(struct port *port, struct request *request)
{
    const struct chain *chain = request->chain;
    add_earlier_rounds(port, request);
    struct phyd_job *job = add_job(port, request, &request->job, request->sizes.input_bytes);
    if (chain)
        join_chain(job, chain, !daemon_holds(port, chain) && chain->round_count == 0);

    uint8_t *input = port->arena + job->input.offset;
    if (ldpc_is_decode(job)) {
        if (!sharing_place(port->sharing, request->coded, &job->input))
            port_copier(port, job->input.bytes)(input, request->coded, job->input.bytes);
        return;
    }
    unsigned bytes = request_segment_bytes(request);
    for (unsigned segment = 0; segment < request->layout.blocks; segment++)
        memcpy(input + segment * bytes, request->segments[segment], bytes);
}

static void copy_result(const uint8_t *arena, const struct phyd_job *job, struct request *request)
{
    const uint8_t *output = arena + job->output.offset;
    if (!ldpc_is_decode(job)) {
        memcpy(request->coded, output, job->output.bytes);
        return;
    }
    memcpy(request->results, arena + job->ldpc.block_results.offset, results_bytes(request));
    unsigned bytes = request_segment_bytes(request);
    for (unsigned segment = 0; segment < request->layout.blocks; segment++)
        memcpy(request->segments[segment], output + segment * bytes, bytes);
}

static bool is_earlier_round(const struct port *port, uint64_t job)
{
    return job + 1 < port->job_count && port->owners[job + 1] == port->owners[job];
}

/* The request's later rounds would be combined without this one. */
static void drop_later_rounds(struct port *port, uint64_t job)
{
    const struct request *request = port->owners[job];
    for (; job < port->job_count && port->owners[job] == request; job++)
        port->owners[job] = NULL;
}

static void take_result(struct port *port, const struct phyd_completion *completion)
{
    uint64_t job = completion->cookie;
    struct request *request = port->owners[job];
    if (!request)
        return;
    bool passed = completion->status == PHYD_OK;
    bool lost = !passed && completion->flags & PHYD_DONE_HARQ_LOST;
    if (!passed && !lost && is_earlier_round(port, job))
        return;
    drop_later_rounds(port, job);
    if (lost) {
        log_seldom(port->log, LOG_HARQ_EXPIRED,
                   "phyd no longer had a block's earlier rounds (see its expiry_ms)");
        return;
    }
    copy_result(port->arena, &port->jobs[job], request);
    request->done = true;
    request->passed = passed;
    if (request->chain)
        request->chain->held_by = port->call.generation;
}

static enum port_fault fault_of(const struct phyd_completion *completion)
{
    switch (completion->status) {
    case PHYD_EXPIRED:
        return PORT_TIMED_OUT;
    case PHYD_CANCELLED:
    case PHYD_DISCONNECTED:
        return PORT_DAEMON_GONE;
    case PHYD_DEVICE_FAULT:
        return PORT_DEVICE_FAULT;
    default:
        return PORT_OK;
    }
}

static void log_refusal(const struct port *port, const struct phyd_completion *completion)
{
    if (completion->status == PHYD_OUT_OF_RESOURCES)
        log_seldom(
            port->log, LOG_HARQ_QUOTA, "%s",
            port->call.completions
                ? "phyd has no memory for a job (raise its client_quota_mib or [uplink] memory_mib)"
                : "phyd has no HARQ memory for a block (raise its client_quota_mib)");
    else if (completion->status == PHYD_INVALID)
        log_seldom(port->log, LOG_REFUSED, "phyd refused a block as invalid (field: %s)",
                   phyd_field_name(completion->field));
}

static void take_completion(struct port *port, const struct phyd_completion *completion)
{
    struct call *call = &port->call;
    port->outstanding--;
    if (call->completions)
        call->completions[completion->cookie] = *completion;
    else if (job_has_result(completion))
        take_result(port, completion);
    else
        drop_later_rounds(port, completion->cookie);
    log_refusal(port, completion);
    call->fault = fault_of(completion) ? fault_of(completion) : call->fault;
}

/* Adds requests while they fit. */
static void fill(struct port *port)
{
    struct call *call = &port->call;
    port->job_count = 0;
    port->used_bytes = 0;
    for (; call->next < call->count; call->next++) {
        if (has_room(port, &call->requests[call->next]))
            add_request(port, &call->requests[call->next]);
        else if (port->job_count)
            break;
        else
            log_seldom(port->log, LOG_TOO_LARGE,
                       "a block with its earlier rounds is past the %d MiB that a call can "
                       "hand to phyd",
                       PORT_BYTES >> 20);
    }
}

static void submit(struct port *port, uint64_t deadline_ns)
{
    for (unsigned i = 0; i < port->job_count; i++) {
        port->jobs[i].cookie = i;
        port->jobs[i].deadline_ns = deadline_ns;
    }
    uncached_fence();
    if (phyd_submit(port->queue, port->jobs, port->job_count) == 0)
        port->outstanding = port->job_count;
    else
        port->call.fault = PORT_DAEMON_GONE;
}

static void submit_next(struct port *port)
{
    fill(port);
    submit(port, port->call.deadline_ns);
}

/* False if there is nothing to collect yet, and the daemon still has time. */
static bool collect(struct port *port, bool may_sleep)
{
    struct call *call = &port->call;
    struct phyd_completion completions[COMPLETIONS_A_POLL];
    uint64_t now_ns = clock_now_ns();
    int64_t left_ns = now_ns < call->deadline_ns ? (int64_t)(call->deadline_ns - now_ns) : 0;
    int count = phyd_wait(port->queue, completions, COMPLETIONS_A_POLL, may_sleep ? left_ns : 0);
    if (count == -ETIMEDOUT && !may_sleep && left_ns)
        return false;
    if (count < 0)
        call->fault = count == -ETIMEDOUT ? PORT_TIMED_OUT : PORT_DAEMON_GONE;
    for (int i = 0; i < count; i++)
        take_completion(port, &completions[i]);
    return true;
}

/* A sleep ends late, and the fallback then starts with cold caches. The timeout covers both. */
static uint64_t patience_ns(uint64_t timeout_ns)
{
    return timeout_ns - (timeout_ns / 8 < WAKE_UP_NS ? timeout_ns / 8 : WAKE_UP_NS);
}

void port_clear(struct port *port, uint32_t generation, uint64_t timeout_ns, uint64_t input_bytes)
{
    port->call = (struct call){.generation = generation,
                               .deadline_ns = clock_now_ns() + patience_ns(timeout_ns)};
    if (!generation)
        return;
    port->job_count = 0;
    port->used_bytes = 0;
    if (input_bytes >= LONG_COPY_BYTES)
        queue_rouse_daemon(port->queue);
}

void port_begin(struct port *port, struct request *requests, unsigned count, uint32_t generation,
                uint64_t timeout_ns)
{
    uint64_t input_bytes = 0;
    for (unsigned i = 0; i < count; i++)
        input_bytes += requests[i].sizes.input_bytes;
    port_clear(port, generation, timeout_ns, input_bytes);
    port->call.requests = requests;
    port->call.count = count;
    if (generation)
        submit_next(port);
}

void port_submit(struct port *port, struct phyd_completion *completions, bool has_deadline)
{
    port->call.completions = memset(completions, 0, port->job_count * sizeof *completions);
    submit(port, has_deadline ? port->call.deadline_ns : 0);
}

bool port_advance(struct port *port, bool may_sleep)
{
    const struct call *call = &port->call;
    while (call->generation && !call->fault && (port->outstanding || call->next < call->count)) {
        if (!port->outstanding)
            submit_next(port);
        else if (!collect(port, may_sleep))
            return false;
    }
    return true;
}
