/* One job's result, as encode, decode and demo show it. */
#ifndef CLIENT_CLI_OUTCOME_H
#define CLIENT_CLI_OUTCOME_H

#include <jansson.h>

#include "client/cli/session.h"

/* For the caller to add its own keys to. */
json_t *outcome_json(const struct timed_completion *done);

/* Ends the line that the caller began: "ok, 3 iterations, 24 us on cuda". */
void outcome_print(const struct timed_completion *done);

#endif
