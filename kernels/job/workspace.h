/* Fixed memory that is lent in rooms of any size: to jobs, for the arrays that they keep from one
 * pass to the next, and to weights. It is never touched here. */
#ifndef KERNELS_JOB_WORKSPACE_H
#define KERNELS_JOB_WORKSPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "kernels/gpu/line.h"

enum {
    ROOM_ALIGNMENT = 256,
    MOST_ROOM_BYTES = 12 << 20, /* that one job takes of job_services.rooms */
};

/* A client's urgent jobs are one tenant, and its other jobs another. */
struct room_tenant {
    uint64_t client;
    bool is_urgent;
};

/* At first it holds what others left there. */
struct room {
    uint8_t *memory; /* NULL while it is not taken */
    uint64_t bytes;
    struct room_tenant tenant; /* if it is a share */
    LIST_ENTRY(room) by_address;
};

struct workspace {
    uint8_t *memory;
    uint64_t bytes; /* a multiple of ROOM_ALIGNMENT */
    LIST_HEAD(, room) rooms;
    uint64_t urgent_bytes; /* at the end: no share that is not urgent reaches into them */
};

/* Takes the first gap that is large enough, or returns false. */
bool workspace_take(struct workspace *workspace, struct room *room, uint64_t bytes);

/* The same where clients compete. A tenant that has a room gets another only if it would then hold
 * no more than stays free, so one that floods stops at half. */
bool workspace_take_share(struct workspace *workspace, struct room *room, uint64_t bytes,
                          struct room_tenant tenant);

uint64_t workspace_used_bytes(const struct workspace *workspace);

/* For laying a room out: its next so many bytes, in whole lines of the bus. With no memory it only
 * counts them. */
static inline void *room_take(uint8_t *memory, size_t *used, size_t bytes)
{
    void *taken = memory ? memory + *used : NULL;
    *used += bytes + -bytes % BUS_LINE_BYTES;
    return taken;
}

/* Does nothing to a room that is not taken. */
void room_release(struct room *room);

#endif
