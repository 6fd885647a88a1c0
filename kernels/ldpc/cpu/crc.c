#include "kernels/ldpc/cpu/crc.h"

#include "kernels/ldpc/crc.h"

enum {
    FOLD_BYTES = 16,
    IMPORT_BYTES = 2048,
};

static uint32_t add_zero_bits(const struct crc *crc, uint32_t remainder, unsigned count)
{
    while (count--)
        remainder = remainder >> 1 ^ (remainder & 1 ? crc->polynomial : 0);
    return remainder;
}

static uint32_t add_word(const struct crc *crc, uint32_t remainder, uint64_t word)
{
    word ^= remainder;
    remainder = 0;
    for (unsigned i = 0; i < 8; i++)
        remainder ^= crc->tables[7 - i][word >> 8 * i & 0xff];
    return remainder;
}

#ifdef __PCLMUL__
/* Carry-less products shorten the message to 16 bytes that leave the same remainder. */
static uint32_t add_blocks(const struct crc *crc, uint32_t remainder, const uint8_t *bytes,
                           size_t blocks)
{
    const __m128i *block = (const __m128i *)bytes;
    __m128i folds = _mm_loadu_si128((const __m128i *)crc->folds);
    __m128i sum = _mm_loadu_si128(block) ^ _mm_cvtsi32_si128((int)remainder);
    for (size_t i = 1; i < blocks; i++)
        sum = _mm_clmulepi64_si128(sum, folds, 0x00) ^ _mm_loadu_si128(block + i) ^
              _mm_clmulepi64_si128(sum, folds, 0x11);
    return add_word(crc, add_word(crc, 0, (uint64_t)sum[0]), (uint64_t)sum[1]);
}
#else
static uint32_t add_blocks(const struct crc *crc, uint32_t remainder, const uint8_t *bytes,
                           size_t blocks)
{
    for (size_t i = 0; i < blocks * FOLD_BYTES; i += sizeof(uint64_t))
        remainder = add_word(crc, remainder, bits_load_word(bytes + i));
    return remainder;
}
#endif

static uint32_t add_bytes(const struct crc *crc, uint32_t remainder, const uint8_t *bytes,
                          size_t count)
{
    size_t blocks = count / FOLD_BYTES;
    if (blocks)
        remainder = add_blocks(crc, remainder, bytes, blocks);
    for (size_t i = blocks * FOLD_BYTES; i < count; i++)
        remainder = remainder >> 8 ^ crc->tables[0][(remainder ^ bytes[i]) & 0xff];
    return remainder;
}

/* Multiplies by x^power. The product of two strings comes out one place early, which counts as a
 * further factor of x. */
static uint64_t fold_factor(const struct crc *crc, unsigned power)
{
    uint32_t one = 1U << (crc->width - 1);
    return (uint64_t)add_zero_bits(crc, one, power - 1) << (64 - crc->width);
}

void crc_init(struct crc *crc, unsigned kind)
{
    crc->width = nr_crc_bits(kind);
    crc->polynomial = crc_value(crc, crc_polynomial(kind));
    for (unsigned byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (unsigned table = 0; table < 8; table++) {
            remainder = add_zero_bits(crc, remainder, 8);
            crc->tables[table][byte] = remainder;
        }
    }
    crc->folds[0] = fold_factor(crc, 8 * FOLD_BYTES + 64);
    crc->folds[1] = fold_factor(crc, 8 * FOLD_BYTES);
}

uint32_t crc_of_bits(const struct crc *crc, const uint8_t *bits, unsigned count)
{
    unsigned last = bits[count / 8] & ((1U << count % 8) - 1);
    return add_zero_bits(crc, add_bytes(crc, 0, bits, count / 8) ^ last, count % 8);
}

uint32_t crc_of_packed(const struct crc *crc, const uint8_t *packed, size_t bytes)
{
    _Alignas(VECTOR_BYTES) uint8_t bits[BITS_ROOM(8 * IMPORT_BYTES)];
    uint32_t remainder = 0;
    for (size_t done = 0; done < bytes; done += IMPORT_BYTES) {
        size_t count = bytes - done < IMPORT_BYTES ? bytes - done : IMPORT_BYTES;
        bits_import(bits, packed + done, count);
        remainder = add_bytes(crc, remainder, bits, count);
    }
    return remainder;
}

unsigned crc_append(const struct crc *crc, uint8_t *bits, unsigned length, uint32_t remainder)
{
    bits_append_word(bits, length, remainder);
    return length + crc->width;
}

uint32_t crc_value(const struct crc *crc, uint32_t remainder)
{
    uint32_t bytes_reversed = (uint32_t)vector_reverse_byte_bits((vector_u64){remainder})[0];
    return __builtin_bswap32(bytes_reversed) >> (32 - crc->width);
}
