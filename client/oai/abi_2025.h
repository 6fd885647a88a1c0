/* The memory of OAI v2.3.0, v2.4.0 and 2025.w20 to 2026.w11. */
#ifndef CLIENT_OAI_ABI_2025_H
#define CLIENT_OAI_ABI_2025_H

#include "client/oai/abi.h"

enum {
    OAI2025_ENCODE_SEGMENT_BYTES = 256
};

struct oai2025_decode_segment {
    int32_t coded_bits; /* E */
    uint8_t rate;
    int16_t *llrs;
    int16_t *soft_buffer;
    bool *new_data; /* OAI only ever sets it; the plugin clears it */
    uint8_t *data;
    bool passed;
    uint64_t timers[3][10];
};
OAI_OFFSET(oai2025_decode_segment, llrs, 8);
OAI_OFFSET(oai2025_decode_segment, new_data, 24);
OAI_OFFSET(oai2025_decode_segment, data, 32);
OAI_OFFSET(oai2025_decode_segment, passed, 40);
OAI_SIZE(oai2025_decode_segment, 288);

struct oai2025_decode_block {
    struct oai_decode_head head;
    struct oai2025_decode_segment *segments;
};
OAI_SIZE(oai2025_decode_block, 72);

struct oai2025_encode_slot {
    struct oai_slot head;
    void *timers[3];
    struct oai_encode_head *blocks;
};
OAI_OFFSET(oai2025_encode_slot, blocks, 56);
OAI_SIZE(oai2025_encode_slot, 64);

/* The per-segment interface, which only ldpctest calls. */

enum oai_crc {
    OAI_CRC_24A,
    OAI_CRC_24B,
    OAI_CRC_16,
};

struct oai2025_segment_code {
    struct oai_segment_code head;
    int32_t crc;            /* enum oai_crc */
    void (*crc_test)(void); /* NULL if the data has no CRC */
};
OAI_OFFSET(oai2025_segment_code, crc, 16);
OAI_SIZE(oai2025_segment_code, 32);

struct oai2025_segment_group {
    uint32_t segment_count;
    uint32_t first_segment; /* of the eight that this call encodes */
    uint8_t generator_mode;
    void *timers[4];
    uint32_t block_bits;   /* K */
    uint32_t info_columns; /* Kb */
    uint32_t lifting;
    uint32_t filler_bits;
    uint8_t base_graph;
};
OAI_OFFSET(oai2025_segment_group, block_bits, 48);
OAI_OFFSET(oai2025_segment_group, lifting, 56);
OAI_OFFSET(oai2025_segment_group, base_graph, 64);

OAI_EXPORT int32_t LDPCinit(void);
OAI_EXPORT int32_t LDPCshutdown(void);
OAI_EXPORT int32_t LDPCdecoder(struct oai2025_segment_code *code, int8_t *llrs, uint8_t *output,
                               void *profile, void *abort_flag);
/* Byte i of the output has coded bit i of the group's segment j in its bit j. */
OAI_EXPORT int32_t LDPCencoder(uint8_t **segments, uint8_t *output,
                               struct oai2025_segment_group *group);

#endif
