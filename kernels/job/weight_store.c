#include "kernels/job/weight_store.h"

#include <stddef.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "kernels/job/workspace.h"
#include "proto/hash.h"
#include "proto/signal_layout.h"

enum {
    BUCKETS = 1024
};

struct entry {
    struct weight_version version;
    LIST_ENTRY(entry) in_bucket; /* while it is its id's version; or among the spare */
    uint64_t client;
    struct room room;
    unsigned holders;
    bool is_current;
};

struct weight_store {
    struct workspace space;
    size_t client_bytes, used_bytes;
    uint64_t serials;
    LIST_HEAD(bucket, entry) buckets[BUCKETS];
    struct bucket spare;
    size_t touched_entries;
    struct entry entries[]; /* one for each grain, and one with which to find that none is free */
};

struct weight_store *weight_store_create(uint8_t *memory, size_t bytes, size_t client_bytes)
{
    size_t grains = bytes / WEIGHT_GRAIN_BYTES;
    struct weight_store *store = calloc(1, sizeof *store + (grains + 1) * sizeof *store->entries);
    if (!store)
        return NULL;
    store->space.memory = memory;
    store->space.bytes = grains * WEIGHT_GRAIN_BYTES;
    store->client_bytes = client_bytes;
    return store;
}

void weight_store_destroy(struct weight_store *store)
{
    free(store);
}

static struct bucket *bucket_of(struct weight_store *store, uint64_t client, uint64_t id)
{
    return &store->buckets[hash_pair(client, id) % BUCKETS];
}

static struct entry *find(struct weight_store *store, uint64_t client, uint64_t id)
{
    struct entry *entry = LIST_FIRST(bucket_of(store, client, id));
    while (entry && (entry->client != client || entry->version.upload.id != id))
        entry = LIST_NEXT(entry, in_bucket);
    return entry;
}

static void free_if_unused(struct weight_store *store, struct entry *entry)
{
    if (entry->holders || entry->is_current)
        return;
    store->used_bytes -= entry->room.bytes;
    room_release(&entry->room);
    LIST_INSERT_HEAD(&store->spare, entry, in_bucket);
}

static void supersede(struct weight_store *store, struct entry *entry)
{
    if (!entry || !entry->is_current)
        return;
    LIST_REMOVE(entry, in_bucket);
    entry->is_current = false;
    free_if_unused(store, entry);
}

static struct entry *entry_of(struct room *room)
{
    return (struct entry *)((char *)room - offsetof(struct entry, room));
}

static size_t bytes_of_client(const struct weight_store *store, uint64_t client)
{
    size_t bytes = 0;
    struct room *room;
    LIST_FOREACH (room, &store->space.rooms, by_address)
        bytes += entry_of(room)->client == client ? room->bytes : 0;
    return bytes;
}

static struct entry *take_room(struct weight_store *store, size_t bytes)
{
    struct entry *spare = LIST_FIRST(&store->spare);
    struct entry *entry = spare ? spare : &store->entries[store->touched_entries];
    if (!workspace_take(&store->space, &entry->room, bytes))
        return NULL;
    if (spare)
        LIST_REMOVE(spare, in_bucket);
    else
        store->touched_entries++;
    store->used_bytes += bytes;
    return entry;
}

struct weight_version *weight_store_replace(struct weight_store *store, uint64_t client,
                                            const struct phyd_weights *upload)
{
    weight_store_forget(store, client, upload->id);
    size_t bytes = (size_t)divide_up((unsigned)signal_weights_bytes(upload), WEIGHT_GRAIN_BYTES) *
                   WEIGHT_GRAIN_BYTES;
    if (bytes_of_client(store, client) + bytes > store->client_bytes)
        return NULL;
    struct entry *entry = take_room(store, bytes);
    if (!entry)
        return NULL;
    entry->version = (struct weight_version){
        .upload = *upload, .values = entry->room.memory, .serial = store->serials++};
    entry->client = client;
    entry->holders = 1;
    entry->is_current = true;
    LIST_INSERT_HEAD(bucket_of(store, client, upload->id), entry, in_bucket);
    return &entry->version;
}

struct weight_version *weight_store_hold(struct weight_store *store, uint64_t client, uint64_t id)
{
    struct entry *entry = find(store, client, id);
    if (!entry)
        return NULL;
    entry->holders++;
    return &entry->version;
}

void weight_store_hold_again(struct weight_version *version)
{
    ((struct entry *)version)->holders++;
}

void weight_store_put(struct weight_store *store, struct weight_version *version)
{
    struct entry *entry = (struct entry *)version;
    entry->holders--;
    free_if_unused(store, entry);
}

void weight_store_spoil(struct weight_store *store, struct weight_version *version)
{
    supersede(store, (struct entry *)version);
    weight_store_put(store, version);
}

void weight_store_forget(struct weight_store *store, uint64_t client, uint64_t id)
{
    supersede(store, find(store, client, id));
}

void weight_store_drop_client(struct weight_store *store, uint64_t client)
{
    for (struct room *room = LIST_FIRST(&store->space.rooms), *next; room; room = next) {
        next = LIST_NEXT(room, by_address);
        if (entry_of(room)->client == client)
            supersede(store, entry_of(room));
    }
}

size_t weight_store_used_bytes(const struct weight_store *store)
{
    return store->used_bytes;
}

void weight_store_set_quota(struct weight_store *store, size_t client_bytes)
{
    store->client_bytes = client_bytes;
}
