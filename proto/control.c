#include "proto/control.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/descriptors.h"

static_assert(offsetof(struct control_header, version) == 4, "wire layout");
static_assert(offsetof(struct control_header, type) == 6, "wire layout");
static_assert(offsetof(struct control_header, serial) == 8, "wire layout");
static_assert(offsetof(struct control_request, arena_bytes) == 16, "wire layout");
static_assert(offsetof(struct control_request, queue) == 24, "wire layout");
static_assert(offsetof(struct control_request, depth) == 32, "wire layout");
static_assert(offsetof(struct control_request, name) == 64, "wire layout");
static_assert(sizeof(struct control_request) == 128, "wire layout");
static_assert(offsetof(struct control_reply, error) == 16, "wire layout");
static_assert(offsetof(struct control_reply, backend) == 20, "wire layout");
static_assert(offsetof(struct control_reply, reason) == 24, "wire layout");
static_assert(sizeof(struct control_reply) == 320, "wire layout");

union ancillary {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(CONTROL_MAX_FDS * sizeof(int))];
};

bool control_address(const char *path, struct sockaddr_un *address)
{
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof address->sun_path)
        return false;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, path, length + 1);
    return true;
}

int control_send(int socket_fd, const void *message, size_t bytes, const struct control_fds *fds)
{
    struct iovec data = {(void *)message, bytes};
    struct msghdr packet = {.msg_iov = &data, .msg_iovlen = 1};
    union ancillary ancillary = {.bytes = {0}};
    if (fds && fds->count) {
        size_t fd_bytes = fds->count * sizeof(int);
        ancillary.header.cmsg_len = CMSG_LEN(fd_bytes);
        ancillary.header.cmsg_level = SOL_SOCKET;
        ancillary.header.cmsg_type = SCM_RIGHTS;
        memcpy(ancillary.bytes + CMSG_LEN(0), fds->fds, fd_bytes);
        packet.msg_control = &ancillary;
        packet.msg_controllen = CMSG_SPACE(fd_bytes);
    }
    return sendmsg(socket_fd, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

ssize_t control_receive(int socket_fd, void *message, size_t capacity, struct control_fds *fds)
{
    struct iovec data = {message, capacity};
    union ancillary ancillary;
    struct msghdr packet = {
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = &ancillary,
        /* Not the padded size, which has room for one more. The kernel closes any surplus. */
        .msg_controllen = CMSG_LEN(sizeof fds->fds),
    };
    fds->count = 0;
    ssize_t length = recvmsg(socket_fd, &packet, MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC);
    if (length < 0)
        return -errno;

    const struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
    if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
        return length;
    size_t count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(fds->fds, ancillary.bytes + CMSG_LEN(0), count * sizeof(int));
    for (size_t i = 0; i < count; i++)
        if ((fds->fds[fds->count] = descriptor_above_standard(fds->fds[i])) >= 0)
            fds->count++;
    return length;
}

void control_close_fds(struct control_fds *fds)
{
    while (fds->count)
        close(fds->fds[--fds->count]);
}

int control_sealed_memfd(const char *name, uint64_t bytes)
{
    int fd = descriptor_above_standard(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (fd < 0)
        return -errno;
    /* For a moment it may have a standard number, here or where it is received, and be printed to.
     * So it is emptied first, and its offset is left where write() fails. */
    if (ftruncate(fd, 0) < 0 || ftruncate(fd, (off_t)bytes) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0 ||
        lseek(fd, 0, SEEK_END) < 0) {
        int error = -errno;
        close(fd);
        return error;
    }
    return fd;
}
