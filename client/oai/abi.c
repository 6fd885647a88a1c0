#include "client/oai/abi.h"

#include "proto/ldpc_layout.h"

struct layout_slot abi_slot(const struct oai_slot *slot)
{
    return (struct layout_slot){slot->frame, slot->slot, slot->block_count};
}

static struct layout_block block_of(void *source, const struct oai_allocation *allocation,
                                    const struct oai_sizes *sizes,
                                    const struct oai_segmentation *segmentation)
{
    return (struct layout_block){.source = source,
                                 .prbs = allocation->prbs,
                                 .qm = allocation->qm,
                                 .mcs = allocation->mcs,
                                 .layers = allocation->layers,
                                 .rv = allocation->rv,
                                 .coded_bits = sizes->coded_bits,
                                 .lbrm_bits = sizes->lbrm_bits,
                                 .block_bits = segmentation->block_bits,
                                 .lifting = segmentation->lifting,
                                 .filler_bits = segmentation->filler_bits,
                                 .segment_count = segmentation->count};
}

struct layout_block abi_decode_block(struct oai_decode_head *head)
{
    struct layout_block block =
        block_of(head, &head->allocation, &head->sizes, &head->segmentation);
    block.tbs = head->sizes.tbs;
    block.harq_process = head->harq_process;
    block.max_iterations = head->allocation.max_iterations;
    block.segments_passed = head->segments_passed;
    return block;
}

struct layout_block abi_encode_block(struct oai_encode_head *head)
{
    struct layout_block block =
        block_of(head, &head->allocation, &head->sizes, &head->segmentation);
    block.output = head->output;
    return block;
}

struct layout_segment abi_encode_segment(const struct oai_encode_head *head, size_t offset)
{
    if (!head->segments)
        return (struct layout_segment){0};
    const struct oai_encode_segment *segment = (void *)((char *)head->segments + offset);
    return (struct layout_segment){.coded_bits = segment->coded_bits, .data = segment->data};
}

/* OAI zeroes the timers, and the second E is the first or one symbol more. A look at just the
 * expected offset would take a later segment of a smaller size for the second. */
size_t abi_second_encode_segment(const struct oai_encode_head *head, size_t limit)
{
    const uint32_t *words = head->segments;
    uint32_t symbol_bits = head->allocation.qm * head->allocation.layers;
    for (size_t at = sizeof(struct oai_encode_segment); words && at <= limit; at += sizeof(void *))
        if (words[at / sizeof *words] - words[0] <= symbol_bits)
            return at;
    return 0;
}

static bool is_plausible(const struct oai_allocation *allocation,
                         const struct oai_segmentation *segmentation)
{
    uint32_t lifting = segmentation->lifting;
    return nr_is_modulation_order(allocation->qm) && nr_lifting_set(lifting) >= 0 &&
           (segmentation->block_bits == nr_info_columns(1) * lifting ||
            segmentation->block_bits == nr_info_columns(2) * lifting) &&
           segmentation->count >= 1 && segmentation->count <= NR_MAX_BLOCKS;
}

bool abi_is_decode_block(const struct oai_decode_head *head)
{
    return head && is_plausible(&head->allocation, &head->segmentation);
}

bool abi_is_encode_block(const struct oai_encode_head *head)
{
    return head && is_plausible(&head->allocation, &head->segmentation);
}

bool abi_is_2026_decode_block(const struct oai_decode_head *head)
{
    if (!abi_is_decode_block(head))
        return false;
    uint32_t symbol_bits = head->allocation.qm * head->allocation.layers;
    uint32_t all_bits = symbol_bits * head->segmentation.count;
    return all_bits && head->first_coded_bits > 0 &&
           (uint32_t)head->first_coded_bits == head->sizes.coded_bits / all_bits * symbol_bits;
}
