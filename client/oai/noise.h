/* What stands in for bits that were not coded. OAI uses them whatever a call returns, and zeros are
 * a codeword whose CRC holds. */
#ifndef CLIENT_OAI_NOISE_H
#define CLIENT_OAI_NOISE_H

#include <stddef.h>

#include "proto/hash.h"

static inline void fill_with_noise(uint8_t *bits, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        bits[i] = (uint8_t)hash_pair(i, 1);
}

#endif
