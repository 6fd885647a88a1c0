#include "kernels/job/harq_store.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <sys/random.h>

#include "kernels/job/page_pool.h"
#include "proto/resident.h"

enum {
    ENTRY_BLOCKS = 16 /* an entry with more takes a table */
};

union table {
    struct ldpc_kept_block blocks[NR_MAX_BLOCKS];
    union table *next_spare;
};

LIST_HEAD(entry_list, harq_entry);

/* A client that has entries. */
struct account {
    LIST_ENTRY(account) link; /* among the open accounts, or the spare ones */
    struct entry_list entries;
    uint64_t client;
    size_t pages;
};

struct harq_entry {
    LIST_ENTRY(harq_entry) in_bucket; /* or among the spare entries */
    LIST_ENTRY(harq_entry) in_account;
    TAILQ_ENTRY(harq_entry) in_idle;
    struct harq_key key;
    struct harq_subject subject;
    struct account *account;
    enum processor processor;
    union table *table; /* or NULL */
    uint64_t saved_ns;
    uint64_t serial;
    uint32_t resumptions;
    bool in_use;
    bool forgotten;
    struct ldpc_kept_block blocks[ENTRY_BLOCKS];
};

/* Every account has an entry, every entry a page, and every table over ENTRY_BLOCKS pages, so only
 * pages can run out. The spare lists are stacks: what was used last is still in the cache. */
struct harq_store {
    struct harq_limits limits;
    struct harq_usage usage;
    size_t most_pages;
    uint64_t latest_serial;

    struct entry_list *buckets;
    struct entry_list borrowed; /* a bucket that no key leads to */
    unsigned bucket_bits;
    uint64_t hash_factors[2];      /* random, so that no client can choose ids that collide */
    TAILQ_HEAD(, harq_entry) idle; /* soonest due first */
    LIST_HEAD(, account) open_accounts;

    struct page_pool pages[PROCESSORS];
    union table *spare_tables;
    struct entry_list spare_entries;
    LIST_HEAD(, account) spare_accounts;

    union table *tables;
    struct harq_entry *entries;
    struct account *accounts;
};

static void stock_spares(struct harq_store *store, size_t pages, size_t tables)
{
    for (size_t i = tables; i-- > 0;) {
        store->tables[i].next_spare = store->spare_tables;
        store->spare_tables = &store->tables[i];
    }
    for (size_t i = pages; i-- > 0;) {
        LIST_INSERT_HEAD(&store->spare_entries, &store->entries[i], in_bucket);
        LIST_INSERT_HEAD(&store->spare_accounts, &store->accounts[i], link);
    }
}

struct harq_store *harq_store_create(struct harq_memory memory, const struct harq_limits *limits)
{
    struct harq_store *store = calloc(1, sizeof *store);
    if (!store)
        return NULL;

    size_t pages = 0;
    bool has_pools = true;
    for (enum processor i = 0; i < PROCESSORS; i++) {
        size_t own_pages = memory.bytes[i] / LDPC_PAGE_BYTES;
        pages = own_pages > pages ? own_pages : pages;
        has_pools &= page_pool_init(&store->pages[i], memory.base[i], own_pages);
    }
    store->most_pages = pages;
    store->limits = *limits;
    TAILQ_INIT(&store->idle);
    store->bucket_bits = 1;
    while ((size_t)1 << store->bucket_bits < pages)
        store->bucket_bits++;

    /* One to spare, as calloc() may refuse an empty array. */
    size_t tables = pages / (ENTRY_BLOCKS + 1) + 1;
    store->tables = resident_alloc(tables * sizeof *store->tables);
    store->entries = resident_alloc((pages + 1) * sizeof *store->entries);
    store->accounts = calloc(pages + 1, sizeof *store->accounts);
    store->buckets = calloc((size_t)1 << store->bucket_bits, sizeof *store->buckets);
    if (!has_pools || !store->tables || !store->entries || !store->accounts || !store->buckets ||
        getrandom(store->hash_factors, sizeof store->hash_factors, 0) < 0) {
        harq_store_destroy(store);
        return NULL;
    }
    stock_spares(store, pages, tables);
    return store;
}

