/* Where jobs run: a connection to the daemon with one queue, or this process. Functions complain
 * and return an enum exit_status. */
#ifndef CLIENT_CLI_SESSION_H
#define CLIENT_CLI_SESSION_H

#include <phyd/phyd.h>
#include <stdbool.h>

enum {
    /* Enough for a daemon that runs under a debugger or a sanitizer. */
    SESSION_PATIENCE_SECONDS = 120
};

struct job_runner;

struct session {
    struct phyd *connection; /* NULL in a local session */
    struct phyd_queue *queue;
    struct job_runner *runner; /* in a local session */
    uint8_t *arena;
    uint64_t arena_bytes; /* of a local session */
    bool always_poll;     /* never sleep for a completion */
};

/* With a depth of 0 there is no queue. On failure there is nothing to close. The first gives a
 * local session with --local. The second gives the client a name other than the program's. */
int session_open(struct session *session, uint64_t arena_bytes, unsigned depth);
int session_open_as(struct session *session, const char *name, uint64_t arena_bytes,
                    unsigned depth);

/* Also gives a local session if there is no daemon and --socket named none. Without --json, it says
 * where the jobs will run. */
int session_open_either(struct session *session, uint64_t arena_bytes, unsigned depth);

void session_close(struct session *session);

const char *session_backend(const struct session *session);

int session_submit(struct session *session, const struct phyd_job *jobs, unsigned count);

/* The first waits for at least one completion, and the second takes those that have come. One that
 * means that the daemon is gone is an error. */
int session_collect(struct session *session, struct phyd_completion *completions, unsigned capacity,
                    unsigned *count);
int session_poll(struct session *session, struct phyd_completion *completions, unsigned capacity,
                 unsigned *count);

struct timed_completion {
    struct phyd_completion completion;
    uint64_t latency_ns; /* from before the submission until the completion was in hand */
};

/* Runs one job, in a session of either sort. It is an error too if the job gave no result. */
int session_run(struct session *session, const struct phyd_job *job, struct timed_completion *done);

/* Whether the job gave a result: ok, a failed CRC or no signal. The second complains if not. */
bool is_result(const struct phyd_completion *completion);
int require_result(const struct phyd_completion *completion);

/* Lays out an arena before it exists: the next `bytes` after *used, on a cache line. */
struct phyd_span reserve_span(uint64_t *used, uint64_t bytes);

/* The same for the input and output of a job whose parameters are valid. */
void reserve_job(uint64_t *used, struct phyd_job *job);

#endif
