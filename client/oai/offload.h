/* Requests through the daemon: into the arena, one submit, and back. */
#ifndef CLIENT_OAI_OFFLOAD_H
#define CLIENT_OAI_OFFLOAD_H

#include <phyd/phyd.h>

#include "client/oai/request.h"

enum {
    PORT_DEPTH = 2 * MAX_REQUESTS,
    /* A whole slot's LLRs are 3.5 MiB at 275 PRBs, four layers and 1024QAM. */
    PORT_BYTES = 4 << 20,
};

/* A queue and its part of the arena. The daemon never sees the softmodem's own buffers, so a result
 * that comes late can land only here. */
struct port {
    struct phyd_queue *queue;
    uint8_t *arena;
    struct phyd_span region;
    unsigned outstanding; /* jobs; the region is the daemon's until this is 0 */
    struct phyd_job jobs[PORT_DEPTH];
};

enum offload_fault {
    OFFLOAD_OK,
    OFFLOAD_TIMED_OUT,
    OFFLOAD_DAEMON_GONE,
    OFFLOAD_DEVICE_FAULT,
};

/* Marks as done the requests that the daemon answers within the timeout. `connection` is a number,
 * not 0, that no earlier connection had. After a fault the port may have jobs outstanding. */
enum offload_fault offload_run(struct port *port, uint32_t connection, uint64_t timeout_ns,
                               struct request *requests, unsigned count);

#endif
