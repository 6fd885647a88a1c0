/* Clients that would have the daemon wait for them. */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"

enum {
    CAPACITY = QUEUE_MIN_CAPACITY,
    SILENT_CONNECTIONS = 100, /* more than the daemon keeps */
};

static void submit_encodes(struct raw_queue *queue, uint64_t first_cookie)
{
    for (uint64_t cookie = first_cookie; cookie < first_cookie + CAPACITY; cookie++) {
        struct phyd_job job = workload_encode(cookie);
        raw_submit(queue, &job);
    }
}

void a_client_stops_collecting_completions(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(CAPACITY);
    struct raw_queue *queue = &client.queue;
    submit_encodes(queue, 0);
    assert_eventually(raw_jobs_answered(queue) == CAPACITY);
    submit_encodes(queue, CAPACITY);
    witness_await_course(stage.witness);
    assert_int_equal(raw_jobs_read(queue), CAPACITY);
    assert_int_equal(raw_jobs_answered(queue), CAPACITY);

    /* Nothing was lost or overwritten meanwhile. */
    bool is_seen[2 * CAPACITY] = {0};
    for (unsigned i = 0; i < COUNT_OF(is_seen); i++) {
        if (i == CAPACITY)
            eventfd_write(queue->fds.fds[CONTROL_FD_DOORBELL], 1);
        struct phyd_completion done = raw_wait(queue);
        assert_int_equal(done.status, PHYD_OK);
        assert_int_equal(done.cookie / CAPACITY, i / CAPACITY);
        assert_false(is_seen[done.cookie]);
        is_seen[done.cookie] = true;
    }
    raw_client_close(&client);
}

/* Each unread reply holds a descriptor. */
void a_client_stops_reading_replies(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(1);
    struct control_request request = raw_request(CONTROL_STATUS);
    json_int_t expelled = rig_count(stage.observer, "expelled/not-reading");
    while (send(client.socket_fd, &request, sizeof request, MSG_NOSIGNAL) > 0)
        continue;
    assert_true(errno == EPIPE || errno == ECONNRESET);
    int unread_bytes = 0;
    assert_return_code(ioctl(client.socket_fd, FIONREAD, &unread_bytes), errno);
    assert_true(unread_bytes > (int)sizeof(struct control_reply));
    assert_int_equal(rig_count(stage.observer, "expelled/not-reading"), expelled + 1);
    raw_client_close(&client);
}

/* The daemon lowers the flag just before it signals. */
static void ask_for_a_wake_up(struct raw_queue *queue)
{
    struct phyd_completion done;
    ring_announce_sleep(&queue->completion_ring);
    raw_submit(queue, &(struct phyd_job){.kind = PHYD_HARQ_RELEASE});
    assert_eventually(!queue->completion_ring.shared->sleeping && raw_poll(queue, &done));
}

/* Without io_uring the wake descriptor is a socket, which only the daemon can fill. */
static void fill_socket(struct raw_queue *queue)
{
    int fd = queue->fds.fds[CONTROL_FD_WAKE], unread_bytes = 0;
    assert_return_code(fcntl(fd, F_SETFL, 0), errno);
    /* The last signal may be on its way, but not the one before. */
    for (int signals = 0; unread_bytes >= signals - 1; signals++) {
        ask_for_a_wake_up(queue);
        assert_return_code(ioctl(fd, FIONREAD, &unread_bytes), errno);
    }
}

void a_client_fills_its_eventfds(void **state)
{
    (void)state;
    struct raw_client client = stage_enter(COURSE_MOST_JOBS);
    struct raw_queue *queue = &client.queue;
    struct stat wake;
    assert_return_code(fstat(queue->fds.fds[CONTROL_FD_WAKE], &wake), errno);
    assert_int_equal(S_ISSOCK(wake.st_mode), log_count(phyd, "io_uring is unavailable"));
    if (S_ISSOCK(wake.st_mode))
        fill_socket(queue);
    else
        raw_jam(queue->fds.fds[CONTROL_FD_WAKE]);
    for (unsigned i = 0; i < 3; i++)
        ask_for_a_wake_up(queue);
    witness_await_course(stage.witness);

    /* A read of the daemon's would hang on an empty doorbell. */
    eventfd_t rings;
    raw_jam(queue->fds.fds[CONTROL_FD_DOORBELL]);
    witness_await_course(stage.witness);
    assert_return_code(eventfd_read(queue->fds.fds[CONTROL_FD_DOORBELL], &rings), errno);
    assert_int_equal(rings, UINT64_MAX - 1);
    witness_await_course(stage.witness);
    stage_leave(&client);
}

void clients_stall_their_hellos(void **state)
{
    (void)state;
    int silent[SILENT_CONNECTIONS];
    json_int_t expelled = rig_count(stage.observer, "expelled/no-hello");
    for (unsigned i = 0; i < SILENT_CONNECTIONS; i++)
        silent[i] = raw_connect(phyd->socket);
    struct raw_client newcomer = stage_enter(COURSE_MOST_JOBS);
    /* Connections are accepted in order, so by now the oldest has had to make way. */
    assert_int_equal(poll(&(struct pollfd){.fd = silent[0], .events = POLLRDHUP}, 1, 0), 1);
    stage_run_course(&newcomer);
    witness_await_course(stage.witness);
    for (unsigned i = 0; i < SILENT_CONNECTIONS; i++)
        raw_await_hang_up(silent[i]);
    assert_int_equal(rig_count(stage.observer, "expelled/no-hello"), expelled + SILENT_CONNECTIONS);

    /* The time limit has passed for it too, and is only for hellos. */
    stage_leave(&newcomer);
}
