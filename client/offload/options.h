/* An adapter's settings, which have the same keys for every gNB; docs/oai.md describes each. */
#ifndef CLIENT_OFFLOAD_OPTIONS_H
#define CLIENT_OFFLOAD_OPTIONS_H

#include <stdbool.h>

#include "client/offload/log.h"
#include "proto/control.h"
#include "proto/settings/settings.h"

enum {
    MAX_THREADS = 64,
    MAX_SHARED_BUFFERS = 64,
};

enum {
    OPTION_AUTO = 2 /* beside off and on */
};

struct options {
    char socket[CONTROL_PATH_BYTES];
    char cell[CONTROL_NAME_BYTES];
    unsigned timeout_us;
    unsigned fallback;
    unsigned threads;
    unsigned harq_mib;
    unsigned shared_buffers;
    unsigned msg3_prbs; /* 0: no block is a Msg3 */
    unsigned msg3_max_mcs;
    /* For an adapter that reaches beyond LDPC. */
    unsigned capture, receive_fft, transmit_fft, pusch, prach;
    unsigned captures_per_minute;
};

struct options_override {
    const char *variable, *section, *key;
};

/* Where one adapter's settings come from. */
struct options_source {
    const char *usual_file;                   /* which need not exist */
    const char *file_variable;                /* names another, which must */
    const struct options_override *overrides; /* ends with {0} */
};

/* Ends with {0}. */
extern const struct setting options_keys[];

/* From the defaults, the file and the environment. Logs the result, or why there is none. */
bool options_load(struct options *options, const struct options_source *source,
                  const struct log *log);

/* For an interface that does not say which block is a Msg3. */
bool options_match_msg3(const struct options *options, unsigned prbs, unsigned mcs,
                        unsigned layers);

#endif
