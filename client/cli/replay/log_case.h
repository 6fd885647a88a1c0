/* One attempt of a gNB's log, with all that is known of it. */
#ifndef CLIENT_CLI_REPLAY_LOG_CASE_H
#define CLIENT_CLI_REPLAY_LOG_CASE_H

#include "client/cli/gnb_log/join.h"
#include "client/cli/gnb_log/prach.h"

/* What OAI's pusch_dtx_threshold was seen to do to the Msg3 of a preamble that was only noise. */
enum log_gate {
    LOG_GATE_UNKNOWN,
    LOG_GATE_STOPS_NOISE,
    LOG_GATE_PASSES_NOISE,
};

struct log_case {
    size_t number; /* in the report, counting from 1 */
    const struct gnb_attempt *attempt;
    const struct gnb_run *run;
    const struct gnb_outage *outage; /* or NULL */
    const struct gnb_prach *prach;
    const struct log_join *join;
    const char *cell;  /* its name, which may be empty */
    bool has_siblings; /* the log has other cells */
    enum log_gate gate;
};

#endif
