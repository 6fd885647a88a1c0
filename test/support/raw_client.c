#include "test/support/raw_client.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "proto/clock.h"

int raw_bind(int type, const char *socket_path)
{
    struct sockaddr_un address;
    assert_true(control_address(socket_path, &address));
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    assert_return_code(bind(fd, (struct sockaddr *)&address, sizeof address), errno);
    return fd;
}

int raw_connect(const char *socket_path)
{
    struct sockaddr_un address;
    assert_true(control_address(socket_path, &address));
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    assert_return_code(connect(fd, (struct sockaddr *)&address, sizeof address), errno);
    return fd;
}

struct control_request raw_request(enum control_type type)
{
    static uint64_t serial;
    return (struct control_request){.header = {CONTROL_MAGIC, CONTROL_VERSION, type, ++serial}};
}

static void await_event(int fd, short event)
{
    struct pollfd watched = {.fd = fd, .events = event};
    assert_int_equal(TEMP_FAILURE_RETRY(poll(&watched, 1, TEST_PATIENCE_MS)), 1);
}

void raw_await_readable(int fd)
{
    await_event(fd, POLLIN);
}

void raw_await_hang_up(int socket_fd)
{
    await_event(socket_fd, POLLRDHUP);
    close(socket_fd);
}

struct control_reply raw_receive(int socket_fd, struct control_fds *fds)
{
    struct control_reply reply;
    raw_await_readable(socket_fd);
    assert_int_equal(control_receive(socket_fd, &reply, sizeof reply, fds), sizeof reply);
    return reply;
}

struct control_reply raw_exchange(int socket_fd, const struct control_request *request,
                                  struct control_fds *fds)
{
    assert_int_equal(control_send(socket_fd, request, sizeof *request, fds), 0);
    control_close_fds(fds);
    struct control_reply reply = raw_receive(socket_fd, fds);
    assert_int_equal(reply.header.serial, request->header.serial);
    return reply;
}

struct control_reply raw_hello(int socket_fd, int arena_fd, uint64_t arena_bytes)
{
    struct control_request request = raw_request(CONTROL_HELLO);
    struct control_fds fds = {.count = arena_fd >= 0, .fds = {arena_fd}};
    request.arena_bytes = arena_bytes;
    return raw_exchange(socket_fd, &request, &fds);
}

int raw_greet(const char *socket_path)
{
    int socket_fd = raw_connect(socket_path);
    assert_int_equal(raw_hello(socket_fd, -1, 0).error, 0);
    return socket_fd;
}

void raw_expect_refused_hello(const char *socket_path, int arena_fd, uint64_t arena_bytes,
                              int error, const char *reason)
{
    int socket_fd = raw_connect(socket_path);
    assert_refused(raw_hello(socket_fd, arena_fd, arena_bytes), error, reason);
    raw_await_hang_up(socket_fd);
}

int raw_memfd(unsigned flags, uint64_t bytes, int seals)
{
    int fd = memfd_create("phyd-arena", MFD_CLOEXEC | MFD_ALLOW_SEALING | flags);
    assert_true(fd < 0 || (ftruncate(fd, (off_t)bytes) == 0 && fcntl(fd, F_ADD_SEALS, seals) == 0));
    return fd;
}

struct control_reply raw_queue_open(int socket_fd, unsigned depth, struct raw_queue *queue)
{
    struct control_request request = raw_request(CONTROL_OPEN_QUEUE);
    struct control_fds fds = {0};
    request.depth = depth;
    struct control_reply reply = raw_exchange(socket_fd, &request, &fds);
    *queue = (struct raw_queue){0};
    if (!reply.error) {
        struct queue_view view;
        assert_int_equal(fds.count, CONTROL_MAX_FDS);
        if (!queue_view_map(&view, fds.fds[CONTROL_FD_MEMORY], queue_capacity(depth)))
            fail_msg("can't map a queue: errno %d", errno);
        raw_queue_init(queue, &view, &fds);
    }
    queue->id = request.header.serial;
    return reply;
}

struct raw_client raw_client_open(const char *socket_path, uint64_t arena_bytes, unsigned depth)
{
    struct raw_client client = {.socket_fd = raw_connect(socket_path),
                                .arena_fd = control_sealed_memfd("phyd-arena", arena_bytes),
                                .arena_bytes = arena_bytes};
    client.arena = mmap(NULL, arena_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, client.arena_fd, 0);
    assert_ptr_not_equal(client.arena, MAP_FAILED);
    struct control_reply reply = raw_hello(client.socket_fd, dup(client.arena_fd), arena_bytes);
    if (!reply.error)
        reply = raw_queue_open(client.socket_fd, depth, &client.queue);
    if (reply.error)
        fail_msg("%s", reply.reason);
    return client;
}

void raw_client_close(struct raw_client *client)
{
    if (client->socket_fd >= 0)
        close(client->socket_fd);
    raw_queue_unmap(&client->queue);
    munmap(client->arena, client->arena_bytes);
    close(client->arena_fd);
}

void raw_queue_init(struct raw_queue *queue, const struct queue_view *view,
                    const struct control_fds *fds)
{
    *queue = (struct raw_queue){
        .view = *view,
        .submission_ring = {.shared = &view->memory->submission_ring, .capacity = view->capacity},
        .completion_ring = {.shared = &view->memory->completion_ring, .capacity = view->capacity},
        .fds = *fds,
    };
}

void raw_queue_unmap(struct raw_queue *queue)
{
    queue_view_unmap(&queue->view);
    control_close_fds(&queue->fds);
}

bool raw_submit(struct raw_queue *queue, const struct phyd_job *job)
{
    queue->view.memory->submissions[ring_push(&queue->submission_ring)] =
        (struct submission){*job, clock_now_ns()};
    bool asleep = ring_publish(&queue->submission_ring);
    if (asleep)
        assert_int_equal(eventfd_write(queue->fds.fds[CONTROL_FD_DOORBELL], 1), 0);
    return asleep;
}

uint32_t raw_jobs_read(const struct raw_queue *queue)
{
    return queue->submission_ring.shared->head;
}

uint32_t raw_jobs_answered(const struct raw_queue *queue)
{
    return queue->completion_ring.shared->tail;
}

bool raw_poll(struct raw_queue *queue, struct phyd_completion *completion)
{
    if (ring_pending(&queue->completion_ring) <= 0)
        return false;
    *completion = queue->view.completions[ring_pop(&queue->completion_ring)];
    ring_release(&queue->completion_ring);
    return true;
}

struct phyd_completion raw_wait(struct raw_queue *queue)
{
    struct phyd_completion completion;
    for (;;) {
        ring_announce_sleep(&queue->completion_ring);
        if (raw_poll(queue, &completion))
            return completion;
        uint64_t signals;
        raw_await_readable(queue->fds.fds[CONTROL_FD_WAKE]);
        assert_true(read(queue->fds.fds[CONTROL_FD_WAKE], &signals, sizeof signals) > 0);
    }
}

struct phyd_completion raw_call(struct raw_client *client, struct phyd_job job)
{
    raw_submit(&client->queue, &job);
    return raw_wait(&client->queue);
}

void raw_jam(int fd)
{
    eventfd_t signals;
    assert_return_code(fcntl(fd, F_SETFL, O_NONBLOCK), errno);
    eventfd_read(fd, &signals);
    assert_return_code(eventfd_write(fd, UINT64_MAX - 1), errno);
    assert_int_equal(eventfd_write(fd, 1), -1);
    assert_return_code(fcntl(fd, F_SETFL, 0), errno);
}
