/* For tables whose keys are counters, addresses, times or names. */
#ifndef PROTO_HASH_H
#define PROTO_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Fibonacci hashing, twice. Any run of the result's low bits can index a table. */
static inline uint32_t hash_pair(uint64_t a, uint64_t b)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = a * golden_ratio + b;
    return (uint32_t)(((mixed ^ (mixed >> 32)) * golden_ratio) >> 32);
}

static inline uint32_t hash_bytes(const void *bytes, size_t count)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_pair(hash, ((const uint8_t *)bytes)[i]);
    return hash;
}

#endif
