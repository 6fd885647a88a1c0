/* Parts of jobs on their way to the CPU workers: a ring with one producer and many consumers, in
 * which a consumer that loses its processor holds up nobody. */
#ifndef DAEMON_CPU_PART_QUEUE_H
#define DAEMON_CPU_PART_QUEUE_H

#include <stdalign.h>
#include <stdatomic.h>

#include "kernels/job/kind.h"
#include "proto/cache_line.h"

enum {
    PART_QUEUE_CAPACITY = 2048,
};

struct part {
    struct job *job;
    unsigned index;
};

/* Zeroed is empty. */
struct part_queue {
    alignas(CACHE_LINE_BYTES) uint64_t staged; /* the producer's own */
    alignas(CACHE_LINE_BYTES) _Atomic uint64_t published;
    alignas(CACHE_LINE_BYTES) _Atomic uint64_t taken;
    /* Atomic, because a slow consumer may read a slot that is being reused. It then fails to move
     * `taken`, and discards what it read. */
    alignas(CACHE_LINE_BYTES) struct part_slot {
        struct job *_Atomic job;
        atomic_uint index;
    } slots[PART_QUEUE_CAPACITY];
};

/* Stages all of a job's parts, or none and returns false. */
static inline bool part_queue_stage(struct part_queue *queue, struct job *job)
{
    /* Pairs with the exchange in part_queue_take(): the slots that we reuse have been read. */
    uint64_t taken = atomic_load_explicit(&queue->taken, memory_order_acquire);
    if (queue->staged - taken + job->parts > PART_QUEUE_CAPACITY)
        return false;
    for (unsigned index = 0; index < job->parts; index++) {
        struct part_slot *slot = &queue->slots[queue->staged++ % PART_QUEUE_CAPACITY];
        atomic_store_explicit(&slot->job, job, memory_order_relaxed);
        atomic_store_explicit(&slot->index, index, memory_order_relaxed);
    }
    return true;
}

/* Sequentially consistent, as is part_queue_waiting(), for the workers' "raise a flag, look again".
 */
static inline void part_queue_publish(struct part_queue *queue)
{
    if (atomic_load_explicit(&queue->published, memory_order_relaxed) != queue->staged)
        atomic_store(&queue->published, queue->staged);
}

static inline uint64_t part_queue_waiting(struct part_queue *queue)
{
    uint64_t taken = atomic_load(&queue->taken);
    return atomic_load(&queue->published) - taken;
}

static inline bool part_queue_take(struct part_queue *queue, struct part *part)
{
    uint64_t taken = atomic_load(&queue->taken);
    /* Pairs with part_queue_publish(): the slot and its job are whole before we see its index. */
    while (taken < atomic_load_explicit(&queue->published, memory_order_acquire)) {
        struct part_slot *slot = &queue->slots[taken % PART_QUEUE_CAPACITY];
        part->job = atomic_load_explicit(&slot->job, memory_order_relaxed);
        part->index = atomic_load_explicit(&slot->index, memory_order_relaxed);
        if (atomic_compare_exchange_weak(&queue->taken, &taken, taken + 1))
            return true;
    }
    return false;
}

#endif
