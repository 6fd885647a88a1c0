/* The HARQ rounds of one block as a receiver has them, for diagnose(). */
#ifndef TEST_SUPPORT_RECEPTION_H
#define TEST_SUPPORT_RECEPTION_H

#include "client/cli/diagnosis/diagnosis.h"
#include "kernels/awgn/awgn.h"

/* Sends `payload` with the coding `sent`, and adds the round as `taken`, in its LLR format. The
 * channel's Qm is the caller's to set, and so is its scale. */
void add_round(struct diagnosis_input *input, struct awgn *channel, const uint8_t *payload,
               struct phyd_ldpc sent, struct phyd_ldpc taken);
void free_rounds(struct diagnosis_input *input);

/* Multiplies a round's LLRs, and limits them to plus or minus `limit`. */
void scale_round(struct diagnosis_round *round, double factor, int limit);

/* Negates a round's LLRs where the sequence of `seed` is 1, as a receiver's descrambler does. */
void descramble_round(struct diagnosis_round *round, uint32_t seed);

/* Whether the daemon's kernels decode the block with all of the rounds combined. */
bool rounds_decode(const struct diagnosis_input *input);

#endif
