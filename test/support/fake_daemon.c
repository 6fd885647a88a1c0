#include "test/support/fake_daemon.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "test/support/raw_client.h"

int fake_listener_fd;

static struct {
    int socket_fd;                  /* -1 while there is no client */
    struct control_request request; /* the latest */
    uint8_t *arena;
    struct queue_view view; /* of the last queue */
} client;

static pid_t process;
static int cue_fd;

int fake_setup(void **state)
{
    (void)state;
    fake_listener_fd = raw_bind(SOCK_SEQPACKET, folder_path(FAKE_SOCKET));
    client.socket_fd = -1;
    return listen(fake_listener_fd, 1);
}

int fake_teardown(void **state)
{
    (void)state;
    fake_hang_up();
    close(fake_listener_fd);
    return unlink(folder_path(FAKE_SOCKET));
}

/* The protocol. These return false on failure, since a child can't use cmocka's assertions. */

static bool receive(void)
{
    if (client.socket_fd < 0 && is_readable(fake_listener_fd, TEST_PATIENCE_MS))
        client.socket_fd = accept4(fake_listener_fd, NULL, NULL, SOCK_CLOEXEC);
    struct control_request *request = &client.request;
    struct control_fds fds;
    if (client.socket_fd < 0 || !is_readable(client.socket_fd, TEST_PATIENCE_MS) ||
        control_receive(client.socket_fd, request, sizeof *request, &fds) != sizeof *request)
        return false;
    if (request->arena_bytes)
        client.arena = mmap(NULL, request->arena_bytes, PROT_WRITE, MAP_SHARED, fds.fds[0], 0);
    return true;
}

static bool reply(struct control_reply message, const struct control_fds *fds)
{
    message.header = client.request.header;
    return control_send(client.socket_fd, &message, sizeof message, fds) == 0;
}

static bool grant(enum phyd_backend backend)
{
    struct control_reply welcome = {.backend = backend};
    if (client.request.header.type != CONTROL_OPEN_QUEUE)
        return reply(welcome, NULL);
    uint32_t capacity = queue_capacity(client.request.depth);
    int memory_fd = control_sealed_memfd("phyd-queue", queue_memory_bytes(capacity));
    struct control_fds fds = {CONTROL_MAX_FDS,
                              {memory_fd, eventfd(0, EFD_NONBLOCK), eventfd(0, EFD_NONBLOCK)}};
    return queue_view_map(&client.view, memory_fd, capacity) && reply(welcome, &fds);
}

void fake_hang_up(void)
{
    if (client.socket_fd >= 0)
        close(client.socket_fd);
    client.socket_fd = -1;
}

/* In the test's process */

static void expect_request(enum control_type type)
{
    assert_true(receive());
    assert_int_equal(client.request.header.type, type);
}

void fake_await_request(void)
{
    if (client.socket_fd < 0) {
        expect_request(CONTROL_HELLO);
        assert_true(grant(PHYD_BACKEND_CPU));
    }
    expect_request(CONTROL_STATUS);
}

void fake_answer_text(const char *text)
{
    fake_await_request();
    int fd = control_sealed_memfd("status", strlen(text));
    assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
    assert_true(reply((struct control_reply){0}, &(struct control_fds){1, {fd}}));
    close(fd);
}

void fake_answer(json_t *status)
{
    char *text = json_dumps(status, 0);
    json_decref(status);
    fake_answer_text(text);
    free(text);
}

void fake_refuse(const char *reason)
{
    struct control_reply refusal = {.error = EUSERS};
    snprintf(refusal.reason, sizeof refusal.reason, "%s", reason);
    expect_request(CONTROL_HELLO);
    assert_true(reply(refusal, NULL));
    fake_hang_up();
}

void fake_run_phyctl(const char *arguments, json_t *status)
{
    pid_t pid = phyctl_start("%s --socket " FAKE_SOCKET, arguments);
    fake_answer(status);
    phyctl_finish(pid, 0);
    fake_hang_up();
}

/* In a process of its own */

static bool reach_ending(enum phyd_backend backend, unsigned replies, enum fake_ending ending)
{
    for (unsigned i = 0; i < replies; i++)
        if (!receive() || !grant(backend))
            return false;
    if (ending == FAKE_FALLS_SILENT)
        return receive();
    if (!client.view.memory)
        return false;
    struct ring_shared *ring = &client.view.memory->submission_ring;
    while (ring->tail == 0)
        usleep(1000);
    ring->head = 1;
    fake_hang_up();
    return true;
}

void fake_start(enum phyd_backend backend, unsigned replies, enum fake_ending ending)
{
    int cues[2];
    assert_return_code(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, cues), errno);
    process = fork();
    assert_return_code(process, errno);
    if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (reach_ending(backend, replies, ending) && write(cues[1], "", 1) == 1 &&
            read(cues[1], &(char){0}, 1) == 1 && client.arena)
            client.arena[0] = FAKE_LAST_WORD;
        _exit(EXIT_SUCCESS);
    }
    close(cues[1]);
    cue_fd = cues[0];
}

void fake_await_ending(void)
{
    raw_await_readable(cue_fd);
}

void fake_end(void)
{
    /* One that waits for a request ends with its client instead. */
    send(cue_fd, "", 1, MSG_NOSIGNAL);
    child_wait(process);
    close(cue_fd);
}
