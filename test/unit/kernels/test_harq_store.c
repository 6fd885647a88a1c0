#include "kernels/awgn/awgn.h"
#include "kernels/job/harq_store.h"
#include "test/support/check.h"

enum {
    PAGES = 16,
    QUOTA_PAGES = 10,
    EXPIRY_NS = 100,
};

static const struct harq_claim usual, urgent = {.is_urgent = true};
static uint8_t memory[PAGES * LDPC_PAGE_BYTES + 100];
static struct harq_store *store;
static struct ldpc_kept_block *kept; /* of the entry that was last started or resumed */

static int create_store(void **state)
{
    (void)state;
    struct harq_limits limits = {.client_bytes = (size_t)QUOTA_PAGES * LDPC_PAGE_BYTES,
                                 .expiry_ns = EXPIRY_NS};
    store = harq_store_create((struct harq_memory){{memory}, {sizeof memory}}, &limits);
    return store ? 0 : -1;
}

static int destroy_store(void **state)
{
    (void)state;
    harq_store_destroy(store);
    return 0;
}

static struct harq_entry *use(struct harq_entry *entry)
{
    if (entry)
        kept = harq_entry_blocks(entry);
    return entry;
}

static struct harq_entry *start(uint64_t client, uint64_t id, unsigned blocks)
{
    return use(harq_store_start(store, (struct harq_key){client, id},
                                &(struct harq_subject){.blocks = blocks}, usual));
}

static struct harq_entry *resume(uint64_t client, uint64_t id, unsigned blocks)
{
    return use(harq_store_resume(store, (struct harq_key){client, id},
                                 &(struct harq_subject){.blocks = blocks}));
}

static void save(struct harq_entry *entry, uint64_t now_ns)
{
    assert_non_null(entry);
    harq_store_save(store, entry, now_ns);
}

static void assert_usage(size_t entries, size_t pages)
{
    assert_int_equal(harq_store_usage(store).entries, entries);
    assert_int_equal(harq_store_usage(store).bytes, pages * LDPC_PAGE_BYTES);
}

static void borrowed_pages_count_toward_the_quota_and_have_no_id(void **state)
{
    (void)state;
    struct harq_entry *borrowed = harq_store_borrow(store, 1, QUOTA_PAGES - 1, usual);
    assert_non_null(borrowed);
    assert_null(resume(1, 0, QUOTA_PAGES - 1));
    save(start(1, 0, 1), 0);
    assert_null(harq_store_borrow(store, 1, 1, usual));
    assert_usage(2, QUOTA_PAGES);
    harq_store_drop(store, borrowed);
    assert_non_null(resume(1, 0, 1));
    assert_usage(1, 1);
}

static void the_last_pages_freed_are_the_next_taken_and_come_empty(void **state)
{
    (void)state;
    save(start(1, 1, 3), 0);
    struct harq_entry *entry = start(1, 2, 2);
    uint8_t *pages[] = {kept[0].page, kept[1].page};
    kept[1] = (struct ldpc_kept_block){.page = pages[1], .soft_count = 7, .passed = true};
    save(entry, 0);
    harq_store_forget(store, (struct harq_key){1, 1});
    harq_store_forget(store, (struct harq_key){1, 2});

    assert_non_null(start(2, 9, 2));
    assert_ptr_equal(kept[0].page, pages[0]);
    assert_ptr_equal(kept[1].page, pages[1]);
    assert_false(kept[1].passed || kept[1].soft_count);
}

static void a_refusal_drops_what_the_key_had(void **state)
{
    (void)state;
    save(start(1, 1, QUOTA_PAGES), 0);
    save(start(1, 1, QUOTA_PAGES), 0);
    assert_null(start(1, 1, QUOTA_PAGES + 1));
    assert_null(resume(1, 1, QUOTA_PAGES));
    assert_usage(0, 0);
}

static void idle_entries_expire_in_order_of_their_last_use(void **state)
{
    (void)state;
    assert_int_equal(harq_store_expire(store, 0), UINT64_MAX);
    save(start(1, 1, 1), 10);
    save(start(1, 2, 1), 20);
    save(resume(1, 1, 1), 30);
    assert_int_equal(harq_store_expire(store, 119), 120);
    assert_int_equal(harq_store_expire(store, 120), 130);
    assert_null(resume(1, 2, 1));

    struct harq_entry *in_use = resume(1, 1, 1);
    assert_int_equal(harq_store_expire(store, 1000), UINT64_MAX);
    save(in_use, 1000);
    assert_int_equal(harq_store_expire(store, 1000), 1100);
    assert_usage(1, 1);
    assert_int_equal(harq_store_usage(store).expired, 1);
}

static void a_forgotten_entry_keeps_its_pages_while_in_use(void **state)
{
    (void)state;
    struct harq_entry *entry = start(1, 1, 4);
    harq_store_forget(store, (struct harq_key){1, 1});
    assert_usage(1, 4);
    save(entry, 0);
    assert_usage(0, 0);
}

static void a_store_without_memory_refuses_everything(void **state)
{
    (void)state;
    store =
        harq_store_create((struct harq_memory){0}, &(struct harq_limits){.client_bytes = SIZE_MAX});
    assert_non_null(store);
    assert_null(start(1, 1, 1));
    harq_store_drop_client(store, 1);
}

static void create_large_store(size_t pages, size_t quota_pages)
{
    static uint8_t large[2 * NR_MAX_BLOCKS * LDPC_PAGE_BYTES];
    store = harq_store_create((struct harq_memory){{large}, {pages * LDPC_PAGE_BYTES}},
                              &(struct harq_limits){.client_bytes = quota_pages * LDPC_PAGE_BYTES});
    assert_non_null(store);
}

