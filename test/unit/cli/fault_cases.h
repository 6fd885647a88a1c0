/* Seeded receptions, each with one known fault. The daemon's kernels, not the diagnosis, decide
 * that the fault is what stops a block. */
#ifndef TEST_UNIT_CLI_FAULT_CASES_H
#define TEST_UNIT_CLI_FAULT_CASES_H

#include "client/cli/diagnosis/diagnosis.h"

struct fault_case {
    struct diagnosis_input input;
    struct phyd_ldpc sent[DIAGNOSIS_MAX_ROUNDS];
    uint8_t *payload;
    double snr_db, threshold_db;
    unsigned variant;     /* of the fault */
    uint32_t undone_seed; /* what the receiver descrambled with before it handed the LLRs over */
};

/* Successive numbers take successive codes and variants. */
void fault_case_make(struct fault_case *made, enum diagnosis_verdict fault, unsigned number,
                     uint64_t *random);
void fault_case_free(struct fault_case *made);

#endif
