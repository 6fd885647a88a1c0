#include "test/support/oai_call.h"

#include "test/support/check.h"

enum {
    FRAME = 1023,
    SLOT = 19,
    TIMER_BYTES = 80,
};

const struct oai_shape oai_shapes[] = {
    [OAI_2025] = {"_phyd", false, {32, 72, 288}, {64, 64, 256}},
    [OAI_2026_SMALL_TIMER] = {"_phyd2026", true, {32, 336, 0}, {32, 72, 96}},
    [OAI_2026_LARGE_TIMER] = {"_phyd2026", true, {32, 360, 0}, {32, 72, 120}},
    [OAI_STAND_IN_NESTED] = {"_stand_in_nested", false, {32, 80, 360}, {64, 72, 328}},
    [OAI_STAND_IN_FLAT] = {"_stand_in_flat", true, {48, 3304, 0}, {32, 80, 32}},
    [OAI_2026_MORE_RESULTS] = {NULL, true, {32, 376, 0}, {32, 72, 96}},
    [OAI_2026_FOUR_TIMERS] = {NULL, true, {32, 576, 0}, {32, 72, 256}},
};

/* TS 38.212 5.4.2.1. A test of bad parameters may leave nothing to share out. */
static unsigned short_segments(const struct oai_block *block)
{
    unsigned unit = block->coding.qm * block->coding.layers;
    return unit && block->count ? block->count - block->coding.coded_bits / unit % block->count : 0;
}

static int32_t coded_bits_of(const struct oai_block *block, unsigned segment)
{
    unsigned unit = block->coding.qm * block->coding.layers;
    if (!unit || !block->count)
        return 0;
    unsigned units = block->coding.coded_bits / unit / block->count;
    return (int32_t)(unit * (units + (segment >= short_segments(block))));
}

static struct oai_call allocate(enum oai_layout layout, bool decodes, struct oai_block *blocks,
                                unsigned count)
{
    const struct oai_shape *shape = &oai_shapes[layout];
    struct oai_bytes bytes = decodes ? shape->decode : shape->encode;
    struct oai_call call = {.layout = layout,
                            .decodes = decodes,
                            .blocks = blocks,
                            .count = count,
                            .slot_bytes = bytes.slot,
                            .head_bytes = bytes.block,
                            .segment_bytes = bytes.segment};
    for (unsigned i = 0; i < count; i++)
        call.segment_count += blocks[i].count;
    call.slot = zeroed(bytes.slot);
    call.heads = zeroed(count * bytes.block);
    call.segments = zeroed(call.segment_count * bytes.segment);
    OAI_PUT(call.slot, 0, int32_t, FRAME);
    OAI_PUT(call.slot, 4, int32_t, SLOT);
    OAI_PUT(call.slot, 8, int32_t, (int32_t)count);
    OAI_PUT(call.slot, decodes || shape->is_flat ? 24 : 56, void *, call.heads);
    return call;
}

/* nb_rb, Qm, mcs, nb_layers, BG and rv_index. */
static void put_allocation(uint8_t *at, const struct oai_block *block)
{
    OAI_PUT(at, 0, uint16_t, block->prbs);
    at[2] = block->coding.qm;
    at[3] = block->mcs;
    at[4] = block->coding.layers;
    at[5] = block->coding.base_graph;
    at[6] = block->coding.rv;
}

static void put_decode_head(uint8_t *head, struct oai_block *block)
{
    OAI_PUT(head, 0, uint32_t, block->process);
    OAI_PUT(head, 8, void *, &block->passed_count);
    put_allocation(head + 16, block);
    head[23] = block->iterations;
    uint32_t sizes[] = {
        block->coding.coded_bits, block->lbrm_bits,   block->coding.tbs, block->block_bits,
        block->lifting,           block->filler_bits, block->count};
    memcpy(head + 32, sizes, sizeof sizes);
}

static void put_decode_segments(uint8_t *segment, size_t stride, struct oai_block *block)
{
    int16_t *llrs = block->llrs;
    for (unsigned i = 0; i < block->count; i++, segment += stride) {
        OAI_PUT(segment, 0, int32_t, coded_bits_of(block, i));
        segment[4] = 13;
        OAI_PUT(segment, 8, void *, llrs);
        OAI_PUT(segment, 16, void *, block->soft_buffer);
        OAI_PUT(segment, 24, void *, &block->new_data[i]);
        OAI_PUT(segment, 32, void *, block->data + i * block->data_stride);
        segment[40] = block->passed[i];
        llrs += coded_bits_of(block, i);
    }
}

