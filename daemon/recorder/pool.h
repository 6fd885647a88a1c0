/* Fixed memory that one thread takes blocks from and any thread gives back to, with no lock.
 *
 * It is shared out by account, of which each client has one for each use. No account may hold more
 * than stays free, so one that floods stops at half, and a newcomer always finds room. */
#ifndef DAEMON_RECORDER_POOL_H
#define DAEMON_RECORDER_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pool_use {
    POOL_BULK, /* leaves the last quarter to the others */
    POOL_URGENT,
    POOL_INDEX,
    POOL_USES,
};

enum {
    POOL_GRAIN_BYTES = 1024,
    POOL_ACCOUNTS = 1024 * POOL_USES,
};

struct pool_block {
    uint32_t first, grains;
    uint32_t account;
};

struct pool {
    uint8_t *base; /* page-aligned */
    size_t bytes;
    _Atomic uint64_t *taken; /* a bit for each grain */
    uint32_t words;
    uint32_t latest_word; /* the taker's: where the next search starts */
    _Atomic uint32_t free_grains;
    _Atomic uint32_t held_grains[POOL_ACCOUNTS];
};

/* `pool` is zeroed, and `bytes` a multiple of 64 grains. False, with errno set, on failure; destroy
 * it either way. If it is `resident`, no use of it meets a page fault. */
bool pool_init(struct pool *pool, size_t bytes, bool resident);
void pool_destroy(struct pool *pool);

static inline uint32_t pool_account(uint64_t connection, enum pool_use use)
{
    return (uint32_t)((connection * POOL_USES + use) % POOL_ACCOUNTS);
}

static inline enum pool_use pool_use_of(uint32_t account)
{
    return account % POOL_USES;
}

/* NULL if the account has had its share, or no run of grains is long enough. */
void *pool_take(struct pool *pool, uint32_t account, size_t bytes, struct pool_block *block);

void pool_give(struct pool *pool, struct pool_block block);

/* Gives back all but the first grain. */
void pool_shrink(struct pool *pool, struct pool_block *block);

#endif
