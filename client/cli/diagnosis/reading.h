/* One code block's LLRs in one round, as a hypothesis reads them. */
#ifndef CLIENT_CLI_DIAGNOSIS_READING_H
#define CLIENT_CLI_DIAGNOSIS_READING_H

#include "client/cli/diagnosis/inquiry.h"
#include "client/cli/diagnosis/tally.h"

enum {
    RESTORATIONS = 6,
    SEQUENCE_PIECE_BITS = 64 * SCRAMBLING_STEP_BITS,
};

static inline int reading_raw(const struct diagnosis_round *round, size_t index)
{
    if (round->coding.llr_format == PHYD_LLR_I16)
        return ((const int16_t *)round->llrs)[index];
    return ((const int8_t *)round->llrs)[index];
}

struct phyd_job reading_job(const struct phyd_ldpc *coding);

/* False if the coding is impossible. */
bool reading_layout(const struct phyd_ldpc *coding, struct ldpc_layout *layout);

struct nr_code reading_code(const struct hypothesis *hypothesis);

/* For the receiver's LLRs, with no output and no soft bits. The coding must be possible. */
struct ldpc_decode_task reading_task(const struct inquiry *inquiry,
                                     const struct hypothesis *hypothesis, unsigned round,
                                     unsigned block);

/* The task's LLRs in the order sent, descrambled and with all that the hypothesis changes. They
 * last until the next call of this or of reading_selected(). */
const int16_t *reading_llrs(struct inquiry *inquiry, const struct hypothesis *hypothesis,
                            unsigned round, const struct ldpc_decode_task *task);

/* The same, de-interleaved: LLR k is of slot (first_slot + k) % slots. */
const int16_t *reading_selected(struct inquiry *inquiry, const struct hypothesis *hypothesis,
                                unsigned round, const struct ldpc_decode_task *task);

/* The same for inquiry->finding, each negated where its codeword has a 1. Saturated LLRs are as
 * they came. */
struct agreement {
    const int16_t *llrs;
    unsigned count;
    struct tally tally;
};

struct agreement reading_agreement(struct inquiry *inquiry, unsigned round);

#endif
