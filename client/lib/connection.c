#include "client/lib/connection.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/lib/epoch.h"
#include "client/lib/error.h"
#include "client/lib/queue.h"
#include "proto/clock.h"

enum {
    DEFAULT_TIMEOUT_MS = 5000,
    ARENA_ALIGNMENT = 64,
};

static_assert(sizeof(struct phyd_options) == 2 * sizeof(char *) + 48, "ABI");

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static int check_options(const struct phyd_options *options)
{
    static const struct phyd_options zero;
    struct phyd_options unknown = *options;
    unknown.flags &= ~(uint32_t)PHYD_NO_RECONNECT;
    if (memcmp(unknown.reserved, zero.reserved, sizeof zero.reserved) != 0)
        return error_set(-EINVAL, "phyd_options has an unknown flag, or reserved space that is not "
                                  "zero (start from {0})");
    if (options->arena_bytes > PTRDIFF_MAX / 2)
        return error_set(-EINVAL, "an arena of %" PRIu64 " bytes can't be mapped",
                         options->arena_bytes);
    return 0;
}

static const char *socket_path(const struct phyd_options *options)
{
    if (options->socket)
        return options->socket;
    const char *path = secure_getenv("PHYD_SOCKET");
    return path && *path ? path : CONTROL_DEFAULT_SOCKET;
}

/* A name that is too long is cut between two UTF-8 characters. */
static void copy_name(char field[CONTROL_NAME_BYTES], const char *name)
{
    size_t length = strnlen(name, CONTROL_NAME_BYTES - 1);
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    memcpy(field, name, length);
}

static int make_arena(struct phyd *connection)
{
    int fd = control_sealed_memfd("phyd-arena", connection->arena_bytes);
    if (fd < 0)
        return error_set(fd, "can't make an arena of %" PRIu64 " bytes: %s",
                         connection->arena_bytes, strerror(-fd));
    connection->arena_fd = fd;
    return 0;
}

static int map_arena(struct phyd *connection)
{
    void *arena = mmap(NULL, connection->arena_bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_POPULATE, connection->arena_fd, 0);
    if (arena == MAP_FAILED)
        return error_set(-errno, "can't map an arena of %" PRIu64 " bytes: %s",
                         connection->arena_bytes, strerror(errno));
    connection->arena = arena;
    return 0;
}

static void close_arena_fd(struct phyd *connection)
{
    if (connection->arena_fd >= 0)
        close(connection->arena_fd);
    connection->arena_fd = -1;
}

int connection_say_hello(const struct phyd *connection, struct link *link)
{
    struct exchange hello = {.request.arena_bytes = connection->arena_bytes,
                             .sent = {connection->arena_bytes > 0, {connection->arena_fd}}};
    memcpy(hello.request.name, connection->name, sizeof hello.request.name);
    int error = link_exchange(link, CONTROL_HELLO, &hello, 0);
    if (error)
        return error;
    /* A device, unlike a thread, outlasts its process for a moment. */
    if (link->terms.has_lifeline && hello.reply.backend != PHYD_BACKEND_CPU)
        lifeline_insist(&link->lifeline);
    return (uint8_t)hello.reply.backend;
}

static int open_first_link(struct phyd *connection, const struct phyd_options *options,
                           bool reconnects)
{
    int fd = link_dial(socket_path(options), options->socket != NULL, connection->timeout_ms);
    if (fd < 0)
        return fd;
    connection->link = link_create(fd, &(struct link_terms){.connection_epoch = &connection->epoch,
                                                            .epoch = EPOCH_FIRST,
                                                            .timeout_ms = connection->timeout_ms,
                                                            .cancel_fd = -1,
                                                            .has_lifeline = reconnects});
    if (!connection->link)
        return -ENOMEM;
    int backend = connection_say_hello(connection, connection->link);
    if (backend < 0)
        return backend;
    connection->backend = (enum phyd_backend)backend;
    return 0;
}

/* The arena gets its pages only after the daemon has agreed to its size. */
static int set_up(struct phyd *connection, const struct phyd_options *options)
{
    bool reconnects = !(options->flags & PHYD_NO_RECONNECT);
    int error = connection->arena_bytes ? make_arena(connection) : 0;
    if (!error)
        error = open_first_link(connection, options, reconnects);
    if (!error && connection->arena_bytes)
        error = map_arena(connection);
    if (error)
        return error;
    if (reconnects)
        return reconnector_start(connection, socket_path(options));
    close_arena_fd(connection);
    return 0;
}

