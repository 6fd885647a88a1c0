#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/connection.h"
#include "client/lib/error.h"
#include "client/lib/ledger.h"
#include "proto/clock.h"
#include "proto/queue_memory.h"

/* A queue that hears nothing for this long asks the kernel whether the daemon still lives. */
#define SILENCE_NS (10 * NS_PER_MS)
/* Long enough for a small job, whose latency a sleep would hurt most. */
#define SPIN_NS (100 * NS_PER_US)
#define LONGEST_SLEEP_NS (3600 * NS_PER_SECOND)

struct phyd_queue {
    struct phyd *connection;
    struct queue_view view;
    struct ring_producer submission_ring;
    struct ring_consumer completion_ring;
    struct ledger ledger;
    unsigned depth;
    bool armed;
    uint64_t spin_ns;
    uint64_t quiet_since_ns;
    uint64_t id;
    int doorbell_fd;
    int wake_fd;
    int epoll_fd; /* wake_fd, and the control socket's hang-up */
    LIST_ENTRY(phyd_queue) siblings;
};

static void destroy(struct phyd_queue *queue)
{
    queue_view_unmap(&queue->view);
    if (queue->epoll_fd >= 0)
        close(queue->epoll_fd);
    ledger_destroy(&queue->ledger);
    free(queue);
}

