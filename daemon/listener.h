/* The listening socket and its file. Failures are logged. */
#ifndef DAEMON_LISTENER_H
#define DAEMON_LISTENER_H

#include <stdbool.h>
#include <sys/types.h>

struct listener {
    int fd;
    const char *path;
    dev_t device;
    ino_t inode;
};

/* True if `path` is in a folder that we may write, and holds nothing or a stale socket. */
bool listener_may_take(const char *path);

bool listener_open(struct listener *listener, const char *path);

/* Removes the file, unless another has taken its place. */
void listener_close(struct listener *listener);

#endif
