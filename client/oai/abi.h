/* What the releases of OpenAirInterface share of the memory that they hand to an LDPC plugin, on
 * 64-bit Linux. The names are ours; the assertions hold the offsets to OAI's. */
#ifndef CLIENT_OAI_ABI_H
#define CLIENT_OAI_ABI_H

#include <assert.h>

#include "client/oai/layout.h"

#define OAI_OFFSET(type, member, offset)                                                           \
    static_assert(offsetof(struct type, member) == (offset), #type "." #member)
#define OAI_SIZE(type, bytes) static_assert(sizeof(struct type) == (bytes), #type)

/* OAI opens a plugin with RTLD_GLOBAL, so all else is hidden. */
#define OAI_EXPORT __attribute__((visibility("default")))

/* The releases that libldpc_phyd.so serves, for messages. */
#define OAI2025_RELEASES "v2.3.0, v2.4.0 or 2025.w20 to 2026.w11"

struct oai_slot {
    int32_t frame;
    int32_t slot;
    int32_t block_count;
    void *thread_pool;
    /* The transport blocks. In a 2025 encode this is a timer or NULL, and they come later. */
    void *blocks;
};
OAI_OFFSET(oai_slot, block_count, 8);
OAI_OFFSET(oai_slot, blocks, 24);
OAI_SIZE(oai_slot, 32);

struct oai_allocation {
    uint16_t prbs;
    uint8_t qm;
    uint8_t mcs;
    uint8_t layers;
    uint8_t base_graph;
    uint8_t rv;
    uint8_t max_iterations; /* padding in an encode */
};
OAI_SIZE(oai_allocation, 8);

struct oai_sizes {
    uint32_t coded_bits; /* G */
    uint32_t lbrm_bits;  /* TBS_LBRM; 0 for the full buffer */
    uint32_t tbs;        /* A */
};

struct oai_segmentation {
    uint32_t block_bits;  /* K */
    uint32_t lifting;     /* Zc */
    uint32_t filler_bits; /* F */
    uint32_t count;       /* C */
};

/* How a transport block for decoding starts. */
struct oai_decode_head {
    uint32_t harq_process;
    uint32_t *segments_passed;
    struct oai_allocation allocation;
    void *abort_flag;
    struct oai_sizes sizes;
    struct oai_segmentation segmentation;
    /* After 2026.w11, E of the first segment. Before, padding that OAI zeroes. */
    int32_t first_coded_bits;
};
OAI_OFFSET(oai_decode_head, segments_passed, 8);
OAI_OFFSET(oai_decode_head, allocation.prbs, 16);
OAI_OFFSET(oai_decode_head, allocation.max_iterations, 23);
OAI_OFFSET(oai_decode_head, sizes.coded_bits, 32);
OAI_OFFSET(oai_decode_head, segmentation.block_bits, 44);
OAI_OFFSET(oai_decode_head, segmentation.count, 56);
OAI_OFFSET(oai_decode_head, first_coded_bits, 60);
OAI_SIZE(oai_decode_head, 64);

/* How a transport block for encoding starts. */
struct oai_encode_head {
    uint32_t harq_process;
    struct oai_allocation allocation;
    struct oai_sizes sizes;
    uint32_t info_columns; /* Kb */
    struct oai_segmentation segmentation;
    void *segments;
    uint8_t *output; /* G bits, least significant first */
};
OAI_OFFSET(oai_encode_head, allocation.prbs, 4);
OAI_OFFSET(oai_encode_head, sizes.coded_bits, 12);
OAI_OFFSET(oai_encode_head, info_columns, 24);
OAI_OFFSET(oai_encode_head, segmentation.count, 40);
OAI_OFFSET(oai_encode_head, segments, 48);
OAI_OFFSET(oai_encode_head, output, 56);
OAI_SIZE(oai_encode_head, 64);

/* How a segment for encoding starts. The rest of it is timers. */
struct oai_encode_segment {
    int32_t coded_bits;  /* E */
    uint8_t *data;       /* K - F bits, with their CRCs */
    int64_t timer_start; /* OAI zeroes it before each call */
};
OAI_OFFSET(oai_encode_segment, data, 8);
OAI_OFFSET(oai_encode_segment, timer_start, 16);

/* How the per-segment decoder's parameters start. */
struct oai_segment_code {
    uint8_t base_graph;
    uint16_t lifting;
    uint8_t rate; /* the digits of a fraction, 13 for 1/3: it says how many LLRs there are */
    uint8_t max_iterations;
    int32_t data_bits;     /* K' */
    int32_t output_format; /* 0: packed bits */
};
OAI_OFFSET(oai_segment_code, lifting, 2);
OAI_OFFSET(oai_segment_code, max_iterations, 5);
OAI_OFFSET(oai_segment_code, data_bits, 8);
OAI_SIZE(oai_segment_code, 16);

/* The slot interface. After 2026.w11 the first gains an argument, which is of no use here. */
OAI_EXPORT int32_t nrLDPC_coding_init(void);
OAI_EXPORT int32_t nrLDPC_coding_shutdown(void);
OAI_EXPORT int32_t nrLDPC_coding_decoder(void *call);
OAI_EXPORT int32_t nrLDPC_coding_encoder(void *call);

/* For the layouts that are built on these structures. */
struct layout_slot abi_slot(const struct oai_slot *slot);
struct layout_block abi_decode_block(struct oai_decode_head *head);
struct layout_block abi_encode_block(struct oai_encode_head *head);
/* The segment that starts `offset` bytes after the block's first. */
struct layout_segment abi_encode_segment(const struct oai_encode_head *head, size_t offset);
/* The offset of the second segment, which the block must have; 0 if that is past `limit`. */
size_t abi_second_encode_segment(const struct oai_encode_head *head, size_t limit);

/* True if this could be a transport block, and not NULL or other memory read as one. */
bool abi_is_decode_block(const struct oai_decode_head *head);
bool abi_is_encode_block(const struct oai_encode_head *head);
/* The same, with first_coded_bits set. */
bool abi_is_2026_decode_block(const struct oai_decode_head *head);

#endif
