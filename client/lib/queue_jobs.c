/* What a queue's owner calls, maybe at real-time priority. None of it locks, allocates or unmaps.
 * It finds a loss by itself, so that it never spins on a reconnector that it keeps from running. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/epoch.h"
#include "client/lib/queue.h"
#include "client/lib/timeout.h"

/* A queue that hears nothing for this long asks the kernel whether the daemon still lives. */
#define SILENCE_NS (10 * NS_PER_MS)

enum {
    /* In epoll_fd: the news, and the wake-up and hang-up of each set of rings. */
    MAX_WATCHED = 5
};

static bool is_lost(const struct phyd_queue *queue)
{
    return link_is_lost(queue->rings->link);
}

/* For a lost queue with no jobs left. It moves to the new daemon, if there is one and the caller
 * has heard of every loss before it. Otherwise the caller hears now. */
static int resume_or_report(struct phyd_queue *queue, uint32_t *reported)
{
    uint32_t epoch = queue->connection->epoch;
    /* A caller that learnt from phyd_submit() may still wait for phyd_poll() to say so too. */
    bool has_heard = *reported == epoch || queue->reported.poll == epoch;
    if (has_heard && queue_take_offer(queue, epoch))
        return 0;
    *reported = epoch_of_service(epoch);
    return -ENOTCONN;
}

static void publish(struct rings *rings)
{
    if (ring_publish(&rings->submissions))
        eventfd_write(rings->doorbell_fd, 1);
}

/* A dispatcher that finds nothing and sleeps again raises its flag again, so no job is missed. */
void queue_rouse_daemon(struct phyd_queue *queue)
{
    if (!is_lost(queue))
        publish(queue->rings);
}

int phyd_submit(struct phyd_queue *queue, const struct phyd_job *jobs, unsigned count)
{
    if (count > queue->depth)
        return -EINVAL;
    if (is_lost(queue) && (queue->ledger.count || resume_or_report(queue, &queue->reported.submit)))
        return -ENOTCONN;
    /* This also proves room in the ring: the daemon has read every job that it has completed. */
    if (count > queue->depth - queue->ledger.count)
        return -EAGAIN;
    if (count == 0)
        return 0;

    struct rings *rings = queue->rings;
    uint64_t now_ns = clock_now_ns();
    for (unsigned i = 0; i < count; i++)
        rings->view.memory->submissions[ring_push(&rings->submissions)] =
            (struct submission){jobs[i], now_ns};
    publish(rings);

    if (queue->ledger.count == 0)
        queue->quiet_since_ns = now_ns;
    for (unsigned i = 0; i < count; i++)
        ledger_add(&queue->ledger, &jobs[i], now_ns);
    return 0;
}

static unsigned collect(struct phyd_queue *queue, struct phyd_completion *completions,
                        unsigned capacity)
{
    struct rings *rings = queue->rings;
    int pending = ring_pending(&rings->completions);
    if (pending <= 0)
        return 0;
    unsigned count = 0;
    for (; pending && count < capacity; pending--) {
        completions[count] = rings->view.completions[ring_pop(&rings->completions)];
        if (ledger_settle(&queue->ledger, &completions[count]))
            count++;
    }
    ring_release(&rings->completions);
    return count;
}

/* A system call only after a sleep or a long silence. */
static void check_on_daemon(struct phyd_queue *queue)
{
    uint64_t now_ns = clock_now_ns();
    if (!queue->armed && now_ns - queue->quiet_since_ns < SILENCE_NS)
        return;
    link_watch(queue->rings->link, -1, -1, 0);
    queue->quiet_since_ns = now_ns;
    queue->armed = false;
}

/* What the daemon finished before it went comes first. The rest give their buffers back, so they
 * wait until nothing can write to those. */
static int collect_after_loss(struct phyd_queue *queue, struct phyd_completion *completions,
                              unsigned capacity)
{
    if (queue->ledger.count == 0)
        return resume_or_report(queue, &queue->reported.poll);
    unsigned count = collect(queue, completions, capacity);
    if (rings_may_still_write(queue->rings))
        return (int)count;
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
    if (!is_lost(queue))
        check_on_daemon(queue);
    return is_lost(queue) ? collect_after_loss(queue, completions, capacity) : 0;
}

static void empty(int fd)
{
    uint64_t signals[8];
    while (read(fd, signals, sizeof signals) == sizeof signals)
        continue;
}

/* Sleeps up to `timeout_ns` for a wake-up, news or the daemon's end, and takes what woke it. */
static void take_wake_up(struct phyd_queue *queue, uint64_t timeout_ns)
{
    struct rings *rings = queue->rings;
    int readable_fd = link_watch(rings->link, rings->wake_fd, queue->news_fd, timeout_ns);
    if (readable_fd >= 0)
        empty(readable_fd);
}

/* True if there is nothing to collect, and the next completion will bring a wake-up. */
static bool ask_for_wake_up(struct phyd_queue *queue)
{
    struct ring_consumer *ring = &queue->rings->completions;
    ring_announce_sleep(ring);
    if (ring_pending(ring) <= 0 && !is_lost(queue))
        return true;
    ring_cancel_sleep(ring);
    return false;
}

/* True if a lost queue has nothing to collect until its daemon has ended. */
static bool is_holding_jobs_back(const struct phyd_queue *queue)
{
    return queue->ledger.count && ring_pending(&queue->rings->completions) <= 0 &&
           rings_may_still_write(queue->rings);
}

static void sleep_for(struct phyd_queue *queue, uint64_t timeout_ns)
{
    if (ask_for_wake_up(queue)) {
        take_wake_up(queue, timeout_ns);
        ring_cancel_sleep(&queue->rings->completions);
    } else if (is_lost(queue) && is_holding_jobs_back(queue)) {
        lifeline_sleep(&queue->rings->link->lifeline, timeout_ns);
    }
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
        if (waited_ns < queue->spin_ns && queue->ledger.count)
            ring_pause();
        else
            sleep_for(queue, limit_ns - waited_ns);
    }
}

/* True if the caller knows all that there is to know of a lost queue, and news will wake it. */
static bool ask_for_news(struct phyd_queue *queue)
{
    struct epoll_event hang_ups[MAX_WATCHED];
    epoll_wait(queue->epoll_fd, hang_ups, MAX_WATCHED, 0);
    empty(queue->news_fd);
    if (queue->ledger.count)
        return is_holding_jobs_back(queue);

    /* Some callers drop phyd_poll()'s error, and look for the loss when they may not sleep. */
    bool has_refused_sleep = queue->reported.arm == queue->reported.poll;
    queue->reported.arm = queue->reported.poll;
    uint32_t epoch = queue->connection->epoch;
    return has_refused_sleep && epoch_is_outage(epoch) &&
           queue->reported.poll == epoch_of_service(epoch);
}

int phyd_queue_arm(struct phyd_queue *queue)
{
    if (is_lost(queue))
        return !queue->connection->reconnector || !ask_for_news(queue);
    take_wake_up(queue, 0);
    queue->armed = ask_for_wake_up(queue);
    return !queue->armed;
}
