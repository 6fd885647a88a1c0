#include "daemon/dispatcher.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/clock.h"

/* A client may ring before it has copied its input. */
#define WOKEN_POLL_NS (100 * NS_PER_US)

enum probe_state {
    PROBE_PASSED,
    PROBE_FAILED,
    PROBE_PENDING, /* its letter is in the inbox */
};

struct dispatcher {
    struct backend *backend;
    struct pipeline *pipeline;
    struct mailbox inbox;
    struct mailbox *owner;
    struct letter on_fault, on_drained;
    struct letter quit, drain, probe;
    atomic_int probe_state; /* enum probe_state */
    uint64_t poll_ns;
    int epoll_fd; /* the doorbells, the inbox and the backend's wake_fd */
    pthread_t thread;
    bool draining, quitting;
    _Atomic bool idle;
};

/* Edge-triggered: each write to an eventfd wakes us, and we never have to read it. */
static int wake_on(struct dispatcher *dispatcher, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(dispatcher->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

static int timeout_ms_until(uint64_t due_ns, uint64_t now_ns)
{
    if (due_ns == UINT64_MAX)
        return -1;
    uint64_t ms = due_ns < now_ns ? 0 : (due_ns - now_ns) / NS_PER_MS + 1;
    return ms < INT_MAX ? (int)ms : INT_MAX;
}

static void sleep_until_needed(struct dispatcher *dispatcher, uint64_t now_ns)
{
    struct epoll_event events[64];
    dispatcher->idle = !pipeline_has_running_jobs(dispatcher->pipeline);
    epoll_wait(dispatcher->epoll_fd, events, sizeof events / sizeof *events,
               timeout_ms_until(pipeline_next_due(dispatcher->pipeline), now_ns));
    dispatcher->idle = false;
    pipeline_end_sleep(dispatcher->pipeline);
}

static void *run(void *argument)
{
    struct dispatcher *dispatcher = argument;
    if (dispatcher->backend->ops->adopt)
        dispatcher->backend->ops->adopt(dispatcher->backend);
    uint64_t poll_until_ns = 0;
    for (;;) {
        mailbox_deliver(&dispatcher->inbox, dispatcher);
        if (dispatcher->quitting)
            return NULL;
        uint64_t now_ns = clock_now_ns();
        enum pipeline_progress progress = pipeline_turn(dispatcher->pipeline, now_ns);
        if (dispatcher->draining && pipeline_is_empty(dispatcher->pipeline)) {
            dispatcher->draining = false;
            mailbox_post(dispatcher->owner, &dispatcher->on_drained);
        }
        switch (progress) {
        case PIPELINE_MOVED:
            poll_until_ns = now_ns + dispatcher->poll_ns;
            break;
        case PIPELINE_STILL:
            if (now_ns >= poll_until_ns && pipeline_begin_sleep(dispatcher->pipeline)) {
                sleep_until_needed(dispatcher, now_ns);
                poll_until_ns = clock_now_ns() + MIN(dispatcher->poll_ns, WOKEN_POLL_NS);
            } else {
                ring_pause();
            }
            break;
        case PIPELINE_FAULTED:
            mailbox_post(dispatcher->owner, &dispatcher->on_fault);
            return NULL;
        }
    }
}

static void release(struct dispatcher *dispatcher)
{
    if (dispatcher->pipeline)
        pipeline_destroy(dispatcher->pipeline);
    if (dispatcher->epoll_fd >= 0)
        close(dispatcher->epoll_fd);
    mailbox_destroy(&dispatcher->inbox);
    free(dispatcher);
}

static int start(struct dispatcher *dispatcher, const struct pipeline_options *options)
{
    struct backend *backend = dispatcher->backend;
    if (!mailbox_init(&dispatcher->inbox))
        return -errno;
    dispatcher->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (dispatcher->epoll_fd < 0)
        return -errno;
    dispatcher->pipeline = pipeline_create(backend, options, dispatcher->owner);
    if (!dispatcher->pipeline)
        return -ENOMEM;
    int error = wake_on(dispatcher, dispatcher->inbox.fd);
    if (!error && backend->wake_fd >= 0)
        error = wake_on(dispatcher, backend->wake_fd);
    if (!error)
        error = -pthread_create(&dispatcher->thread, NULL, run, dispatcher);
    if (!error)
        pthread_setname_np(dispatcher->thread, "phyd-dispatch");
    return error;
}

struct dispatcher *dispatcher_create(struct backend *backend,
                                     const struct dispatcher_options *options,
                                     struct mailbox *owner)
{
    struct dispatcher *dispatcher = malloc(sizeof *dispatcher);
    if (!dispatcher)
        return NULL;
    *dispatcher = (struct dispatcher){
        .backend = backend,
        .owner = owner,
        .on_fault = options->on_fault,
        .poll_ns = options->poll_ns,
        .epoll_fd = -1,
    };
    int error = start(dispatcher, &options->pipeline);
    if (!error)
        return dispatcher;
    release(dispatcher);
    errno = -error;
    return NULL;
}

static void ask(struct dispatcher *dispatcher, struct letter *letter,
                void (*handle)(void *dispatcher, void *subject), void *subject)
{
    *letter = (struct letter){.handle = handle, .subject = subject};
    mailbox_post(&dispatcher->inbox, letter);
}

static void handle_quit(void *dispatcher, void *nothing)
{
    (void)nothing;
    ((struct dispatcher *)dispatcher)->quitting = true;
}

void dispatcher_destroy(struct dispatcher *dispatcher)
{
    ask(dispatcher, &dispatcher->quit, handle_quit, NULL);
    pthread_join(dispatcher->thread, NULL);
    release(dispatcher);
}

void dispatcher_join_after_fault(struct dispatcher *dispatcher)
{
    pthread_join(dispatcher->thread, NULL);
}

static void handle_add_queue(void *dispatcher, void *queue)
{
    pipeline_add_queue(((struct dispatcher *)dispatcher)->pipeline, queue);
}

int dispatcher_add_queue(struct dispatcher *dispatcher, struct queue *queue)
{
    int error = wake_on(dispatcher, queue->doorbell_fd);
    if (!error)
        ask(dispatcher, &queue->addition, handle_add_queue, queue);
    return error;
}

static void handle_remove_queue(void *dispatcher, void *queue)
{
    pipeline_remove_queue(((struct dispatcher *)dispatcher)->pipeline, queue);
}

void dispatcher_remove_queue(struct dispatcher *dispatcher, struct queue *queue)
{
    /* Closing ours would not end the watch while the client has its own copy. */
    epoll_ctl(dispatcher->epoll_fd, EPOLL_CTL_DEL, queue->doorbell_fd, NULL);
    ask(dispatcher, &queue->removal, handle_remove_queue, queue);
}

static void handle_remove_tenant(void *dispatcher, void *tenant)
{
    pipeline_remove_tenant(((struct dispatcher *)dispatcher)->pipeline, tenant);
}

void dispatcher_remove_tenant(struct dispatcher *dispatcher, struct tenant *tenant)
{
    ask(dispatcher, &tenant->removal, handle_remove_tenant, tenant);
}

static void handle_retune(void *receiver, void *subject)
{
    struct dispatcher *dispatcher = receiver;
    struct retuning *retuning = subject;
    pipeline_retune(dispatcher->pipeline, &retuning->settings);
    mailbox_post(dispatcher->owner, &retuning->on_done);
}

void dispatcher_retune(struct dispatcher *dispatcher, struct retuning *retuning)
{
    ask(dispatcher, &retuning->request, handle_retune, retuning);
}

static void handle_drain(void *receiver, void *nothing)
{
    (void)nothing;
    struct dispatcher *dispatcher = receiver;
    pipeline_drain(dispatcher->pipeline);
    dispatcher->draining = true;
}

void dispatcher_drain(struct dispatcher *dispatcher, struct letter on_drained)
{
    dispatcher->on_drained = on_drained;
    ask(dispatcher, &dispatcher->drain, handle_drain, NULL);
}

static void handle_probe(void *receiver, void *nothing)
{
    (void)nothing;
    struct dispatcher *dispatcher = receiver;
    dispatcher->probe_state = pipeline_is_stuck(dispatcher->pipeline) ? PROBE_FAILED : PROBE_PASSED;
}

bool dispatcher_makes_progress(struct dispatcher *dispatcher)
{
    enum probe_state state = atomic_exchange(&dispatcher->probe_state, PROBE_PENDING);
    if (state != PROBE_PENDING)
        ask(dispatcher, &dispatcher->probe, handle_probe, NULL);
    return state == PROBE_PASSED;
}

pthread_t dispatcher_thread(const struct dispatcher *dispatcher)
{
    return dispatcher->thread;
}

bool dispatcher_is_idle(const struct dispatcher *dispatcher)
{
    return dispatcher->idle;
}

const struct pipeline_counters *dispatcher_counters(const struct dispatcher *dispatcher)
{
    return pipeline_counters(dispatcher->pipeline);
}
