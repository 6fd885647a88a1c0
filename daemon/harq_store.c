#include "daemon/harq_store.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <sys/random.h>

struct harq_page {
    struct harq_page *next; /* of its entry, or of the spare ones */
    struct ldpc_kept_block block;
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
    struct harq_page *pages;
    uint64_t due_ns;
    bool in_use;
    bool forgotten;
};

/* Every entry has a page and every account an entry, so only pages can run out. The spare lists are
 * stacks: what was used last is used next, and the rest of the memory is never made resident. */
struct harq_store {
    struct harq_limits limits;
    struct harq_usage usage;
    size_t memory_bytes; /* in whole pages */

    struct entry_list *buckets;
    struct entry_list borrowed; /* a bucket that no key leads to */
    unsigned bucket_bits;
    uint64_t hash_factors[2];      /* random, so that no client can choose ids that collide */
    TAILQ_HEAD(, harq_entry) idle; /* soonest due first */
    LIST_HEAD(, account) open_accounts;

    struct harq_page *spare_pages;
    struct entry_list spare_entries;
    LIST_HEAD(, account) spare_accounts;

    struct harq_page *pages;
    struct harq_entry *entries;
    struct account *accounts;
};

static void stock_spares(struct harq_store *store, uint8_t *memory, size_t pages)
{
    for (size_t i = pages; i-- > 0;) {
        store->pages[i].block.page = memory + i * LDPC_PAGE_BYTES;
        store->pages[i].next = store->spare_pages;
        store->spare_pages = &store->pages[i];
        LIST_INSERT_HEAD(&store->spare_entries, &store->entries[i], in_bucket);
        LIST_INSERT_HEAD(&store->spare_accounts, &store->accounts[i], link);
    }
}

struct harq_store *harq_store_create(uint8_t *memory, size_t bytes,
                                     const struct harq_limits *limits)
{
    struct harq_store *store = calloc(1, sizeof *store);
    if (!store)
        return NULL;

    size_t pages = bytes / LDPC_PAGE_BYTES;
    store->limits = *limits;
    store->memory_bytes = pages * LDPC_PAGE_BYTES;
    TAILQ_INIT(&store->idle);
    store->bucket_bits = 1;
    while ((size_t)1 << store->bucket_bits < pages)
        store->bucket_bits++;

    /* One to spare, as calloc() may refuse an empty array. */
    store->pages = calloc(pages + 1, sizeof *store->pages);
    store->entries = calloc(pages + 1, sizeof *store->entries);
    store->accounts = calloc(pages + 1, sizeof *store->accounts);
    store->buckets = calloc((size_t)1 << store->bucket_bits, sizeof *store->buckets);
    if (!store->pages || !store->entries || !store->accounts || !store->buckets ||
        getrandom(store->hash_factors, sizeof store->hash_factors, 0) < 0) {
        harq_store_destroy(store);
        return NULL;
    }
    stock_spares(store, memory, pages);
    return store;
}

void harq_store_destroy(struct harq_store *store)
{
    if (!store)
        return;
    free(store->buckets);
    free(store->accounts);
    free(store->entries);
    free(store->pages);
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

static bool same_subject(const struct harq_subject *a, const struct harq_subject *b)
{
    return a->generation == b->generation && a->tbs == b->tbs && a->blocks == b->blocks &&
           a->code.base_graph == b->code.base_graph && a->code.lifting == b->code.lifting &&
           a->code.filler_bits == b->code.filler_bits &&
           a->code.buffer_bits == b->code.buffer_bits && a->code.crc == b->code.crc;
}

struct harq_entry *harq_store_resume(struct harq_store *store, struct harq_key key,
                                     const struct harq_subject *subject,
                                     struct ldpc_kept_block *kept)
{
    struct harq_entry *entry = find_entry(store, key);
    if (!entry || !same_subject(&entry->subject, subject))
        return NULL;

    TAILQ_REMOVE(&store->idle, entry, in_idle);
    entry->in_use = true;
    for (const struct harq_page *page = entry->pages; page; page = page->next)
        *kept++ = page->block;
    return entry;
}

static struct harq_page *take_pages(struct harq_store *store, unsigned count,
                                    struct ldpc_kept_block *kept)
{
    struct harq_page *first = store->spare_pages;
    struct harq_page **end = &first;
    for (unsigned i = 0; i < count; i++) {
        kept[i] = (struct ldpc_kept_block){.page = (*end)->block.page};
        end = &(*end)->next;
    }
    store->spare_pages = *end;
    *end = NULL;
    return first;
}

static void return_pages(struct harq_store *store, struct harq_page *first)
{
    struct harq_page *last = first;
    while (last->next)
        last = last->next;
    last->next = store->spare_pages;
    store->spare_pages = first;
}

static struct harq_entry *make_entry(struct harq_store *store, struct entry_list *bucket,
                                     struct harq_key key, const struct harq_subject *subject,
                                     struct ldpc_kept_block *kept)
{
    struct account *account = find_account(store, key.client);
    size_t bytes = (size_t)subject->blocks * LDPC_PAGE_BYTES;
    size_t held_bytes = account ? account->pages * LDPC_PAGE_BYTES : 0;
    if (held_bytes + bytes > store->limits.client_bytes ||
        store->usage.bytes + bytes > store->memory_bytes)
        return NULL;
    if (!account)
        account = open_account(store, key.client);

    struct harq_entry *entry = LIST_FIRST(&store->spare_entries);
    LIST_REMOVE(entry, in_bucket);
    *entry = (struct harq_entry){.key = key,
                                 .subject = *subject,
                                 .account = account,
                                 .pages = take_pages(store, subject->blocks, kept),
                                 .in_use = true};
    LIST_INSERT_HEAD(bucket, entry, in_bucket);
    LIST_INSERT_HEAD(&account->entries, entry, in_account);
    account->pages += subject->blocks;
    store->usage.entries++;
    store->usage.bytes += bytes;
    return entry;
}

struct harq_entry *harq_store_start(struct harq_store *store, struct harq_key key,
                                    const struct harq_subject *subject,
                                    struct ldpc_kept_block *kept)
{
    harq_store_forget(store, key);
    return make_entry(store, bucket_of(store, key), key, subject, kept);
}

struct harq_entry *harq_store_borrow(struct harq_store *store, uint64_t client, unsigned blocks,
                                     struct ldpc_kept_block *kept)
{
    return make_entry(store, &store->borrowed, (struct harq_key){.client = client},
                      &(struct harq_subject){.blocks = blocks}, kept);
}

void harq_store_save(struct harq_store *store, struct harq_entry *entry,
                     const struct ldpc_kept_block *kept, uint64_t now_ns)
{
    if (entry->forgotten) {
        harq_store_drop(store, entry);
        return;
    }
    for (struct harq_page *page = entry->pages; page; page = page->next)
        page->block = *kept++;
    if (__builtin_add_overflow(now_ns, store->limits.expiry_ns, &entry->due_ns))
        entry->due_ns = UINT64_MAX;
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
    return_pages(store, entry->pages);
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
        if (oldest->due_ns > now_ns)
            return oldest->due_ns;
        harq_store_drop(store, oldest);
        store->usage.expired++;
    }
    return UINT64_MAX;
}

struct harq_usage harq_store_usage(const struct harq_store *store)
{
    return store->usage;
}
