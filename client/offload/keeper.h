/* The thread that decides when calls may use the daemon, so that no thread of the gNB ever
 * connects, waits for a stalled daemon twice, or logs a change. It makes the first connection, and
 * libphyd carries that over to each later daemon.
 *
 * While the daemon serves, a port's queue belongs to whoever has the port. Otherwise all queues are
 * the keeper's. */
#ifndef CLIENT_OFFLOAD_KEEPER_H
#define CLIENT_OFFLOAD_KEEPER_H

#include <semaphore.h>

#include "client/offload/ports.h"

struct keeper {
    const struct options *options;
    struct ports *ports;
    struct log *log;
    pthread_t thread;
    sem_t wake_up;
    _Atomic bool stopping;
    _Atomic uint32_t serving; /* the generation, or 0 */
    _Atomic enum port_fault fault;

    /* The thread's own. */
    struct phyd *connection; /* NULL until a first daemon is found */
    uint32_t generation;     /* of the daemon that the queues lead to */
    struct sharing sharing;  /* of that connection's arena; the ports use it */
    int logged_error;
    unsigned rest_ms;
    uint64_t changed_ns;
};

/* With the ports open; the arguments outlive the keeper. Tries the daemon once before it returns.
 * Logs the cause of a failure, which includes having neither a daemon nor the fallback. */
bool keeper_start(struct keeper *keeper, const struct options *options, struct ports *ports,
                  struct log *log);

/* Calls may go on meanwhile, and afterwards find no daemon. */
void keeper_stop(struct keeper *keeper);

/* With a port taken: the generation of the daemon that serves, or 0 if none does. */
uint32_t keeper_generation(const struct keeper *keeper);

/* With the port still taken: stops the use of the daemon until the keeper has it back. */
void keeper_report(struct keeper *keeper, enum port_fault fault);

#endif
