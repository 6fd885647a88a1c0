#include "client/offload/keeper.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "client/lib/queue.h"
#include "client/lib/thread.h"
#include "proto/clock.h"

enum {
    /* Between looks for a first daemon, for the loss of an idle one, and for an order to stop. */
    LOOK_MS = 100,
    EXCHANGE_MS = 2000,
    /* A daemon that is too slow costs each try a whole timeout, so the tries grow rarer until it
     * has served for STEADY_MS. */
    SHORTEST_REST_MS = 10,
    LONGEST_REST_MS = 2000,
    STEADY_MS = 1000,
};

/* The gNB's thread has nothing else to do, and a sleep would add its wake-up to a full slot. It is
 * no longer, since a real-time thread may be spinning on the processor that the daemon needs. */
#define CALL_SPIN_NS (250 * NS_PER_US)

uint32_t keeper_generation(const struct keeper *keeper)
{
    return keeper->serving;
}

void keeper_report(struct keeper *keeper, enum port_fault fault)
{
    keeper->serving = 0;
    keeper->fault = fault;
    sem_post(&keeper->wake_up);
}

/* A report or a stop cuts it short. */
static void sleep_for(struct keeper *keeper, unsigned ms)
{
    struct timespec end = clock_timespec(clock_now_ns() + ms * NS_PER_MS);
    if (!keeper->stopping)
        sem_clockwait(&keeper->wake_up, CLOCK_MONOTONIC, &end);
}

static struct port *port_at(const struct keeper *keeper, unsigned index)
{
    return keeper->ports->places[index].port;
}

static void disconnect(struct keeper *keeper)
{
    phyd_close(keeper->connection);
    keeper->connection = NULL;
}

static int open_connection(struct keeper *keeper)
{
    const struct options *options = keeper->options;
    struct phyd_options wanted = {.socket = options->socket,
                                  .name = options->cell,
                                  .arena_bytes =
                                      (uint64_t)options->threads * PORT_BYTES +
                                      (uint64_t)options->shared_buffers * SHARED_BUFFER_BYTES,
                                  .timeout_ms = EXCHANGE_MS};
    int error = phyd_connect(&wanted, &keeper->connection);
    if (!error) {
        phyd_connection_state(keeper->connection, &keeper->generation);
        sharing_init(&keeper->sharing, keeper->connection, options->shared_buffers, keeper->log);
    }
    for (unsigned i = 0; !error && i < options->threads; i++) {
        struct port *port = port_at(keeper, i);
        port->sharing = &keeper->sharing;
        port->arena = phyd_arena(keeper->connection);
        phyd_arena_take(keeper->connection, PORT_BYTES, &port->region);
        error = phyd_queue_open(keeper->connection, PORT_DEPTH, &port->queue);
        if (!error && port->queue->spin_ns)
            port->queue->spin_ns = CALL_SPIN_NS;
    }
    if (error)
        disconnect(keeper);
    return error;
}

static bool has_same_daemon(const struct keeper *keeper)
{
    uint32_t generation;
    return phyd_connection_state(keeper->connection, &generation) == 0 &&
           generation == keeper->generation;
}

static const char *backend_name(const struct keeper *keeper)
{
    return phyd_backend_name(phyd_daemon_backend(keeper->connection));
}

static void serve(struct keeper *keeper)
{
    keeper->changed_ns = clock_now_ns();
    keeper->logged_error = 0;
    keeper->fault = PORT_OK;
    keeper->serving = keeper->generation;
}

static enum port_fault await_fault(struct keeper *keeper)
{
    while (!keeper->stopping && !keeper->fault && has_same_daemon(keeper))
        sleep_for(keeper, LOOK_MS);
    enum port_fault reported = keeper->fault;
    return reported ? reported : PORT_DAEMON_GONE;
}

static void take_queues(struct keeper *keeper)
{
    keeper->serving = 0;
    ports_wait_for_calls(keeper->ports);
    /* The reports' wake-ups would cut the next sleep short. */
    while (sem_trywait(&keeper->wake_up) == 0)
        continue;
}

static void log_fault(const struct keeper *keeper, enum port_fault fault)
{
    const char *meanwhile = keeper->options->fallback
                                ? "coding in this process until it is back"
                                : "the fallback is off, so every block fails until it is back";
    if (fault == PORT_TIMED_OUT)
        log_line(keeper->log, "phyd did not answer within %u us; %s", keeper->options->timeout_us,
                 meanwhile);
    else if (fault == PORT_DEVICE_FAULT)
        log_line(keeper->log, "phyd reports a device fault; %s", meanwhile);
    else
        log_line(keeper->log, "phyd has gone; %s", meanwhile);
}

/* However long they take. libphyd completes a dead daemon's jobs once it can no longer write. */
static void discard_late_results(struct keeper *keeper)
{
    for (unsigned i = 0; i < keeper->options->threads; i++) {
        struct port *port = port_at(keeper, i);
        struct phyd_completion late;
        while (port->outstanding && !keeper->stopping)
            if (phyd_wait(port->queue, &late, 1, LOOK_MS * NS_PER_MS) > 0)
                port->outstanding--;
    }
}

/* After a timeout and its late results. A daemon that is being killed also misses a timeout before
 * its socket closes, so only now can the two be told apart. */
