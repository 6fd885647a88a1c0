/* The plugin's settings; docs/oai.md describes each. */
#ifndef CLIENT_OAI_OPTIONS_H
#define CLIENT_OAI_OPTIONS_H

#include <stdbool.h>

#include "proto/control.h"
#include "proto/settings/settings.h"

enum {
    MAX_LANES = 64
};

struct options {
    char socket[CONTROL_PATH_BYTES];
    char cell[CONTROL_NAME_BYTES];
    unsigned timeout_us;
    unsigned fallback;
    unsigned threads;
    unsigned harq_mib;
    unsigned msg3_prbs; /* 0: no block is a Msg3 */
    unsigned msg3_max_mcs;
};

struct options_override {
    const char *variable, *section, *key;
};

/* Both end with {0}. */
extern const struct setting options_keys[];
extern const struct options_override options_overrides[];

/* From the defaults, the file and the environment. Logs the result, or why there is none. */
bool options_read(struct options *options);

#endif
