/* One job's result, as encode, decode, pusch, replay and demo show it. */
#ifndef CLIENT_CLI_OUTCOME_H
#define CLIENT_CLI_OUTCOME_H

#include <jansson.h>

#include "client/cli/session.h"

/* Prints the result's keys after those of the caller's object, and releases that. */
void outcome_print_json(json_t *object, const struct timed_completion *done);

/* What a PUSCH's receiver measured. */
json_t *outcome_measurements_json(const struct phyd_pusch_result *result);

/* Ends the line that the caller began: "ok, 3 iterations, 24 us on cuda". */
void outcome_print(const struct timed_completion *done);

#endif
