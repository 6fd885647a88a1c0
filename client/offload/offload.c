#include "client/offload/offload.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "client/offload/chains.h"
#include "proto/clock.h"

bool offload_start(struct offload *offload, const struct options *options)
{
    offload->options = *options;
    offload->by_daemon = offload->by_fallback = offload->undone = 0;
    offload->chains = chains_create(options->harq_mib * BYTES_PER_MIB);
    if (!offload->chains || !ports_open(&offload->ports, options->threads, &offload->log))
        log_line(&offload->log, "out of memory; lower harq_mib or threads");
    else if (keeper_start(&offload->keeper, &offload->options, &offload->ports, &offload->log))
        return true;
    ports_close(&offload->ports);
    chains_destroy(offload->chains);
    return false;
}

void offload_stop(struct offload *offload)
{
    keeper_stop(&offload->keeper);
    ports_close(&offload->ports);
    chains_destroy(offload->chains);
    offload_log_counts(offload);
}

void offload_log_counts(struct offload *offload)
{
    log_line(&offload->log,
             "blocks: %" PRIu64 " by phyd, %" PRIu64 " in this process, %" PRIu64 " not coded",
             (uint64_t)offload->by_daemon, (uint64_t)offload->by_fallback,
             (uint64_t)offload->undone);
}

static int begin_call(struct offload *offload, struct request *requests, unsigned count,
                      bool may_wait, struct port **port)
{
    int error = ports_take(&offload->ports, may_wait, port);
    for (struct request *request = requests; request < requests + count; request++) {
        request->done = request->passed = false;
        request->chain =
            !error && request->has_harq ? chains_claim(offload->chains, request) : NULL;
    }
    if (!error)
        port_begin(*port, requests, count, keeper_generation(&offload->keeper),
                   offload->options.timeout_us * NS_PER_US);
    return error;
}

static void do_without_daemon(struct offload *offload, struct port *port, struct request *request)
{
    if (request->chain)
        request->chain->held_by = 0;
    if (offload->options.fallback)
        fallback_run(port->fallback, request);
    atomic_fetch_add(request->done ? &offload->by_fallback : &offload->undone, 1);
}

static void release_chain(struct offload *offload, const struct request *request)
{
    enum chain_loss loss = chains_release(offload->chains, request);
    if (loss == CHAIN_LOST_WHOLE)
        log_seldom(&offload->log, LOG_NO_CHAIN,
                   "a failed block won't be combined with its next round: %d other HARQ processes "
                   "are under way, which is the plugin's limit, or another call has this one",
                   MAX_CHAINS);
    else if (loss == CHAIN_LOST_ROUNDS)
        log_seldom(&offload->log, LOG_ROUNDS_LOST,
                   "a block failed without some of its earlier rounds (raise harq_mib)");
}

static void end_call(struct offload *offload, struct port *port)
{
    const struct call *call = &port->call;
    if (call->fault)
        keeper_report(&offload->keeper, call->fault);
    for (unsigned i = 0; i < call->count; i++) {
        struct request *request = &call->requests[i];
        if (request->done)
            offload->by_daemon++;
        else
            do_without_daemon(offload, port, request);
        if (request->has_harq)
            release_chain(offload, request);
    }
    ports_give_back(&offload->ports, port);
}

int offload_submit(struct offload *offload, struct request *requests, unsigned count,
                   struct port **port)
{
    return begin_call(offload, requests, count, false, port);
}

bool offload_poll(struct offload *offload, struct port *port)
{
    bool has_ended = port_advance(port, false);
    if (has_ended)
        end_call(offload, port);
    return has_ended;
}

void offload_wait(struct offload *offload, struct port *port)
{
    port_advance(port, true);
    end_call(offload, port);
}

void offload_run(struct offload *offload, struct request *requests, unsigned count)
{
    struct port *port;
    if (begin_call(offload, requests, count, true, &port) == 0)
        offload_wait(offload, port);
}
