#include "client/lib/reconnector.h"

#include <limits.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/lib/epoch.h"
#include "client/lib/error.h"
#include "client/lib/queue.h"
#include "client/lib/thread.h"
#include "client/lib/timeout.h"
#include "proto/descriptors.h"

enum {
    FIRST_PAUSE_MS = 2,
    /* Trying an absent daemon costs nothing. One that refuses logs each try, and may pin the arena.
     */
    LONGEST_PAUSE_IF_ABSENT_MS = 100,
    LONGEST_PAUSE_IF_REFUSED_MS = 2000,
    /* Under socket activation a hello waits for the daemon's whole start. Each one that we gave up
     * on would still be served then, ahead of the one that counts. */
    LEAST_HELLO_TIMEOUT_MS = 30000,
    /* Nothing interrupts connect(), and phyd_close() must not wait for it. */
    DIAL_TIMEOUT_MS = 1,
};

struct reconnector {
    struct phyd *connection;
    char *path; /* absolute */
    pthread_t thread;
    sem_t started;
    int stop_fd; /* an eventfd that is never read */
    int tidy_fd;
    pthread_mutex_t obstacle_lock;
    char obstacle[ERROR_BYTES]; /* why the outage lasts */
    int obstacle_error;
};

static void set_obstacle(struct reconnector *self, int error, const char *sentence)
{
    pthread_mutex_lock(&self->obstacle_lock);
    snprintf(self->obstacle, sizeof self->obstacle, "%s", sentence);
    self->obstacle_error = error;
    pthread_mutex_unlock(&self->obstacle_lock);
}

static void for_each_queue(struct phyd *connection, void (*visit)(struct phyd_queue *))
{
    struct phyd_queue *queue;
    LIST_FOREACH (queue, &connection->queues, siblings)
        visit(queue);
}

/* False if the thread is to stop. */
static bool await_loss(struct reconnector *self)
{
    struct phyd *connection = self->connection;
    while (!link_is_lost(connection->link)) {
        int readable_fd = link_watch(connection->link, self->stop_fd, self->tidy_fd, UINT64_MAX);
        if (readable_fd == self->stop_fd)
            return false;
        if (readable_fd == self->tidy_fd) {
            eventfd_read(self->tidy_fd, &(eventfd_t){0});
            pthread_mutex_lock(&connection->lock);
            for_each_queue(connection, queue_tidy);
            pthread_mutex_unlock(&connection->lock);
        }
    }
    return true;
}

/* No new daemon gets the arena while the old one may write to it. False if the thread is to stop.
 */
static bool outlive_daemon(struct reconnector *self)
{
    struct phyd *connection = self->connection;
    if (!lifeline_await_end(&connection->link->lifeline, self->stop_fd))
        return false;
    pthread_mutex_lock(&connection->lock);
    for_each_queue(connection, queue_wake);
    for_each_queue(connection, queue_withdraw);
    pthread_mutex_unlock(&connection->lock);
    return true;
}

static int prepare_queues(struct phyd *connection, struct link *link)
{
    struct phyd_queue *queue;
    LIST_FOREACH (queue, &connection->queues, siblings) {
        int error = queue_prepare(queue, link);
        if (error) {
            for_each_queue(connection, queue_withdraw);
            return error;
        }
    }
    return 0;
}

