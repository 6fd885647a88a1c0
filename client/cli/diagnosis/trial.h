/* Putting a hypothesis to the decoder, and the test that it must then pass. */
#ifndef CLIENT_CLI_DIAGNOSIS_TRIAL_H
#define CLIENT_CLI_DIAGNOSIS_TRIAL_H

#include "client/cli/diagnosis/inquiry.h"

enum {
    /* Changes that leave the bits sent as the receiver took them. */
    DECODER_CHANGES = DIAGNOSIS_CHANGED_ITERATIONS | DIAGNOSIS_CHANGED_EFFORT,
    SIZE_CHANGES = DIAGNOSIS_CHANGED_TBS | DIAGNOSIS_CHANGED_BASE_GRAPH | DIAGNOSIS_CHANGED_QM |
                   DIAGNOSIS_CHANGED_LAYERS | DIAGNOSIS_CHANGED_BUFFER,
    SENDING_CHANGES = SIZE_CHANGES | DIAGNOSIS_CHANGED_RV | DIAGNOSIS_CHANGED_SIGN |
                      DIAGNOSIS_CHANGED_AXES | DIAGNOSIS_CHANGED_SCRAMBLING,
};

/* enum diagnosis_change */
unsigned trial_changes(const struct inquiry *inquiry, const struct hypothesis *hypothesis);

/* The number of code blocks; 0 if the coding of some round is impossible. */
unsigned trial_blocks(const struct hypothesis *hypothesis);

/* What one iteration on a block adds to inquiry->work. */
uint64_t trial_iteration_work(const struct nr_code *code, unsigned soft_count);

/* Combines and decodes one block as the daemon would. If `trace` is not NULL, it receives the
 * iterations and the unsatisfied checks. */
bool trial_decode(struct inquiry *inquiry, const struct hypothesis *hypothesis, unsigned block,
                  struct diagnosis_round_report *trace);

/* Whether the block that has just passed explains its soft bits. */
bool trial_explains(struct inquiry *inquiry, const struct hypothesis *hypothesis);

/* If the hypothesis decodes and explains the LLRs, makes it inquiry->finding. The caller has
 * counted it in result->hypotheses. */
bool trial_accept(struct inquiry *inquiry, const struct hypothesis *hypothesis);

#endif
