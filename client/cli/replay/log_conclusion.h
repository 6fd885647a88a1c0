/* One answer for all of a cell's attempts: the likeliest cause, its evidence, and the next step. */
#ifndef CLIENT_CLI_REPLAY_LOG_CONCLUSION_H
#define CLIENT_CLI_REPLAY_LOG_CONCLUSION_H

#include <jansson.h>

#include "client/cli/replay/log_case.h"

/* Start from {0}. */
struct log_tally {
    struct log_group *groups; /* of like attempts */
    size_t group_count, attempts, succeeded;
    bool ends_well; /* the latest phone to try succeeded */
    enum gnb_stack stack;
    bool prach_by_phyd;

    /* The gNB's captures that show an accelerator fault, and are no attempt's. */
    size_t faults;
    uint64_t last_fault_ns; /* since 1970 */
    bool has_near_fault;    /* one may be from the time of the attempts */
};

/* The report has its "cause". Returns how many like attempts there now are. */
size_t log_tally_add(struct log_tally *tally, const struct log_case *item, json_t *report);

void log_tally_add_fault(struct log_tally *tally, uint64_t wall_ns, bool is_near);

/* Whether attempts succeeded, and the others were stray false detections or are unfinished. */
bool log_tally_shows_working_cell(const struct log_tally *tally);

/* A new object, whose keys docs/gnb-log.md lists. The tally must have an attempt. */
json_t *log_conclusion_of(const struct log_tally *tally);

void log_tally_free(struct log_tally *tally);

#endif
