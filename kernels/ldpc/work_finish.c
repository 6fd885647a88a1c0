/* From the results of a job's code blocks to its output, its HARQ state and its completion. */
#include "kernels/ldpc/work_blocks.h"

/* Adds the fast pass's iterations to the deep pass's, and returns the completion's deep flag. */
static uint8_t account_for_deep(struct ldpc_work *work)
{
    bool skipped = false;
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        skipped |= is_due_deep(work, block);
        if (is_deep_block(work, block))
            work->results[block].iterations += work->max_iterations;
    }
    if (skipped)
        return PHYD_DONE_DEEP_SKIPPED;
    return in_deep_pass(work) ? PHYD_DONE_DEEP : 0;
}

/* The output byte that is being put together. Any number of short blocks can share one. */
struct shared_byte {
    uint32_t index;
    uint8_t bits;
};

static void join_edge(struct shared_byte *byte, uint8_t *output, uint32_t bit, uint8_t edge)
{
    if (bit % 8 == 0)
        return;
    if (byte->index != bit / 8)
        *byte = (struct shared_byte){.index = bit / 8};
    byte->bits |= edge;
    output[byte->index] = byte->bits;
}

static struct bit_range output_range(const struct ldpc_work *work, unsigned block)
{
    return ldpc_work_decodes(work) ? uncoded_range(work, block) : coded_range(&work->layout, block);
}

static void write_shared_bytes(const struct ldpc_work *work)
{
    /* Every block is as long as the first or the last. */
    if ((output_range(work, 0).count | output_range(work, work->layout.blocks - 1).count) % 8 == 0)
        return;
    uint8_t *output = work->arena + work->job->output.offset;
    struct shared_byte byte = {0};
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        struct bit_range range = output_range(work, block);
        join_edge(&byte, output, range.first, work->results[block].edges[0]);
        join_edge(&byte, output, range.first + range.count, work->results[block].edges[1]);
    }
}

static void write_block_results(const struct ldpc_work *work)
{
    struct phyd_block_result *reports = optional_span(work, work->job->ldpc.block_results);
    for (unsigned block = 0; reports && block < work->layout.blocks; block++) {
        const struct ldpc_result *result = &work->results[block];
        reports[block] = (struct phyd_block_result){.status = status_of_block(result),
                                                    .iterations = result->iterations};
    }
}

/* With every block passed. The last segment ends with the CRC itself, which leaves no remainder. */
static bool transport_crc_holds(const struct ldpc_work *work)
{
    if (!is_segmented(work))
        return true;
    struct transport_crc_shift shift;
    transport_crc_shift_init(&shift, segment_bits(work));
    uint32_t crc = 0;
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        uint32_t segment_crc = is_recalled(work, block) ? work->kept[block].transport_crc
                                                        : work->results[block].transport_crc;
        crc = transport_crc_append(&shift, crc, segment_crc);
    }
    return crc == 0;
}

static void keep_round(struct ldpc_work *work, bool doubt_every_block)
{
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        struct ldpc_kept_block *kept = &work->kept[block];
        if (!kept->passed) {
            kept->soft_count = soft_count_after(work, block);
            kept->transport_crc = work->results[block].transport_crc;
        }
        kept->passed = work->results[block].outcome == LDPC_PASSED && !doubt_every_block;
    }
}

static enum phyd_status finish_decode(struct ldpc_work *work, struct phyd_ldpc_result *summary)
{
    unsigned passed = 0;
    unsigned iterations = 0;
    bool heard = false;
    for (unsigned block = 0; block < work->layout.blocks; block++) {
        const struct ldpc_result *result = &work->results[block];
        passed += result->outcome == LDPC_PASSED;
        iterations = max_unsigned(iterations, result->iterations);
        heard |= result->outcome != LDPC_SILENT && !is_recalled(work, block);
    }
    summary->blocks_passed = (uint16_t)passed;
    summary->iterations = (uint8_t)iterations;
    if (!ldpc_is_transport_block(work->job))
        summary->soft_count = soft_count_after(work, 0);
    write_block_results(work);

    bool all_passed = passed == work->layout.blocks;
    bool correct = all_passed && transport_crc_holds(work);
    /* A block's own CRC has let an error through, and nothing says which block's. */
    if (work->kept)
        keep_round(work, all_passed && !correct);
    if (correct)
        return PHYD_OK;
    return heard ? PHYD_CRC_FAILED : PHYD_NO_SIGNAL;
}

void ldpc_work_finish(struct ldpc_work *work, struct phyd_completion *completion)
{
    completion->ldpc = (struct phyd_ldpc_result){.blocks = (uint16_t)work->layout.blocks};
    if (!every_block_ran(work)) {
        completion->status = PHYD_DEVICE_FAULT;
        return;
    }
    if (work->wants_deep)
        completion->flags |= account_for_deep(work);
    write_shared_bytes(work);
    completion->status = ldpc_work_decodes(work) ? finish_decode(work, &completion->ldpc) : PHYD_OK;
}
