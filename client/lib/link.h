/* A client's end of the control socket. Any thread may use it. Failures set phyd_error(). */
#ifndef CLIENT_LIB_LINK_H
#define CLIENT_LIB_LINK_H

#include <pthread.h>
#include <stdatomic.h>

#include "proto/control.h"

struct link {
    int fd;
    uint32_t timeout_ms;
    _Atomic bool lost;    /* the daemon has closed its end */
    pthread_mutex_t lock; /* held for a whole exchange */
    uint64_t last_serial;
};

struct exchange {
    struct control_request request; /* link_exchange() fills the header */
    struct control_fds sent;
    struct control_reply reply;
    struct control_fds received; /* on success, the caller's to close */
};

int link_open(struct link *link, const char *path, uint32_t timeout_ms);
void link_close(struct link *link);

/* Sends the request and waits for its reply, which must bring `expected_fds` descriptors. */
int link_exchange(struct link *link, enum control_type type, struct exchange *exchange,
                  unsigned expected_fds);

/* Sends a request without waiting; a later exchange discards the reply. Sets no error. */
void link_post(struct link *link, enum control_type type, struct control_request *request);

/* Sleeps until `fd` is readable, the link is lost, a signal comes, or `timeout_ns` has passed.
 * Returns whether `fd` is readable; it may be -1. */
bool link_watch(struct link *link, int fd, uint64_t timeout_ns);

#endif
