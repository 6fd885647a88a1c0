/* A case's verdict in words. Each is a new JSON array of sentences, which are plain ASCII and hold
 * no text from outside. */
#ifndef CLIENT_CLI_REPLAY_FINDINGS_H
#define CLIENT_CLI_REPLAY_FINDINGS_H

#include <jansson.h>

#include "client/cli/replay/case.h"

/* What the verdict rests on, and then whatever else bears on the failure. */
json_t *replay_evidence(const struct replay_case *item);

/* What to try next. */
json_t *replay_advice(const struct replay_case *item);

/* The part of the advice for a diagnosed PUSCH, on a verdict that LLRs can give. */
void replay_advise_on_pusch(const struct replay_case *item, enum diagnosis_verdict verdict,
                            json_t *sentences);

/* The part of the evidence that comes from a diagnosis. */
void replay_explain_diagnosis(const struct replay_case *item, json_t *sentences);

enum {
    PHRASE_BYTES = 128
};

struct rounds_phrase {
    char text[PHRASE_BYTES];
};

/* "round 1", "rounds 0, 2": `set` has a bit for each. */
struct rounds_phrase name_rounds(unsigned set);

/* "0", "0 or 3": `set` has a bit for each rv. */
struct rounds_phrase name_rvs(unsigned set);

#endif
