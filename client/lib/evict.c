#include <phyd/phyd.h>

#include "proto/cache_line.h"

/* A processor that lacks CLDEMOTE takes it for a NOP (Intel SDM, volume 2A). */
static void evict_line(const char *byte)
{
#ifdef __x86_64__
    __asm__ volatile("cldemote %0" : : "m"(*byte) : "memory");
#else
    (void)byte;
#endif
}

void phyd_evict(const void *memory, uint64_t bytes)
{
    const char *first = memory;
    for (uint64_t at = 0; at < bytes;
         at += CACHE_LINE_BYTES - (uintptr_t)(first + at) % CACHE_LINE_BYTES)
        evict_line(first + at);
}
