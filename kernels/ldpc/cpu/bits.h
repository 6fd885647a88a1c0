/* Strings of bits. Inside the fast paths bit n of a string is bit n % 8 of byte n / 8, so that a
 * wide load and a shift reach any of them. What follows a string's last bit is arbitrary. */
#ifndef KERNELS_LDPC_CPU_BITS_H
#define KERNELS_LDPC_CPU_BITS_H

#include <stddef.h>

#include "kernels/cpu/vector.h"
#include "kernels/ldpc/cpu/names.h"

/* The room for a string. The functions below run over its end, so a client's buffer is never one.
 */
#define BITS_ROOM(bits) (((bits) / VECTOR_BITS + 3) * (size_t)VECTOR_BYTES)

enum {
    /* What a 64-bit load holds, in whole bytes, wherever in a byte it starts. */
    BITS_SHORT_RUN = 56
};

static inline uint64_t bits_load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline void bits_store_word(uint8_t *bytes, uint64_t word)
{
    memcpy(bytes, &word, sizeof word);
}

/* The VECTOR_BITS bits from `first`. */
static inline vector_u64 bits_load_vector(const uint8_t *bits, unsigned first)
{
    const uint8_t *bytes = bits + first / 8;
    uint64_t shift = first % 8;
    return vector_load_u64(bytes) >> shift | vector_load_u64(bytes + 1) << (8 - shift);
}

/* Continues a string of `length` bits with the BITS_SHORT_RUN low bits of `word`. */
static inline void bits_append_word(uint8_t *to, unsigned length, uint64_t word)
{
    uint8_t *last = to + length / 8;
    unsigned used = length % 8;
    bits_store_word(last, (*last & ((1U << used) - 1)) | word << used);
}

/* Continues a string of `length` bits with `count` bits of another, from `first`. */
static inline void bits_append(uint8_t *to, unsigned length, const uint8_t *from, unsigned first,
                               unsigned count)
{
    bits_append_word(to, length, bits_load_word(from + first / 8) >> first % 8);
    to += (length + BITS_SHORT_RUN) / 8;
    for (unsigned done = BITS_SHORT_RUN - length % 8; done < count; done += VECTOR_BITS) {
        vector_store_u64(to, bits_load_vector(from, first + done));
        to += VECTOR_BYTES;
    }
}

/* Turns bytes packed most significant bit first into a string, or back. May work in place. */
static inline void bits_reverse_bytes(uint8_t *to, const uint8_t *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += VECTOR_BYTES)
        vector_store_u64(to + i, vector_reverse_byte_bits(vector_load_u64(from + i)));
}

/* Makes a string of a client's bytes, reading exactly `bytes` of them. */
static inline void bits_import(uint8_t *to, const uint8_t *packed, size_t bytes)
{
    memcpy(to, packed, bytes);
    bits_reverse_bytes(to, to, bytes);
}

#endif
