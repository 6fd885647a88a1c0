/* The shared memory of one queue: both rings' indices, the submissions, then the completions. */
#ifndef PROTO_QUEUE_MEMORY_H
#define PROTO_QUEUE_MEMORY_H

#include <assert.h>
#include <phyd/job.h>
#include <stddef.h>
#include <sys/mman.h>

#include "proto/ring.h"

enum {
    QUEUE_MAX_DEPTH = 4096,
    /* So that the daemon seldom has to fetch a shallow queue's completion head. */
    QUEUE_MIN_CAPACITY = 64,
};

struct submission {
    struct phyd_job job;
    uint64_t submitted_ns;
};

struct queue_memory {
    struct ring_shared submission_ring;
    struct ring_shared completion_ring;
    struct submission submissions[];
};

static_assert(ATOMIC_INT_LOCK_FREE == 2, "a lock would not be shared between processes");
static_assert(offsetof(struct ring_shared, head) == 128, "wire layout");
static_assert(offsetof(struct ring_shared, sleeping) == 256, "wire layout");
static_assert(offsetof(struct queue_memory, completion_ring) == 384, "wire layout");
static_assert(offsetof(struct queue_memory, submissions) == 768, "wire layout");
static_assert(offsetof(struct submission, submitted_ns) == 184, "wire layout");
static_assert(sizeof(struct submission) == 192, "wire layout");

/* The slots in each ring of a queue of this depth. */
static inline uint32_t queue_capacity(uint32_t depth)
{
    uint32_t capacity = QUEUE_MIN_CAPACITY;
    while (capacity < depth)
        capacity *= 2;
    return capacity;
}

static inline size_t queue_memory_bytes(uint32_t capacity)
{
    return sizeof(struct queue_memory) +
           capacity * (sizeof(struct submission) + sizeof(struct phyd_completion));
}

/* A queue's memory as one process has mapped it. */
struct queue_view {
    struct queue_memory *memory;
    struct phyd_completion *completions;
    uint32_t capacity;
};

/* False, with errno set, on failure. */
static inline bool queue_view_map(struct queue_view *view, int fd, uint32_t capacity)
{
    struct queue_memory *memory = mmap(NULL, queue_memory_bytes(capacity), PROT_READ | PROT_WRITE,
                                       MAP_SHARED | MAP_POPULATE, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    *view = (struct queue_view){memory, (void *)&memory->submissions[capacity], capacity};
    return true;
}

/* A view that is all zeros is allowed. */
static inline void queue_view_unmap(struct queue_view *view)
{
    if (view->memory)
        munmap(view->memory, queue_memory_bytes(view->capacity));
}

#endif
