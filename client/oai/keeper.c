#include "client/oai/keeper.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/thread.h"
#include "client/oai/lanes.h"
#include "client/oai/log.h"
#include "proto/clock.h"
#include "proto/descriptors.h"

enum {
    RETRY_MS = 100,
    EXCHANGE_MS = 2000,
    /* A daemon that is too slow costs each try a whole timeout, so the tries grow rarer until it
     * has served for STEADY_MS. */
    SHORTEST_REST_MS = 10,
    LONGEST_REST_MS = 2000,
    STEADY_MS = 1000,
};

static struct {
    const struct options *options;
    pthread_t thread;
    int wake_fd;
    _Atomic bool stopping;
    _Atomic uint32_t serving; /* the connection's number, or 0 */
    _Atomic enum offload_fault fault;

    struct phyd *connection;
    uint32_t connections;
    int logged_error;
    int rest_ms;
    uint64_t changed_ns;
} keeper;

uint32_t keeper_connection(void)
{
    return keeper.serving;
}

void keeper_report(enum offload_fault fault)
{
    keeper.serving = 0;
    keeper.fault = fault;
    eventfd_write(keeper.wake_fd, 1);
}

/* Until `fd` is readable, the keeper is woken, or the time is up. */
static void sleep_on(int fd, int timeout_ms)
{
    struct pollfd watched[] = {{keeper.wake_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    eventfd_t ignored;
    if (poll(watched, 2, timeout_ms) > 0 && !keeper.stopping)
        eventfd_read(keeper.wake_fd, &ignored);
}

static void disconnect(void)
{
    phyd_close(keeper.connection);
    keeper.connection = NULL;
}

/* Each connection has an arena of its own, which nothing from an earlier one can reach. So
 * libphyd must not reconnect, and it reports a loss without waiting for the daemon's last write. */
static int open_connection(void)
{
    const struct options *options = keeper.options;
    struct phyd_options wanted = {.socket = options->socket,
                                  .name = options->cell,
                                  .arena_bytes = (uint64_t)options->threads * PORT_BYTES,
                                  .timeout_ms = EXCHANGE_MS,
                                  .flags = PHYD_NO_RECONNECT};
    int error = phyd_connect(&wanted, &keeper.connection);
    for (unsigned i = 0; !error && i < options->threads; i++) {
        struct port *port = &lanes_at(i)->port;
        port->arena = phyd_arena(keeper.connection);
        port->outstanding = 0;
        phyd_arena_take(keeper.connection, PORT_BYTES, &port->region);
        error = phyd_queue_open(keeper.connection, PORT_DEPTH, &port->queue);
    }
    if (error) {
        disconnect();
        return error;
    }
    keeper.connections++;
    keeper.rest_ms = 0;
    return 0;
}

static const char *meanwhile(void)
{
    return keeper.options->fallback ? "coding in this process until it is back"
                                    : "the fallback is off, so every block fails until it is back";
}

static bool means_absent(int error)
{
    return error == -ENOENT || error == -ECONNREFUSED || error == -ENOTCONN || error == -ETIMEDOUT;
}

/* The absence has been logged. A daemon that is there and refuses is news, once. */
static bool reconnect(void)
{
    int error = open_connection();
    if (error && !means_absent(error) && error != keeper.logged_error)
        log_line("%s", phyd_error());
    keeper.logged_error = error;
    return !error;
}

static const char *backend_name(void)
{
    return phyd_backend_name(phyd_daemon_backend(keeper.connection));
}

static void serve(void)
{
    keeper.changed_ns = clock_now_ns();
    keeper.fault = OFFLOAD_OK;
    keeper.serving = keeper.connections;
}

/* A queue's descriptor wakes when the daemon dies. A queue for that alone would count against the
 * daemon's limit, so the keeper shares that of the last lane, which calls take least often. */
static unsigned watched_lane(void)
{
    return keeper.options->threads - 1;
}

static struct phyd_queue *watched_queue(void)
{
    return lanes_at(watched_lane())->port.queue;
}

/* A call that reported no fault has left the queue empty, so its only news can be a loss. */
static enum offload_fault look_for_fault(void)
{
    lanes_wait_for(watched_lane());
    enum offload_fault fault = keeper.fault;
    if (!fault && phyd_queue_arm(watched_queue()))
        fault = OFFLOAD_DAEMON_GONE;
    lanes_give_back(watched_lane());
    return fault;
}

/* OFFLOAD_OK when the keeper is to stop. */
static enum offload_fault await_fault(void)
{
    while (!keeper.stopping) {
        enum offload_fault fault = look_for_fault();
        if (fault)
            return fault;
        uint64_t next_look_ns = clock_now_ns() + RETRY_MS * NS_PER_MS;
        sleep_on(phyd_queue_fd(watched_queue()), -1);
        /* The lane's own completions wake it too, and each look may delay a call. */
        if (!keeper.fault && clock_now_ns() < next_look_ns)
            sleep_on(-1, RETRY_MS);
    }
    return OFFLOAD_OK;
}

static void take_ports(void)
{
    keeper.serving = 0;
    lanes_wait_for_calls();
}

static void log_fault(enum offload_fault fault)
{
    if (fault == OFFLOAD_TIMED_OUT)
        log_line("phyd did not answer within %u us; %s", keeper.options->timeout_us, meanwhile());
    else if (fault == OFFLOAD_DEVICE_FAULT)
        log_line("phyd reports a device fault; %s", meanwhile());
    else
        log_line("phyd has gone; %s", meanwhile());
}

/* Throws the late results away, however long they take. False if the keeper stops first. */
static bool drain(struct port *port)
{
    while (port->outstanding && !keeper.stopping) {
        struct phyd_completion late;
        if (phyd_poll(port->queue, &late, 1) > 0)
            port->outstanding--;
        else if (phyd_queue_arm(port->queue) == 0)
            sleep_on(phyd_queue_fd(port->queue), -1);
    }
    return !port->outstanding;
}

/* True if the daemon has caught up, and the connection is good for more. */
static bool outlast_stall(uint64_t served_ns)
{
    for (unsigned i = 0; i < keeper.options->threads; i++)
        if (!drain(&lanes_at(i)->port))
            return false;
    if (!keeper.rest_ms || served_ns >= STEADY_MS * NS_PER_MS)
        keeper.rest_ms = SHORTEST_REST_MS;
    else
        keeper.rest_ms = (int)min_unsigned(2 * (unsigned)keeper.rest_ms, LONGEST_REST_MS);
    sleep_on(-1, keeper.rest_ms);
    return !phyd_queue_arm(watched_queue());
}

static void withdraw(enum offload_fault fault)
{
    uint64_t served_ns = clock_now_ns() - keeper.changed_ns;
    keeper.changed_ns += served_ns;
    take_ports();
    log_fault(fault);
    /* The reports' wake-ups would cut the next sleep short. */
    sleep_on(-1, 0);
    if (fault == OFFLOAD_TIMED_OUT && outlast_stall(served_ns))
        return;
    /* A daemon that is being killed misses a timeout before its socket closes. */
    if (fault == OFFLOAD_TIMED_OUT && !keeper.stopping)
        log_line("phyd has gone, and was not just slow%s",
                 keeper.options->fallback ? "" : "; the fallback is off");
    disconnect();
}

static void come_back(void)
{
    bool was_only_slow = keeper.connection != NULL;
    while (!keeper.connection && !keeper.stopping) {
        sleep_on(-1, RETRY_MS);
        if (!keeper.stopping)
            reconnect();
    }
    if (keeper.stopping)
        return;
    double away_seconds = (double)(clock_now_ns() - keeper.changed_ns) / NS_PER_SECOND;
    serve();
    log_line("phyd is back after %.3f s, on its %s backend%s", away_seconds, backend_name(),
             was_only_slow ? "; it was only slow" : "");
}

static void *run(void *nothing)
{
    while (!keeper.stopping) {
        enum offload_fault fault = keeper.connection ? await_fault() : OFFLOAD_OK;
        if (fault)
            withdraw(fault);
        come_back();
    }
    return nothing;
}

static bool first_contact(void)
{
    keeper.logged_error = open_connection();
    keeper.changed_ns = clock_now_ns();
    if (keeper.connection) {
        log_line("connected to phyd, on its %s backend", backend_name());
        serve();
        return true;
    }
    log_line("%s; %s", phyd_error(),
             keeper.options->fallback ? "coding in this process until it is there"
                                      : "the fallback is off, so this can't start");
    return keeper.options->fallback;
}

static void let_go(void)
{
    take_ports();
    disconnect();
    close(keeper.wake_fd);
}

bool keeper_start(const struct options *options)
{
    keeper.options = options;
    keeper.stopping = false;
    keeper.wake_fd = descriptor_above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (keeper.wake_fd < 0) {
        log_line("can't make an eventfd: %s", strerror(errno));
        return false;
    }
    if (first_contact()) {
        int error = thread_start_in_background(&keeper.thread, "phyd-keeper", run, NULL);
        if (!error)
            return true;
        log_line("can't start a thread: %s", strerror(error));
    }
    let_go();
    return false;
}

void keeper_stop(void)
{
    keeper.stopping = true;
    eventfd_write(keeper.wake_fd, 1);
    pthread_join(keeper.thread, NULL);
    let_go();
}
