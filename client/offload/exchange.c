#include "client/offload/exchange.h"

#include "proto/clock.h"

#define LOOK_NS (100 * NS_PER_MS)

static struct port *begin(struct offload *offload, struct port *port, uint64_t input_bytes)
{
    uint32_t generation = keeper_generation(&offload->keeper);
    if (generation) {
        port_clear(port, generation, offload->options.timeout_us * NS_PER_US, input_bytes);
        return port;
    }
    exchange_end(offload, port);
    return NULL;
}

struct port *exchange_begin(struct offload *offload, uint64_t input_bytes)
{
    struct port *port;
    return ports_take(&offload->ports, true, &port) ? NULL : begin(offload, port, input_bytes);
}

void exchange_run(struct offload *offload, struct port *port, struct phyd_completion *completions)
{
    port_submit(port, completions, true);
    port_advance(port, true);
    if (port->call.fault)
        keeper_report(&offload->keeper, port->call.fault);
}

struct port *exchange_begin_patiently(struct offload *offload)
{
    struct port *port = ports_take_reserve(&offload->ports);
    return port ? begin(offload, port, 0) : NULL;
}

void exchange_run_patiently(struct offload *offload, struct port *port,
                            struct phyd_completion *completions)
{
    struct call *call = &port->call;
    port_submit(port, completions, false);
    while (!call->fault && port->outstanding && keeper_generation(&offload->keeper)) {
        call->deadline_ns = clock_now_ns() + LOOK_NS;
        port_advance(port, true);
        if (call->fault == PORT_TIMED_OUT)
            call->fault = PORT_OK;
    }
    if (call->fault)
        keeper_report(&offload->keeper, call->fault);
}
