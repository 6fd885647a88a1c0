/* An instance's ports. A thread takes any free one for one call. */
#ifndef CLIENT_OFFLOAD_PORTS_H
#define CLIENT_OFFLOAD_PORTS_H

#include <pthread.h>

#include "client/offload/options.h"
#include "client/offload/port.h"
#include "proto/cache_line.h"

/* Start from {0}. The locks outlive the ports, since a gNB may stop an adapter without stopping its
 * own threads. */
struct ports {
    struct {
        _Alignas(CACHE_LINE_BYTES) pthread_mutex_t lock;
        struct port *port;
    } places[MAX_THREADS];
    bool has_locks;
    _Atomic unsigned count;
    _Atomic bool has_reserve; /* the last is only for ports_take_reserve() */
    _Atomic unsigned next_to_wait_for;
};

/* False when memory is short; close them either way. */
bool ports_open(struct ports *ports, unsigned count, struct log *log);

/* Waits for the calls that are under way. */
void ports_close(struct ports *ports);

/* Returns 0; -EAGAIN if all are taken and it may not wait; or -ESHUTDOWN if they are closed. The
 * thread that took a port gives it back. */
int ports_take(struct ports *ports, bool may_wait, struct port **port);
/* For a background thread, which no real-time one may wait for. NULL if they are closed. */
struct port *ports_take_reserve(struct ports *ports);
void ports_give_back(struct ports *ports, const struct port *port);

/* Returns once every call that was under way has ended. */
void ports_wait_for_calls(struct ports *ports);

#endif
