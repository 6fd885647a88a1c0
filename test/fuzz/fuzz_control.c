/* Control messages, on several connections to a real server. An input is a row of steps. */
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "daemon/log_sink.h"
#include "test/fuzz/fuzz.h"
#include "test/fuzz/server_thread.h"
#include "test/support/raw_client.h"

enum {
    MAX_STEPS = 16,
    PEERS = 4,
    /* The server's limits, which a few steps can reach. */
    MAX_CLIENTS = 3,
    MAX_CLIENT_QUEUES = 2,
    MAX_QUEUES = 3,
    MAX_ARENA_BYTES = 1 << 20,
    /* The recorder opens its files when it likes. A leak grows with every input. */
    SPARE_DESCRIPTORS = 8,
};

enum attachment {
    NOTHING,
    ARENA,
    UNSEALED_ARENA,
    READ_ONLY_ARENA,
    TWO_ARENAS,
    EVENTFD,
    ATTACHMENTS,
};

enum manner {
    AWAITS_REPLY,
    LEAVES_AT_ONCE,
    REFUSES_REPLY,
    MANNERS,
};

struct step {
    uint8_t peer, attachment, manner;
    uint8_t bytes; /* of the message, which is the request and then zeros */
    uint32_t unused;
    struct control_request request;
};

/* What the server has granted on one connection. */
static struct peer {
    int fd; /* 0 if there is none */
    bool greeted;
    bool watches; /* it holds no client's place, and gets no queue */
    uint64_t queues[MAX_CLIENT_QUEUES];
    unsigned queue_count;
} peers[PEERS];

/* The linker sends the server's log here, from any of its threads. */
static atomic_bool log_had_control;

