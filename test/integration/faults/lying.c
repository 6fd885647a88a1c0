/* Clients whose jobs and requests are not what they claim to be. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"

enum {
    SIZE_SEALS = F_SEAL_SHRINK | F_SEAL_GROW,
    HUGE_PAGE_BYTES = 2 << 20,
    ALIGNMENT = 64, /* so that no offset is refused for a lesser reason */
};

/* Offsets */

static void expect_invalid_span(struct raw_client *client, struct phyd_job *job,
                                struct phyd_span *span, enum phyd_field field)
{
    const struct phyd_span usual = *span;
    const uint64_t end = client->arena_bytes, half = UINT64_C(1) << 63;
    const uint64_t wrap = -(uint64_t)ALIGNMENT;
    const struct phyd_span lies[] = {
        {wrap, usual.bytes + ALIGNMENT},                   /* the sum is small */
        {usual.offset, -usual.offset},                     /* it is zero */
        {usual.offset + half, usual.bytes + half},         /* it is as before */
        {usual.offset + (UINT64_C(1) << 32), usual.bytes}, /* so it is in 32 bits */
        {usual.offset, usual.bytes + (UINT64_C(1) << 32)},
        {usual.offset, end - usual.offset + 1},
        {end, usual.bytes},
        {wrap, UINT64_MAX},
    };
    for (size_t i = 0; usual.bytes && i < COUNT_OF(lies); i++) {
        *span = lies[i];
        struct phyd_completion done = raw_call(client, *job);
        assert_int_equal(done.status, PHYD_INVALID);
        assert_string_equal(phyd_field_name(done.field), phyd_field_name(field));
    }
    *span = usual;
}

static void lie_about_own_spans(struct raw_client *client, struct phyd_job *job)
{
    if (job->kind == PHYD_LDPC_DECODE || job->kind == PHYD_LDPC_DECODE_BLOCK) {
        expect_invalid_span(client, job, &job->ldpc.block_results, PHYD_FIELD_BLOCK_RESULTS);
        expect_invalid_span(client, job, &job->ldpc.soft_in, PHYD_FIELD_SOFT_IN);
        expect_invalid_span(client, job, &job->ldpc.soft_out, PHYD_FIELD_SOFT_OUT);
    } else if (job->kind == PHYD_CONVOLVE) {
        expect_invalid_span(client, job, &job->convolve.progress, PHYD_FIELD_PROGRESS);
        expect_invalid_span(client, job, &job->convolve.filter, PHYD_FIELD_FILTER);
    } else if (job->kind == PHYD_WAVE) {
        expect_invalid_span(client, job, &job->wave.progress, PHYD_FIELD_PROGRESS);
        expect_invalid_span(client, job, &job->wave.field, PHYD_FIELD_WAVE_FIELD);
        expect_invalid_span(client, job, &job->wave.source, PHYD_FIELD_SOURCE);
        expect_invalid_span(client, job, &job->wave.receiver_cells, PHYD_FIELD_RECEIVERS);
    }
}

void offsets_overflow(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(COURSE_MOST_JOBS);
    struct course_run run;
    course_begin(&run, stage.course, client.arena);
    for (struct phyd_job *job = run.jobs; job < run.jobs + stage.course->count; job++) {
        expect_invalid_span(&client, job, &job->input, PHYD_FIELD_INPUT);
        expect_invalid_span(&client, job, &job->output, PHYD_FIELD_OUTPUT);
        lie_about_own_spans(&client, job);
    }
    assert_memory_equal(client.arena + WORKLOAD_BYTES, stage.course->before + WORKLOAD_BYTES,
                        stage.course->bytes - WORKLOAD_BYTES);
    stage_leave(&client);
}

/* Descriptors */

static int reopened(int fd, int flags)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int other = open(path, flags | O_CLOEXEC);
    assert_return_code(other, errno);
    close(fd);
    return other;
}

