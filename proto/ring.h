/* The indices of a ring with one producer and one consumer, in memory that two processes share.
 *
 * Indices count entries and wrap at 2^32. Each side works from a private copy of its own index and
 * checks what it reads of the other's, so a slot is in range whatever the peer writes.
 *
 * A consumer that wants to sleep raises its flag and looks at the tail again; a producer stores the
 * tail and looks at the flag. All four accesses are sequentially consistent, which is the full
 * fence that keeps them from both missing the other, in a form that ThreadSanitizer follows. */
#ifndef PROTO_RING_H
#define PROTO_RING_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    RING_WORD_SPACING = 128, /* two cache lines, since x86 fetches them in pairs */
    RING_CORRUPT = -1,
};

struct ring_shared {
    alignas(RING_WORD_SPACING) _Atomic uint32_t tail;     /* the producer's */
    alignas(RING_WORD_SPACING) _Atomic uint32_t head;     /* the consumer's */
    alignas(RING_WORD_SPACING) _Atomic uint32_t sleeping; /* the consumer wants a wake-up */
};

struct ring_producer {
    struct ring_shared *shared;
    uint32_t capacity; /* a power of two */
    uint32_t tail;
    uint32_t head_seen;
};

struct ring_consumer {
    struct ring_shared *shared;
    uint32_t capacity;
    uint32_t head;
};

/* Free slots, or RING_CORRUPT. Fetches the consumer's cache line only if fewer than `wanted` are
 * known to be free. */
static inline int ring_room(struct ring_producer *ring, uint32_t wanted)
{
    if (ring->capacity - (ring->tail - ring->head_seen) < wanted) {
        /* Pairs with ring_release(): the consumer has copied the entries that we may overwrite. */
        uint32_t head = atomic_load_explicit(&ring->shared->head, memory_order_acquire);
        if (head - ring->head_seen > ring->tail - ring->head_seen)
            return RING_CORRUPT;
        ring->head_seen = head;
    }
    return (int)(ring->capacity - (ring->tail - ring->head_seen));
}

/* The next slot to fill. The caller knows that there is room. */
static inline uint32_t ring_push(struct ring_producer *ring)
{
    return ring->tail++ & (ring->capacity - 1);
}

/* Hands over the filled slots. True, once for each sleep, if the caller must wake the consumer. */
static inline bool ring_publish(struct ring_producer *ring)
{
    atomic_store_explicit(&ring->shared->tail, ring->tail, memory_order_seq_cst);
    return atomic_load_explicit(&ring->shared->sleeping, memory_order_seq_cst) &&
           atomic_exchange_explicit(&ring->shared->sleeping, 0, memory_order_seq_cst);
}

/* Entries waiting, or RING_CORRUPT. */
static inline int ring_pending(const struct ring_consumer *ring)
{
    /* Acquires the store in ring_publish(): an entry is whole before we see its index. */
    uint32_t pending = atomic_load_explicit(&ring->shared->tail, memory_order_seq_cst) - ring->head;
    return pending > ring->capacity ? RING_CORRUPT : (int)pending;
}

/* The next slot to read. The caller knows that one is pending. */
static inline uint32_t ring_pop(struct ring_consumer *ring)
{
    return ring->head++ & (ring->capacity - 1);
}

/* Gives back the slots that were read. */
static inline void ring_release(struct ring_consumer *ring)
{
    atomic_store_explicit(&ring->shared->head, ring->head, memory_order_release);
}

/* The consumer may sleep only if ring_pending(), called after this, finds nothing. */
static inline void ring_announce_sleep(struct ring_consumer *ring)
{
    atomic_store_explicit(&ring->shared->sleeping, 1, memory_order_seq_cst);
}

/* Spares the producer a wake-up that is no longer needed. */
static inline void ring_cancel_sleep(struct ring_consumer *ring)
{
    atomic_store_explicit(&ring->shared->sleeping, 0, memory_order_relaxed);
}

/* Between two looks at a ring: leaves the core to its sibling thread for a moment. */
static inline void ring_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
