/* Uploaded weights, by client and id. One thread uses a store, and nothing
 * allocates after it is made.
 *
 * An upload never overwrites: it makes a new version, and the old one lives on until its last job
 * has ended. */
#ifndef KERNELS_JOB_WEIGHT_STORE_H
#define KERNELS_JOB_WEIGHT_STORE_H

#include <phyd/job.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    WEIGHT_GRAIN_BYTES = 16 << 10 /* a version takes a whole number of these */
};

struct weight_store;

struct weight_version {
    struct phyd_weights upload;
    uint8_t *values;
    uint64_t serial; /* never used for another version */
    bool is_whole;   /* set by its upload, at the end */
};

/* `memory` is never touched here. NULL, with errno set, on failure. */
struct weight_store *weight_store_create(uint8_t *memory, size_t bytes, size_t client_bytes);
void weight_store_destroy(struct weight_store *store);
void weight_store_set_quota(struct weight_store *store, size_t client_bytes);

/* The next two hold a version for the caller, until weight_store_put(). */

/* Forgets what the id had, and gives it a new version; NULL if the quota or the memory lacks room.
 */
struct weight_version *weight_store_replace(struct weight_store *store, uint64_t client,
                                            const struct phyd_weights *upload);

/* NULL if the id has none. */
struct weight_version *weight_store_hold(struct weight_store *store, uint64_t client, uint64_t id);

/* One more hold on a version that is held. */
void weight_store_hold_again(struct weight_version *version);

void weight_store_put(struct weight_store *store, struct weight_version *version);

/* Instead, for an upload that will not end: its id then has no version, unless a later one. */
void weight_store_spoil(struct weight_store *store, struct weight_version *version);

void weight_store_forget(struct weight_store *store, uint64_t client, uint64_t id);

/* After the client's last job has ended. */
void weight_store_drop_client(struct weight_store *store, uint64_t client);

size_t weight_store_used_bytes(const struct weight_store *store);

#endif
