/* A queue, which outlives daemons: queue.c opens and renews it, and queue_jobs.c runs its jobs.
 *
 * It has two sets of rings. Its owner, the thread that runs its jobs, works with one and takes no
 * lock. The reconnector opens the other in a new daemon and offers it. The owner swaps them, and
 * the reconnector frees the old set. `handover` says whose is which. */
#ifndef CLIENT_LIB_QUEUE_H
#define CLIENT_LIB_QUEUE_H

#include "client/lib/connection.h"
#include "client/lib/ledger.h"
#include "client/lib/rings.h"

/* The lowest bit of `handover` is the index of the owner's rings. The rest is the epoch, an even
 * number, for which the others are on offer. If that is 0, they are the reconnector's. */
enum {
    HANDOVER_INDEX = 1
};

struct phyd_queue {
    struct phyd *connection;
    unsigned depth;
    int news_fd;  /* the reconnector's eventfd for waking the owner; or -1 */
    int epoll_fd; /* news_fd, and the rings' wake-up and hang-up */
    struct rings sets[2];
    _Atomic uint32_t handover;
    LIST_ENTRY(phyd_queue) siblings;

    /* The owner's. */
    struct rings *rings;
    struct ledger ledger;
    bool armed;
    uint64_t spin_ns;
    uint64_t quiet_since_ns;
    /* For each call, the epoch of service whose preceding loss it has reported. */
    struct {
        uint32_t submit, poll, arm;
    } reported;
};

/* Without a word to the daemon. It must be off the connection's list. */
void queue_free(struct phyd_queue *queue);

/* The reconnector's, under the connection's lock. */

/* Opens the spare rings on `link`. */
int queue_prepare(struct phyd_queue *queue, struct link *link);
/* Lets the owner take them, once their link's epoch has begun. */
void queue_offer(struct phyd_queue *queue);
/* Takes back any offer, frees the spare rings, and stops watching the owner's. */
void queue_withdraw(struct phyd_queue *queue);
/* Frees the rings that the owner has left, if any. */
void queue_tidy(struct phyd_queue *queue);
void queue_wake(struct phyd_queue *queue);

/* The owner's: wakes a sleeping dispatcher ahead of a submit, so that it comes round meanwhile. */
void queue_rouse_daemon(struct phyd_queue *queue);

/* The owner's, and never blocks: takes the rings on offer for `epoch`, if there are any. */
bool queue_take_offer(struct phyd_queue *queue, uint32_t epoch);

#endif
