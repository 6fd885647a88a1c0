/* Clients that ask the control plane for all that it has. */
#include <sys/socket.h>

#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"

enum {
    WATCHERS = 8
};

static void expect_refused_hello(uint64_t arena_bytes, int error, const char *remedy)
{
    int arena_fd = arena_bytes ? control_sealed_memfd("phyd-arena", arena_bytes) : -1;
    raw_expect_refused_hello(phyd->socket, arena_fd, arena_bytes, error, remedy);
}

/* Anyone can take the name, and with it one of the places that are kept for phyctl. */
static void exhaust_watchers(const char *remedy)
{
    int sockets[WATCHERS + 1];
    struct control_request hello = raw_request(CONTROL_HELLO);
    struct raw_queue queue;
    strcpy(hello.name, "phyctl");
    for (unsigned i = 0; i <= WATCHERS; i++) {
        sockets[i] = raw_connect(phyd->socket);
        struct control_reply reply = raw_exchange(sockets[i], &hello, &(struct control_fds){0});
        if (i < WATCHERS)
            assert_refused(raw_queue_open(sockets[i], 1, &queue), EMFILE, "may only watch");
        else
            assert_refused(reply, EUSERS, remedy);
    }
    for (unsigned i = 0; i <= WATCHERS; i++) {
        shutdown(sockets[i], SHUT_WR);
        raw_await_hang_up(sockets[i]);
    }
}

static void exhaust_clients(unsigned limit, const char *remedy)
{
    int sockets[STAGE_CLIENTS];
    unsigned count = limit - STAGE_RESIDENTS;
    for (unsigned i = 0; i < count; i++)
        sockets[i] = raw_greet(phyd->socket);
    expect_refused_hello(0, EUSERS, remedy);
    exhaust_watchers(remedy);
    witness_await_course(stage.witness);

    close(sockets[--count]);
    assert_eventually(rig_client_count(stage.observer) < limit);
    struct raw_client successor = stage_enter(COURSE_MOST_JOBS);
    stage_leave(&successor);
    while (count)
        close(sockets[--count]);
}

void clients_are_exhausted(void **state)
{
    (void)state;
    exhaust_clients(STAGE_CLIENTS, "raise [limits] clients");
}

void a_users_clients_are_exhausted(void **state)
{
    (void)state;
    exhaust_clients(STAGE_USER_CLIENTS, "raise [limits] user_clients");
}

static void close_queue(int socket_fd, struct raw_queue *queue)
{
    struct control_request request = raw_request(CONTROL_CLOSE_QUEUE);
    request.queue = queue->id;
    assert_int_equal(raw_exchange(socket_fd, &request, &(struct control_fds){0}).error, 0);
    raw_queue_unmap(queue);
}

void a_clients_queues_are_exhausted(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(1);
    struct raw_queue queues[STAGE_CLIENT_QUEUES - 1], spare;
    int fd = client.socket_fd;
    assert_refused(raw_queue_open(fd, 0, &spare), EINVAL, "1 to 4096, not 0");
    assert_refused(raw_queue_open(fd, QUEUE_MAX_DEPTH + 1, &spare), EINVAL, "not 4097");
    assert_refused(raw_queue_open(fd, UINT32_MAX, &spare), EINVAL, "not 4294967295");
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        assert_int_equal(raw_queue_open(fd, QUEUE_MAX_DEPTH, &queues[i]).error, 0);
    assert_refused(raw_queue_open(fd, 1, &spare), EMFILE, "raise [limits] client_queues");
    witness_await_course(stage.witness);

    close_queue(fd, &client.queue);
    assert_int_equal(raw_queue_open(fd, COURSE_MOST_JOBS, &client.queue).error, 0);
    stage_run_course(&client);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        raw_queue_unmap(&queues[i]);
    raw_client_close(&client);
}

void all_queues_are_exhausted(void **state)
{
    (void)state;
    int sockets[STAGE_QUEUES / STAGE_CLIENT_QUEUES];
    struct raw_queue queues[STAGE_QUEUES - STAGE_RESIDENTS], spare;
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        sockets[i] = raw_greet(phyd->socket);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        assert_int_equal(raw_queue_open(sockets[i / STAGE_CLIENT_QUEUES], 1, &queues[i]).error, 0);
    int last_fd = sockets[COUNT_OF(sockets) - 1];
    assert_refused(raw_queue_open(last_fd, 1, &spare), ENFILE, "raise [limits] queues");
    witness_await_course(stage.witness);

    close_queue(sockets[0], &queues[0]);
    assert_int_equal(raw_queue_open(last_fd, 1, &queues[0]).error, 0);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        raw_queue_unmap(&queues[i]);
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        close(sockets[i]);
}

void arenas_are_exhausted(void **state)
{
    (void)state;
    const uint64_t most_bytes = STAGE_CLIENT_ARENA_MIB * MIB, page_bytes = (uint64_t)getpagesize();
    expect_refused_hello(most_bytes + page_bytes, EFBIG, "raise [limits] client_arena_mib");
    expect_refused_hello(MIB << 30, EFBIG, "raise [limits] client_arena_mib");

    /* The last takes exactly what the witness and the observer have left. */
    struct raw_client clients[STAGE_ARENA_MIB / STAGE_CLIENT_ARENA_MIB];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        uint64_t taken = i + 1 < COUNT_OF(clients) ? 0 : COURSE_SMALL_BYTES + WORKLOAD_BYTES;
        clients[i] = raw_client_open(phyd->socket, most_bytes - taken, COURSE_MOST_JOBS);
    }
    expect_refused_hello(page_bytes, ENOSPC, "raise [limits] arena_mib");
    witness_await_course(stage.witness);

    /* An arena that only waits to be detached keeps nobody out. */
    size_t count = rig_client_count(stage.observer);
    raw_client_close(&clients[0]);
    assert_eventually(rig_client_count(stage.observer) < count);
    clients[0] = raw_client_open(phyd->socket, most_bytes, COURSE_MOST_JOBS);
    stage_run_course(&clients[0]);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        raw_client_close(&clients[i]);
}

/* A queue takes several descriptors, and must give back the first when it can't have the last. */
void descriptors_are_exhausted(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(COURSE_MOST_JOBS);
    struct raw_queue queue;
    rlim_t limit = open_descriptors(phyd->pid) / 2;
    stage_limit_descriptors(limit);
    assert_refused(raw_queue_open(client.socket_fd, 1, &queue), EMFILE, "Too many open files");
    stage_run_course(&client);
    witness_await_course(stage.witness);

    struct control_reply reply;
    do {
        stage_limit_descriptors(++limit);
        reply = raw_queue_open(client.socket_fd, 1, &queue);
    } while (reply.error == EMFILE);
    stage_limit_descriptors(RLIM_INFINITY);
    assert_int_equal(reply.error, 0);
    raw_queue_unmap(&queue);
    raw_client_close(&client);
}
