/* A block decodes with its LLRs negated. Is that the demapper's sign? A timing or frequency error
 * can also turn QPSK half round, in most of a slot. */
#ifndef CLIENT_CLI_DIAGNOSIS_SIGN_H
#define CLIENT_CLI_DIAGNOSIS_SIGN_H

#include "client/cli/diagnosis/inquiry.h"

/* Once the result has its SNR and its pattern. */
enum diagnosis_verdict sign_verdict(struct inquiry *inquiry);

#endif
