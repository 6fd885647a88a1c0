/* The recorder's memory: no two blocks overlap, and no account can keep another out. */
#include "daemon/recorder/pool.h"
#include "proto/hash.h"
#include "test/support/check.h"

enum {
    GRAINS = 1024,
    BYTES = GRAINS * POOL_GRAIN_BYTES,
};

static int open_pool(void **state)
{
    *state = zeroed(sizeof(struct pool));
    return !pool_init(*state, BYTES, false);
}

static int close_pool(void **state)
{
    pool_destroy(*state);
    free(*state);
    return 0;
}

static size_t flood(struct pool *pool, uint64_t connection, enum pool_use use)
{
    struct pool_block block;
    while (pool_take(pool, pool_account(connection, use), POOL_GRAIN_BYTES, &block))
        continue;
    return (size_t)pool->held_grains[pool_account(connection, use)] * POOL_GRAIN_BYTES;
}

static void floods_leave_room_for_a_newcomer(void **state)
{
    assert_int_equal(flood(*state, 1, POOL_URGENT), BYTES / 2);
    for (uint64_t connection = 1; connection <= 20; connection++)
        flood(*state, connection, POOL_BULK);
    assert_int_equal(flood(*state, 2, POOL_URGENT), BYTES / 8);
}

static void blocks_never_overlap_and_all_come_back(void **state)
{
    struct pool *pool = *state;
    struct pool_block blocks[32] = {0};
    bool is_taken[GRAINS] = {0};
    unsigned long_ones = 0;
    for (unsigned step = 0; step < 20000; step++) {
        struct pool_block *block = &blocks[hash_pair(step, 1) % COUNT_OF(blocks)];
        if (block->grains) {
            memset(&is_taken[block->first], false, block->grains);
            if (step % 2)
                pool_shrink(pool, block);
            pool_give(pool, *block);
            block->grains = 0;
        }
        size_t bytes = 1 + hash_pair(step, 2) % (step % 8 ? 64 << 10 : 256 << 10);
        if (!pool_take(pool, pool_account(step, POOL_URGENT), bytes, block))
            continue;
        assert_true((size_t)block->grains * POOL_GRAIN_BYTES >= bytes);
        assert_true(block->first + block->grains <= GRAINS);
        assert_null(memchr(&is_taken[block->first], true, block->grains));
        memset(&is_taken[block->first], true, block->grains);
        long_ones += block->grains > 64;
    }
    assert_true(long_ones > 20);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        pool_give(pool, blocks[i]);
    assert_non_null(pool_take(pool, pool_account(0, POOL_URGENT), BYTES, blocks));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(floods_leave_room_for_a_newcomer, open_pool, close_pool),
        cmocka_unit_test_setup_teardown(blocks_never_overlap_and_all_come_back, open_pool,
                                        close_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
