/* For a large input that a GPU reads next. */
#ifndef CLIENT_LIB_UNCACHED_COPY_H
#define CLIENT_LIB_UNCACHED_COPY_H

#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "proto/cache_line.h"

/* Does in one pass what memcpy() and phyd_evict() do in two: whole lines go straight to memory, so
 * this core neither fetches them nor keeps them. Call uncached_fence() before the submit. */
static inline void *uncached_copy(void *target, const void *source, size_t bytes)
{
    uint8_t *to = target;
    const uint8_t *from = source;
    size_t at = -(uintptr_t)to % CACHE_LINE_BYTES;
    at = at < bytes ? at : bytes;
    memcpy(to, from, at);
#ifdef __x86_64__
    for (; at + CACHE_LINE_BYTES <= bytes; at += CACHE_LINE_BYTES) {
#pragma GCC unroll 4
        for (size_t part = 0; part < CACHE_LINE_BYTES; part += sizeof(__m128i))
            _mm_stream_si128((void *)(to + at + part),
                             _mm_loadu_si128((const void *)(from + at + part)));
    }
#endif
    memcpy(to + at, from + at, bytes - at);
    return target;
}

/* Those stores are weakly ordered, and must come before the one that submits the job. */
static inline void uncached_fence(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

#endif