static void offer_bad_memfds(void)
{
    const uint64_t bytes = WORKLOAD_BYTES;
    const struct {
        uint64_t size, claimed;
        int seals, error;
        const char *reason;
    } cases[] = {
        {bytes, bytes, 0, EINVAL, "is not sealed"},
        {bytes, bytes, F_SEAL_GROW | F_SEAL_SEAL, EINVAL, "is not sealed"},
        {bytes, bytes, F_SEAL_SHRINK, EINVAL, "is not sealed"},
        {bytes, 2 * bytes, SIZE_SEALS, EINVAL, "not of the size"},
        {0, bytes, SIZE_SEALS, EINVAL, "not of the size"},
        {bytes + 1, bytes + 1, SIZE_SEALS, EINVAL, "whole number of pages"},
        {bytes, bytes, SIZE_SEALS | F_SEAL_WRITE, EPERM, "can't attach"},
        {bytes, bytes, SIZE_SEALS | F_SEAL_FUTURE_WRITE, EPERM, "can't attach"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        raw_expect_refused_hello(phyd->socket, raw_memfd(0, cases[i].size, cases[i].seals),
                                 cases[i].claimed, cases[i].error, cases[i].reason);
    raw_expect_refused_hello(phyd->socket, reopened(raw_memfd(0, bytes, SIZE_SEALS), O_RDONLY),
                             bytes, EACCES, "can't attach");
    raw_expect_refused_hello(phyd->socket, reopened(raw_memfd(0, bytes, SIZE_SEALS), O_PATH), bytes,
                             EINVAL, "is not a memfd");
    int huge_fd = raw_memfd(MFD_HUGETLB, HUGE_PAGE_BYTES, SIZE_SEALS);
    if (huge_fd >= 0)
        raw_expect_refused_hello(phyd->socket, huge_fd, HUGE_PAGE_BYTES, EINVAL, "MFD_HUGETLB");
}

void arenas_are_unsealed_or_wrong(void **state)
{
    (void)state;
    offer_bad_memfds();
    int pipe_fds[2];
    assert_return_code(pipe2(pipe_fds, O_CLOEXEC), errno);
    const int others[] = {pipe_fds[0], pipe_fds[1], eventfd(0, EFD_CLOEXEC),
                          open(phyd->folder, O_RDONLY | O_CLOEXEC),
                          open(phyd->config_path, O_RDWR | O_CLOEXEC)};
    /* A file in a tmpfs has seals, though not ours. */
    for (size_t i = 0; i < COUNT_OF(others); i++)
        raw_expect_refused_hello(phyd->socket, others[i], WORKLOAD_BYTES, EINVAL,
                                 "the arena is not");
    raw_expect_refused_hello(phyd->socket, -1, WORKLOAD_BYTES, EINVAL, "did not arrive");

    /* The connection itself, which the daemon must not keep open. */
    int socket_fd = raw_connect(phyd->socket);
    assert_refused(raw_hello(socket_fd, dup(socket_fd), WORKLOAD_BYTES), EINVAL, "is not a memfd");
    raw_await_hang_up(socket_fd);
}

/* Requests */

/* With descriptors that nobody asked for. */
static struct control_reply ask(int socket_fd, struct control_request request)
{
    struct control_fds fds = {0};
    while (fds.count < CONTROL_MAX_FDS)
        fds.fds[fds.count++] = raw_memfd(0, WORKLOAD_BYTES, SIZE_SEALS);
    struct control_reply reply = raw_exchange(socket_fd, &request, &fds);
    control_close_fds(&fds);
    return reply;
}

/* `request` is cut or padded with zeros to `bytes`. */
static struct control_reply ask_with_length(int socket_fd, struct control_request request,
                                            size_t bytes)
{
    struct control_request padded[4] = {request};
    assert_int_equal(control_send(socket_fd, padded, bytes, NULL), 0);
    struct control_reply reply = raw_receive(socket_fd, &(struct control_fds){0});
    assert_int_equal(reply.header.serial, request.header.serial);
    return reply;
}

static void begin_badly(void)
{
    int socket_fd = raw_connect(phyd->socket);
    assert_refused(ask(socket_fd, raw_request(CONTROL_STATUS)), EPROTO, "a hello must come first");
    raw_await_hang_up(socket_fd);

    struct control_request hello = raw_request(CONTROL_HELLO);
    hello.arena_bytes = WORKLOAD_BYTES;
    socket_fd = raw_connect(phyd->socket);
    assert_refused(ask(socket_fd, hello), EINVAL, "exactly one descriptor");
    raw_await_hang_up(socket_fd);

    /* Less than a header, and a message with no magic, get no reply. */
    static const char text[sizeof hello] = "status\n";
    const struct iovec strangers[] = {{&hello, sizeof hello.header - 1},
                                      {(void *)text, sizeof text}};
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        socket_fd = raw_connect(phyd->socket);
        assert_int_equal(control_send(socket_fd, strangers[i].iov_base, strangers[i].iov_len, NULL),
                         0);
        raw_await_readable(socket_fd);
        assert_int_equal(recv(socket_fd, &(char){0}, 1, 0), 0);
        close(socket_fd);
    }
}

void requests_are_malformed_and_bring_descriptors(void **state)
{
    (void)state;
    begin_badly();
    struct raw_client client = stage_enter(COURSE_MOST_JOBS);
    int fd = client.socket_fd;
    struct control_request status = raw_request(CONTROL_STATUS);
    assert_int_equal(ask(fd, status).error, 0);
    assert_refused(ask(fd, raw_request(CONTROL_HELLO)), EPROTO, "only once");
    assert_refused(ask(fd, raw_request(CONTROL_CLOSE_QUEUE)), ENOENT, "no queue 0");
    assert_refused(ask(fd, raw_request(0)), EOPNOTSUPP, "no request of type 0");
    assert_refused(ask(fd, raw_request(UINT16_MAX)), EOPNOTSUPP, "no request of type 65535");
    assert_refused(ask_with_length(fd, status, sizeof status - 1), EPROTO, "must have 128 bytes");
    assert_refused(ask_with_length(fd, status, sizeof status + 1), EPROTO, "must have 128 bytes");
    status.reserved[sizeof status.reserved - 1] = 1;
    assert_refused(ask(fd, status), EPROTO, "reserved space");
    stage_leave(&client);
}

/* Another version's requests may have any length. */
void clients_speak_older_and_newer_versions(void **state)
{
    (void)state;
    const uint16_t versions[] = {0, CONTROL_VERSION + 1, UINT16_MAX};
    const size_t lengths[] = {sizeof(struct control_header), sizeof(struct control_request),
                              4 * sizeof(struct control_request)};
    for (size_t i = 0; i < COUNT_OF(versions) * COUNT_OF(lengths); i++) {
        struct control_request hello = raw_request(CONTROL_HELLO);
        hello.header.version = versions[i / COUNT_OF(lengths)];
        char reason[64];
        snprintf(reason, sizeof reason, "the client speaks protocol %u,", hello.header.version);
        int socket_fd = raw_connect(phyd->socket);
        struct control_reply reply =
            ask_with_length(socket_fd, hello, lengths[i % COUNT_OF(lengths)]);
        assert_refused(reply, EPROTONOSUPPORT, reason);
        assert_int_equal(reply.header.version, CONTROL_VERSION);
        raw_await_hang_up(socket_fd);
    }

    struct raw_client client = stage_enter(COURSE_MOST_JOBS);
    struct control_request status = raw_request(CONTROL_STATUS);
    status.header.version++;
    assert_refused(ask(client.socket_fd, status), EPROTONOSUPPORT, "speaks protocol");
    stage_leave(&client);
}
