/* The fixed pool of jobs. A job that finds no ticket waits in its ring. */
#ifndef DAEMON_PIPELINE_TICKET_H
#define DAEMON_PIPELINE_TICKET_H

#include "daemon/policy/router.h"
#include "daemon/policy/scheduler.h"
#include "daemon/policy/sequences.h"
#include "daemon/queue.h"
#include "daemon/recorder/tap.h"
#include "kernels/job/kind.h"

enum {
    TICKETS_SHARED = 4096,
    /* Beside those, each client has this many that no flood from another can take. */
    TICKETS_RESERVED = 16,
};

enum ticket_state {
    TICKET_WAITING, /* for its turn in its sequence, or on its route */
    TICKET_BEGUN,   /* but the backend had no room, or it is between passes */
    TICKET_RUNNING,
    TICKET_COPYING, /* it has ended, and the tap is still reading its buffers */
};

struct ticket {
    struct sequence_member turn;
    bool is_in_sequence;
    struct scheduled place; /* in its route's queue */
    uint64_t cost_bytes;    /* of its first pass */
    enum route route;
    struct booking booking; /* of the workers' time; empty in an unused ticket */
    enum ticket_state state;
    struct tenant *tenant;
    struct queue *queue;     /* NULL once answered */
    LIST_ENTRY(ticket) link; /* in its queue's list, or the pool's */
    struct job_watch watch;
    struct job job;
};

#define TICKET_OF(pointer, member)                                                                 \
    ((struct ticket *)((char *)(pointer)-offsetof(struct ticket, member)))

struct ticket_pool {
    struct ticket *tickets;
    LIST_HEAD(, ticket) unused; /* last in, first out, so that a ticket is warm in the cache */
    unsigned count, unused_count;
    unsigned shared_in_use;
};

/* False when memory is short; destroy it either way. */
bool ticket_pool_init(struct ticket_pool *pool, unsigned max_tenants);
void ticket_pool_destroy(struct ticket_pool *pool);

bool ticket_pool_has(const struct ticket_pool *pool, const struct tenant *tenant);

/* Only after ticket_pool_has(). Sets the ticket's tenant and nothing else. */
struct ticket *ticket_pool_take(struct ticket_pool *pool, struct tenant *tenant);
void ticket_pool_put(struct ticket_pool *pool, struct ticket *ticket);

#endif
