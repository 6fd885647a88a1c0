#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "proto/queue_memory.h"
#include "test/support/check.h"

enum {
    CAPACITY = 8,
    STRESS_ENTRIES = 30000,
};

struct pair {
    struct ring_shared shared;
    struct ring_producer producer;
    struct ring_consumer consumer;
    uint64_t slots[CAPACITY]; /* plain memory, so that ThreadSanitizer checks the ordering */
    sem_t wake_ups;
};

static void start_at(struct pair *pair, uint32_t index)
{
    *pair = (struct pair){
        .shared = {.tail = index, .head = index},
        .producer = {&pair->shared, CAPACITY, index, index},
        .consumer = {&pair->shared, CAPACITY, index},
    };
}

static void keeps_order_across_the_wrap(void **state)
{
    (void)state;
    struct pair pair;
    start_at(&pair, UINT32_MAX - 11);
    for (uint64_t round = 0; round < 4; round++) {
        assert_int_equal(ring_room(&pair.producer, CAPACITY), CAPACITY);
        for (uint64_t i = 0; i < CAPACITY; i++)
            pair.slots[ring_push(&pair.producer)] = round * CAPACITY + i;
        assert_int_equal(ring_pending(&pair.consumer), 0);
        ring_publish(&pair.producer);
        assert_int_equal(ring_pending(&pair.consumer), CAPACITY);

        for (uint64_t i = 0; i < CAPACITY; i++)
            assert_int_equal(pair.slots[ring_pop(&pair.consumer)], round * CAPACITY + i);
        assert_int_equal(ring_room(&pair.producer, 1), 0);
        ring_release(&pair.consumer);
    }
}

static void detects_impossible_indices(void **state)
{
    (void)state;
    struct pair pair;
    start_at(&pair, 100);
    const uint32_t tails[] = {99, 100 + CAPACITY + 1, 0, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(tails); i++) {
        pair.shared.tail = tails[i];
        assert_int_equal(ring_pending(&pair.consumer), RING_CORRUPT);
    }

    ring_push(&pair.producer);
    ring_push(&pair.producer);
    const uint32_t heads[] = {99, 103, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        pair.shared.head = heads[i];
        assert_int_equal(ring_room(&pair.producer, CAPACITY), RING_CORRUPT);
    }
}

static void asks_for_one_wake_up_a_sleep(void **state)
{
    (void)state;
    struct pair pair;
    start_at(&pair, 0);
    assert_false(ring_publish(&pair.producer));
    ring_announce_sleep(&pair.consumer);
    assert_true(ring_publish(&pair.producer));
    assert_false(ring_publish(&pair.producer));
    ring_announce_sleep(&pair.consumer);
    ring_cancel_sleep(&pair.consumer);
    assert_false(ring_publish(&pair.producer));
}

static void capacity_covers_the_depth(void **state)
{
    (void)state;
    assert_int_equal(queue_capacity(1), QUEUE_MIN_CAPACITY);
    assert_int_equal(queue_capacity(128), 128);
    assert_int_equal(queue_capacity(129), 256);
    assert_int_equal(queue_capacity(QUEUE_MAX_DEPTH), QUEUE_MAX_DEPTH);
}

/* Every third entry it waits until the ring is empty, so that a lost wake-up is never mended. */
static void *produce(void *argument)
{
    struct pair *pair = argument;
    for (uint64_t value = 0; value < STRESS_ENTRIES; value++) {
        int wanted = value % 3 ? 1 : CAPACITY;
        for (unsigned spins = 0; ring_room(&pair->producer, (uint32_t)wanted) < wanted; spins++)
            if (spins > 1000)
                nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
        pair->slots[ring_push(&pair->producer)] = value;
        if (ring_publish(&pair->producer))
            sem_post(&pair->wake_ups);
    }
    return NULL;
}

static void two_threads_lose_no_entry_and_no_wake_up(void **state)
{
    (void)state;
    static struct pair pair;
    start_at(&pair, UINT32_MAX - STRESS_ENTRIES / 2);
    sem_init(&pair.wake_ups, 0, 0);
    pthread_t producer;
    assert_int_equal(pthread_create(&producer, NULL, produce, &pair), 0);

    for (uint64_t expected = 0; expected < STRESS_ENTRIES;) {
        ring_announce_sleep(&pair.consumer);
        int pending = ring_pending(&pair.consumer);
        assert_in_range(pending, 0, CAPACITY);
        if (!pending)
            assert_int_equal(
                sem_timedwait(&pair.wake_ups, &(struct timespec){.tv_sec = time(NULL) + 60}), 0);
        ring_cancel_sleep(&pair.consumer);
        for (; pending; pending--)
            assert_int_equal(pair.slots[ring_pop(&pair.consumer)], expected++);
        ring_release(&pair.consumer);
    }
    pthread_join(producer, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_order_across_the_wrap),
        cmocka_unit_test(detects_impossible_indices),
        cmocka_unit_test(asks_for_one_wake_up_a_sleep),
        cmocka_unit_test(capacity_covers_the_depth),
        cmocka_unit_test(two_threads_lose_no_entry_and_no_wake_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