static void put_2026_decode_tail(uint8_t *head, const struct oai_block *block)
{
    OAI_PUT(head, 60, int32_t, coded_bits_of(block, 0));
    head[64] = head[72] = 13;
    OAI_PUT(head, 68, int32_t, coded_bits_of(block, block->count - 1));
    OAI_PUT(head, 76, int32_t, (int32_t)short_segments(block));
    OAI_PUT(head, 80, void *, block->llrs);
    OAI_PUT(head, 88, void *, block->data);
    OAI_PUT(head, 96, void *, block->soft_buffer);
    head[104] = block->new_data[0];
    memcpy(head + 105, block->passed, block->count);
}

struct oai_call oai_decode_call(enum oai_layout layout, struct oai_block *blocks, unsigned count)
{
    struct oai_call call = allocate(layout, true, blocks, count);
    uint8_t *segments = call.segments;
    for (unsigned i = 0; i < count; i++) {
        struct oai_block *block = &blocks[i];
        uint8_t *head = call.heads + i * call.head_bytes;
        memset(block->data, OAI_POISON, block->count * block->data_stride);
        put_decode_head(head, block);
        if (!oai_shapes[layout].is_flat) {
            OAI_PUT(head, 64, void *, segments);
            put_decode_segments(segments, call.segment_bytes, block);
            segments += block->count * call.segment_bytes;
        } else {
            put_2026_decode_tail(head, block);
        }
    }
    return call;
}

static void put_encode_block(uint8_t *head, uint8_t *segment, size_t stride,
                             const struct oai_block *block)
{
    OAI_PUT(head, 0, uint32_t, block->process);
    put_allocation(head + 4, block);
    uint32_t sizes[] = {block->coding.coded_bits, block->lbrm_bits,
                        block->coding.tbs,        block->coding.base_graph == 1 ? 22 : 10,
                        block->block_bits,        block->lifting,
                        block->filler_bits,       block->count};
    memcpy(head + 12, sizes, sizeof sizes);
    OAI_PUT(head, 48, void *, segment);
    OAI_PUT(head, 56, void *, block->coded);
    for (unsigned i = 0; i < block->count; i++, segment += stride) {
        OAI_PUT(segment, 0, int32_t, coded_bits_of(block, i));
        OAI_PUT(segment, 8, void *, block->sent + i * block->segment_bytes);
    }
}

struct oai_call oai_encode_call(enum oai_layout layout, struct oai_block *blocks, unsigned count)
{
    struct oai_call call = allocate(layout, false, blocks, count);
    /* The gNB passes timers that are in use, and the UE passes NULL. */
    if (!oai_shapes[layout].is_flat && count % 2) {
        call.timer = memset(zeroed(TIMER_BYTES), 2, TIMER_BYTES);
        for (size_t offset = 24; offset <= 48; offset += 8)
            OAI_PUT(call.slot, offset, void *, call.timer);
    }
    uint8_t *segments = call.segments;
    for (unsigned i = 0; i < count; i++) {
        memset(blocks[i].coded, 0, divide_up(blocks[i].coding.coded_bits, 8));
        put_encode_block(call.heads + i * call.head_bytes, segments, call.segment_bytes,
                         &blocks[i]);
        segments += blocks[i].count * call.segment_bytes;
    }
    return call;
}

static void take_flags(const struct oai_call *call)
{
    const uint8_t *segment = call->segments;
    bool is_flat = oai_shapes[call->layout].is_flat;
    for (unsigned i = 0; i < call->count; i++) {
        struct oai_block *block = &call->blocks[i];
        const uint8_t *head = call->heads + i * call->head_bytes;
        for (unsigned j = 0; j < block->count; j++, segment += call->segment_bytes)
            block->passed[j] = is_flat ? head[105 + j] : segment[40];
        /* In 2025 this is left to the plugin. */
        if (is_flat)
            memset(block->new_data, false, sizeof block->new_data);
    }
}

void oai_call_end(struct oai_call *call)
{
    if (call->decodes)
        take_flags(call);
    free(call->slot);
    free(call->heads);
    free(call->segments);
    free(call->timer);
}
