#include "daemon/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Adds the result of a call that returns a descriptor or a negative errno. */
static int collect_fd(struct control_fds *fds, int fd)
{
    if (fd < 0)
        return fd;
    fds->fds[fds->count++] = fd;
    return 0;
}

static int open_doorbell(struct queue *queue)
{
    queue->doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int copy = queue->doorbell_fd < 0 ? -1 : fcntl(queue->doorbell_fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? -errno : copy;
}

static int map_rings(struct queue *queue, int fd, uint32_t capacity)
{
    if (!queue_view_map(&queue->view, fd, capacity))
        return -errno;
    struct queue_memory *memory = queue->view.memory;
    queue->submission_ring = (struct ring_consumer){&memory->submission_ring, capacity, 0};
    queue->completion_ring = (struct ring_producer){&memory->completion_ring, capacity, 0, 0};
    return 0;
}

static void close_rings(struct queue *queue)
{
    queue_view_unmap(&queue->view);
    if (queue->doorbell_fd >= 0)
        close(queue->doorbell_fd);
}

int queue_open(struct queue *queue, struct tenant *tenant, unsigned depth,
               struct control_fds *for_client)
{
    *queue = (struct queue){.tenant = tenant, .doorbell_fd = -1};
    for_client->count = 0;
    uint32_t capacity = queue_capacity(depth);

    /* In the order of enum control_queue_fd. */
    int error =
        collect_fd(for_client, control_sealed_memfd("phyd-queue", queue_memory_bytes(capacity)));
    if (!error)
        error = map_rings(queue, for_client->fds[CONTROL_FD_MEMORY], capacity);
    if (!error)
        error = collect_fd(for_client, open_doorbell(queue));
    if (!error)
        error = collect_fd(for_client, waker_open(&queue->waker));
    if (error) {
        control_close_fds(for_client);
        close_rings(queue);
    }
    return error;
}

void queue_close(struct queue *queue)
{
    waker_close(&queue->waker);
    close_rings(queue);
}
