/* The memory of OAI at commit b3930e39, which is later than 2026.w11 and has its function names. */
#ifndef CLIENT_OAI_ABI_2026_H
#define CLIENT_OAI_ABI_2026_H

#include "client/oai/abi.h"

/* A timer ends each element of two arrays, and grew during the year. */
enum {
    OAI2026_DECODE_BLOCK_BYTES = 336,
    OAI2026_ENCODE_SEGMENT_BYTES = 96,
    OAI2026_TIMER_GROWTH = 24,
};

struct oai2026_decode_block {
    struct oai_decode_head head;
    uint8_t first_rate;
    int32_t later_coded_bits;
    uint8_t later_rate;
    int32_t first_later_segment;
    int16_t *llrs;
    uint8_t *data; /* a segment every K / 8 bytes, rounded down */
    int16_t *soft_buffer;
    bool new_data;
    bool passed[]; /* as many as OAI has segments at most, and then the timer */
};
OAI_OFFSET(oai2026_decode_block, later_coded_bits, 68);
OAI_OFFSET(oai2026_decode_block, first_later_segment, 76);
OAI_OFFSET(oai2026_decode_block, llrs, 80);
OAI_OFFSET(oai2026_decode_block, data, 88);
OAI_OFFSET(oai2026_decode_block, new_data, 104);
OAI_OFFSET(oai2026_decode_block, passed, 105);

struct oai2026_encode_block {
    struct oai_encode_head head;
    void *device_segments;
};
OAI_SIZE(oai2026_encode_block, 72);

#endif
