#include "client/lib/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "client/lib/error.h"
#include "client/lib/timeout.h"
#include "proto/descriptors.h"

static const char *connect_remedy(int error, bool was_named)
{
    switch (error) {
    case EACCES:
        return "this user must be in the socket's group";
    case EAGAIN:
        return "the daemon is not accepting connections";
    default:
        return was_named ? "start phyd there, or correct the path"
                         : "start phyd, or set PHYD_SOCKET to its socket";
    }
}

static int explain_absence(const char *path, bool was_named, int error)
{
    return error_set(error == EAGAIN ? -ETIMEDOUT : -error, "can't reach phyd at %s: %s (%s)", path,
                     strerror(error), connect_remedy(error, was_named));
}

int link_dial(const char *path, bool was_named, uint32_t timeout_ms)
{
    struct sockaddr_un address;
    if (!control_address(path, &address))
        return error_set(-EINVAL, "a socket's path must have 1 to %d bytes, and '%.160s' has %zu",
                         CONTROL_PATH_BYTES - 1, path, strlen(path));
    int fd = descriptor_above_standard(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    if (fd < 0)
        return error_set(-errno, "can't make a socket: %s", strerror(errno));

    /* Bounds connect(), which waits while the daemon's backlog is full. */
    struct timeval timeout = {timeout_ms / 1000, (suseconds_t)(timeout_ms % 1000) * 1000};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) < 0) {
        int error = errno;
        close(fd);
        return explain_absence(path, was_named, error);
    }
    return fd;
}

int link_dial_at_any_depth(const char *path, uint32_t timeout_ms)
{
    if (strlen(path) < CONTROL_PATH_BYTES)
        return link_dial(path, true, timeout_ms);
    int file_fd = descriptor_above_standard(open(path, O_PATH | O_CLOEXEC));
    if (file_fd < 0)
        return explain_absence(path, true, errno);
    char short_path[CONTROL_PATH_BYTES];
    snprintf(short_path, sizeof short_path, "/proc/self/fd/%d", file_fd);
    int fd = link_dial(short_path, true, timeout_ms);
    close(file_fd);
    return fd < 0 ? explain_absence(path, true, fd == -ETIMEDOUT ? EAGAIN : -fd) : fd;
}

struct link *link_create(int fd, const struct link_terms *terms)
{
    struct link *link = malloc(sizeof *link);
    if (!link) {
        close(fd);
        error_set(-ENOMEM, "out of memory");
        return NULL;
    }
    *link = (struct link){
        .fd = fd, .terms = *terms, .references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    lifeline_init(&link->lifeline);
    return link;
}

struct link *link_retain(struct link *link)
{
    link->references++;
    return link;
}

void link_release(struct link *link)
{
    if (--link->references)
        return;
    close(link->fd);
    lifeline_destroy(&link->lifeline);
    pthread_mutex_destroy(&link->lock);
    free(link);
}

/* This does nothing if the link's epoch is over, or has not begun. */
static void begin_outage(struct link *link)
{
    uint32_t epoch = link->terms.epoch;
    atomic_compare_exchange_strong(link->terms.connection_epoch, &epoch, epoch + 1);
}

int link_watch(struct link *link, int fd, int other_fd, uint64_t timeout_ns)
{
    /* Not POLLIN: a reply that is on its way to another thread is no reason to wake. */
    struct pollfd watched[] = {{.fd = link->fd, .events = POLLRDHUP},
                               {.fd = fd, .events = POLLIN},
                               {.fd = other_fd, .events = POLLIN}};
    struct timespec timeout = timeout_of(timeout_ns);
    if (ppoll(watched, 3, &timeout, NULL) <= 0)
        return -1;
    if (watched[0].revents)
        begin_outage(link);
    if (watched[1].revents)
        return fd;
    return watched[2].revents ? other_fd : -1;
}

static int send_request(struct link *link, enum control_type type, struct control_request *request,
                        const struct control_fds *fds)
{
    request->header =
        (struct control_header){CONTROL_MAGIC, CONTROL_VERSION, type, ++link->last_serial};
    return control_send(link->fd, request, sizeof *request, fds);
}

/* Skips the replies to requests that were posted or timed out. */
static int await_reply(struct link *link, struct exchange *exchange, uint64_t deadline_ns)
{
    struct control_reply *reply = &exchange->reply;
    for (;;) {
        ssize_t length = control_receive(link->fd, reply, sizeof *reply, &exchange->received);
        if (length > 0) {
            if ((size_t)length < offsetof(struct control_reply, reserved) ||
                reply->header.magic != CONTROL_MAGIC)
                return -EPROTO;
            if (reply->header.serial == exchange->request.header.serial)
                return 0;
            control_close_fds(&exchange->received);
            continue;
        }
        if (length != -EAGAIN)
            return length == 0 ? -EPIPE : (int)length;
        int error = await_readable(link->fd, link->terms.cancel_fd, deadline_ns);
        if (error)
            return error;
    }
}

static int send_and_await(struct link *link, enum control_type type, struct exchange *exchange)
{
    uint64_t deadline_ns = clock_now_ns() + link->terms.timeout_ms * NS_PER_MS;
    bool ties_lifeline = type == CONTROL_HELLO && link->terms.has_lifeline;
    if (ties_lifeline)
        lifeline_prepare(link->fd);
    int error = send_request(link, type, &exchange->request, &exchange->sent);
    if (!error && ties_lifeline) {
        error = await_readable(link->fd, link->terms.cancel_fd, deadline_ns);
        lifeline_tie(&link->lifeline, link->fd);
    }
    return error ? error : await_reply(link, exchange, deadline_ns);
}

static int explain_failure(struct link *link, int error)
{
    switch (error) {
    case -EPIPE:
    case -ECONNRESET:
    case -ENOTCONN:
        begin_outage(link);
        return error_set(-ENOTCONN, LINK_LOSS_SENTENCE);
    case -EAGAIN:
    case -ETIMEDOUT:
        return error_set(-ETIMEDOUT, "phyd did not answer within %u ms", link->terms.timeout_ms);
    case -EPROTO:
        return error_set(error, "what answers on this socket is not phyd");
    default:
        return error_set(error, "can't talk to phyd: %s", strerror(-error));
    }
}

static int check_reply(const struct exchange *exchange, unsigned expected_fds)
{
    const struct control_reply *reply = &exchange->reply;
    if (reply->error)
        return error_set(reply->error > 0 ? -reply->error : -EPROTO, "phyd refused: %.*s",
                         CONTROL_REASON_BYTES, reply->reason);
    if (exchange->received.count != expected_fds)
        return error_set(-EMFILE, "%u of phyd's %u descriptors arrived (raise ulimit -n)",
                         exchange->received.count, expected_fds);
    return 0;
}

int link_exchange(struct link *link, enum control_type type, struct exchange *exchange,
                  unsigned expected_fds)
{
    pthread_mutex_lock(&link->lock);
    int error = send_and_await(link, type, exchange);
    pthread_mutex_unlock(&link->lock);

    error = error ? explain_failure(link, error) : check_reply(exchange, expected_fds);
    if (error)
        control_close_fds(&exchange->received);
    return error;
}

void link_post(struct link *link, enum control_type type, struct control_request *request)
{
    pthread_mutex_lock(&link->lock);
    send_request(link, type, request, NULL);
    pthread_mutex_unlock(&link->lock);
}
