#include "daemon/recorder/pool.h"

#include <sys/mman.h>

#include "proto/portable.h"
#include "proto/resident.h"

enum {
    WORD_GRAINS = 64,
    NOWHERE = -1,
};

bool pool_init(struct pool *pool, size_t bytes, bool resident)
{
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | (resident ? MAP_POPULATE : 0), -1, 0);
    if (base == MAP_FAILED)
        return false;
    pool->base = base;
    pool->bytes = bytes;
    pool->words = (uint32_t)(bytes / POOL_GRAIN_BYTES / WORD_GRAINS);
    pool->free_grains = pool->words * WORD_GRAINS;
    pool->taken = resident_alloc(pool->words * sizeof *pool->taken);
    return pool->taken != NULL;
}

void pool_destroy(struct pool *pool)
{
    if (pool->base)
        munmap(pool->base, pool->bytes);
    free(pool->taken);
}

/* Pairs with the release in flip(): whoever gave a grain back has finished with it. */
static uint64_t free_in(const struct pool *pool, uint32_t word)
{
    return ~atomic_load_explicit(&pool->taken[word], memory_order_acquire);
}

static void flip(struct pool *pool, uint32_t first, uint32_t grains)
{
    while (grains) {
        uint32_t count = min_unsigned(grains, WORD_GRAINS - first % WORD_GRAINS);
        uint64_t bits = UINT64_MAX >> (WORD_GRAINS - count) << first % WORD_GRAINS;
        atomic_fetch_xor_explicit(&pool->taken[first / WORD_GRAINS], bits, memory_order_release);
        first += count;
        grains -= count;
    }
}

/* The bits at which `length` set ones start. */
static uint64_t run_starts(uint64_t bits, uint32_t length)
{
    for (uint32_t found = 1, step; found < length; found += step) {
        step = min_unsigned(found, length - found);
        bits &= bits >> step;
    }
    return bits;
}

static int64_t find_from(struct pool *pool, uint32_t first_word, uint32_t grains)
{
    for (uint32_t word = first_word; word < pool->words; word++) {
        uint64_t starts = run_starts(free_in(pool, word), grains);
        if (starts) {
            pool->latest_word = word;
            return (int64_t)word * WORD_GRAINS + __builtin_ctzll(starts);
        }
    }
    return NOWHERE;
}

/* Short blocks lie within a word and keep to the pool's start, where they are warm in the cache. */
static int64_t find_short(struct pool *pool, uint32_t grains)
{
    uint32_t first_word = run_starts(free_in(pool, 0), grains) ? 0 : pool->latest_word;
    int64_t first = find_from(pool, first_word, grains);
    return first == NOWHERE ? find_from(pool, 0, grains) : first;
}

/* Long ones start on a word, as near to the pool's end as they can. */
static int64_t find_long(const struct pool *pool, uint32_t grains)
{
    uint32_t empty_words = 0;
    for (uint32_t word = pool->words; word-- > 0;) {
        empty_words = free_in(pool, word) == UINT64_MAX ? empty_words + 1 : 0;
        if (empty_words * WORD_GRAINS >= grains)
            return (int64_t)word * WORD_GRAINS;
    }
    return NOWHERE;
}

void *pool_take(struct pool *pool, uint32_t account, size_t bytes, struct pool_block *block)
{
    size_t grains = (bytes + POOL_GRAIN_BYTES - 1) / POOL_GRAIN_BYTES;
    size_t reserve = pool_use_of(account) == POOL_BULK ? pool->words * WORD_GRAINS / 4 : 0;
    if (pool->held_grains[account] + grains + reserve > pool->free_grains)
        return NULL;
    int64_t first = grains <= WORD_GRAINS ? find_short(pool, (uint32_t)grains)
                                          : find_long(pool, (uint32_t)grains);
    if (first == NOWHERE)
        return NULL;

    *block = (struct pool_block){(uint32_t)first, (uint32_t)grains, account};
    flip(pool, block->first, block->grains);
    pool->free_grains -= block->grains;
    pool->held_grains[account] += block->grains;
    return pool->base + first * POOL_GRAIN_BYTES;
}

void pool_give(struct pool *pool, struct pool_block block)
{
    flip(pool, block.first, block.grains);
    pool->free_grains += block.grains;
    pool->held_grains[block.account] -= block.grains;
}

void pool_shrink(struct pool *pool, struct pool_block *block)
{
    pool_give(pool, (struct pool_block){block->first + 1, block->grains - 1, block->account});
    block->grains = 1;
}