void harq_store_destroy(struct harq_store *store)
{
    if (!store)
        return;
    free(store->buckets);
    free(store->accounts);
    free(store->entries);
    free(store->tables);
    for (enum processor i = 0; i < PROCESSORS; i++)
        page_pool_destroy(&store->pages[i]);
    free(store);
}

static struct entry_list *bucket_of(const struct harq_store *store, struct harq_key key)
{
    uint64_t hash = key.id * (store->hash_factors[0] | 1) + key.client * store->hash_factors[1];
    return &store->buckets[hash >> (64 - store->bucket_bits)];
}

static struct harq_entry *find_entry(const struct harq_store *store, struct harq_key key)
{
    struct harq_entry *entry = LIST_FIRST(bucket_of(store, key));
    while (entry && (entry->key.id != key.id || entry->key.client != key.client))
        entry = LIST_NEXT(entry, in_bucket);
    return entry;
}

void harq_store_set_limits(struct harq_store *store, const struct harq_limits *limits)
{
    store->limits = *limits;
}

static struct account *find_account(const struct harq_store *store, uint64_t client)
{
    struct account *account = LIST_FIRST(&store->open_accounts);
    while (account && account->client != client)
        account = LIST_NEXT(account, link);
    return account;
}

static struct account *open_account(struct harq_store *store, uint64_t client)
{
    struct account *account = LIST_FIRST(&store->spare_accounts);
    LIST_REMOVE(account, link);
    LIST_INSERT_HEAD(&store->open_accounts, account, link);
    account->client = client;
    return account;
}

bool harq_same_block(const struct harq_subject *a, const struct harq_subject *b)
{
    return a->generation == b->generation && a->tbs == b->tbs && a->blocks == b->blocks &&
           a->code.base_graph == b->code.base_graph && a->code.lifting == b->code.lifting &&
           a->code.filler_bits == b->code.filler_bits &&
           a->code.buffer_bits == b->code.buffer_bits && a->code.crc == b->code.crc;
}

enum processor harq_store_holder(const struct harq_store *store, struct harq_key key,
                                 const struct harq_subject *subject)
{
    const struct harq_entry *entry = find_entry(store, key);
    return entry && harq_same_block(&entry->subject, subject) ? entry->processor : PROCESSORS;
}

struct harq_entry *harq_store_resume(struct harq_store *store, struct harq_key key,
                                     const struct harq_subject *subject)
{
    struct harq_entry *entry = find_entry(store, key);
    if (!entry || !harq_same_block(&entry->subject, subject))
        return NULL;

    TAILQ_REMOVE(&store->idle, entry, in_idle);
    entry->in_use = true;
    entry->resumptions++;
    return entry;
}

struct ldpc_kept_block *harq_entry_blocks(struct harq_entry *entry)
{
    return entry->table ? entry->table->blocks : entry->blocks;
}

uint64_t harq_entry_serial(const struct harq_entry *entry)
{
    return entry->serial;
}

uint32_t harq_entry_resumptions(const struct harq_entry *entry)
{
    return entry->resumptions;
}

static void take_pages(struct harq_store *store, struct harq_entry *entry)
{
    entry->table = entry->subject.blocks > ENTRY_BLOCKS ? store->spare_tables : NULL;
    if (entry->table)
        store->spare_tables = entry->table->next_spare;
    page_pool_take(&store->pages[entry->processor], harq_entry_blocks(entry),
                   entry->subject.blocks);
}

static void return_pages(struct harq_store *store, struct harq_entry *entry)
{
    page_pool_put(&store->pages[entry->processor], harq_entry_blocks(entry), entry->subject.blocks);
    if (entry->table) {
        entry->table->next_spare = store->spare_tables;
        store->spare_tables = entry->table;
    }
}

static bool is_within(size_t pages, size_t limit_pages, bool urgent)
{
    return pages <= limit_pages - (urgent ? 0 : limit_pages / HARQ_URGENT_SHARE);
}

static struct harq_entry *make_entry(struct harq_store *store, struct entry_list *bucket,
                                     struct harq_key key, const struct harq_subject *subject,
                                     struct harq_claim claim)
{
    struct account *account = find_account(store, key.client);
    size_t client_pages = (account ? account->pages : 0) + subject->blocks;
    size_t all_pages = store->usage.bytes / LDPC_PAGE_BYTES + subject->blocks;
    if (!is_within(client_pages, store->limits.client_bytes / LDPC_PAGE_BYTES, claim.is_urgent) ||
        !is_within(all_pages, store->most_pages, claim.is_urgent) ||
        store->pages[claim.processor].count < subject->blocks)
        return NULL;
    if (!account)
        account = open_account(store, key.client);

