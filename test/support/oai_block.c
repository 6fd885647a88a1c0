#include "test/support/oai_block.h"

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reference.h"

enum {
    SOFTMODEM_ITERATIONS = 8
};

const struct phyd_ldpc oai_one_segment = {
    .tbs = 1032, .coded_bits = 1368, .base_graph = 2, .qm = 2, .layers = 1};
const struct phyd_ldpc oai_two_segments = {
    .tbs = 4032, .coded_bits = 5302, .base_graph = 2, .qm = 2, .layers = 1};

/* The least TBS_LBRM that gives N_ref, if any does: TS 38.212 5.4.2.1. */
static uint32_t lbrm_bits_for(uint32_t nref, uint32_t segments)
{
    return (uint32_t)(((uint64_t)nref * 2 * segments + 2) / 3);
}

bool oai_can_express(struct phyd_ldpc coding)
{
    uint32_t segments = layout_of(coding).blocks;
    return (uint64_t)lbrm_bits_for(coding.nref, segments) * 3 / (2 * segments) == coding.nref;
}

struct oai_block oai_block_of(struct phyd_ldpc coding, const uint8_t *payload)
{
    struct ldpc_layout layout = layout_of(coding);
    unsigned segment_bytes = divide_up(nr_data_bits(&layout.code), 8);
    unsigned data_stride = max_unsigned(nr_block_bits(&layout.code) / 8, segment_bytes);
    coding.llr_format = PHYD_LLR_I16;
    struct oai_block block = {.coding = coding,
                              .lbrm_bits = lbrm_bits_for(coding.nref, layout.blocks),
                              .count = layout.blocks,
                              .block_bits = nr_block_bits(&layout.code),
                              .lifting = layout.code.lifting,
                              .filler_bits = layout.code.filler_bits,
                              .prbs = 50,
                              .mcs = 9,
                              .iterations = SOFTMODEM_ITERATIONS,
                              .segment_bytes = segment_bytes,
                              .sent = segments_of(payload, coding, false),
                              .coded = zeroed(divide_up(coding.coded_bits, 8)),
                              .llrs = zeroed(coding.coded_bits * sizeof(int16_t)),
                              .soft_buffer = zeroed(sizeof(int16_t)),
                              .data_stride = data_stride,
                              .data = zeroed(layout.blocks * data_stride)};
    oai_mark_new_data(&block);
    return block;
}

struct oai_block oai_random_block(uint64_t *random, struct phyd_ldpc coding)
{
    uint8_t *payload = random_payload(random, coding);
    struct oai_block block = oai_block_of(coding, payload);
    free(payload);
    oai_receive_clean(&block);
    return block;
}

static struct oai_vector find_vector(const char *name)
{
    struct oai_vector vectors[OAI_VECTORS];
    read_oai_vectors(vectors);
    unsigned i = 0;
    while (i + 1 < OAI_VECTORS && strcmp(vectors[i].name, name) != 0)
        i++;
    assert_string_equal(vectors[i].name, name);
    return vectors[i];
}

struct oai_block oai_vector_block(const char *name)
{
    struct phyd_ldpc coding = find_vector(name).coding;
    uint8_t *payload = zeroed(coding.tbs / 8);
    read_data_file(payload, coding.tbs / 8, "oai/%s.payload", name);
    struct oai_block block = oai_block_of(coding, payload);
    free(payload);
    oai_receive_vector(&block, name, 0);
    return block;
}

void oai_block_free(struct oai_block *block)
{
    free(block->sent);
    free(block->coded);
    free(block->llrs);
    free(block->soft_buffer);
    free(block->data);
}

void oai_block_renew(struct oai_block *block, uint64_t *random)
{
    uint8_t *payload = random_payload(random, block->coding);
    free(block->sent);
    block->sent = segments_of(payload, block->coding, false);
    free(payload);
    oai_mark_new_data(block);
    oai_receive_clean(block);
}

void oai_mark_new_data(struct oai_block *block)
{
    memset(block->new_data, true, block->count);
}

static uint8_t *encode_with(const struct oai_block *block, uint32_t flags)
{
    struct phyd_ldpc coding = block->coding;
    coding.flags = PHYD_LDPC_WITH_CRC | flags;
    return encode_locally(coding, block->sent);
}

uint8_t *oai_codeword(const struct oai_block *block)
{
    return encode_with(block, PHYD_LDPC_LSB_FIRST);
}

void oai_receive_clean(struct oai_block *block)
{
    uint8_t *codeword = encode_with(block, 0);
    write_clean_llrs(&block->coding, codeword, block->llrs);
    free(codeword);
}

void oai_receive_output(struct oai_block *block)
{
    for (uint32_t i = 0; i < block->coding.coded_bits; i++)
        block->llrs[i] = block->coded[i / 8] >> i % 8 & 1 ? -100 : 100;
}

void oai_receive_vector(struct oai_block *block, const char *name, unsigned round)
{
    block->coding.rv = find_vector(name).rvs[round];
    read_data_file(block->llrs, block->coding.coded_bits * sizeof *block->llrs, "oai/%s.%u.i16",
                   name, round);
}

void oai_receive_part(struct oai_block *block, unsigned part, unsigned parts)
{
    oai_receive_clean(block);
    for (uint32_t i = 0; i < block->coding.coded_bits; i++)
        if (i % parts != part)
            block->llrs[i] = 0;
}

enum oai_verdict oai_verdict(const struct oai_block *block)
{
    unsigned passed = 0;
    for (unsigned i = 0; i < block->count; i++) {
        if (block->passed[i] &&
            memcmp(block->data + i * block->data_stride, block->sent + i * block->segment_bytes,
                   block->segment_bytes) != 0)
            return OAI_CORRUPT;
        passed += block->passed[i];
    }
    if (passed != block->passed_count)
        return OAI_CORRUPT;
    return passed == block->count ? OAI_ACK : OAI_NACK;
}
