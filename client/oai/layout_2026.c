/* The slot interface of libldpc_phyd2026.so.
 *
 * Nothing says which size of timer this OAI has. The second element of an array shows it. */
#include <stdatomic.h>

#include "client/oai/abi_2026.h"

struct layout_slot layout_decode_slot(void *call)
{
    return abi_slot(call);
}

struct layout_slot layout_encode_slot(void *call)
{
    return abi_slot(call);
}

struct layout_block layout_decode_block(void *call, unsigned index)
{
    static _Atomic size_t stride;
    const size_t small = OAI2026_DECODE_BLOCK_BYTES, large = small + OAI2026_TIMER_GROWTH;
    char *first = ((struct oai_slot *)call)->blocks;
    if (!first)
        return (struct layout_block){0};
    if (index > 0 && !stride && abi_is_2026_decode_block((void *)(first + small)))
        stride = small;
    if (index > 0 && !stride && abi_is_2026_decode_block((void *)(first + large)))
        stride = large;
    if (index > 0 && !stride)
        return (struct layout_block){0};
    return abi_decode_block((void *)(first + index * stride));
}

struct layout_block layout_encode_block(void *call, unsigned index)
{
    struct oai2026_encode_block *blocks = ((struct oai_slot *)call)->blocks;
    return blocks ? abi_encode_block(&blocks[index].head) : (struct layout_block){0};
}

struct layout_segment layout_decode_segment(const struct layout_block *block, unsigned index)
{
    struct oai2026_decode_block *source = block->source;
    struct layout_segment first = {.coded_bits = source->head.first_coded_bits,
                                   .data = source->data,
                                   .llrs = source->llrs,
                                   .soft_buffer = source->soft_buffer,
                                   .new_data = &source->new_data,
                                   .passed = source->passed};
    return layout_flat_segment(block, first, source->first_later_segment, source->later_coded_bits,
                               index);
}

struct layout_segment layout_encode_segment(const struct layout_block *block, unsigned index)
{
    const size_t small = OAI2026_ENCODE_SEGMENT_BYTES, large = small + OAI2026_TIMER_GROWTH;
    size_t stride = index > 0 ? abi_second_encode_segment(block->source, large) : small;
    if (stride != small && stride != large)
        return (struct layout_segment){0};
    return abi_encode_segment(block->source, index * stride);
}

void layout_end_decode(void *call)
{
    (void)call;
}

const char *layout_other_release(void *call, bool decodes)
{
    /* Where an encode has its blocks, the earlier releases have a timer or NULL. */
    void *blocks = ((struct oai_slot *)call)->blocks;
    if (decodes ? abi_is_decode_block(blocks) && !abi_is_2026_decode_block(blocks)
                : !abi_is_encode_block(blocks))
        return "for " OAI2025_RELEASES " use --loader.ldpc.shlibversion _phyd; for another "
               "OAI, " LAYOUT_REMEDY;
    return NULL;
}
