/* Soft bits between HARQ rounds, by client and id, in pages of the backend's memory. Only the
 * dispatcher thread uses a store, and nothing allocates after it is made. */
#ifndef DAEMON_HARQ_STORE_H
#define DAEMON_HARQ_STORE_H

#include <stddef.h>
#include <stdint.h>

struct harq_store;

struct harq_limits {
    size_t client_bytes; /* one client's quota */
    uint64_t expiry_ns;  /* an entry unused for this long is dropped */
};

struct harq_usage {
    size_t entries;
    size_t bytes;
    uint64_t expired; /* entries, since the start */
};

struct harq_store *harq_store_create(uint8_t *memory, size_t bytes,
                                     const struct harq_limits *limits);
void harq_store_destroy(struct harq_store *store);

/* After the client's last job has ended. */
void harq_store_drop_client(struct harq_store *store, uint64_t client);

/* Drops idle entries that are due, and returns when the next one is; UINT64_MAX for never. */
uint64_t harq_store_expire(struct harq_store *store, uint64_t now_ns);

struct harq_usage harq_store_usage(const struct harq_store *store);

#endif
