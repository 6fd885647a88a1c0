/* The count by verdict that ends a replay of several inputs. */
#ifndef CLIENT_CLI_REPLAY_VERDICT_COUNT_H
#define CLIENT_CLI_REPLAY_VERDICT_COUNT_H

#include <jansson.h>

#include "client/cli/diagnosis/diagnosis.h"

/* Start from {0}. */
struct verdict_count {
    unsigned of[DIAGNOSIS_VERDICTS];
};

unsigned verdict_count_total(const struct verdict_count *count);

/* A new object, for the key "verdicts": the count of each verdict that was given, by its name. */
json_t *verdict_count_json(const struct verdict_count *count);

/* A line for each verdict that was given. */
void verdict_count_print(const struct verdict_count *count);

#endif
