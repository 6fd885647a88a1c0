/* OAI's slot interface, for any layout.
 *
 * OAI makes no use of a call's result that we could rely on. It acknowledges a block whose count of
 * good segments equals C, though that may be the last call's count, and it sends whatever an output
 * holds. So each block is coded, or is marked as failed, or else the call never returns. */
#include <stdatomic.h>
#include <stdio.h>

#include "client/oai/abi.h"
#include "client/oai/noise.h"
#include "client/oai/plugin.h"

enum {
    MAX_SLOT_BLOCKS = 1024,
    PROBLEM_BYTES = 160,
};

/* Nothing tells a plugin which layout OAI has, and a slot of one block hides a wrong stride. A
 * block that is sound in every field proves the parts that were used to read it. */
enum layout_part {
    PART_BLOCK = 1 << 0,
    PART_BLOCK_STRIDE = 1 << 1,
    PART_SEGMENT_STRIDE = 1 << 2,
};

struct direction {
    enum phyd_kind kind;
    struct layout_slot (*slot)(void *call);
    struct layout_block (*block)(void *call, unsigned index);
    struct layout_segment (*segment)(const struct layout_block *block, unsigned index);
    /* Apart, since OAI has changed one direction's layout without the other's. */
    _Atomic unsigned proven_parts;
};

static struct direction decoding = {PHYD_LDPC_DECODE, layout_decode_slot, layout_decode_block,
                                    layout_decode_segment, 0};
static struct direction encoding = {PHYD_LDPC_ENCODE, layout_encode_slot, layout_encode_block,
                                    layout_encode_segment, 0};

/* The transport blocks that make one call of the offload. */
struct group {
    struct direction *direction;
    void *call;
    struct layout_slot slot;
    bool is_complete; /* every block of the slot so far was coded */
    unsigned count;
    struct layout_block blocks[MAX_REQUESTS];
    struct request requests[MAX_REQUESTS];
};

static bool decodes(const struct group *group)
{
    return group->direction == &decoding;
}

/* A, by undoing TS 38.212 5.1 and 5.2.2. Nonsense gives a size that has another C, K or F. */
static uint32_t tbs_of_segments(const struct layout_block *block)
{
    const unsigned short_crc = nr_crc_bits(PHYD_CRC_16), long_crc = nr_crc_bits(PHYD_CRC_24A);
    uint32_t bits = block->block_bits - block->filler_bits;
    if (block->segment_count > 1)
        bits = (bits - nr_crc_bits(PHYD_CRC_24B)) * block->segment_count;
    return bits - (bits > NR_MAX_SMALL_TBS + short_crc ? long_crc : short_crc);
}

/* N_ref, TS 38.212 5.4.2.1. */
static uint32_t limited_buffer_bits(const struct layout_block *block)
{
    uint64_t segments = max_unsigned(block->segment_count, 1);
    uint64_t bits = (uint64_t)block->lbrm_bits * 3 / (2 * segments);
    return bits < NR_MAX_BUFFER_BITS ? (uint32_t)bits : 0;
}

static struct phyd_job job_of(const struct group *group, const struct layout_block *block)
{
    bool is_graph_1 = block->block_bits == nr_info_columns(1) * block->lifting;
    struct phyd_job job = {.kind = group->direction->kind,
                           .flags = PHYD_JOB_HAS_SLOT,
                           .frame = (uint16_t)group->slot.frame,
                           .slot = (uint16_t)group->slot.slot,
                           .ldpc = {.flags = PHYD_LDPC_WITH_CRC,
                                    .tbs = decodes(group) ? block->tbs : tbs_of_segments(block),
                                    .coded_bits = block->coded_bits,
                                    .nref = limited_buffer_bits(block),
                                    .base_graph = is_graph_1 ? 1 : 2,
                                    .qm = block->qm,
                                    .layers = block->layers,
                                    .rv = block->rv}};
    if (!decodes(group)) {
        job.ldpc.flags |= PHYD_LDPC_LSB_FIRST;
        return job;
    }
    job.ldpc.llr_format = PHYD_LLR_I16;
    job.ldpc.max_iterations = plugin_iterations(block->max_iterations);
    plugin_identifier *identify = plugin_identify;
    job.flags |= identify ? PHYD_JOB_HAS_RNTI : 0;
    if (identify
            ? identify(block->harq_process, &job.rnti)
            : options_match_msg3(&plugin_offload.options, block->prbs, block->mcs, block->layers))
        job.job_class = PHYD_CLASS_URGENT;
    return job;
}

