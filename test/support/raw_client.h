/* The wire protocol without libphyd, for tests that bend its rules. Failures fail the test. */
#ifndef TEST_SUPPORT_RAW_CLIENT_H
#define TEST_SUPPORT_RAW_CLIENT_H

#include "proto/control.h"
#include "proto/queue_memory.h"
#include "test/support/probe.h"

struct raw_queue {
    struct queue_view view;
    struct ring_producer submission_ring;
    struct ring_consumer completion_ring;
    struct control_fds fds;
    uint64_t id; /* for closing it, if raw_queue_open() made it */
};

/* A connection with an arena and one queue. */
struct raw_client {
    int socket_fd, arena_fd;
    uint8_t *arena;
    uint64_t arena_bytes;
    struct raw_queue queue;
};

struct raw_client raw_client_open(const char *socket_path, uint64_t arena_bytes, unsigned depth);

/* Closes the socket too, unless that is negative. */
void raw_client_close(struct raw_client *client);

/* A Unix socket of that type, which does not listen yet. */
int raw_bind(int type, const char *socket_path);
int raw_connect(const char *socket_path);
/* The same, and requires that a hello with no arena is welcome. */
int raw_greet(const char *socket_path);

struct control_request raw_request(enum control_type type);

/* `fds` holds what to send, which is closed, and then what came back. */
struct control_reply raw_exchange(int socket_fd, const struct control_request *request,
                                  struct control_fds *fds);

/* The second half of that. */
struct control_reply raw_receive(int socket_fd, struct control_fds *fds);

/* Sends and closes `arena_fd`, unless that is negative. */
struct control_reply raw_hello(int socket_fd, int arena_fd, uint64_t arena_bytes);

#define assert_refused(reply, code, part)                                                          \
    do {                                                                                           \
        struct control_reply refusal = (reply);                                                    \
        assert_contains(refusal.reason, part);                                                     \
        assert_int_equal(refusal.error, code);                                                     \
    } while (0)

/* On a connection of its own, which the daemon must then close. */
void raw_expect_refused_hello(const char *socket_path, int arena_fd, uint64_t arena_bytes,
                              int error, const char *reason);

/* A memfd to offer as an arena; -1 if the system has none of that sort. */
int raw_memfd(unsigned flags, uint64_t bytes, int seals);

/* Maps the queue if it is granted. */
struct control_reply raw_queue_open(int socket_fd, unsigned depth, struct raw_queue *queue);

/* Waits until the daemon closes the connection, and closes ours. */
void raw_await_hang_up(int socket_fd);

void raw_await_readable(int fd);

/* Takes the descriptors, and borrows the mapping. */
void raw_queue_init(struct raw_queue *queue, const struct queue_view *view,
                    const struct control_fds *fds);
void raw_queue_unmap(struct raw_queue *queue);

/* Doesn't check for room. Returns whether it had to ring the doorbell. */
bool raw_submit(struct raw_queue *queue, const struct phyd_job *job);

/* How many jobs the daemon has taken out of the ring, and how many it has answered. */
uint32_t raw_jobs_read(const struct raw_queue *queue);
uint32_t raw_jobs_answered(const struct raw_queue *queue);

/* False if there is none. */
bool raw_poll(struct raw_queue *queue, struct phyd_completion *completion);

/* Sleeps on the wake descriptor until there is one. */
struct phyd_completion raw_wait(struct raw_queue *queue);

/* Submits a job, and waits for the next completion. */
struct phyd_completion raw_call(struct raw_client *client, struct phyd_job job);

/* Fills an eventfd and makes it blocking. The daemon shares the description, and with it the flag,
 * so a write of its own would now hang. */
void raw_jam(int fd);

#endif
