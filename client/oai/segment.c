#include "client/oai/segment.h"

#include <stdatomic.h>
#include <string.h>

#include "client/oai/noise.h"
#include "client/oai/plugin.h"

enum {
    SHORTEST_SEGMENT_BYTES = 5 /* 24 bits and their CRC */
};

void segment_refuse(const char *function)
{
    plugin_refuse("%s's parameters disagree; %s", function, segment_advice);
}

/* The columns of OAI's shortened graphs; 0 for one that it lacks. */
static unsigned columns_at(const struct oai_segment_code *code)
{
    static const struct {
        uint8_t base_graph, rate, columns;
    } graphs[] = {{1, 13, 68}, {1, 23, 35}, {1, 89, 27}, {2, 15, 52}, {2, 13, 32}, {2, 23, 17}};
    for (size_t i = 0; i < sizeof graphs / sizeof *graphs; i++)
        if (graphs[i].base_graph == code->base_graph && graphs[i].rate == code->rate)
            return graphs[i].columns;
    return 0;
}

static bool is_valid_code(const struct oai_segment_code *code)
{
    return columns_at(code) && nr_lifting_set(code->lifting) >= 0 && code->output_format == 0 &&
           code->data_bits > 0 &&
           (unsigned)code->data_bits <= nr_info_columns(code->base_graph) * code->lifting;
}

/* The LLRs as rv 0 would have sent them. Zeros at the end would only make the decoder run rows for
 * which it has no bits. Returns how many. */
static uint32_t select_llrs(const struct oai_segment_code *code, unsigned data_bits,
                            const int8_t *llrs, int8_t *sent)
{
    unsigned punctured = NR_PUNCTURED_COLUMNS * code->lifting;
    unsigned block_bits = nr_info_columns(code->base_graph) * code->lifting;
    unsigned parity_bits = columns_at(code) * code->lifting - block_bits;
    while (parity_bits > 1 && llrs[block_bits + parity_bits - 1] == 0)
        parity_bits--;
    memcpy(sent, llrs + punctured, data_bits - punctured);
    memcpy(sent + data_bits - punctured, llrs + block_bits, parity_bits);
    return data_bits - punctured + parity_bits;
}

static bool decode(const struct oai_segment_code *code, enum phyd_crc crc, const int8_t *llrs,
                   uint8_t *data, struct request *request)
{
    /* ldpctest puts random bits in the rest of the last byte. */
    unsigned block_bits = nr_info_columns(code->base_graph) * code->lifting;
    unsigned data_bits = crc ? (unsigned)code->data_bits : 8 * divide_up(code->data_bits, 8);
    data_bits =
        min_unsigned(max_unsigned(data_bits, NR_PUNCTURED_COLUMNS * code->lifting), block_bits);

    int8_t sent[NR_MAX_BUFFER_BITS];
    request->job =
        (struct phyd_job){.kind = PHYD_LDPC_DECODE_BLOCK,
                          .ldpc = {.flags = PHYD_LDPC_WITH_CRC,
                                   .coded_bits = select_llrs(code, data_bits, llrs, sent),
                                   .base_graph = code->base_graph,
                                   .qm = 1,
                                   .max_iterations = plugin_iterations(code->max_iterations),
                                   .crc = crc,
                                   .lifting = code->lifting,
                                   .filler_bits = (uint16_t)(block_bits - data_bits)}};
    if (request_prepare(request))
        return false;
    request->has_harq = false;
    request->coded = sent;
    request->segments[0] = data;
    offload_run(&plugin_offload, request, 1);
    request->coded = NULL;
    return true;
}

/* OAI tests the CRC itself, and zeros pass it. */
static void spoil_zeros(uint8_t *data, size_t bytes)
{
    if (data[0] == 0 && memcmp(data, data + 1, bytes - 1) == 0)
        data[0] = 0x80;
}

int32_t segment_decode(const struct oai_segment_code *code, enum phyd_crc crc, const int8_t *llrs,
                       uint8_t *output)
{
    uint8_t data[NR_MAX_BLOCK_BITS / 8] = {0};
    struct request request;
    /* Until one call has made sense, `output` may be no buffer at all. */
    static _Atomic bool is_proven;
    if (!is_valid_code(code) || !decode(code, crc, llrs, data, &request)) {
        if (!is_proven)
            segment_refuse("the decoder");
        log_seldom(&plugin_offload.log, LOG_BAD_BLOCK,
                   "can't decode a segment with BG %u, Z %u and %d bits", code->base_graph,
                   code->lifting, code->data_bits);
        fill_with_noise(output, SHORTEST_SEGMENT_BYTES);
        return UINT8_MAX + 1;
    }
    atomic_store_explicit(&is_proven, true, memory_order_relaxed);
    size_t bytes = divide_up(code->data_bits, 8);
    bool passed = request_segment_passed(&request, 0);
    if (!passed)
        spoil_zeros(data, bytes);
    memcpy(output, data, bytes);
    return passed ? request.results[0].iterations : code->max_iterations + 1;
}

static bool is_valid_group(const struct segment_group *group)
{
    if ((group->base_graph != 1 && group->base_graph != 2) || group->lifting > NR_MAX_LIFTING ||
        group->lifting < 0 || nr_lifting_set((unsigned)group->lifting) < 0)
        return false;
    long columns = nr_info_columns((unsigned)group->base_graph);
    return group->info_columns > 0 && group->info_columns <= columns &&
           group->block_bits >= NR_PUNCTURED_COLUMNS * group->lifting &&
           group->block_bits <= columns * group->lifting;
}

/* OAI leaves stale bits past the columns in use. */
static void copy_data(const struct segment_group *group, const uint8_t *segment, uint8_t *data)
{
    unsigned bits = min_unsigned(group->block_bits, group->info_columns * group->lifting);
    memset(data, 0, divide_up(group->block_bits, 8));
    memcpy(data, segment, divide_up(bits, 8));
    if (bits % 8)
        data[bits / 8] &= (uint8_t)(0xff00 >> bits % 8);
}

bool segment_encode(struct segment_group *group, uint8_t *const *segments, unsigned count)
{
    if (!is_valid_group(group))
        segment_refuse("the encoder");
    unsigned full_bits = nr_info_columns(group->base_graph) * group->lifting;
    group->coded_bits = group->block_bits * (group->base_graph == 1 ? 3 : 5);

    uint8_t data[GROUP_SEGMENTS][NR_MAX_BLOCK_BITS / 8];
    struct request requests[GROUP_SEGMENTS];
    for (unsigned i = 0; i < count; i++) {
        copy_data(group, segments[i], data[i]);
        requests[i] = (struct request){
            .job = {.kind = PHYD_LDPC_ENCODE_BLOCK,
                    .ldpc = {.flags = PHYD_LDPC_WITH_CRC | PHYD_LDPC_LSB_FIRST,
                             .coded_bits = group->coded_bits,
                             .base_graph = (uint8_t)group->base_graph,
                             .qm = 1,
                             .lifting = (uint16_t)group->lifting,
                             .filler_bits = (uint16_t)(full_bits - group->block_bits)}},
            .coded = group->codewords[i],
            .segments = {data[i]}};
        if (request_prepare(&requests[i]))
            segment_refuse("the encoder");
    }
    if (count)
        offload_run(&plugin_offload, requests, count);
    bool all_done = true;
    for (unsigned i = 0; i < count; i++) {
        all_done &= requests[i].done;
        if (!requests[i].done)
            fill_with_noise(group->codewords[i], sizeof group->codewords[i]);
    }
    return all_done;
}