    struct harq_entry *entry = LIST_FIRST(&store->spare_entries);
    LIST_REMOVE(entry, in_bucket);
    entry->key = key;
    entry->subject = *subject;
    entry->account = account;
    entry->processor = claim.processor;
    entry->serial = ++store->latest_serial;
    entry->resumptions = 0;
    entry->in_use = true;
    entry->forgotten = false;
    take_pages(store, entry);
    LIST_INSERT_HEAD(bucket, entry, in_bucket);
    LIST_INSERT_HEAD(&account->entries, entry, in_account);
    account->pages += subject->blocks;
    store->usage.entries++;
    store->usage.bytes += (size_t)subject->blocks * LDPC_PAGE_BYTES;
    return entry;
}

struct harq_entry *harq_store_start(struct harq_store *store, struct harq_key key,
                                    const struct harq_subject *subject, struct harq_claim claim)
{
    harq_store_forget(store, key);
    return make_entry(store, bucket_of(store, key), key, subject, claim);
}

struct harq_entry *harq_store_borrow(struct harq_store *store, uint64_t client, unsigned blocks,
                                     struct harq_claim claim)
{
    return make_entry(store, &store->borrowed, (struct harq_key){.client = client},
                      &(struct harq_subject){.blocks = blocks}, claim);
}

void harq_store_save(struct harq_store *store, struct harq_entry *entry, uint64_t now_ns)
{
    if (entry->forgotten) {
        harq_store_drop(store, entry);
        return;
    }
    entry->saved_ns = now_ns;
    entry->in_use = false;
    TAILQ_INSERT_TAIL(&store->idle, entry, in_idle);
}

void harq_store_drop(struct harq_store *store, struct harq_entry *entry)
{
    if (!entry->in_use)
        TAILQ_REMOVE(&store->idle, entry, in_idle);
    LIST_REMOVE(entry, in_account);
    LIST_REMOVE(entry, in_bucket);
    LIST_INSERT_HEAD(&store->spare_entries, entry, in_bucket);
    return_pages(store, entry);
    store->usage.entries--;
    store->usage.bytes -= (size_t)entry->subject.blocks * LDPC_PAGE_BYTES;

    struct account *account = entry->account;
    account->pages -= entry->subject.blocks;
    if (account->pages == 0) {
        LIST_REMOVE(account, link);
        LIST_INSERT_HEAD(&store->spare_accounts, account, link);
    }
}

void harq_store_forget(struct harq_store *store, struct harq_key key)
{
    struct harq_entry *entry = find_entry(store, key);
    if (entry && entry->in_use)
        entry->forgotten = true;
    else if (entry)
        harq_store_drop(store, entry);
}

void harq_store_drop_client(struct harq_store *store, uint64_t client)
{
    struct account *account = find_account(store, client);
    while (account && !LIST_EMPTY(&account->entries))
        harq_store_drop(store, LIST_FIRST(&account->entries));
}

uint64_t harq_store_expire(struct harq_store *store, uint64_t now_ns)
{
    while (!TAILQ_EMPTY(&store->idle)) {
        struct harq_entry *oldest = TAILQ_FIRST(&store->idle);
        uint64_t due_ns;
        if (__builtin_add_overflow(oldest->saved_ns, store->limits.expiry_ns, &due_ns))
            return UINT64_MAX;
        if (due_ns > now_ns)
            return due_ns;
        harq_store_drop(store, oldest);
        store->usage.expired++;
    }
    return UINT64_MAX;
}

uint64_t harq_store_trim(struct harq_store *store, uint64_t now_ns,
                         void (*discard)(uint8_t *memory, size_t bytes))
{
    return page_pool_trim(&store->pages[PROCESSOR_CPU], now_ns, discard);
}

struct harq_usage harq_store_usage(const struct harq_store *store)
{
    return store->usage;
}

size_t harq_store_client_bytes(const struct harq_store *store, uint64_t client)
{
    const struct account *account = find_account(store, client);
    return account ? account->pages * LDPC_PAGE_BYTES : 0;
}
