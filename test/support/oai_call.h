/* The memory of one call of OAI's slot interface. It is laid out by byte offsets, and shares no
 * declaration with the plugins, so that it checks theirs. */
#ifndef TEST_SUPPORT_OAI_CALL_H
#define TEST_SUPPORT_OAI_CALL_H

#include <string.h>

#include "test/support/oai_block.h"

enum oai_layout {
    OAI_2025,
    OAI_2026_SMALL_TIMER, /* 80 bytes */
    OAI_2026_LARGE_TIMER, /* 104 bytes */
    /* Those of oai_stand_in/, whose libraries are compiled against its header. */
    OAI_STAND_IN_NESTED,
    OAI_STAND_IN_FLAT,
    OAI_LAYOUTS,
    /* No library serves these, though they start as those of 2026 do. */
    OAI_2026_MORE_RESULTS = OAI_LAYOUTS,
    OAI_2026_FOUR_TIMERS,
};

struct oai_shape {
    const char *version; /* of the library that serves it */
    bool is_flat;        /* a decode has no array of segments, and an encode's slot no timers */
    struct oai_bytes {
        size_t slot, block, segment;
    } decode, encode;
};

extern const struct oai_shape oai_shapes[];

#define OAI_PUT(memory, offset, type, value)                                                       \
    memcpy((uint8_t *)(memory) + (offset), &(type){value}, sizeof(type))

struct oai_call {
    enum oai_layout layout;
    bool decodes;
    struct oai_block *blocks;
    unsigned count;

    /* Each is an allocation of just its size. */
    uint8_t *slot, *heads, *segments, *timer;
    size_t slot_bytes, head_bytes, segment_bytes; /* the last two of one element */
    unsigned segment_count;
};

/* The first fills the blocks' `data` with OAI_POISON, and leaves their last verdicts in place. The
 * second zeroes their `coded`. */
struct oai_call oai_decode_call(enum oai_layout layout, struct oai_block *blocks, unsigned count);
struct oai_call oai_encode_call(enum oai_layout layout, struct oai_block *blocks, unsigned count);

/* Does with the blocks what the gNB does after a call, and frees the call's memory. */
void oai_call_end(struct oai_call *call);

#endif
