/* Clients that turn the passing of descriptors against the daemon. */
#include <netinet/in.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"

enum {
    LINGER_SECONDS = 2 * TEST_PATIENCE_MS / 1000,
    /* With those that the daemon has open, fewer than the replies that a socket holds. */
    SPARE_DESCRIPTORS = 16,
};

/* Its last close() waits for data to be read, which nobody does while `listener_fd` is open. */
static int lingering_socket(int listener_fd)
{
    static const char data[4096];
    struct sockaddr_in address;
    socklen_t bytes = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_return_code(getsockname(listener_fd, (struct sockaddr *)&address, &bytes), errno);
    assert_return_code(connect(fd, (struct sockaddr *)&address, bytes), errno);
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){sizeof data}, sizeof(int));
    while (send(fd, data, sizeof data, MSG_DONTWAIT) > 0)
        continue;
    struct linger linger = {true, LINGER_SECONDS};
    assert_return_code(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof linger), errno);
    return fd;
}

/* The daemon is stopped meanwhile, so that the last close() is its own. */
static void pass_after(int socket_fd, struct control_request first, int fd)
{
    struct control_request status = raw_request(CONTROL_STATUS);
    struct control_fds fds = {1, {fd}};
    freeze_process(phyd->pid);
    int errors = control_send(socket_fd, &first, sizeof first, NULL) |
                 control_send(socket_fd, &status, sizeof status, &fds);
    control_close_fds(&fds);
    kill(phyd->pid, SIGCONT);
    assert_int_equal(errors, 0);
}

void clients_pass_sockets_that_linger(void **state)
{
    (void)state;
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(listener_fd, SOL_SOCKET, SO_RCVBUF, &(int){1}, sizeof(int));
    if (bind(listener_fd, (struct sockaddr *)&own, sizeof own) < 0 || listen(listener_fd, 2) < 0)
        skip(); /* there is no loopback interface */

    /* The daemon receives this one, and closes it after its reply. */
    int socket_fd = raw_connect(phyd->socket);
    pass_after(socket_fd, raw_request(CONTROL_HELLO), lingering_socket(listener_fd));
    for (unsigned replies = 0; replies < 2; replies++) {
        struct control_fds fds;
        assert_int_equal(raw_receive(socket_fd, &fds).error, 0);
        control_close_fds(&fds);
    }
    close(socket_fd);
    assert_eventually(rig_client_count(stage.observer) == STAGE_RESIDENTS);

    /* This one it never receives: it goes with the connection, which the first request ends. */
    socket_fd = raw_connect(phyd->socket);
    pass_after(socket_fd, raw_request(CONTROL_STATUS), lingering_socket(listener_fd));
    raw_await_hang_up(socket_fd);
    assert_int_equal(rig_client_count(stage.observer), STAGE_RESIDENTS);
    close(listener_fd);
}

/* Linux counts the descriptors in unread replies against the sender's limit on open files. */
void a_client_holds_descriptors_in_unread_replies(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(COURSE_MOST_JOBS);
    struct control_request status = raw_request(CONTROL_STATUS);
    struct raw_queue queue;
    int hoarder_fd = raw_greet(phyd->socket);
    while (send(hoarder_fd, &status, sizeof status, MSG_NOSIGNAL) > 0)
        continue;
    stage_limit_descriptors(open_descriptors(phyd->pid) + SPARE_DESCRIPTORS);

    /* Others get no descriptors meanwhile, but lose nothing that they have. */
    assert_refused(raw_exchange(client.socket_fd, &status, &(struct control_fds){0}), ETOOMANYREFS,
                   "have not read");
    for (unsigned i = 0; i < STAGE_CLIENT_QUEUES; i++)
        assert_refused(raw_queue_open(client.socket_fd, 1, &queue), ETOOMANYREFS, "have not read");
    stage_run_course(&client);
    witness_await_course(stage.witness);

    close(hoarder_fd);
    stage_limit_descriptors(RLIM_INFINITY);
    assert_int_equal(raw_queue_open(client.socket_fd, 1, &queue).error, 0);
    raw_queue_unmap(&queue);
    raw_client_close(&client);
}
