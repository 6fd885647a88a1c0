/* Makes a client's descriptor readable, in a way that the client can't turn into a wait.
 *
 * A write() to a shared eventfd would not do: the client can fill it and clear O_NONBLOCK for both
 * of us. So the eventfd is registered with an io_uring, and the kernel signals it when a no-op
 * completes. Without io_uring the client gets one end of a socket pair, and the other is ours. */
#ifndef DAEMON_WAKER_H
#define DAEMON_WAKER_H

#include <liburing.h>

struct waker {
    int socket_fd; /* -1 with io_uring */
    struct io_uring uring;
};

/* Returns the client's descriptor, which the caller owns, or a negative errno. The first time that
 * io_uring fails, it logs why. For one thread only. */
int waker_open(struct waker *waker);
void waker_close(struct waker *waker);

void waker_signal(struct waker *waker);

#endif
