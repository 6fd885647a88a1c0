/* The daemon's side of a client's queues. The control thread makes and destroys them; in between
 * they are the dispatcher's. */
#ifndef DAEMON_QUEUE_H
#define DAEMON_QUEUE_H

#include <sys/queue.h>

#include "daemon/backend.h"
#include "daemon/counters.h"
#include "daemon/mailbox.h"
#include "daemon/policy/classes.h"
#include "daemon/policy/scheduler.h"
#include "daemon/recorder/sampler.h"
#include "daemon/waker.h"
#include "proto/control.h"
#include "proto/queue_memory.h"

/* A client, as far as the dispatcher knows it. */
struct tenant {
    uint64_t id; /* never used for another connection */
    uint8_t *arena;
    uint64_t arena_bytes;
    bool has_injected_fault;
    unsigned priority;        /* up to SCHEDULER_MAX_PRIORITY */
    struct letter on_removed; /* the owner's, posted by dispatcher_remove_tenant() */

    /* Any thread may read these. */
    _Atomic uint64_t jobs_completed;
    _Atomic uint64_t harq_bytes;
    struct job_counters counters;

    /* The dispatcher's. */
    unsigned tickets;
    struct class_account classes;
    struct scheduler_share route_shares[ROUTES];
    struct sampler sampler;
    struct letter removal;
};

struct queue {
    struct tenant *tenant;
    struct queue_view view;
    struct ring_consumer submission_ring;
    struct ring_producer completion_ring;
    int doorbell_fd; /* never read, since the client could make that block */
    struct waker waker;

    /* The owner's letters, which the dispatcher posts at most once each. */
    struct letter on_corrupt; /* the client wrote an impossible index; it is no longer read */
    struct letter on_removed;

    /* The dispatcher's. */
    unsigned unanswered; /* jobs read, each of which has room kept for its completion */
    LIST_HEAD(, ticket) tickets;
    bool corrupt, closing, unpublished;
    struct queue *next_unpublished;
    TAILQ_ENTRY(queue) turn;
    struct letter addition, removal;
};

/* Returns 0, and in `for_client` descriptors that the caller closes; or a negative errno. */
int queue_open(struct queue *queue, struct tenant *tenant, unsigned depth,
               struct control_fds *for_client);
void queue_close(struct queue *queue);

#endif
