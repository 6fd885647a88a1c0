#include "daemon/control/server.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/control/client.h"
#include "daemon/log.h"
#include "daemon/service/notify.h"
#include "daemon/service/realtime.h"
#include "daemon/tuning.h"
#include "proto/clock.h"

#define ACCEPT_PAUSE_SECONDS 0.5
#define DETACH_RETRY_SECONDS 0.02

enum {
    MAX_SILENT_CONNECTIONS = 64
};

/* Connections that say nothing must not use up the descriptors, nor keep others out. */
static void limit_silent_connections(struct server *server)
{
    struct client *client, *oldest = NULL;
    unsigned count = 0;
    TAILQ_FOREACH (client, &server->clients, siblings)
        if (client->state == CLIENT_SILENT && count++ == 0)
            oldest = client;
    if (count > MAX_SILENT_CONNECTIONS)
        client_expel(oldest, EXPELLED_NO_HELLO, "it sent no hello, and others are waiting");
}

static void on_connection(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct server *server = watcher->data;
    int fd = accept4(server->listener.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0) {
        client_create(server, fd);
        limit_silent_connections(server);
    } else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
        client_log_say(&server->client_log, TOPIC_NOT_ACCEPTED, NULL, 0,
                       "can't accept a client: %s (raise the limit on open files)",
                       strerror(errno));
        ev_io_stop(loop, watcher);
        ev_timer_again(loop, &server->accept_pause);
    }
}

static void on_accept_pause_over(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct server *server = timer->data;
    ev_timer_stop(loop, timer);
    ev_io_start(loop, &server->listener_watcher);
}

static void on_detach_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct server *server = timer->data;
    if (!dispatcher_is_idle(server->dispatcher))
        return;
    arena_detach_deferred(server->arenas);
    ev_timer_stop(loop, timer);
}

void server_stop_if_done(struct server *server)
{
    if (server->stopping && !server->drain.awaits_dispatcher && TAILQ_EMPTY(&server->clients))
        ev_break(server->loop, EVBREAK_ALL);
}

void server_client_gone(struct server *server, struct arena *arena)
{
    if (arena) {
        arena_retire(server->arenas, arena);
        if (!ev_is_active(&server->detach_timer))
            ev_timer_again(server->loop, &server->detach_timer);
    }
    server_stop_if_done(server);
}

static void stop_listening(struct server *server)
{
    if (server->stopping)
        return;
    server->stopping = true;
    ev_io_stop(server->loop, &server->listener_watcher);
    ev_timer_stop(server->loop, &server->accept_pause);
    listener_close(&server->listener);
}

static void on_stop_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    struct server *server = watcher->data;
    if (server->stopping) {
        drain_cut_short(server, strsignal(watcher->signum));
        return;
    }
    stop_listening(server);
    drain_start(server, strsignal(watcher->signum));
}

static void on_hangup(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    struct server *server = watcher->data;
    if (!server->stopping)
        reload_settings(server);
}

void server_report_ready(const struct server *server)
{
    const char *degraded = server->config->sources.degraded;
    char status[LOG_TEXT_BYTES];
    snprintf(status, sizeof status, "%s on %s (%s)%s%s%s",
             degraded ? "Degraded: serving" : "Serving", phyd_backend_name(server->backend->id),
             server->backend->description,
             server->reloads.last_was_refused ? "; the last reload was refused" : "",
             degraded ? "; " : "", degraded ? degraded : "");
    notify_ready(status);
}

static void on_letters(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    struct server *server = watcher->data;
    mailbox_deliver_signalled(&server->inbox, server);
}

static void handle_fault(void *receiver, void *nothing)
{
    (void)nothing;
    struct server *server = receiver;
    notify_status("Ending after a device fault");
    log_event(LOG_ERR, "device-fault",
              "device fault: %s; every job has been failed, and only a new process can recover",
              server->backend->fault);
    stop_listening(server);
    dispatcher_join_after_fault(server->dispatcher);
    recorder_stop(server->recorder, CAPTURE_END_DEVICE_FAULT);
    /* Not exit(), whose handlers would wait for the device. */
    _exit(EXIT_FAILURE);
}

static struct dispatcher_options dispatcher_options_of(struct server *server)
{
    uint64_t poll_ns = tuning_poll_ns(server->config, server->backend);
    return (struct dispatcher_options){
        .pipeline.settings = tuning_pipeline_settings(server->config),
        .pipeline.unplanned = &server->unplanned,
        .pipeline.max_tenants = server->client_places,
        .pipeline.feed = recorder_feed(server->recorder),
        .pipeline.worker_poll_ns = poll_ns,
        .poll_ns = poll_ns,
        .on_fault.handle = handle_fault,
    };
}

