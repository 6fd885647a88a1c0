#include "kernels/job/page_pool.h"
#include "test/support/check.h"

enum {
    PAGES = 4 * PAGE_POOL_WARM
};

static uint8_t memory[PAGES][LDPC_PAGE_BYTES];
static struct ldpc_kept_block blocks[PAGES];
static struct page_pool pool;
static unsigned discards[PAGES], discard_count;

static void discard(uint8_t *page, size_t bytes)
{
    assert_int_equal(bytes, LDPC_PAGE_BYTES);
    discards[(size_t)(page - memory[0]) / LDPC_PAGE_BYTES]++;
    discard_count++;
}

static void use_pages(unsigned count)
{
    page_pool_take(&pool, blocks, count);
    page_pool_put(&pool, blocks, count);
}

static int set_up(void **state)
{
    (void)state;
    memset(discards, 0, sizeof discards);
    discard_count = 0;
    return page_pool_init(&pool, memory[0], PAGES) ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    page_pool_destroy(&pool);
    return 0;
}

static void spare_pages_go_in_slices_and_held_ones_stay(void **state)
{
    (void)state;
    const unsigned held = 7, used = PAGES - 50;
    page_pool_take(&pool, blocks, held);
    use_pages(PAGE_POOL_WARM);
    assert_int_equal(page_pool_trim(&pool, 0, discard), UINT64_MAX);

    use_pages(used - held);
    for (uint64_t now_ns = 0; now_ns != UINT64_MAX;) {
        unsigned before = discard_count;
        page_pool_trim(&pool, now_ns, discard);
        now_ns = page_pool_trim(&pool, now_ns, discard);
        assert_in_range(discard_count - before, 0, PAGE_POOL_TRIM);
    }
    for (unsigned page = 0; page < PAGES; page++)
        assert_int_equal(discards[page], page >= held + PAGE_POOL_WARM && page < used);
}

static void what_each_period_uses_stays(void **state)
{
    (void)state;
    const unsigned steady = 2 * PAGE_POOL_WARM;
    use_pages(PAGES);
    for (uint64_t now_ns = 0; now_ns < 10 * PAGE_POOL_PERIOD_NS; now_ns += NS_PER_MS) {
        if (now_ns % (PAGE_POOL_PERIOD_NS / 2) == 0)
            use_pages(steady);
        page_pool_trim(&pool, now_ns, discard);
    }
    for (unsigned page = 0; page < PAGES; page++)
        assert_int_equal(discards[page], page >= steady);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(spare_pages_go_in_slices_and_held_ones_stay, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(what_each_period_uses_stays, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
