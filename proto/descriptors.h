/* A process may start with standard input, output or error closed. Its next descriptor then takes
 * that number, and gets whatever the process prints. */
#ifndef PROTO_DESCRIPTORS_H
#define PROTO_DESCRIPTORS_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* For a library, which leaves them closed: moves a new descriptor above them. An `fd` of -1 passes
 * through. One that can't be moved is closed, and gives -1 with errno set. */
static inline int descriptor_above_standard(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error = errno;
    close(fd);
    errno = error;
    return moved;
}

/* For a program, before it opens anything. Reading and writing them still fails. */
static inline void descriptors_occupy_standard(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", O_PATH);
}

#endif
