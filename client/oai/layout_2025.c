/* The slot interface of libldpc_phyd.so. */
#include "client/oai/abi_2025.h"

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
    struct oai2025_decode_block *blocks = ((struct oai_slot *)call)->blocks;
    return blocks ? abi_decode_block(&blocks[index].head) : (struct layout_block){0};
}

struct layout_block layout_encode_block(void *call, unsigned index)
{
    struct oai_encode_head *blocks = ((struct oai2025_encode_slot *)call)->blocks;
    return blocks ? abi_encode_block(&blocks[index]) : (struct layout_block){0};
}

struct layout_segment layout_decode_segment(const struct layout_block *block, unsigned index)
{
    const struct oai2025_decode_block *source = block->source;
    if (!source->segments)
        return (struct layout_segment){0};
    struct oai2025_decode_segment *segment = &source->segments[index];
    return (struct layout_segment){.coded_bits = segment->coded_bits,
                                   .data = segment->data,
                                   .llrs = segment->llrs,
                                   .soft_buffer = segment->soft_buffer,
                                   .new_data = segment->new_data,
                                   .passed = &segment->passed};
}

struct layout_segment layout_encode_segment(const struct layout_block *block, unsigned index)
{
    const size_t stride = OAI2025_ENCODE_SEGMENT_BYTES;
    if (index == 1 && abi_second_encode_segment(block->source, stride) != stride)
        return (struct layout_segment){0};
    return abi_encode_segment(block->source, index * stride);
}

void layout_end_decode(void *call)
{
    (void)call;
}

/* Before 2025.w20 each segment had its own output, so `data` was where the timer now starts. */
static bool has_segment_outputs(const struct oai_encode_head *head)
{
    const struct oai_encode_segment *first = abi_is_encode_block(head) ? head->segments : NULL;
    return first && first->timer_start != 0;
}

const char *layout_other_release(void *call, bool decodes)
{
    /* In an encode this is a timer, which is no smaller than a block's head. */
    void *later_blocks = ((struct oai_slot *)call)->blocks;
    if (decodes ? abi_is_2026_decode_block(later_blocks) : abi_is_encode_block(later_blocks))
        return "this OAI is later than 2026.w11; " LAYOUT_REMEDY
               " (or _phyd2026, if OAI is at commit b3930e39)";
    if (!decodes && has_segment_outputs(((struct oai2025_encode_slot *)call)->blocks))
        return "this OAI is earlier than 2025.w20, and no plugin serves it; upgrade OAI";
    return NULL;
}
