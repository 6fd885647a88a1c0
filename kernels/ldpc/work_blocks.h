/* Where each code block of a work lies, and how it stands. For work*.c alone. */
#ifndef KERNELS_LDPC_WORK_BLOCKS_H
#define KERNELS_LDPC_WORK_BLOCKS_H

#include <stddef.h>

#include "kernels/ldpc/transport_crc.h"
#include "kernels/ldpc/work.h"

struct bit_range {
    uint32_t first, count;
};

static inline bool has_flag(const struct ldpc_work *work, enum phyd_ldpc_flag flag)
{
    return work->job->ldpc.flags & flag;
}

static inline bool is_segmented(const struct ldpc_work *work)
{
    return work->layout.blocks > 1;
}

static inline bool ends_with_transport_crc(const struct ldpc_work *work, unsigned block)
{
    return is_segmented(work) && block == work->layout.blocks - 1;
}

/* A block's data bits without its own CRC. */
static inline unsigned segment_bits(const struct ldpc_work *work)
{
    return nr_data_bits(&work->layout.code) - nr_crc_bits(work->layout.code.crc);
}

/* Where a block lies in an encode's input or a decode's output. */
static inline struct bit_range uncoded_range(const struct ldpc_work *work, unsigned block)
{
    if (has_flag(work, PHYD_LDPC_WITH_CRC)) {
        unsigned bits = nr_data_bits(&work->layout.code);
        return (struct bit_range){block * 8 * divide_up(bits, 8), bits};
    }
    unsigned bits = segment_bits(work);
    unsigned dropped = ends_with_transport_crc(work, block) ? TRANSPORT_CRC_BITS : 0;
    return (struct bit_range){block * bits, bits - dropped};
}

/* Where a block lies in the codeword: TS 38.212 5.5. */
static inline struct bit_range coded_range(const struct ldpc_layout *layout, unsigned block)
{
    unsigned short_before = min_unsigned(block, layout->short_blocks);
    return (struct bit_range){
        short_before * layout->short_bits + (block - short_before) * layout->long_bits,
        block < layout->short_blocks ? layout->short_bits : layout->long_bits};
}

static inline struct ldpc_block block_of(const struct ldpc_work *work, unsigned block)
{
    struct bit_range coded = coded_range(&work->layout, block);
    return (struct ldpc_block){.code = work->layout.code,
                               .selection = work->layout.selection,
                               .coded_bits = coded.count,
                               .first_coded_bit = coded.first,
                               .scrambling_seed = work->job->ldpc.scrambling_seed,
                               .qm = work->job->ldpc.qm,
                               .flags = work->block_flags};
}

static inline uint8_t status_of_block(const struct ldpc_result *result)
{
    static const uint8_t statuses[] = {
        [LDPC_PASSED] = PHYD_OK, [LDPC_FAILED] = PHYD_CRC_FAILED, [LDPC_SILENT] = PHYD_NO_SIGNAL};
    return statuses[result->outcome];
}

static inline bool is_recalled(const struct ldpc_work *work, unsigned block)
{
    return work->kept && work->kept[block].passed;
}

static inline uint16_t soft_count_before(const struct ldpc_work *work, unsigned block)
{
    if (work->kept)
        return work->kept[block].soft_count;
    return (uint16_t)(work->job->ldpc.soft_in.bytes / sizeof(int16_t));
}

static inline uint16_t soft_count_after(const struct ldpc_work *work, unsigned block)
{
    const struct ldpc_layout *layout = &work->layout;
    unsigned reach = nr_selection_reach(&layout->selection, coded_range(layout, block).count);
    return (uint16_t)max_unsigned(soft_count_before(work, block), reach);
}

static inline void *optional_span(const struct ldpc_work *work, struct phyd_span span)
{
    return span.bytes ? work->arena + span.offset : NULL;
}

static inline bool in_deep_pass(const struct ldpc_work *work)
{
    return work->block_flags & LDPC_DEEP;
}

static inline bool is_deep_block(const struct ldpc_work *work, unsigned block)
{
    return in_deep_pass(work) && work->deep_blocks[block / 64] >> block % 64 & 1;
}

static inline bool every_block_ran(const struct ldpc_work *work)
{
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        unsigned outcome = work->results[block].outcome;
        if (outcome == LDPC_PASSED)
            continue;
        bool may_fail = ldpc_work_decodes(work) && !is_recalled(work, block);
        if (!may_fail || (outcome != LDPC_FAILED && outcome != LDPC_SILENT))
            return false;
    }
    return true;
}

/* A block that failed with no iteration has no soft bit but zeros. Any other ran them all. */
static inline bool is_due_deep(const struct ldpc_work *work, unsigned block)
{
    return work->wants_deep && !in_deep_pass(work) && work->results[block].outcome == LDPC_FAILED &&
           work->results[block].iterations > 0;
}

#endif
