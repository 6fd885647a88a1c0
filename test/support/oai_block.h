/* A transport block with the buffers that a softmodem keeps for its HARQ process. Each buffer is an
 * allocation of the least size that OAI gives it, so that ASan sees any access past it. */
#ifndef TEST_SUPPORT_OAI_BLOCK_H
#define TEST_SUPPORT_OAI_BLOCK_H

#include <stdbool.h>

#include "proto/ldpc_layout.h"
#include "test/support/vectors.h"

enum {
    OAI_POISON = 0xa5
};

struct oai_block {
    struct phyd_ldpc coding; /* its rv may change between calls */
    uint32_t lbrm_bits;
    uint32_t count, block_bits, lifting, filler_bits; /* C, K, Z and F */
    uint32_t process;
    uint16_t prbs;
    uint8_t mcs;
    uint8_t iterations;

    unsigned segment_bytes;
    uint8_t *sent; /* the segments with their CRCs, one after another */
    uint8_t *coded;
    int16_t *llrs;
    int16_t *soft_buffer; /* one value, since only its address is of use to the plugins */
    unsigned data_stride;
    uint8_t *data;

    bool new_data[NR_MAX_BLOCKS];
    bool passed[NR_MAX_BLOCKS];
    uint32_t passed_count;
};

/* Both have a rate that needs over three quarters of the LLRs. The two segments have unequal E. */
extern const struct phyd_ldpc oai_one_segment, oai_two_segments;

/* False if OAI has no way to ask for this coding. */
bool oai_can_express(struct phyd_ldpc coding);

/* New data, not a Msg3, with LLRs of zero. */
struct oai_block oai_block_of(struct phyd_ldpc coding, const uint8_t *payload);
/* The same, with clean LLRs of a random payload. */
struct oai_block oai_random_block(uint64_t *random, struct phyd_ldpc coding);
/* The same, with the LLRs of the first round of a vector in oai/index.tsv. */
struct oai_block oai_vector_block(const char *name);
void oai_block_free(struct oai_block *block);

/* The next block on the same HARQ process: another payload, and its clean LLRs. */
void oai_block_renew(struct oai_block *block, uint64_t *random);
void oai_mark_new_data(struct oai_block *block);

void oai_receive_clean(struct oai_block *block);
/* The LLRs of what an encode has written, with no noise. */
void oai_receive_output(struct oai_block *block);
void oai_receive_vector(struct oai_block *block, const char *name, unsigned round);
/* Clean LLRs, of which all but one part in `parts` are erased. The parts add up to the whole. */
void oai_receive_part(struct oai_block *block, unsigned part, unsigned parts);

/* What the softmodem makes of a decode. Success with wrong bits, or flags that disagree with the
 * count, are OAI_CORRUPT. */
enum oai_verdict {
    OAI_NACK,
    OAI_ACK,
    OAI_CORRUPT,
};
enum oai_verdict oai_verdict(const struct oai_block *block);

/* What an encode must write. The caller frees it. */
uint8_t *oai_codeword(const struct oai_block *block);

#endif
