/* One attempt of a gNB's log, with all that is known of it. */
#ifndef CLIENT_CLI_REPLAY_LOG_CASE_H
#define CLIENT_CLI_REPLAY_LOG_CASE_H

#include "client/cli/gnb_log/join.h"
#include "client/cli/gnb_log/prach.h"

/* What OAI's pusch_dtx_threshold was seen to do. The later outweighs the earlier. */
enum log_gate {
    LOG_GATE_UNKNOWN,
    LOG_GATE_STOPS,        /* a round of Msg3 never came to a daemon that was there */
    LOG_GATE_PASSES_NOISE, /* the Msg3 of a preamble that was only noise came */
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

/* The path of the capture that gives the verdict, or NULL. With the fallback off, an outage loses
 * the RAR or a round, so the rounds around it fail whatever the radio did. */
static inline const char *log_case_capture(const struct log_case *item)
{
    if (item->join->finding != LOG_JOINED)
        return NULL;
    const struct log_chain *chain = item->join->candidates[0];
    const struct log_job *last = log_chain_last(chain);
    unsigned status = last->indexed.summary.status;
    bool has_failed =
        (status == PHYD_CRC_FAILED || status == PHYD_NO_SIGNAL) && !log_job_is_late(last);
    return item->outage && item->outage->fallback_off && has_failed ? NULL : chain->capture;
}

#endif
