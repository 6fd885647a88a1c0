/* The dispatcher's part of recording: it keeps what a watched job reads and writes, and posts a
 * note of it. Nothing here allocates, logs or waits.
 *
 * A small job is staged: it runs on a copy in the recorder's pool, which no client can write. A
 * large one runs in place, and is copied a stretch a turn. If only the shadow check wants it,
 * the tap copies one piece, into a second note. */
#ifndef DAEMON_RECORDER_TAP_H
#define DAEMON_RECORDER_TAP_H

#include "daemon/recorder/note.h"

enum {
    TAP_MARKS = 4096
};

/* What job->watch points to. Zero at first, but for the client's sampler. */
struct job_watch {
    struct sampler *sampler;
    unsigned interest;
    struct note *note;
    struct note *piece; /* of a large job that is sampled */
};

struct tap {
    struct recorder_feed *feed; /* NULL: nothing is recorded */
    struct weight_store *weights;
    uint64_t random;
    TAILQ_HEAD(, note) copying;
    /* Hashes of sequences that may have an open chain, which even a job that is not watched must
     * close. A chain whose mark is overwritten ends by its timeout instead. */
    uint32_t marks[TAP_MARKS];
};

/* `tap` is zeroed. */
void tap_init(struct tap *tap, struct recorder_feed *feed, struct weight_store *weights);

/* Before the kind's begin(). It may change the job's arena and spans, and sets its `llrs`. */
void tap_begin(struct tap *tap, struct job *job);

/* For a job whose first pass has failed. */
void tap_second_pass(struct tap *tap, struct job *job);

/* Before the kind's abandon(), for a job that has expired. */
void tap_expire(struct tap *tap, struct job *job);

/* With the status of a job that ran or expired. True if the job must not be answered until
 * tap_copy() returns it. */
bool tap_end(struct tap *tap, struct job *job);

static inline bool tap_is_copying(const struct tap *tap)
{
    return !TAILQ_EMPTY(&tap->copying);
}

/* Only while that holds: copies one stretch. Returns a job that can now be answered, or NULL. */
struct job *tap_copy(struct tap *tap, uint64_t now_ns);

/* After a device fault, for a job that had begun: keeps its input, whatever its class. */
void tap_salvage(struct tap *tap, struct job *job);

/* For every valid job, once its completion is final and before that is published. */
void tap_answered(struct tap *tap, struct job *job);

/* After completions were published. Makes a system call only for the first after a long pause. */
void tap_published(struct tap *tap);

#endif