/* What is wrong with the block's numbers, or NULL. */
static const char *prepare(struct request *request, const struct layout_block *block,
                           char problem[PROBLEM_BYTES])
{
    enum phyd_field field = request_prepare(request);
    if (field) {
        snprintf(problem, PROBLEM_BYTES, "%s %s", phyd_field_name(field), phyd_field_rule(field));
        return problem;
    }
    const struct nr_code *code = &request->layout.code;
    if (block->segment_count == request->layout.blocks &&
        block->block_bits == nr_block_bits(code) && block->lifting == code->lifting &&
        block->filler_bits == code->filler_bits)
        return NULL;
    snprintf(problem, PROBLEM_BYTES, "that size has C %u, K %u, Z %u, F %u", request->layout.blocks,
             nr_block_bits(code), code->lifting, code->filler_bits);
    return problem;
}

/* Gives a prepared request its data. Returns what is wrong with the segments, or NULL. */
static const char *read_segments(const struct group *group, const struct layout_block *block,
                                 struct request *request)
{
    const struct ldpc_layout *layout = &request->layout;
    struct layout_segment first = group->direction->segment(block, 0);
    size_t earlier_bits = 0;
    for (unsigned i = 0; i < layout->blocks; i++) {
        struct layout_segment segment = group->direction->segment(block, i);
        uint32_t share = i < layout->short_blocks ? layout->short_bits : layout->long_bits;
        if ((uint32_t)segment.coded_bits != share)
            return "a segment's E is not its share of G";
        bool has_buffers = decodes(group) ? first.llrs && segment.new_data && block->segments_passed
                                          : block->output != NULL;
        if (!has_buffers || !segment.data)
            return "a buffer is NULL";
        if (decodes(group) && segment.llrs != first.llrs + earlier_bits)
            return "the segments' LLRs are not back to back";
        earlier_bits += share;
        request->segments[i] = segment.data;
    }
    request->coded = decodes(group) ? (void *)first.llrs : block->output;
    request->has_harq = decodes(group);
    request->new_data = decodes(group) && *first.new_data;
    request->process = (struct harq_process){block->harq_process, first.soft_buffer};
    return NULL;
}

static void write_decode(const struct layout_block *block, const struct request *request)
{
    *block->segments_passed = 0;
    for (unsigned i = 0; i < block->segment_count; i++) {
        struct layout_segment segment = layout_decode_segment(block, i);
        *segment.passed = request_segment_passed(request, i);
        *segment.new_data = false;
        *block->segments_passed += *segment.passed;
    }
}

/* These mark a block that was not coded as failed, and return false if they can't. */

static bool fail_decode(const struct layout_block *block)
{
    if (!block->segments_passed || block->segment_count > NR_MAX_BLOCKS)
        return false;
    *block->segments_passed = block->segment_count == 0;
    for (unsigned i = 0; i < block->segment_count; i++) {
        bool *passed = layout_decode_segment(block, i).passed;
        if (!passed)
            return false;
        *passed = false;
    }
    return true;
}

static bool fail_encode(const struct layout_block *block)
{
    if (!block->output || block->coded_bits > PHYD_MAX_CODED_BITS)
        return false;
    fill_with_noise(block->output, block->coded_bits / 8);
    return true;
}

