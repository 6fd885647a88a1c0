#include "kernels/job/page_pool.h"

#include <stdlib.h>

#define TRIM_PAUSE_NS (500 * NS_PER_US)

bool page_pool_init(struct page_pool *pool, uint8_t *memory, size_t pages)
{
    /* One to spare, as calloc() may refuse an empty array. */
    *pool = (struct page_pool){.spare = calloc(pages + 1, sizeof *pool->spare), .cold = pages};
    for (size_t i = pages; pool->spare && i-- > 0;)
        pool->spare[pool->count++] = memory + i * LDPC_PAGE_BYTES;
    return pool->spare != NULL;
}

void page_pool_destroy(struct page_pool *pool)
{
    free(pool->spare);
}

static void lower_to(size_t *mark, size_t count)
{
    if (*mark > count)
        *mark = count;
}

void page_pool_take(struct page_pool *pool, struct ldpc_kept_block *blocks, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        blocks[i] = (struct ldpc_kept_block){.page = pool->spare[--pool->count]};
    lower_to(&pool->cold, pool->count);
    lower_to(&pool->unneeded, pool->count);
    lower_to(&pool->untouched, pool->count);
}

void page_pool_put(struct page_pool *pool, const struct ldpc_kept_block *blocks, unsigned count)
{
    while (count > 0)
        pool->spare[pool->count++] = blocks[--count].page;
}

static bool has_surplus(const struct page_pool *pool)
{
    return pool->count - pool->cold > PAGE_POOL_WARM;
}

uint64_t page_pool_trim(struct page_pool *pool, uint64_t now_ns,
                        void (*discard)(uint8_t *memory, size_t bytes))
{
    if (!has_surplus(pool))
        return UINT64_MAX;
    if (now_ns >= pool->period_end_ns) {
        pool->unneeded = pool->untouched;
        pool->untouched = pool->count;
        pool->period_end_ns = now_ns + PAGE_POOL_PERIOD_NS;
    }
    if (pool->cold >= pool->unneeded)
        return pool->period_end_ns;
    if (now_ns >= pool->next_trim_ns) {
        for (unsigned left = PAGE_POOL_TRIM;
             left && pool->cold < pool->unneeded && has_surplus(pool); left--)
            discard(pool->spare[pool->cold++], LDPC_PAGE_BYTES);
        pool->next_trim_ns = now_ns + TRIM_PAUSE_NS;
    }
    return pool->next_trim_ns;
}
