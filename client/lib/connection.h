/* What a connection shares with its queues. */
#ifndef CLIENT_LIB_CONNECTION_H
#define CLIENT_LIB_CONNECTION_H

#include <phyd/phyd.h>
#include <sys/queue.h>

#include "client/lib/link.h"

struct phyd {
    struct link link;
    enum phyd_backend backend;
    uint8_t *arena;
    uint64_t arena_bytes;
    _Atomic uint64_t arena_taken;
    pthread_mutex_t queues_lock;
    LIST_HEAD(, phyd_queue) queues;
};

/* Frees a queue without a word to the daemon. */
void queue_release(struct phyd_queue *queue);

#endif