/* So that a missing io_uring is reported at start-up, where an operator looks. */
static void try_a_waker(void)
{
    struct waker waker;
    int fd = waker_open(&waker);
    if (fd >= 0) {
        close(fd);
        waker_close(&waker);
    }
}

static void watch(struct server *server, ev_io *watcher, int fd,
                  void (*callback)(struct ev_loop *, ev_io *, int))
{
    ev_io_init(watcher, callback, fd, EV_READ);
    watcher->data = server;
    ev_io_start(server->loop, watcher);
}

static void prepare_timer(struct server *server, ev_timer *timer, double seconds,
                          void (*callback)(struct ev_loop *, ev_timer *, int))
{
    ev_timer_init(timer, callback, 0, seconds);
    timer->data = server;
}

/* A handler, not a signalfd: a profiler or sanitizer may have started threads that don't block the
 * signal. */
static void catch_signal(struct server *server, ev_signal *watcher, int signal_number,
                         void (*callback)(struct ev_loop *, ev_signal *, int))
{
    ev_signal_init(watcher, callback, signal_number);
    watcher->data = server;
    ev_signal_start(server->loop, watcher);

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static bool serve(struct server *server)
{
    try_a_waker();
    realtime_apply(server->config, server->backend, dispatcher_thread(server->dispatcher));
    if (!listener_open(&server->listener, server->config->socket))
        return false;
    watch(server, &server->listener_watcher, server->listener.fd, on_connection);
    watch(server, &server->inbox_watcher, server->inbox.fd, on_letters);
    catch_signal(server, &server->term_watcher, SIGTERM, on_stop_signal);
    catch_signal(server, &server->interrupt_watcher, SIGINT, on_stop_signal);
    catch_signal(server, &server->hangup_watcher, SIGHUP, on_hangup);
    client_log_init(&server->client_log, server->loop);
    prepare_timer(server, &server->accept_pause, ACCEPT_PAUSE_SECONDS, on_accept_pause_over);
    prepare_timer(server, &server->detach_timer, DETACH_RETRY_SECONDS, on_detach_timer);
    log_event(LOG_NOTICE, "ready", "version %s is ready as pid %d on %s", PHYD_VERSION,
              (int)getpid(), server->listener.path);
    server_report_ready(server);
    watchdog_start(&server->watchdog, server->loop, server->dispatcher);
    ev_run(server->loop, 0);
    client_log_flush(&server->client_log);
    /* A further signal must neither find the loop gone nor cut the clean-up short. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    return true;
}

/* False, with errno set, on failure. */
static bool create_parts(struct server *server, int folder_fd)
{
    if (!mailbox_init(&server->inbox) || !linger_guard_init(&server->linger_guard))
        return false;
    server->loop = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV);
    if (!server->loop)
        return false;
    server->arenas = arena_keeper_create(
        server->backend, server->config->max_deferred_arena_mib * BYTES_PER_MIB, &server->inbox);
    if (!server->arenas)
        return false;
    server->recorder = recorder_create(server->config, server->backend, folder_fd);
    if (!server->recorder)
        return false;
    struct dispatcher_options options = dispatcher_options_of(server);
    server->dispatcher = dispatcher_create(server->backend, &options, &server->inbox);
    return server->dispatcher != NULL;
}

static void destroy_recorder(struct server *server, int exit_status)
{
    /* Its threads may wake at any moment, and must find nothing freed. */
    if (!recorder_stop(server->recorder, CAPTURE_END_SHUTDOWN))
        _exit(exit_status);
    mailbox_deliver(&server->inbox, server); /* frees the last flushes */
    recorder_destroy(server->recorder);
}

static void destroy_parts(struct server *server, int exit_status)
{
    if (server->dispatcher)
        dispatcher_destroy(server->dispatcher);
    if (server->recorder)
        destroy_recorder(server, exit_status);
    if (server->arenas)
        arena_keeper_destroy(server->arenas);
    if (server->loop)
        ev_loop_destroy(server->loop);
    linger_guard_destroy(&server->linger_guard);
    mailbox_destroy(&server->inbox);
}

int server_run(struct config *config, struct backend *backend, int folder_fd)
{
    struct server server = {.config = config,
                            .backend = backend,
                            .client_places = config->max_clients,
                            .started_ns = clock_now_ns()};
    server.unplanned.owner = &server.inbox;
    TAILQ_INIT(&server.clients);
    bool served = false;
    if (create_parts(&server, folder_fd))
        served = serve(&server);
    else
        log_error("can't start: %s", strerror(errno));
    int exit_status = served ? EXIT_SUCCESS : EXIT_FAILURE;
    destroy_parts(&server, exit_status);
    return exit_status;
}
