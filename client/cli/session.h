/* Where jobs run: a connection to the daemon with one queue, or this process. Unless stated,
 * functions complain and return an enum exit_status. */
#ifndef CLIENT_CLI_SESSION_H
#define CLIENT_CLI_SESSION_H

#include <phyd/phyd.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    /* Enough for a daemon that runs under a debugger or a sanitizer. */
    SESSION_PATIENCE_SECONDS = 120
};

enum session_waiting {
    SESSION_POLLS_FIRST, /* and sleeps only for a job that takes long */
    SESSION_POLLS,
    SESSION_SLEEPS,
};

struct session {
    struct phyd *connection; /* NULL in a local session */
    struct phyd_queue *queue;
    struct job_runner *runner; /* in a local session */
    uint8_t *arena;
    uint64_t arena_bytes;
    bool is_branch;
    /* The caller may change these two. */
    enum session_waiting waiting;
    unsigned patience_seconds;
};

/* With a depth of 0 there is no queue. On failure there is nothing to close. The first gives a
 * local session with --local. The second gives the client a name other than the program's. */
int session_open(struct session *session, uint64_t arena_bytes, unsigned depth);
int session_open_as(struct session *session, const char *name, uint64_t arena_bytes,
                    unsigned depth);

/* Also gives a local session if there is no daemon and --socket named none. Without --json, it says
 * where the jobs will run. */
int session_open_either(struct session *session, uint64_t arena_bytes, unsigned depth);

/* A local session whatever the options say. */
void session_open_here(struct session *session, uint64_t arena_bytes);

/* Connects without complaining: on failure, phyd_error() says why. Options that name no socket
 * take that of --socket. */
bool session_connect(struct session *session, struct phyd_options options, unsigned depth);

/* For another thread: the same arena, with a queue of its own, or else room for the soft bits of so
 * many code blocks. Close it before its parent. */
int session_branch(struct session *branch, const struct session *parent, unsigned depth,
                   size_t harq_blocks);

void session_close(struct session *session);

const char *session_backend(const struct session *session);

/* Runs the jobs and gives their completions, in any order. It does not complain, and returns 0 or a
 * negative errno, for session_explain(). */
int session_run_all(struct session *session, const struct phyd_job *jobs, unsigned count,
                    struct phyd_completion *completions);
int session_explain(int error);

struct timed_completion {
    struct phyd_completion completion;
    uint64_t latency_ns; /* from before the submission until the completion was in hand */
};

/* Runs one job. It is an error too if the job gave no result. */
int session_run(struct session *session, const struct phyd_job *job, struct timed_completion *done);

/* Is told at each interval, or in this process after each pass, how much of a long job is done.
 * It returns false to leave the job to the daemon; the completion's status is then 0. */
struct job_watcher {
    bool (*goes_on)(void *context, double share);
    void *context;
    uint64_t interval_ns;
};

/* The same for a convolve or wave job with a span for its progress. The second shows a progress
 * bar. A signal that ends the program closes its queue, and the daemon then cancels the job. */
int session_run_watched(struct session *session, const struct phyd_job *job,
                        struct job_watcher watcher, struct phyd_completion *completion);
int session_run_long(struct session *session, const struct phyd_job *job,
                     struct phyd_completion *completion);

/* For a benchmark that keeps jobs in flight on the daemon. session_collect() takes the completions
 * that have come; with `wait`, at least one. */
int session_submit(struct session *session, const struct phyd_job *jobs, unsigned count);
int session_collect(struct session *session, bool wait, struct phyd_completion *completions,
                    unsigned capacity, unsigned *count);

static inline bool shows_daemon_gone(const struct phyd_completion *completion)
{
    return completion->status == PHYD_DISCONNECTED || completion->status == PHYD_CANCELLED;
}

/* Complains unless the job gave a result: ok, a failed CRC or no signal. */
int require_result(const struct phyd_completion *completion);

/* Lays out an arena before it exists: the next `bytes` after *used, on a cache line. */
struct phyd_span reserve_span(uint64_t *used, uint64_t bytes);

/* The same for a job whose parameters are valid: its input and output, and every other span of a
 * convolve or wave job. */
void reserve_job(uint64_t *used, struct phyd_job *job);

/* For a PUSCH job whose input is that of another. */
void reserve_in_grid(uint64_t *used, struct phyd_job *job, const struct phyd_job *other);

#endif
