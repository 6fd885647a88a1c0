/* Finds the HARQ chain of each attempt in a log, or the reason why there is none. */
#ifndef CLIENT_CLI_GNB_LOG_JOIN_H
#define CLIENT_CLI_GNB_LOG_JOIN_H

#include "client/cli/gnb_log/evidence.h"
#include "client/cli/gnb_log/gnb_log.h"

enum {
    LOG_JOIN_LISTED = 8
};

enum log_finding {
    LOG_NO_MSG3, /* the attempt did not get that far */
    LOG_JOINED,
    LOG_AMBIGUOUS, /* several chains fit it, or its chain fits several attempts */
    LOG_MISMATCH,  /* jobs were in its slots, but they went otherwise than the log says */

    /* No job was found in its slots. */
    LOG_NOT_SUBMITTED,
    LOG_NO_ADAPTER, /* this kind of gNB does not use phyd */
    LOG_NO_SLOTS,
    LOG_CUT_SHORT,
    LOG_NO_INDEX,
    LOG_NO_CLIENT,
    LOG_INDEX_GAP,
    LOG_OUTSIDE_INDEX,
    LOG_OTHER_BOOT,
    LOG_OTHER_RUN, /* the log has no times, and the index lacks even a Msg3 that was received */
    LOG_UNLABELLED_JOBS,
    LOG_FINDINGS
};

struct log_join {
    enum log_finding finding;
    const char *client; /* the one that was looked for; NULL for any */

    /* JOINED, AMBIGUOUS and MISMATCH: the first few candidates. */
    const struct log_chain *candidates[LOG_JOIN_LISTED];
    size_t candidate_count;
    bool by_rnti;
    /* JOINED */
    unsigned rounds_found;
    bool contradicts_log;

    /* Whatever the finding, which is of the jobs that the gNB waited for: the captures with the IQ
     * of the rounds that it lost, in their order. */
    const struct log_chain *iq[GNB_MAX_ROUNDS];
    size_t iq_count;

    /* NOT_SUBMITTED: who was connected. For a log without times, the first and the last of those.
     */
    const struct capture_index_presence *first_witness, *last_witness;
    bool is_unanchored; /* no time and no joined attempt ties its run to the index */
};

/* A new array with one for each attempt. It points into both arguments. */
struct log_join *log_join_all(const struct gnb_log *log, const struct log_evidence *evidence);

static inline size_t log_join_listed(const struct log_join *join)
{
    return join->candidate_count < LOG_JOIN_LISTED ? join->candidate_count : LOG_JOIN_LISTED;
}

/* Whether it is too good for chance. */
static inline bool log_join_is_firm(const struct log_join *join)
{
    return join->finding == LOG_JOINED && (join->by_rnti || join->rounds_found > 1);
}

static inline uint64_t log_time_on(enum gnb_clock clock, struct capture_time time)
{
    return clock == GNB_CLOCK_MONOTONIC ? time.monotonic_ns : time.wall_ns;
}

/* When the boot that a moment belongs to began, since 1970. */
static inline uint64_t log_boot_ns(struct capture_time time)
{
    return time.wall_ns - time.monotonic_ns;
}

#endif
