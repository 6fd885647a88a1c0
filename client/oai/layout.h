/* A call of OAI's slot interface, in terms that no release decides. Each library has one
 * implementation of the layout_ functions, which only translate; slot.c judges what they find.
 *
 * This is compiled beside OAI's own headers, so it includes no other of ours. */
#ifndef CLIENT_OAI_LAYOUT_H
#define CLIENT_OAI_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct layout_slot {
    int32_t frame, slot;
    int32_t block_count;
};

/* A transport block. It has no base graph, since OAI's UE passes the one that suits each grant's
 * code rate, and the first grant's holds (TS 38.212 7.2.2). K and Zc tell which that is. */
struct layout_block {
    void *source; /* OAI's own */
    uint16_t prbs;
    uint8_t qm, mcs, layers, rv;
    uint32_t coded_bits;  /* G */
    uint32_t lbrm_bits;   /* TBS_LBRM; 0 for the full buffer */
    uint32_t block_bits;  /* K */
    uint32_t lifting;     /* Zc */
    uint32_t filler_bits; /* F */
    uint32_t segment_count;

    /* Of a decode. An encode's A is left out, since the UE's is wrong from 2025.w40 on. */
    uint32_t tbs;
    uint32_t harq_process;
    uint8_t max_iterations;
    uint32_t *segments_passed;

    /* Of an encode: G bits, least significant first. */
    uint8_t *output;
};

struct layout_segment {
    int32_t coded_bits; /* E */
    uint8_t *data;      /* K - F bits, with their CRCs */

    /* Of a decode. */
    int16_t *llrs;
    const void *soft_buffer; /* only the first segment's is used */
    bool *new_data;          /* OAI may leave it to the plugin to clear this */
    bool *passed;
};

/* These read the structure that they are asked for, and follow no pointer in it. They give zeros
 * for one that they can't find. Blocks and segments are asked for in order. */
struct layout_slot layout_decode_slot(void *call);
struct layout_slot layout_encode_slot(void *call);
struct layout_block layout_decode_block(void *call, unsigned index);
struct layout_block layout_encode_block(void *call, unsigned index);
struct layout_segment layout_decode_segment(const struct layout_block *block, unsigned index);
struct layout_segment layout_encode_segment(const struct layout_block *block, unsigned index);

/* Follows a slot's last result. */
void layout_end_decode(void *call);

/* For a call with blocks, before any is read. If it shows another release, whose pointers are not
 * to be followed, this returns what to load for that one. Otherwise NULL. */
const char *layout_other_release(void *call, bool decodes);

/* For an OAI that is no known release. */
#define LAYOUT_REMEDY                                                                              \
    "build phyd with -Doai_source=DIR for this very OAI, and use --loader.ldpc.shlibversion "      \
    "_phydlocal"

/* For the releases that describe only a decode's first segment. The segments from `first_later` on
 * have `later_bits` as their E. */
static inline struct layout_segment layout_flat_segment(const struct layout_block *block,
                                                        struct layout_segment segment,
                                                        int32_t first_later, int32_t later_bits,
                                                        unsigned index)
{
    ptrdiff_t earlier = (int32_t)index < first_later ? (int32_t)index : first_later;
    segment.llrs += earlier * segment.coded_bits + ((ptrdiff_t)index - earlier) * later_bits;
    segment.data += (size_t)index * (block->block_bits / 8);
    segment.passed += index;
    if ((int32_t)index >= first_later)
        segment.coded_bits = later_bits;
    return segment;
}

#endif