static void the_last_share_of_a_quota_and_of_the_memory_is_for_urgent_jobs(void **state)
{
    (void)state;
    const unsigned share = HARQ_URGENT_SHARE;
    create_large_store((size_t)2 * share, share);
    save(start(1, 1, share - 1), 0);
    assert_null(start(1, 2, 1));
    assert_null(harq_store_borrow(store, 1, 1, usual));
    save(start(2, 1, share - 1), 0);
    assert_null(start(3, 1, 1));

    assert_non_null(harq_store_borrow(store, 1, 1, urgent));
    assert_null(harq_store_borrow(store, 1, 1, urgent));
    assert_non_null(harq_store_start(store, (struct harq_key){3, 1},
                                     &(struct harq_subject){.blocks = 1}, urgent));
    assert_null(harq_store_borrow(store, 4, 1, urgent));
}

static void entries_of_any_one_size_can_fill_the_memory(void **state)
{
    (void)state;
    const unsigned pages = 2 * NR_MAX_BLOCKS;
    create_large_store(pages, pages);
    for (unsigned blocks = 1; blocks <= NR_MAX_BLOCKS; blocks++) {
        struct harq_entry *entries[2 * NR_MAX_BLOCKS];
        for (unsigned i = 0; i < pages / blocks; i++) {
            entries[i] = harq_store_borrow(store, 1, blocks, urgent);
            assert_non_null(entries[i]);
            harq_entry_blocks(entries[i])[blocks - 1].transport_crc = i;
        }
        for (unsigned i = 0; i < pages / blocks; i++) {
            assert_int_equal(harq_entry_blocks(entries[i])[blocks - 1].transport_crc, i);
            harq_store_drop(store, entries[i]);
        }
    }
}

enum {
    CLIENTS = 3,
    IDS = 6,
};

/* What the store should hold. Each page is stamped with its owner, to show that none has two. */
static unsigned blocks_of[CLIENTS][IDS];

static unsigned pages_of(unsigned client)
{
    unsigned pages = 0;
    for (unsigned id = 0; id < IDS; id++)
        pages += blocks_of[client][id];
    return pages;
}

static unsigned all_pages(void)
{
    return pages_of(0) + pages_of(1) + pages_of(2);
}

static void start_and_stamp(unsigned client, unsigned id, unsigned blocks)
{
    blocks_of[client][id] = 0;
    bool fits = pages_of(client) + blocks <= QUOTA_PAGES && all_pages() + blocks <= PAGES;
    struct harq_entry *entry = start(client, (uint64_t)id << 60, blocks);
    assert_int_equal(entry != NULL, fits);
    if (!entry)
        return;
    for (unsigned block = 0; block < blocks; block++) {
        assert_in_range(kept[block].page - memory, 0, (PAGES - 1) * LDPC_PAGE_BYTES);
        kept[block].soft_count = kept[block].page[0] = (uint8_t)((client * IDS + id) * 8 + block);
    }
    blocks_of[client][id] = blocks;
    save(entry, 0);
}

static void resume_and_check(unsigned client, unsigned id, unsigned blocks)
{
    struct harq_entry *entry = resume(client, (uint64_t)id << 60, blocks);
    assert_int_equal(entry != NULL, blocks == blocks_of[client][id]);
    if (!entry)
        return;
    for (unsigned block = 0; block < blocks; block++) {
        assert_int_equal(kept[block].page[0], (client * IDS + id) * 8 + block);
        assert_int_equal(kept[block].soft_count, kept[block].page[0]);
    }
    save(entry, 0);
}

static void random_use_keeps_to_the_limits_and_shares_no_page(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned step = 0; step < 20000; step++) {
        unsigned client = awgn_random(&random) % CLIENTS;
        unsigned id = awgn_random(&random) % IDS;
        unsigned blocks = 1 + awgn_random(&random) % 4;
        unsigned action = awgn_random(&random) % 32;
        if (action == 0) {
            harq_store_drop_client(store, client);
            memset(blocks_of[client], 0, sizeof blocks_of[client]);
        } else if (action < 4) {
            harq_store_forget(store, (struct harq_key){client, (uint64_t)id << 60});
            blocks_of[client][id] = 0;
        } else if (action < 16) {
            start_and_stamp(client, id, blocks);
        } else {
            resume_and_check(client, id, blocks);
        }
        assert_int_equal(harq_store_usage(store).bytes, (size_t)all_pages() * LDPC_PAGE_BYTES);
    }
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, create_store, destroy_store)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(the_last_pages_freed_are_the_next_taken_and_come_empty),
        STORE_TEST(borrowed_pages_count_toward_the_quota_and_have_no_id),
        STORE_TEST(a_refusal_drops_what_the_key_had),
        STORE_TEST(idle_entries_expire_in_order_of_their_last_use),
        STORE_TEST(a_forgotten_entry_keeps_its_pages_while_in_use),
        STORE_TEST(random_use_keeps_to_the_limits_and_shares_no_page),
        cmocka_unit_test_teardown(a_store_without_memory_refuses_everything, destroy_store),
        cmocka_unit_test_teardown(the_last_share_of_a_quota_and_of_the_memory_is_for_urgent_jobs,
                                  destroy_store),
        cmocka_unit_test_teardown(entries_of_any_one_size_can_fill_the_memory, destroy_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
