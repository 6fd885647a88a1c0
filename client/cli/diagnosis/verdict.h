/* From the evidence to a verdict. The first two set result->verdict and result->snr. */
#ifndef CLIENT_CLI_DIAGNOSIS_VERDICT_H
#define CLIENT_CLI_DIAGNOSIS_VERDICT_H

#include "client/cli/diagnosis/snr.h"

/* After fit_rounds(). Sets result->changes too. */
void verdict_of_finding(struct inquiry *inquiry);

/* When no hypothesis was accepted. */
void verdict_of_signal(struct inquiry *inquiry, const struct blind_estimate *checks);

/* For a block that decodes with its LLRs negated, once the result has its SNR and its pattern. */
enum diagnosis_verdict sign_verdict(struct inquiry *inquiry);

#endif
