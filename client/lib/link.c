#include "client/lib/link.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "client/lib/error.h"
#include "proto/clock.h"

static const char *connect_remedy(int error)
{
    switch (error) {
    case EACCES:
        return "this user must be in the socket's group";
    case EAGAIN:
        return "the daemon is not accepting connections";
    default:
        return "start phyd, or set PHYD_SOCKET to its socket";
    }
}

int link_open(struct link *link, const char *path, uint32_t timeout_ms)
{
    struct sockaddr_un address;
    if (!control_address(path, &address))
        return error_set(-EINVAL, "a socket's path must have 1 to %d bytes, and '%.160s' has %zu",
                         CONTROL_PATH_BYTES - 1, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_set(-errno, "can't make a socket: %s", strerror(errno));

    /* Bounds connect(), which waits while the daemon's backlog is full. */
    struct timeval timeout = {timeout_ms / 1000, (suseconds_t)(timeout_ms % 1000) * 1000};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) < 0) {
        int error = errno;
        close(fd);
        return error_set(error == EAGAIN ? -ETIMEDOUT : -error, "can't reach phyd at %s: %s (%s)",
                         path, strerror(error), connect_remedy(error));
    }
    *link = (struct link){.fd = fd, .timeout_ms = timeout_ms, .lock = PTHREAD_MUTEX_INITIALIZER};
    return 0;
}

void link_close(struct link *link)
{
    close(link->fd);
    pthread_mutex_destroy(&link->lock);
}

static struct timespec to_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

bool link_watch(struct link *link, int fd, uint64_t timeout_ns)
{
    /* Not POLLIN: a reply that is on its way to another thread is no reason to wake. */
    struct pollfd watched[] = {{.fd = link->fd, .events = POLLRDHUP}, {.fd = fd, .events = POLLIN}};
    struct timespec timeout = to_timespec(timeout_ns);
    if (ppoll(watched, 2, &timeout, NULL) <= 0)
        return false;
    if (watched[0].revents)
        link->lost = true;
    return watched[1].revents != 0;
}

static int send_request(struct link *link, enum control_type type, struct control_request *request,
                        const struct control_fds *fds)
{
    request->header =
        (struct control_header){CONTROL_MAGIC, CONTROL_VERSION, type, ++link->last_serial};
    return control_send(link->fd, request, sizeof *request, fds);
}

/* Skips the replies to requests that were posted or timed out. */
static int await_reply(struct link *link, struct exchange *exchange)
{
    struct control_reply *reply = &exchange->reply;
    uint64_t deadline_ns = clock_now_ns() + link->timeout_ms * NS_PER_MS;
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

        uint64_t now_ns = clock_now_ns();
        if (now_ns >= deadline_ns)
            return -ETIMEDOUT;
        struct timespec timeout = to_timespec(deadline_ns - now_ns);
        ppoll(&(struct pollfd){.fd = link->fd, .events = POLLIN}, 1, &timeout, NULL);
    }
}

static int explain_failure(struct link *link, int error)
{
    switch (error) {
    case -EPIPE:
    case -ECONNRESET:
    case -ENOTCONN:
        link->lost = true;
        return error_set(-ENOTCONN, "phyd has closed the connection (see its log)");
    case -EAGAIN:
    case -ETIMEDOUT:
        return error_set(-ETIMEDOUT, "phyd did not answer within %u ms", link->timeout_ms);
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
    int error = send_request(link, type, &exchange->request, &exchange->sent);
    if (!error)
        error = await_reply(link, exchange);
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
