/* For a large input that a GPU reads next. */
#ifndef CLIENT_LIB_UNCACHED_COPY_H
#define CLIENT_LIB_UNCACHED_COPY_H

#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "proto/cache_line.h"

/* Does in one pass what memcpy() and phyd_evict() do in two: whole lines go straight to memory, so
 * this core neither fetches them nor keeps them. `to` is at the start of a cache line. */
static inline void uncached_copy(uint8_t *to, const uint8_t *from, size_t bytes)
{
    size_t at = 0;
#ifdef __x86_64__
    for (; at + CACHE_LINE_BYTES <= bytes; at += CACHE_LINE_BYTES) {
#pragma GCC unroll 4
        for (size_t part = 0; part < CACHE_LINE_BYTES; part += sizeof(__m128i))
            _mm_stream_si128((void *)(to + at + part),
                             _mm_loadu_si128((const void *)(from + at + part)));
    }
    /* These stores are weakly ordered, and must come before the one that submits the job. */
    _mm_sfence();
#endif
    memcpy(to + at, from + at, bytes - at);
}

#endif