static void refuse(struct group *group, unsigned index, bool is_proven, const char *problem)
{
    const struct layout_block *block = &group->blocks[group->count];
    const struct phyd_ldpc *ldpc = &group->requests[group->count].job.ldpc;
    char text[3 * PROBLEM_BYTES];
    snprintf(text, sizeof text,
             "%d.%d: can't %s block %u of %d, with A %u, Qm %u, %u layers, rv %u, G %u, C %u, "
             "K %u, Z %u, F %u: %s",
             group->slot.frame, group->slot.slot, decodes(group) ? "decode" : "encode", index + 1,
             group->slot.block_count, ldpc->tbs, block->qm, block->layers, block->rv,
             block->coded_bits, block->segment_count, block->block_bits, block->lifting,
             block->filler_bits, problem);
    if (!is_proven || !(decodes(group) ? fail_decode(block) : fail_encode(block)))
        plugin_refuse("%s; " LAYOUT_REMEDY, text);
    log_seldom(&plugin_offload.log, LOG_BAD_BLOCK, "%s", text);
    group->is_complete = false;
}

static void add_block(struct group *group, unsigned index)
{
    struct direction *direction = group->direction;
    struct layout_block *block = &group->blocks[group->count];
    struct request *request = &group->requests[group->count];
    *block = direction->block(group->call, index);
    if (!block->source)
        plugin_refuse("%d.%d: can't find block %u of %d; " LAYOUT_REMEDY, group->slot.frame,
                      group->slot.slot, index + 1, group->slot.block_count);
    request->job = job_of(group, block);

    char text[PROBLEM_BYTES];
    const char *problem = prepare(request, block, text);
    if (!problem)
        problem = read_segments(group, block, request);

    unsigned parts = PART_BLOCK | (index > 0 ? PART_BLOCK_STRIDE : 0) |
                     (block->segment_count > 1 ? PART_SEGMENT_STRIDE : 0);
    bool is_proven = (direction->proven_parts & parts) == parts;
    if (problem) {
        refuse(group, index, is_proven, problem);
        return;
    }
    if (!is_proven)
        direction->proven_parts |= parts;
    group->count++;
}

static void run_group(struct group *group)
{
    offload_run(&plugin_offload, group->requests, group->count);
    for (unsigned i = 0; i < group->count; i++) {
        const struct request *request = &group->requests[i];
        group->is_complete &= request->done;
        if (decodes(group))
            write_decode(&group->blocks[i], request);
        else if (!request->done)
            fail_encode(&group->blocks[i]);
    }
    group->count = 0;
}

static struct layout_slot read_slot(const struct direction *direction, void *call)
{
    if (!call)
        plugin_refuse("a call has no slot; " LAYOUT_REMEDY);
    struct layout_slot slot = direction->slot(call);
    if (slot.block_count < 0 || slot.block_count > MAX_SLOT_BLOCKS)
        plugin_refuse("a slot seems to have %d transport blocks; " LAYOUT_REMEDY, slot.block_count);
    if (slot.block_count > 0 && !direction->proven_parts) {
        const char *advice = layout_other_release(call, direction == &decoding);
        if (advice)
            plugin_refuse("%s", advice);
    }
    return slot;
}

/* False if a block was not coded. */
static bool code_slot(struct direction *direction, void *call)
{
    struct group group;
    group.direction = direction;
    group.call = call;
    group.slot = read_slot(direction, call);
    group.is_complete = true;
    group.count = 0;
    for (unsigned i = 0; i < (unsigned)group.slot.block_count; i++) {
        add_block(&group, i);
        if (group.count == MAX_REQUESTS)
            run_group(&group);
    }
    if (group.count)
        run_group(&group);
    return group.is_complete;
}

/* Never an error: after one, OAI's UE would keep the verdict of its last block. */
int32_t nrLDPC_coding_decoder(void *call)
{
    code_slot(&decoding, call);
    layout_end_decode(call);
    return 0;
}

int32_t nrLDPC_coding_encoder(void *call)
{
    return code_slot(&encoding, call) ? 0 : -1;
}

int32_t nrLDPC_coding_init(void)
{
    return plugin_start() ? 0 : -1;
}

int32_t nrLDPC_coding_shutdown(void)
{
    plugin_stop();
    return 0;
}
