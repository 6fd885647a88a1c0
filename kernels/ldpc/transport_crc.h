/* The CRC24A of a transport block (TS 38.212 5.1), from those of its equally long segments. */
#ifndef KERNELS_LDPC_TRANSPORT_CRC_H
#define KERNELS_LDPC_TRANSPORT_CRC_H

#include <stdint.h>

enum {
    TRANSPORT_CRC_BITS = 24,
    TRANSPORT_CRC_NIBBLES = TRANSPORT_CRC_BITS / 4,
};

/* What each nibble of a CRC becomes when a segment of zeros follows the message. */
struct transport_crc_shift {
    uint32_t by_nibble[TRANSPORT_CRC_NIBBLES][16];
};

void transport_crc_shift_init(struct transport_crc_shift *shift, unsigned segment_bits);

/* The CRC of a message and one more segment. It is linear, because NR's CRCs start from zero. */
static inline uint32_t transport_crc_append(const struct transport_crc_shift *shift,
                                            uint32_t message_crc, uint32_t segment_crc)
{
    for (unsigned nibble = 0; nibble < TRANSPORT_CRC_NIBBLES; nibble++)
        segment_crc ^= shift->by_nibble[nibble][message_crc >> 4 * nibble & 15];
    return segment_crc;
}

#endif