/* The offers come first, so that whoever sees the new epoch finds one. */
static void begin_epoch(struct phyd *connection, struct link *link, enum phyd_backend backend)
{
    link_release(connection->link);
    connection->link = link_retain(link);
    connection->backend = backend;
    for_each_queue(connection, queue_offer);
    connection->epoch = link->terms.epoch;
    for_each_queue(connection, queue_wake);
    syscall(SYS_futex, &connection->epoch, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Every queue moves to the new daemon, or none does. */
static int move_to(struct reconnector *self, struct link *link)
{
    struct phyd *connection = self->connection;
    int backend = connection_say_hello(connection, link);
    if (backend < 0)
        return backend;
    link->terms.timeout_ms = connection->timeout_ms;
    pthread_mutex_lock(&connection->lock);
    int error = prepare_queues(connection, link);
    if (!error) {
        set_obstacle(self, -ENOTCONN, LINK_LOSS_SENTENCE);
        begin_epoch(connection, link, (enum phyd_backend)backend);
    }
    pthread_mutex_unlock(&connection->lock);
    return error;
}

/* Takes the socket. */
static int try_daemon(struct reconnector *self, int socket_fd)
{
    struct link_terms terms = self->connection->link->terms;
    terms.epoch = epoch_of_service(self->connection->epoch);
    terms.cancel_fd = self->stop_fd;
    if (terms.timeout_ms < LEAST_HELLO_TIMEOUT_MS)
        terms.timeout_ms = LEAST_HELLO_TIMEOUT_MS;
    struct link *link = link_create(socket_fd, &terms);
    if (!link)
        return -ENOMEM;
    int error = move_to(self, link);
    /* A child forked meanwhile has a copy of the socket, and would keep our place in the daemon. */
    if (error)
        shutdown(link->fd, SHUT_RDWR);
    link_release(link);
    return error;
}

/* False if the thread is to stop. */
static bool reconnect(struct reconnector *self)
{
    for (unsigned pause_ms = FIRST_PAUSE_MS;; pause_ms *= 2) {
        int socket_fd = link_dial_at_any_depth(self->path, DIAL_TIMEOUT_MS);
        int error = socket_fd < 0 ? socket_fd : try_daemon(self, socket_fd);
        if (!error)
            return true;
        set_obstacle(self, error, phyd_error());
        unsigned longest_ms =
            socket_fd < 0 ? LONGEST_PAUSE_IF_ABSENT_MS : LONGEST_PAUSE_IF_REFUSED_MS;
        if (pause_ms > longest_ms)
            pause_ms = longest_ms;
        if (await_readable(-1, self->stop_fd, clock_now_ns() + pause_ms * NS_PER_MS) == -ECANCELED)
            return false;
    }
}

/* Only this thread changes connection->link, so it reads that without the lock. */
static void *run(void *argument)
{
    struct reconnector *self = argument;
    sem_post(&self->started);
    while (await_loss(self) && outlive_daemon(self) && reconnect(self))
        continue;
    return NULL;
}

/* The program may change its folder later. NULL, with errno set, on failure. */
static char *absolute_path(const char *path)
{
    if (path[0] == '/')
        return strdup(path);
    char *absolute, *folder = getcwd(NULL, 0);
    if (!folder || asprintf(&absolute, "%s/%s", folder, path) < 0)
        absolute = NULL;
    free(folder);
    return absolute;
}

/* Returns 0 or a positive errno. */
static int set_up(struct reconnector *self, const char *path)
{
    if (!(self->path = absolute_path(path)) ||
        (self->stop_fd = descriptor_above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) < 0 ||
        (self->tidy_fd = descriptor_above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) < 0)
        return errno;
    /* What another thread printed to it before it was moved is no order to stop. */
    eventfd_read(self->stop_fd, &(eventfd_t){0});
    sem_init(&self->started, false, 0);
    int error = thread_start_in_background(&self->thread, "phyd-reconnect", run, self);
    /* The caller may fork next, and under a sanitizer a thread holds locks while it starts. */
    if (!error)
        TEMP_FAILURE_RETRY(sem_wait(&self->started));
    return error;
}

int reconnector_start(struct phyd *connection, const char *path)
{
    struct reconnector *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory");
    *self = (struct reconnector){
        .connection = connection,
        .stop_fd = -1,
        .tidy_fd = -1,
        .obstacle_lock = PTHREAD_MUTEX_INITIALIZER,
        .obstacle = LINK_LOSS_SENTENCE,
        .obstacle_error = -ENOTCONN,
    };
    int error = set_up(self, path);
    if (error) {
        reconnector_free(self);
        return error_set(-error,
                         "can't start the thread that reconnects: %s (raise the process's "
                         "limits, or set PHYD_NO_RECONNECT)",
                         strerror(error));
    }
    connection->reconnector = self;
    return 0;
}

void reconnector_stop(struct reconnector *reconnector)
{
    eventfd_write(reconnector->stop_fd, 1);
    pthread_join(reconnector->thread, NULL);
}

void reconnector_free(struct reconnector *reconnector)
{
    if (reconnector->stop_fd >= 0)
        close(reconnector->stop_fd);
    if (reconnector->tidy_fd >= 0)
        close(reconnector->tidy_fd);
    free(reconnector->path);
    free(reconnector);
}

void reconnector_ask_to_tidy(struct reconnector *reconnector)
{
    eventfd_write(reconnector->tidy_fd, 1);
}

int reconnector_obstacle(struct reconnector *reconnector)
{
    pthread_mutex_lock(&reconnector->obstacle_lock);
    int error = error_set(reconnector->obstacle_error, "%s", reconnector->obstacle);
    pthread_mutex_unlock(&reconnector->obstacle_lock);
    return error;
}

int reconnector_wait(struct reconnector *reconnector, int64_t timeout_ns)
{
    _Atomic uint32_t *epoch = &reconnector->connection->epoch;
    uint64_t limit_ns = timeout_ns < 0 ? UINT64_MAX : (uint64_t)timeout_ns;
    uint64_t start_ns = clock_now_ns();
    for (uint32_t seen; epoch_is_outage(seen = *epoch);) {
        uint64_t waited_ns = clock_now_ns() - start_ns;
        if (waited_ns >= limit_ns) {
            reconnector_obstacle(reconnector);
            return -ETIMEDOUT;
        }
        struct timespec timeout = timeout_of(limit_ns - waited_ns);
        syscall(SYS_futex, epoch, FUTEX_WAIT_PRIVATE, seen, &timeout, NULL, 0);
    }
    return 0;
}
