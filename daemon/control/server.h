/* The control plane: one libev loop that accepts clients and answers their requests. */
#ifndef DAEMON_CONTROL_SERVER_H
#define DAEMON_CONTROL_SERVER_H

#include <ev.h>
#include <signal.h>

#include "daemon/config.h"
#include "daemon/control/admission.h"
#include "daemon/control/arena.h"
#include "daemon/control/client_log.h"
#include "daemon/control/incidents.h"
#include "daemon/control/linger.h"
#include "daemon/control/listener.h"
#include "daemon/dispatcher.h"
#include "daemon/fft_sizes.h"
#include "daemon/recorder/recorder.h"
#include "daemon/service/drain.h"
#include "daemon/service/reload.h"
#include "daemon/service/watchdog.h"

struct server {
    struct config *config;
    struct backend *backend;
    struct dispatcher *dispatcher;
    struct arena_keeper *arenas;
    struct recorder *recorder;
    unsigned flushes; /* that the recorder has not finished */
    struct ev_loop *loop;
    struct mailbox inbox;         /* from the dispatcher, the arena keeper and the recorder */
    TAILQ_HEAD(, client) clients; /* oldest first */
    struct unplanned_sizes unplanned;
    unsigned client_places; /* how many clients the dispatcher has set memory aside for */
    uint64_t last_client_id;
    uint64_t started_ns;
    bool stopping;

    /* For the status, beside admission_usage(). */
    struct incidents incidents;
    struct reloads reloads;

    struct client_log client_log;
    struct drain drain;
    struct watchdog watchdog;
    struct linger_guard linger_guard;
    struct listener listener;
    ev_io listener_watcher, inbox_watcher;
    ev_signal term_watcher, interrupt_watcher, hangup_watcher;
    ev_timer accept_pause, detach_timer;
};

/* Serves until SIGTERM or SIGINT, and returns the exit status. After a device fault it ends the
 * process instead. The caller has blocked those and SIGHUP. `folder_fd` is from folder_open(). */
int server_run(struct config *config, struct backend *backend, int folder_fd);

/* Tells the service manager that we serve, and how well. */
void server_report_ready(const struct server *server);

/* Ends the loop if it is stopping and has nothing left to wait for. */
void server_stop_if_done(struct server *server);

/* Called by a client once it is off the list, with its arena if it had one. */
void server_client_gone(struct server *server, struct arena *arena);

#endif
