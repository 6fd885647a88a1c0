#include "client/lib/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/error.h"
#include "proto/clock.h"
#include "proto/descriptors.h"

/* Long enough for a small job, whose latency a sleep would hurt most. */
#define SPIN_NS (100 * NS_PER_US)

void queue_free(struct phyd_queue *queue)
{
    rings_free(&queue->sets[0]);
    rings_free(&queue->sets[1]);
    if (queue->news_fd >= 0)
        close(queue->news_fd);
    if (queue->epoll_fd >= 0)
        close(queue->epoll_fd);
    ledger_destroy(&queue->ledger);
    free(queue);
}

/* False, with errno set, on failure. */
static bool make_descriptors(struct phyd_queue *queue)
{
    queue->epoll_fd = descriptor_above_standard(epoll_create1(EPOLL_CLOEXEC));
    if (queue->epoll_fd < 0 || !queue->connection->reconnector)
        return queue->epoll_fd >= 0;
    queue->news_fd = descriptor_above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    struct epoll_event event = {.events = EPOLLIN};
    return queue->news_fd >= 0 &&
           epoll_ctl(queue->epoll_fd, EPOLL_CTL_ADD, queue->news_fd, &event) == 0;
}

/* A queue that came after the reconnector's round would never be renewed. */
static int enlist(struct phyd_queue *queue)
{
    struct phyd *connection = queue->connection;
    pthread_mutex_lock(&connection->lock);
    bool lost = link_is_lost(queue->rings->link);
    if (!lost)
        LIST_INSERT_HEAD(&connection->queues, queue, siblings);
    pthread_mutex_unlock(&connection->lock);
    return lost ? error_set(-ENOTCONN, LINK_LOSS_SENTENCE) : 0;
}

static int set_up(struct phyd_queue *queue)
{
    if (!make_descriptors(queue))
        return error_set(-errno, "can't set up a queue: %s", strerror(errno));
    struct link *link = connection_link(queue->connection);
    int error = rings_open(queue->rings, link, queue->depth, queue->epoll_fd);
    link_release(link);
    if (error)
        return error;
    /* Only now is the depth known to be one that the daemon allows. */
    if (ledger_init(&queue->ledger, queue->rings->view.capacity))
        return enlist(queue);
    rings_close(queue->rings);
    return error_set(-ENOMEM, "out of memory");
}

int phyd_queue_open(struct phyd *connection, unsigned depth, struct phyd_queue **queue)
{
    *queue = NULL;
    struct phyd_queue *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory");
    *self = (struct phyd_queue){
        .connection = connection,
        .depth = depth,
        .news_fd = -1,
        .rings = &self->sets[0],
        /* On two processors, a spinning client takes the one that its job needs. */
        .spin_ns = sysconf(_SC_NPROCESSORS_ONLN) > 2 ? SPIN_NS : 0,
    };
    int error = set_up(self);
    if (error)
        queue_free(self);
    else
        *queue = self;
    return error;
}

static struct rings *spare_rings(struct phyd_queue *queue, uint32_t handover)
{
    return &queue->sets[!(handover & HANDOVER_INDEX)];
}

static bool has_offer(uint32_t handover)
{
    return handover > HANDOVER_INDEX;
}

int phyd_queue_close(struct phyd_queue *queue)
{
    if (!queue)
        return 0;
    pthread_mutex_lock(&queue->connection->lock);
    LIST_REMOVE(queue, siblings);
    pthread_mutex_unlock(&queue->connection->lock);

    /* Rings on offer have no jobs, but count against the daemon's limits. */
    if (has_offer(queue->handover))
        rings_close(spare_rings(queue, queue->handover));
    int error = rings_close(queue->rings);
    queue_free(queue);
    return error;
}

int phyd_queue_fd(const struct phyd_queue *queue)
{
    return queue->epoll_fd;
}

int queue_prepare(struct phyd_queue *queue, struct link *link)
{
    return rings_open(spare_rings(queue, queue->handover), link, queue->depth, queue->epoll_fd);
}

void queue_offer(struct phyd_queue *queue)
{
    /* Pairs with the exchange in queue_take_offer(): the rings are whole before they are taken. */
    queue->handover |= spare_rings(queue, queue->handover)->link->terms.epoch;
}

bool queue_take_offer(struct phyd_queue *queue, uint32_t epoch)
{
    uint32_t index = (uint32_t)(queue->rings - queue->sets);
    uint32_t offer = epoch | index;
    if (!atomic_compare_exchange_strong(&queue->handover, &offer, !index))
        return false;
    queue->rings = &queue->sets[!index];
    reconnector_ask_to_tidy(queue->connection->reconnector);
    return true;
}

void queue_withdraw(struct phyd_queue *queue)
{
    uint32_t handover = atomic_fetch_and(&queue->handover, HANDOVER_INDEX);
    rings_unwatch(&queue->sets[0], queue->epoll_fd);
    rings_unwatch(&queue->sets[1], queue->epoll_fd);
    rings_free(spare_rings(queue, handover));
}

void queue_tidy(struct phyd_queue *queue)
{
    /* Pairs with the exchange in queue_take_offer(): the owner has done with the old rings. */
    uint32_t handover = queue->handover;
    if (!has_offer(handover))
        rings_free(spare_rings(queue, handover));
}

void queue_wake(struct phyd_queue *queue)
{
    eventfd_write(queue->news_fd, 1);
}