static bool watch(struct phyd_queue *queue, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events};
    return epoll_ctl(queue->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool map_rings(struct phyd_queue *queue, int fd, uint32_t capacity)
{
    if (!queue_view_map(&queue->view, fd, capacity))
        return false;
    struct queue_memory *memory = queue->view.memory;
    queue->submission_ring = (struct ring_producer){&memory->submission_ring, capacity, 0, 0};
    queue->completion_ring = (struct ring_consumer){&memory->completion_ring, capacity, 0};
    return true;
}

/* On success the queue owns the doorbell and the wake descriptor. */
static int create(struct phyd *connection, const struct exchange *opened, struct phyd_queue **queue)
{
    struct phyd_queue *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory");
    *self = (struct phyd_queue){
        .connection = connection,
        .depth = opened->request.depth,
        /* On two processors, a spinning client takes the one that its job needs. */
        .spin_ns = sysconf(_SC_NPROCESSORS_ONLN) > 2 ? SPIN_NS : 0,
        .id = opened->request.header.serial,
        .doorbell_fd = opened->received.fds[CONTROL_FD_DOORBELL],
        .wake_fd = opened->received.fds[CONTROL_FD_WAKE],
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
    };
    uint32_t capacity = queue_capacity(self->depth);
    if (self->epoll_fd < 0 || !watch(self, self->wake_fd, EPOLLIN) ||
        !watch(self, connection->link.fd, EPOLLRDHUP) || !ledger_init(&self->ledger, capacity) ||
        !map_rings(self, opened->received.fds[CONTROL_FD_MEMORY], capacity)) {
        int error = error_set(-errno, "can't set up a queue: %s", strerror(errno));
        destroy(self);
        return error;
    }
    *queue = self;
    return 0;
}

int phyd_queue_open(struct phyd *connection, unsigned depth, struct phyd_queue **queue)
{
    *queue = NULL;
    struct exchange open = {.request.depth = depth};
    int error = link_exchange(&connection->link, CONTROL_OPEN_QUEUE, &open, CONTROL_MAX_FDS);
    if (!error)
        error = create(connection, &open, queue);
    if (!*queue) {
        control_close_fds(&open.received);
        /* Unless it refused, the daemon has opened its side, or still will. */
        struct control_request undo = {.queue = open.request.header.serial};
        if (!open.reply.error)
            link_post(&connection->link, CONTROL_CLOSE_QUEUE, &undo);
        return error;
    }
    close(open.received.fds[CONTROL_FD_MEMORY]);
    pthread_mutex_lock(&connection->queues_lock);
    LIST_INSERT_HEAD(&connection->queues, *queue, siblings);
    pthread_mutex_unlock(&connection->queues_lock);
    return 0;
}

void queue_release(struct phyd_queue *queue)
{
    struct phyd *connection = queue->connection;
    pthread_mutex_lock(&connection->queues_lock);
    LIST_REMOVE(queue, siblings);
    pthread_mutex_unlock(&connection->queues_lock);
    close(queue->doorbell_fd);
    close(queue->wake_fd);
    destroy(queue);
}

int phyd_queue_close(struct phyd_queue *queue)
{
    if (!queue)
        return 0;
    struct exchange closing = {.request.queue = queue->id};
    int error = link_exchange(&queue->connection->link, CONTROL_CLOSE_QUEUE, &closing, 0);
    queue_release(queue);
    /* The daemon hangs up only after the jobs have let go. */
    return error == -ENOTCONN ? 0 : error;
}

int phyd_submit(struct phyd_queue *queue, const struct phyd_job *jobs, unsigned count)
{
    if (count > queue->depth)
        return -EINVAL;
    if (queue->connection->link.lost)
        return -ENOTCONN;
    /* This also proves room in the ring: the daemon has read every job that it has completed. */
    if (count > queue->depth - queue->ledger.count)
        return -EAGAIN;
    if (count == 0)
        return 0;

    uint64_t now_ns = clock_now_ns();
    for (unsigned i = 0; i < count; i++)
        queue->view.memory->submissions[ring_push(&queue->submission_ring)] =
            (struct submission){jobs[i], now_ns};
    if (ring_publish(&queue->submission_ring))
        eventfd_write(queue->doorbell_fd, 1);

    if (queue->ledger.count == 0)
        queue->quiet_since_ns = now_ns;
    for (unsigned i = 0; i < count; i++)
        ledger_add(&queue->ledger, &jobs[i], now_ns);
    return 0;
}

static unsigned collect(struct phyd_queue *queue, struct phyd_completion *completions,
                        unsigned capacity)
{
    int pending = ring_pending(&queue->completion_ring);
    if (pending <= 0)
        return 0;
    unsigned count = 0;
    for (; pending && count < capacity; pending--) {
        completions[count] = queue->view.completions[ring_pop(&queue->completion_ring)];
        if (ledger_settle(&queue->ledger, &completions[count]))
            count++;
    }
    ring_release(&queue->completion_ring);
    return count;
}

/* A system call only after a sleep or a long silence. */
static void check_on_daemon(struct phyd_queue *queue)
{
    uint64_t now_ns = clock_now_ns();
    if (!queue->armed && now_ns - queue->quiet_since_ns < SILENCE_NS)
        return;
    link_watch(&queue->connection->link, -1, 0);
    queue->quiet_since_ns = now_ns;
    queue->armed = false;
}

/* What the daemon finished before it went comes first. */
static int collect_after_loss(struct phyd_queue *queue, struct phyd_completion *completions,
                              unsigned capacity)
{
    if (queue->ledger.count == 0)
        return -ENOTCONN;
    unsigned count = collect(queue, completions, capacity);
    while (count < capacity && queue->ledger.count)
        completions[count++] = ledger_disconnect_one(&queue->ledger);
    return (int)count;
}

int phyd_poll(struct phyd_queue *queue, struct phyd_completion *completions, unsigned capacity)
{
    unsigned count = collect(queue, completions, capacity);
    if (count) {
        queue->quiet_since_ns = clock_now_ns();
        queue->armed = false;
        return (int)count;
    }
    check_on_daemon(queue);
    return queue->connection->link.lost ? collect_after_loss(queue, completions, capacity) : 0;
}

/* Sleeps up to `timeout_ns` for a wake-up or the daemon's end, and takes the wake-up. */
static void take_wake_up(struct phyd_queue *queue, uint64_t timeout_ns)
{
    uint64_t signals[8];
    if (link_watch(&queue->connection->link, queue->wake_fd, timeout_ns))
        while (read(queue->wake_fd, signals, sizeof signals) == sizeof signals)
            continue;
}

/* True if there is nothing to collect, and the next completion will bring a wake-up. */
static bool ask_for_wake_up(struct phyd_queue *queue)
{
    ring_announce_sleep(&queue->completion_ring);
    if (ring_pending(&queue->completion_ring) <= 0 && !queue->connection->link.lost)
        return true;
    ring_cancel_sleep(&queue->completion_ring);
    return false;
}

int phyd_wait(struct phyd_queue *queue, struct phyd_completion *completions, unsigned capacity,
              int64_t timeout_ns)
{
    if (capacity == 0)
        return -EINVAL;
    uint64_t limit_ns = timeout_ns < 0 ? UINT64_MAX : (uint64_t)timeout_ns;
    uint64_t start_ns = clock_now_ns();
    for (;;) {
        int count = phyd_poll(queue, completions, capacity);
        if (count)
            return count;
        uint64_t waited_ns = clock_now_ns() - start_ns;
        if (waited_ns >= limit_ns)
            return -ETIMEDOUT;
        uint64_t left_ns = limit_ns - waited_ns;
        if (waited_ns < queue->spin_ns && queue->ledger.count) {
            ring_pause();
        } else if (ask_for_wake_up(queue)) {
            take_wake_up(queue, left_ns < LONGEST_SLEEP_NS ? left_ns : LONGEST_SLEEP_NS);
            ring_cancel_sleep(&queue->completion_ring);
        }
    }
}

int phyd_queue_fd(const struct phyd_queue *queue)
{
    return queue->epoll_fd;
}

int phyd_queue_arm(struct phyd_queue *queue)
{
    take_wake_up(queue, 0);
    queue->armed = ask_for_wake_up(queue);
    return !queue->armed;
}
