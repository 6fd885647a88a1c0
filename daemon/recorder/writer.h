/* The only thread that touches the capture folder. Nothing waits for it but a flush. These
 * functions are for the recorder's thread, apart from those that start and end it. */
#ifndef DAEMON_RECORDER_WRITER_H
#define DAEMON_RECORDER_WRITER_H

#include <stdalign.h>
#include <time.h>

#include "daemon/mailbox.h"
#include "daemon/recorder/counters.h"
#include "daemon/recorder/folder.h"
#include "daemon/recorder/pool.h"

/* A whole capture or draft, or a piece of an index file. A draft replaces its chain's last one, and
 * one of no bytes removes that. */
struct parcel {
    struct letter letter;
    struct pool_block block;
    struct file_id id;
    uint64_t offset; /* of a piece; 0 starts a new file */
    size_t bytes;
    unsigned jobs; /* in a piece */
    alignas(uint64_t) uint8_t data[];
};

struct flush {
    struct letter letter; /* the writer's */
    int error;            /* set before the next is posted: 0, or an errno */
    struct letter on_done;
    struct mailbox *owner;
    uint64_t dropped_before; /* a capture that is dropped past this count fails it */
};

struct writer;

/* NULL, with errno set, on failure. */
struct writer *writer_create(const struct config *config, int folder_fd, size_t memory_bytes,
                             struct recorder_counters *counters);

/* Writes all that was posted. False, leaving the thread as it is, if that is not over by then. */
bool writer_stop(struct writer *writer, const struct timespec *wall_deadline);
void writer_destroy(struct writer *writer);

bool writer_has_uring(const struct writer *writer);

/* For any thread. Captures past a lower quota are removed at once. */
void writer_set_quota(struct writer *writer, uint64_t bytes);

/* For the caller to fill and post. NULL if too much of this account's is waiting for the disk. */
struct parcel *writer_take(struct writer *writer, uint32_t account, struct file_id id,
                           size_t bytes);
void writer_post(struct writer *writer, struct parcel *parcel);

/* Answered once all that was posted before it is on the disk. */
void writer_flush(struct writer *writer, struct flush *flush);

/* True if a piece of this index file could not be written, or the file has left the folder. */
bool writer_has_failed(const struct writer *writer, uint64_t index_wall_ns);

#endif
