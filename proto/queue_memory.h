/* The shared memory of one queue: both rings' indices, the submissions, then the completions. */
#ifndef PROTO_QUEUE_MEMORY_H
#define PROTO_QUEUE_MEMORY_H

#include <assert.h>
#include <phyd/job.h>
#include <stddef.h>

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

static inline struct phyd_completion *queue_completions(struct queue_memory *memory,
                                                        uint32_t capacity)
{
    return (struct phyd_completion *)&memory->submissions[capacity];
}

#endif
