/* libphyd: submit jobs to a phyd daemon through shared memory.
 *
 * Functions return a negative errno on failure. A connection may be shared between threads; a queue
 * belongs to one thread at a time. A job's buffers are the daemon's from its submission until its
 * completion has been collected, also after a wait has timed out.
 *
 * When the daemon restarts, a connection moves to the new one by itself, with its arena, queues and
 * descriptors. Its HARQ state and weights are gone, which each queue reports with -ENOTCONN. */
#ifndef PHYD_PHYD_H
#define PHYD_PHYD_H

#include <phyd/job.h>
#include <phyd/nr.h>

#ifdef __cplusplus
extern "C" {
#endif

struct phyd;
struct phyd_queue;

/* phyd_options.flags */
enum phyd_option_flag {
    /* The connection ends with its daemon, and has no thread. A GPU may still write to its arena
     * for a moment after a job has completed as PHYD_DISCONNECTED. */
    PHYD_NO_RECONNECT = 1 << 0,
};

/* Start from {0}. */
struct phyd_options {
    const char *socket;   /* NULL: $PHYD_SOCKET, else /run/phyd/0.sock */
    const char *name;     /* shown by phyctl status; NULL: the program's name */
    uint64_t arena_bytes; /* rounded up to a page; 0 for a client that submits nothing */
    uint32_t timeout_ms;  /* for each exchange on the control socket; 0: 5 seconds */
    union {
        uint32_t flags;       /* enum phyd_option_flag */
        uint32_t reserved[9]; /* zero, past the flags */
    };
};

/* Fails if no daemon is there. Starts the thread that reconnects, unless told not to. */
int phyd_connect(const struct phyd_options *options, struct phyd **connection);

/* Frees the queues that are still open and unmaps the arena, without waiting for the daemon, which
 * cancels the jobs that have not started. NULL is allowed. */
void phyd_close(struct phyd *connection);

/* Returns 0 while connected, or -ENOTCONN once the daemon is known to be gone. `generation`, unless
 * NULL, receives 1 for the first daemon and one more for each reconnection. HARQ state and weights
 * last for one generation. This only reads a word of memory. */
int phyd_connection_state(const struct phyd *connection, uint32_t *generation);

/* Waits up to `timeout_ns` (negative: without limit) until that state is 0. Returns 0; -ETIMEDOUT,
 * with what is in the way in phyd_error(); or -ENOTCONN with PHYD_NO_RECONNECT. */
int phyd_connection_wait(struct phyd *connection, int64_t timeout_ns);

/* Why this thread's last phyd_connect(), phyd_connection_wait(), phyd_queue_open(),
 * phyd_queue_close(), phyd_daemon_status() or phyd_daemon_record() failed, as a sentence for a log.
 */
const char *phyd_error(void);

/* The memory that jobs name by offset: page-aligned, zeroed at first, valid until phyd_close(). */
void *phyd_arena(const struct phyd *connection);
uint64_t phyd_arena_bytes(const struct phyd *connection);

/* Hands out the next `bytes` of the arena, 64-byte aligned, for callers with no allocator of their
 * own. Returns their address, or NULL when the arena is full. Nothing is ever handed back. */
void *phyd_arena_take(struct phyd *connection, uint64_t bytes, struct phyd_span *span);

/* For the thread that has just written an input or read an output: moves it out of this core's own
 * caches, from which the GPU would have to take it. This hint changes no byte, and does nothing on
 * a processor without x86's CLDEMOTE. */
void phyd_evict(const void *memory, uint64_t bytes);

/* The latest daemon's. */
enum phyd_backend phyd_daemon_backend(const struct phyd *connection);

/* The daemon's state as one JSON object. The caller frees *json with free(). */
int phyd_daemon_status(struct phyd *connection, char **json);

/* Sets the recorder's mode until the daemon ends. `flags` are of enum phyd_record_flag. Returns 0;
 * -EPERM unless this is root or the daemon's user; or the error that kept a flush off the disk. */
int phyd_daemon_record(struct phyd *connection, enum phyd_record_mode mode, unsigned flags);

/* `depth`, 1 to 4096, bounds the jobs that are submitted and not yet collected. Returns -ENOTCONN
 * while the daemon is away. */
int phyd_queue_open(struct phyd *connection, unsigned depth, struct phyd_queue **queue);

/* Frees the queue, and drops the completions of unfinished jobs. Returns 0 once the daemon no
 * longer touches their buffers. After an error, such as -ETIMEDOUT, it still may. NULL is allowed.
 */
int phyd_queue_close(struct phyd_queue *queue);

/* Submits all `count` jobs or none, and never blocks. Each then gets exactly one completion, in any
 * order. Returns 0; -EAGAIN when the queue lacks room; -EINVAL when `count` exceeds its depth;
 * -ENOTCONN when the daemon is known to be gone, or the queue has yet to report that it was. */
int phyd_submit(struct phyd_queue *queue, const struct phyd_job *jobs, unsigned count);

/* Collects up to `capacity` completions without blocking, and returns how many. When the daemon
 * dies, each unfinished job completes as PHYD_DISCONNECTED; after those, -ENOTCONN: at least once,
 * and until a daemon is back. */
int phyd_poll(struct phyd_queue *queue, struct phyd_completion *completions, unsigned capacity);

/* As phyd_poll(), but waits up to `timeout_ns` (negative: without limit) for the first completion.
 * Returns -ETIMEDOUT if none came, and -EINVAL for a `capacity` of 0. It returns -ENOTCONN at once;
 * phyd_connection_wait() waits for the daemon. */
int phyd_wait(struct phyd_queue *queue, struct phyd_completion *completions, unsigned capacity,
              int64_t timeout_ns);

/* A descriptor for the caller's event loop. After phyd_queue_arm() it becomes readable on the next
 * completion and when the daemon dies or is back; it may also wake for nothing. Don't read or close
 * it. */
int phyd_queue_fd(const struct phyd_queue *queue);

/* Call before each sleep on phyd_queue_fd(). Returns 0 when it is safe to sleep, or 1 when
 * phyd_poll() already has something to say. An outage that phyd_poll() has reported counts as that
 * only once more. */
int phyd_queue_arm(struct phyd_queue *queue);

/* CLOCK_MONOTONIC, the clock of deadlines and timestamps. */
uint64_t phyd_now_ns(void);

#ifdef __cplusplus
}
#endif

#endif
