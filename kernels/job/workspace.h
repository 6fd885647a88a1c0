/* Fixed memory that is lent in rooms of any size: to long jobs, for the arrays that they keep from
 * one pass to the next, and to weights. It is never touched here. */
#ifndef KERNELS_JOB_WORKSPACE_H
#define KERNELS_JOB_WORKSPACE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum {
    ROOM_ALIGNMENT = 256,
    MOST_ROOM_BYTES = 12 << 20, /* that one job takes of job_services.rooms */
};

/* At first it holds what others left there. */
struct room {
    uint8_t *memory; /* NULL while it is not taken */
    uint64_t bytes;
    LIST_ENTRY(room) by_address;
};

struct workspace {
    uint8_t *memory;
    uint64_t bytes; /* a multiple of ROOM_ALIGNMENT */
    LIST_HEAD(, room) rooms;
};

/* Takes the first gap that is large enough, or returns false. */
bool workspace_take(struct workspace *workspace, struct room *room, uint64_t bytes);

/* Does nothing to a room that is not taken. */
void room_release(struct room *room);

#endif
