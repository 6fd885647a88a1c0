/* A client's end of the control socket, to one daemon. Any thread may use it. Failures set
 * phyd_error(). */
#ifndef CLIENT_LIB_LINK_H
#define CLIENT_LIB_LINK_H

#include <pthread.h>
#include <stdatomic.h>

#include "client/lib/lifeline.h"
#include "proto/control.h"

#define LINK_LOSS_SENTENCE "phyd has closed the connection (see its log)"

struct link_terms {
    _Atomic uint32_t *connection_epoch;
    uint32_t epoch; /* the one in which this link serves */
    uint32_t timeout_ms;
    int cancel_fd;     /* ends any exchange once it is readable; or -1 */
    bool has_lifeline; /* to the daemon that answers the hello */
};

struct link {
    int fd;
    struct link_terms terms;
    struct lifeline lifeline;
    _Atomic unsigned references;
    pthread_mutex_t lock; /* held for a whole exchange */
    uint64_t last_serial;
};

struct exchange {
    struct control_request request; /* link_exchange() fills the header */
    struct control_fds sent;
    struct control_reply reply;
    struct control_fds received; /* on success, the caller's to close */
};

/* Returns a connected socket. `timeout_ms` bounds the wait while the daemon's backlog is full. The
 * second also takes a path that is too long for a socket's address. `was_named` says that the
 * program gave the path, so that an error does not suggest PHYD_SOCKET. */
int link_dial(const char *path, bool was_named, uint32_t timeout_ms);
int link_dial_at_any_depth(const char *path, uint32_t timeout_ms);

/* Takes the socket, also if it returns NULL. The caller has the one reference. */
struct link *link_create(int fd, const struct link_terms *terms);
struct link *link_retain(struct link *link);
void link_release(struct link *link);

/* Sends the request and waits for its reply, which must bring `expected_fds` descriptors. */
int link_exchange(struct link *link, enum control_type type, struct exchange *exchange,
                  unsigned expected_fds);

/* Sends a request without waiting; a later exchange discards the reply. Sets no error. */
void link_post(struct link *link, enum control_type type, struct control_request *request);

/* Whether some thread has seen the daemon close its end. */
static inline bool link_is_lost(const struct link *link)
{
    return *link->terms.connection_epoch > link->terms.epoch;
}

/* Sleeps until `fd` or `other_fd` is readable, the daemon closes its end, a signal comes, or
 * `timeout_ns` has passed. Either may be -1. Returns the first that is readable, or -1. */
int link_watch(struct link *link, int fd, int other_fd, uint64_t timeout_ns);

#endif
