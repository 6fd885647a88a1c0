/* From the evidence to a verdict. Both set result->verdict and result->snr. */
#ifndef CLIENT_CLI_DIAGNOSIS_VERDICT_H
#define CLIENT_CLI_DIAGNOSIS_VERDICT_H

#include "client/cli/diagnosis/snr.h"

/* After fit_rounds(). Sets result->changes too. */
void verdict_of_finding(struct inquiry *inquiry);

/* When no hypothesis was accepted. */
void verdict_of_signal(struct inquiry *inquiry, const struct blind_estimate *checks);

#endif