static bool was_only_slow(struct keeper *keeper, uint64_t served_ns)
{
    if (!keeper->rest_ms || served_ns >= STEADY_MS * NS_PER_MS)
        keeper->rest_ms = SHORTEST_REST_MS;
    else
        keeper->rest_ms = min_unsigned(2 * keeper->rest_ms, LONGEST_REST_MS);
    if (has_same_daemon(keeper))
        sleep_for(keeper, keeper->rest_ms);
    if (has_same_daemon(keeper))
        return true;
    log_line(keeper->log, "phyd has gone, and was not just slow%s",
             keeper->options->fallback ? "" : "; the fallback is off");
    return false;
}

/* The absence has been logged. A daemon that is there and refuses is news, once. */
static void log_obstacle(struct keeper *keeper, int error)
{
    bool is_absent =
        error == -ENOENT || error == -ECONNREFUSED || error == -ENOTCONN || error == -ETIMEDOUT;
    if (error && !is_absent && error != keeper->logged_error)
        log_line(keeper->log, "%s", phyd_error());
    keeper->logged_error = error;
}

static bool find_first_daemon(struct keeper *keeper)
{
    sleep_for(keeper, LOOK_MS);
    if (!keeper->stopping)
        log_obstacle(keeper, open_connection(keeper));
    return keeper->connection != NULL;
}

static bool find_next_daemon(struct keeper *keeper)
{
    /* One that is stopping, or whose device has failed, says so before it hangs up. */
    if (has_same_daemon(keeper)) {
        sleep_for(keeper, SHORTEST_REST_MS);
        return false;
    }
    if (phyd_connection_wait(keeper->connection, LOOK_MS * NS_PER_MS) != 0) {
        log_obstacle(keeper, reconnector_obstacle(keeper->connection->reconnector));
        return false;
    }
    phyd_connection_state(keeper->connection, &keeper->generation);
    /* A queue reports the loss once before it moves, and no call should have to hear that. */
    for (unsigned i = 0; i < keeper->options->threads; i++) {
        struct phyd_completion none;
        if (phyd_poll(port_at(keeper, i)->queue, &none, 1) == -ENOTCONN)
            phyd_poll(port_at(keeper, i)->queue, &none, 1);
    }
    return has_same_daemon(keeper);
}

static void come_back(struct keeper *keeper, const char *remark)
{
    if (keeper->stopping)
        return;
    double away_seconds = (double)(clock_now_ns() - keeper->changed_ns) / NS_PER_SECOND;
    serve(keeper);
    log_line(keeper->log, "phyd is back after %.3f s, on its %s backend%s", away_seconds,
             backend_name(keeper), remark);
}

static void await_daemon(struct keeper *keeper, bool (*find)(struct keeper *))
{
    while (!keeper->stopping && !find(keeper))
        continue;
    keeper->rest_ms = 0;
    come_back(keeper, "");
}

static void outlast(struct keeper *keeper, enum port_fault fault)
{
    uint64_t served_ns = clock_now_ns() - keeper->changed_ns;
    keeper->changed_ns += served_ns;
    take_queues(keeper);
    log_fault(keeper, fault);
    discard_late_results(keeper);
    if (fault == PORT_TIMED_OUT && was_only_slow(keeper, served_ns))
        come_back(keeper, "; it was only slow");
    else
        await_daemon(keeper, find_next_daemon);
}

static void *run(void *argument)
{
    struct keeper *keeper = argument;
    if (!keeper->connection)
        await_daemon(keeper, find_first_daemon);
    for (;;) {
        enum port_fault fault = await_fault(keeper);
        if (keeper->stopping)
            return NULL;
        outlast(keeper, fault);
    }
}

static bool first_contact(struct keeper *keeper)
{
    keeper->logged_error = open_connection(keeper);
    keeper->changed_ns = clock_now_ns();
    if (keeper->connection) {
        log_line(keeper->log, "connected to phyd, on its %s backend", backend_name(keeper));
        serve(keeper);
        return true;
    }
    log_line(keeper->log, "%s; %s", phyd_error(),
             keeper->options->fallback ? "coding in this process until it is there"
                                       : "the fallback is off, so this can't start");
    return keeper->options->fallback;
}

static void let_go(struct keeper *keeper)
{
    take_queues(keeper);
    disconnect(keeper);
    sem_destroy(&keeper->wake_up);
}

bool keeper_start(struct keeper *keeper, const struct options *options, struct ports *ports,
                  struct log *log)
{
    keeper->options = options;
    keeper->ports = ports;
    keeper->log = log;
    keeper->stopping = false;
    keeper->rest_ms = 0;
    sem_init(&keeper->wake_up, false, 0);
    if (first_contact(keeper)) {
        int error = thread_start_in_background(&keeper->thread, "phyd-keeper", run, keeper);
        if (!error)
            return true;
        log_line(log, "can't start a thread: %s", strerror(error));
    }
    let_go(keeper);
    return false;
}

void keeper_stop(struct keeper *keeper)
{
    keeper->stopping = true;
    sem_post(&keeper->wake_up);
    pthread_join(keeper->thread, NULL);
    let_go(keeper);
}
