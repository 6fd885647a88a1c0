/* Soft bits between HARQ rounds, by client and id, in pages of a processor's memory. One thread
 * uses a store, and nothing allocates after it is made. */
#ifndef KERNELS_JOB_HARQ_STORE_H
#define KERNELS_JOB_HARQ_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/ldpc/work.h"

struct harq_entry;
struct harq_store;

enum {
    /* One part in this many, of the memory and of each quota, is for urgent jobs alone. */
    HARQ_URGENT_SHARE = 32
};

/* What runs a job. Each can address only its own HARQ memory. */
enum processor {
    PROCESSOR_CPU,
    PROCESSOR_GPU,
    PROCESSORS,
};

/* By processor. Each is 64-byte aligned, or empty, and is never touched here. The store holds no
 * more than the largest can, so among equal ones, where an entry goes never decides if it fits. */
struct harq_memory {
    uint8_t *base[PROCESSORS];
    size_t bytes[PROCESSORS];
};

/* For whom an entry is made. */
struct harq_claim {
    enum processor processor;
    bool is_urgent;
};

struct harq_limits {
    size_t client_bytes; /* one client's quota */
    uint64_t expiry_ns;  /* an entry unused for this long is dropped */
};

struct harq_usage {
    size_t entries;
    size_t bytes;
    uint64_t expired; /* entries, since the start */
};

struct harq_key {
    uint64_t client;
    uint64_t id;
};

/* What an entry's soft bits belong to. Rounds combine only if all of it is equal. */
struct harq_subject {
    uint32_t generation;
    uint32_t tbs; /* 0 for the code-block form */
    uint32_t blocks;
    struct nr_code code;
};

bool harq_same_block(const struct harq_subject *a, const struct harq_subject *b);

/* NULL, with errno set, on failure. */
struct harq_store *harq_store_create(struct harq_memory memory, const struct harq_limits *limits);
void harq_store_destroy(struct harq_store *store);
void harq_store_set_limits(struct harq_store *store, const struct harq_limits *limits);

/* Whose memory has the key's entry for this subject, which only that one can resume; PROCESSORS if
 * there is none. */
enum processor harq_store_holder(const struct harq_store *store, struct harq_key key,
                                 const struct harq_subject *subject);

/* An entry is in use from one of the next two calls until it is saved or dropped. Meanwhile it does
 * not expire, and neither call may be made for its key. */

/* The key's entry, if it has one for this subject; else NULL. */
struct harq_entry *harq_store_resume(struct harq_store *store, struct harq_key key,
                                     const struct harq_subject *subject);

/* Drops what the key had, and makes an empty entry; NULL if the quota or the memory lacks room. */
struct harq_entry *harq_store_start(struct harq_store *store, struct harq_key key,
                                    const struct harq_subject *subject, struct harq_claim claim);

/* As harq_store_start(), but the entry has no id, and can only be dropped. */
struct harq_entry *harq_store_borrow(struct harq_store *store, uint64_t client, unsigned blocks,
                                     struct harq_claim claim);

/* One for each block. Whoever uses the entry may change all but their pages. */
struct ldpc_kept_block *harq_entry_blocks(struct harq_entry *entry);

/* No other entry of the store ever has the same serial, and none has 0. */
uint64_t harq_entry_serial(const struct harq_entry *entry);
uint32_t harq_entry_resumptions(const struct harq_entry *entry);

/* `now_ns` never goes back from one call to the next. */
void harq_store_save(struct harq_store *store, struct harq_entry *entry, uint64_t now_ns);
void harq_store_drop(struct harq_store *store, struct harq_entry *entry);

/* Drops the key's entry, if any. One that is in use goes when it would have been saved. */
void harq_store_forget(struct harq_store *store, struct harq_key key);

/* After the client's last job has ended. */
void harq_store_drop_client(struct harq_store *store, uint64_t client);

/* Drops idle entries that are due, and returns when the next one is; UINT64_MAX for never. */
uint64_t harq_store_expire(struct harq_store *store, uint64_t now_ns);

/* Hands a few of the CPU's pages that have long been spare to `discard`, and returns when it has
 * more to do. */
uint64_t harq_store_trim(struct harq_store *store, uint64_t now_ns,
                         void (*discard)(uint8_t *memory, size_t bytes));

struct harq_usage harq_store_usage(const struct harq_store *store);
size_t harq_store_client_bytes(const struct harq_store *store, uint64_t client);

#endif
