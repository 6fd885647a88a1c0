/* What every gNB adapter needs: its LDPC requests go to the daemon, or else are done in this
 * process, and HARQ goes on across a switch. An adapter only translates its gNB's structures.
 *
 * A call is up to MAX_REQUESTS prepared requests that are handed over together. Any thread may make
 * one. It allocates nothing, never connects, and gives the daemon no longer than the timeout. */
#ifndef CLIENT_OFFLOAD_OFFLOAD_H
#define CLIENT_OFFLOAD_OFFLOAD_H

#include "client/offload/keeper.h"

/* One cell's connection, HARQ state and counts; instances share nothing. Start from {0}, which is a
 * stopped one, and don't move it. Only `log` and `options` are for the adapter's use. */
struct offload {
    struct log log;
    struct options options;
    struct chains *chains;
    struct ports ports;
    struct keeper keeper;
    _Atomic uint64_t by_daemon, by_fallback, undone;
};

/* Tries the daemon once before it returns. A failure is logged. Starts and stops must alternate. */
bool offload_start(struct offload *offload, const struct options *options);

/* Waits for the calls that are under way, so the caller must have none. Other threads may go on
 * calling: their requests stay undone. */
void offload_stop(struct offload *offload);

/* A stop does this. */
void offload_log_counts(struct offload *offload);

/* A whole call. If every port is taken, it first waits for one. */
void offload_run(struct offload *offload, struct request *requests, unsigned count);

/* Begins a call, and never blocks. Returns 0; -EAGAIN if every port is taken; or -ESHUTDOWN if the
 * instance is stopped. After 0, the same thread must end the call by one of the next two. Until
 * then the requests and their buffers are in use, and a daemon that went away is not taken back. */
int offload_submit(struct offload *offload, struct request *requests, unsigned count,
                   struct port **port);

/* True if the call has ended, and `port` is no longer the caller's. It never sleeps, but the poll
 * that ends a call runs the fallback for what the daemon did not do. */
bool offload_poll(struct offload *offload, struct port *port);

/* Ends the call, and sleeps as long as that takes. */
void offload_wait(struct offload *offload, struct port *port);

#endif
