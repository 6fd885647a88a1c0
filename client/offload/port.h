/* What a call needs to itself, and its way through the daemon: into the arena, and back. */
#ifndef CLIENT_OFFLOAD_PORT_H
#define CLIENT_OFFLOAD_PORT_H

#include <phyd/phyd.h>

#include "client/offload/fallback.h"
#include "client/offload/log.h"
#include "client/offload/sharing.h"

enum {
    PORT_DEPTH = 2 * MAX_REQUESTS,
    /* A whole slot's LLRs are 3.5 MiB at 275 PRBs, four layers and 1024QAM. */
    PORT_BYTES = 4 << 20,
};

enum port_fault {
    PORT_OK,
    PORT_TIMED_OUT,
    PORT_DAEMON_GONE,
    PORT_DEVICE_FAULT,
};

struct call {
    struct request *requests;
    unsigned count;
    unsigned next;       /* the first request that has yet to go to the daemon */
    uint32_t generation; /* of that daemon, as libphyd counts them */
    uint64_t deadline_ns;
    enum port_fault fault;
    struct phyd_completion *completions; /* of an exchange, which has no requests */
};

struct port {
    unsigned index;
    struct log *log;
    struct fallback *fallback;
    struct call call;

    /* The daemon writes none of the gNB's own buffers, so a late result lands only in `region`. */
    struct phyd_queue *queue;
    uint8_t *arena;
    struct sharing *sharing;
    struct phyd_span region;
    unsigned outstanding; /* jobs; the region is the daemon's until this is 0 */

    /* The latest submit. A request's jobs are the earlier rounds that the daemon lacks, and then
     * its own. A job's cookie is its index. */
    unsigned job_count;
    uint64_t used_bytes;
    struct request *owners[PORT_DEPTH]; /* NULL once the job's result no longer matters */
    struct phyd_job jobs[PORT_DEPTH];
};

/* Submits as many of the requests as fit. With a `generation` of 0 there is no daemon: the queue is
 * left alone, and the call has nothing to wait for. */
void port_begin(struct port *port, struct request *requests, unsigned count, uint32_t generation,
                uint64_t timeout_ns);

/* Marks as done the requests that the daemon has answered, and submits those that did not fit
 * before. True once there is no more to wait for, as always with `may_sleep`. After a fault the
 * port may have jobs outstanding. */
bool port_advance(struct port *port, bool may_sleep);

/* In place of port_begin(), for an exchange: the caller takes spans, which must fit the region,
 * fills them and `jobs`, and submits. A job that is not answered keeps a completion of zeros. */
void port_clear(struct port *port, uint32_t generation, uint64_t timeout_ns, uint64_t input_bytes);
struct phyd_span port_take(struct port *port, uint64_t bytes);
void port_submit(struct port *port, struct phyd_completion *completions, bool has_deadline);

typedef void *copy_function(void *to, const void *from, size_t bytes);

/* The best way to copy an input of that size to the arena, whole or in parts. */
copy_function *port_copier(const struct port *port, size_t bytes);

#endif
