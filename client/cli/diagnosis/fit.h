/* With the payload known, each round shows how it was sent. */
#ifndef CLIENT_CLI_DIAGNOSIS_FIT_H
#define CLIENT_CLI_DIAGNOSIS_FIT_H

#include "client/cli/diagnosis/inquiry.h"

/* A hypothesis can decode though it is only partly right. This replaces the finding with the one
 * that fits all rounds best and changes least, and sets each round's fit, disagreement and SNR.
 * If the rounds show that its change was only luck, it drops the finding and returns false. */
bool fit_rounds(struct inquiry *inquiry);

/* Whether, in one of the rounds, some bit of the modulation symbols shows no trace of the finding
 * although its LLRs are as sure as those of a bit that does. */
bool fit_leaves_a_bit_lost(struct inquiry *inquiry, unsigned rounds);

#endif
