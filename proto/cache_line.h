#ifndef PROTO_CACHE_LINE_H
#define PROTO_CACHE_LINE_H

#include <stdint.h>

enum {
    CACHE_LINE_BYTES = 64
};

static inline uint64_t whole_lines(uint64_t bytes)
{
    return (bytes + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
}

#endif