/* NOLINTBEGIN(bugprone-reserved-identifier): --wrap chooses the name. */
void __wrap_log_sink_write(const struct log_message *message, bool to_journal);
void __wrap_log_sink_write(const struct log_message *message, bool to_journal)
{
    (void)to_journal;
    for (const char *at = message->text; *at; at++)
        if ((uint8_t)*at < ' ')
            log_had_control = true;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Seeds */

static struct step step_of(uint8_t peer, enum control_type type, uint64_t serial)
{
    struct step step = {.peer = peer, .bytes = sizeof step.request, .request = raw_request(type)};
    step.request.header.serial = serial;
    if (type == CONTROL_HELLO) {
        step.attachment = ARENA;
        step.request.arena_bytes = 1 << 16;
        strcpy(step.request.name, "gnb \"\xc3\xa9\"\n");
    }
    if (type == CONTROL_OPEN_QUEUE || type == CONTROL_RECORD)
        step.request.depth = 2;
    step.request.queue = type == CONTROL_CLOSE_QUEUE || type == CONTROL_RECORD;
    return step;
}

static void seed(void)
{
    const struct step one[] = {step_of(0, CONTROL_HELLO, 0), step_of(0, CONTROL_OPEN_QUEUE, 1),
                               step_of(0, CONTROL_STATUS, 2), step_of(0, CONTROL_CLOSE_QUEUE, 3)};
    const struct step three[] = {
        step_of(0, CONTROL_HELLO, 0),      step_of(1, CONTROL_HELLO, 0),
        step_of(2, CONTROL_HELLO, 0),      step_of(0, CONTROL_OPEN_QUEUE, 1),
        step_of(0, CONTROL_OPEN_QUEUE, 2), step_of(1, CONTROL_OPEN_QUEUE, 1)};
    struct step record[] = {step_of(0, CONTROL_HELLO, 0), step_of(0, CONTROL_RECORD, 1)};
    record[0].request.arena_bytes = 0;
    strcpy(record[0].request.name, "phyctl");
    fuzz_seed(one, sizeof *one);
    fuzz_seed(one, sizeof one);
    fuzz_seed(three, sizeof three);
    fuzz_seed(record, sizeof record);
}

/* Sending */

static int open_attachment(enum attachment attachment, uint64_t bytes)
{
    if (attachment == EVENTFD)
        return eventfd(0, EFD_CLOEXEC);
    if (attachment == UNSEALED_ARENA)
        return memfd_create("unsealed", MFD_CLOEXEC);
    int fd = control_sealed_memfd("arena", bytes <= MAX_ARENA_BYTES ? bytes : 0);
    if (attachment != READ_ONLY_ARENA)
        return fd;
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int read_only = open(path, O_RDONLY | O_CLOEXEC);
    close(fd);
    return read_only;
}

static void send_step(int fd, const struct step *step)
{
    uint8_t message[UINT8_MAX] = {0};
    memcpy(message, &step->request, sizeof step->request);
    struct control_fds fds = {0};
    unsigned count = (step->attachment != NOTHING) + (step->attachment == TWO_ARENAS);
    while (fds.count < count)
        fds.fds[fds.count++] = open_attachment(step->attachment, step->request.arena_bytes);
    assert_int_equal(control_send(fd, message, step->bytes, &fds), 0);
    control_close_fds(&fds);
}

/* The server closes its end last, so nothing of the client is left after this. */
static void await_hang_up(struct peer *peer)
{
    struct pollfd watched = {.fd = peer->fd};
    assert_int_equal(TEMP_FAILURE_RETRY(poll(&watched, 1, TEST_PATIENCE_MS)), 1);
    close(peer->fd);
    *peer = (struct peer){0};
}

/* The poll above would end at once if we had shut both directions ourselves. */
static void leave(struct peer *peer)
{
    shutdown(peer->fd, SHUT_WR);
    await_hang_up(peer);
}

/* Checking */

static unsigned count_greeted(bool with_watchers)
{
    unsigned count = 0;
    for (size_t i = 0; i < PEERS; i++)
        count += peers[i].greeted && (with_watchers || !peers[i].watches);
    return count;
}

static unsigned count_queues(void)
{
    unsigned count = 0;
    for (size_t i = 0; i < PEERS; i++)
        count += peers[i].queue_count;
    return count;
}

static uint64_t *find_queue(struct peer *peer, uint64_t serial)
{
    for (unsigned i = 0; i < peer->queue_count; i++)
        if (peer->queues[i] == serial)
            return &peer->queues[i];
    return NULL;
}

static bool has_sound_arena(const struct step *step)
{
    uint64_t bytes = step->request.arena_bytes;
    return bytes == 0 || (step->attachment == ARENA && bytes <= MAX_ARENA_BYTES &&
                          bytes % (uint64_t)sysconf(_SC_PAGESIZE) == 0);
}

static bool asks_to_watch(const struct control_request *hello)
{
    return hello->arena_bytes == 0 && (strncmp(hello->name, "phyctl", sizeof hello->name) == 0 ||
                                       strncmp(hello->name, "phyctl top", sizeof hello->name) == 0);
}

static bool deserves_grant(struct peer *peer, const struct step *step)
{
    static const struct control_request zero;
    const struct control_request *request = &step->request;
    if (request->header.version != CONTROL_VERSION || step->bytes != sizeof *request ||
        memcmp(request->reserved, zero.reserved, sizeof zero.reserved) != 0 ||
        peer->greeted == (request->header.type == CONTROL_HELLO))
        return false;
    switch (request->header.type) {
    case CONTROL_HELLO:
        return asks_to_watch(request) ||
               (count_greeted(false) < MAX_CLIENTS && has_sound_arena(step));
    case CONTROL_OPEN_QUEUE:
        return !peer->watches && request->depth >= 1 && request->depth <= QUEUE_MAX_DEPTH &&
               peer->queue_count < MAX_CLIENT_QUEUES && count_queues() < MAX_QUEUES;
    case CONTROL_CLOSE_QUEUE:
        return find_queue(peer, request->queue) != NULL;
    case CONTROL_RECORD:
        return request->record_mode <= PHYD_RECORD_ALL &&
               request->record_flags <= PHYD_RECORD_FLUSH;
    default:
        return request->header.type == CONTROL_STATUS;
    }
}

static void check_status(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    char *text = zeroed((size_t)size + 1);
    assert_int_equal(pread(fd, text, (size_t)size, 0), size);
    assert_printable(text, "\x7f");
    json_t *status = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    assert_int_equal(json_array_size(json_object_get(status, "clients")), count_greeted(true));
    json_decref(status);
    free(text);
}

static void take_grant(struct peer *peer, const struct control_request *request,
                       const struct control_fds *fds)
{
    unsigned type = request->header.type;
    assert_int_equal(fds->count,
                     type == CONTROL_OPEN_QUEUE ? CONTROL_MAX_FDS : type == CONTROL_STATUS);
    if (type == CONTROL_HELLO)
        *peer = (struct peer){.fd = peer->fd, .greeted = true, .watches = asks_to_watch(request)};
    if (type == CONTROL_STATUS)
        check_status(fds->fds[0]);
    if (type == CONTROL_OPEN_QUEUE)
        peer->queues[peer->queue_count++] = request->header.serial;
    if (type == CONTROL_CLOSE_QUEUE) {
        uint64_t *closed = find_queue(peer, request->queue);
        *closed = peer->queues[--peer->queue_count];
    }
}

/* True for a grant. */
static bool take_reply(struct peer *peer, const struct step *step)
{
    struct control_reply reply;
    struct control_fds fds;
    const struct control_header *header = &step->request.header;
    raw_await_readable(peer->fd);
    ssize_t bytes = control_receive(peer->fd, &reply, sizeof reply, &fds);
    if (step->bytes < sizeof *header || header->magic != CONTROL_MAGIC) {
        assert_int_equal(bytes, 0);
        await_hang_up(peer);
        return false;
    }
    assert_int_equal(bytes, sizeof reply);
    assert_int_equal(reply.header.type, header->type);
    assert_int_equal(reply.header.serial, header->serial);
    assert_non_null(memchr(reply.reason, '\0', sizeof reply.reason));
    assert_printable(reply.reason, "");
    if ((reply.error == 0) != deserves_grant(peer, step))
        fail_msg("type %u got the error %d: \"%s\"", header->type, reply.error, reply.reason);

    if (reply.error == 0)
        take_grant(peer, &step->request, &fds);
    else
        assert_true(reply.error > 0 && reply.reason[0] && fds.count == 0);
    control_close_fds(&fds);
    if (!peer->greeted)
        await_hang_up(peer);
    return reply.error == 0;
}

static bool take_step(struct step step)
{
    struct peer *peer = &peers[step.peer % PEERS];
    step.attachment %= ATTACHMENTS;
    step.manner %= MANNERS;
    if (!peer->fd)
        peer->fd = raw_connect(SERVER_THREAD_SOCKET);
    if (step.manner == REFUSES_REPLY)
        shutdown(peer->fd, SHUT_RD);
    send_step(peer->fd, &step);
    if (step.manner == AWAITS_REPLY)
        return take_reply(peer, &step);
    (step.manner == LEAVES_AT_ONCE ? leave : await_hang_up)(peer);
    return false;
}

static void start_server(void)
{
    struct config config = config_defaults();
    config.poll_us = 0;
    config.max_clients = MAX_CLIENTS;
    config.max_client_queues = MAX_CLIENT_QUEUES;
    config.max_queues = MAX_QUEUES;
    config.max_client_arena_mib = MAX_ARENA_BYTES / BYTES_PER_MIB;
    config.hello_timeout_ms = TEST_PATIENCE_MS;
    config.recorder_mib = config.index_mib = 1;
    server_thread_start(config);
}

static bool converse(struct fuzz_input input)
{
    static unsigned most_descriptors;
    if (!most_descriptors) {
        start_server();
        most_descriptors = open_descriptors(getpid()) + SPARE_DESCRIPTORS;
    }
    bool all_granted = true;
    for (unsigned i = 0; i < MAX_STEPS && input.size > 0; i++) {
        struct step step;
        fuzz_take(&input, &step, sizeof step);
        all_granted &= take_step(step);
    }
    for (size_t i = 0; i < PEERS; i++)
        if (peers[i].fd)
            leave(&peers[i]);
    assert_false(log_had_control);
    assert_true(open_descriptors(getpid()) <= most_descriptors);
    return all_granted;
}

const struct fuzz_reader fuzz_readers[] = {{"control", seed, converse, 150}};
const size_t fuzz_reader_count = COUNT_OF(fuzz_readers);
