/* The HARQ store's spare pages: a stack, so that what was used last is used next. Where the memory
 * is the host's, pages that have lain at the bottom for a while go back to the system. */
#ifndef KERNELS_JOB_PAGE_POOL_H
#define KERNELS_JOB_PAGE_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/ldpc/work.h"
#include "proto/clock.h"

/* A page is discarded after one or two of these without use. */
#define PAGE_POOL_PERIOD_NS (250 * NS_PER_MS)

enum {
    PAGE_POOL_WARM = 160, /* spare pages that are never discarded: enough for a full slot */
    PAGE_POOL_TRIM = 4,   /* discarded in one call, which so takes only microseconds */
};

struct page_pool {
    uint8_t **spare;
    size_t count;
    /* How many at the bottom are not resident; unused since the last period began; and unused
     * since the present one began. */
    size_t cold, unneeded, untouched;
    uint64_t period_end_ns, next_trim_ns;
};

/* False when memory is short; destroy it either way. */
bool page_pool_init(struct page_pool *pool, uint8_t *memory, size_t pages);
void page_pool_destroy(struct page_pool *pool);

/* Makes `count` empty blocks. There must be that many pages. */
void page_pool_take(struct page_pool *pool, struct ldpc_kept_block *blocks, unsigned count);
void page_pool_put(struct page_pool *pool, const struct ldpc_kept_block *blocks, unsigned count);

/* Discards a few pages if that is due. Returns when to call again; UINT64_MAX until pages are put.
 */
uint64_t page_pool_trim(struct page_pool *pool, uint64_t now_ns,
                        void (*discard)(uint8_t *memory, size_t bytes));

#endif
