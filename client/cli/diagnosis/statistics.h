/* What a round's LLRs show before anything is assumed of them. */
#ifndef CLIENT_CLI_DIAGNOSIS_STATISTICS_H
#define CLIENT_CLI_DIAGNOSIS_STATISTICS_H

#include "client/cli/diagnosis/diagnosis.h"

/* Sets the report's counts, moments and histogram. Returns the magnitude at which the LLRs
 * saturate, or 0. */
int statistics_of_round(const struct diagnosis_round *round, struct diagnosis_round_report *report);

/* After that, for a round that is not all zeros: sets the report's outlier_share, and returns the
 * least magnitude of an outlier, or 0. */
int statistics_of_outliers(const struct diagnosis_round *round,
                           struct diagnosis_round_report *report);

#endif