int phyd_connect(const struct phyd_options *options, struct phyd **connection)
{
    *connection = NULL;
    int error = check_options(options);
    if (error)
        return error;
    struct phyd *self = malloc(sizeof *self);
    if (!self)
        return error_set(-ENOMEM, "out of memory");
    *self = (struct phyd){
        .epoch = EPOCH_FIRST,
        .pid = getpid(),
        .timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS,
        .arena_bytes = round_up(options->arena_bytes, (uint64_t)sysconf(_SC_PAGESIZE)),
        .arena_fd = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    copy_name(self->name, options->name ? options->name : program_invocation_short_name);
    error = set_up(self, options);
    if (error)
        phyd_close(self);
    else
        *connection = self;
    return error;
}

static void free_parts(struct phyd *connection)
{
    for (struct phyd_queue *queue = LIST_FIRST(&connection->queues), *next; queue; queue = next) {
        next = LIST_NEXT(queue, siblings);
        queue_free(queue);
    }
    if (connection->link)
        link_release(connection->link);
    if (connection->reconnector)
        reconnector_free(connection->reconnector);
    if (connection->arena)
        munmap(connection->arena, connection->arena_bytes);
    close_arena_fd(connection);
}

void phyd_close(struct phyd *connection)
{
    if (!connection)
        return;
    /* A child of fork() has no reconnector, and must not stop its parent's. */
    if (connection->reconnector && connection->pid == getpid())
        reconnector_stop(connection->reconnector);
    /* Only there can the lock be held: it was forked in the middle of a change, and can't free. */
    if (pthread_mutex_trylock(&connection->lock) != 0)
        return;
    pthread_mutex_unlock(&connection->lock);
    pthread_mutex_destroy(&connection->lock);
    free_parts(connection);
    free(connection);
}

struct link *connection_link(struct phyd *connection)
{
    pthread_mutex_lock(&connection->lock);
    struct link *link = link_retain(connection->link);
    pthread_mutex_unlock(&connection->lock);
    return link;
}

int phyd_connection_state(const struct phyd *connection, uint32_t *generation)
{
    uint32_t epoch = connection->epoch;
    if (generation)
        *generation = epoch_generation(epoch);
    return epoch_is_outage(epoch) ? -ENOTCONN : 0;
}

int phyd_connection_wait(struct phyd *connection, int64_t timeout_ns)
{
    if (connection->reconnector)
        return reconnector_wait(connection->reconnector, timeout_ns);
    return epoch_is_outage(connection->epoch) ? error_set(-ENOTCONN, LINK_LOSS_SENTENCE) : 0;
}

void *phyd_arena(const struct phyd *connection)
{
    return connection->arena;
}

uint64_t phyd_arena_bytes(const struct phyd *connection)
{
    return connection->arena_bytes;
}

void *phyd_arena_take(struct phyd *connection, uint64_t bytes, struct phyd_span *span)
{
    uint64_t offset = connection->arena_taken;
    do {
        if (!connection->arena || bytes > connection->arena_bytes - offset)
            return NULL;
    } while (!atomic_compare_exchange_weak(&connection->arena_taken, &offset,
                                           offset + round_up(bytes, ARENA_ALIGNMENT)));
    *span = (struct phyd_span){offset, bytes};
    return connection->arena + offset;
}

enum phyd_backend phyd_daemon_backend(const struct phyd *connection)
{
    return connection->backend;
}

static int ask_daemon(struct phyd *connection, enum control_type type, struct exchange *exchange,
                      unsigned expected_fds)
{
    struct link *link = connection_link(connection);
    int error = link_exchange(link, type, exchange, expected_fds);
    link_release(link);
    return error;
}

static char *read_text(int fd)
{
    struct stat file;
    char *text = fstat(fd, &file) == 0 ? calloc((size_t)file.st_size + 1, 1) : NULL;
    if (text && pread(fd, text, (size_t)file.st_size, 0) != file.st_size) {
        free(text);
        return NULL;
    }
    return text;
}

int phyd_daemon_status(struct phyd *connection, char **json)
{
    *json = NULL;
    struct exchange status = {0};
    int error = ask_daemon(connection, CONTROL_STATUS, &status, 1);
    if (error)
        return error;
    *json = read_text(status.received.fds[0]);
    control_close_fds(&status.received);
    return *json ? 0 : error_set(-ENOMEM, "no memory for phyd's status");
}

int phyd_daemon_record(struct phyd *connection, enum phyd_record_mode mode, unsigned flags)
{
    struct exchange record = {.request = {.record_mode = mode, .record_flags = flags}};
    return ask_daemon(connection, CONTROL_RECORD, &record, 0);
}

uint64_t phyd_now_ns(void)
{
    return clock_now_ns();
}
