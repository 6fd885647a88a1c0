/* What phyctl replay --log says of an attempt. */
#ifndef CLIENT_CLI_REPLAY_LOG_WORDS_H
#define CLIENT_CLI_REPLAY_LOG_WORDS_H

#include <jansson.h>

#include "client/cli/diagnosis/diagnosis.h"
#include "client/cli/replay/log_case.h"

struct log_words {
    enum diagnosis_verdict verdict;
    const char *reason;        /* of an undetermined one, for programs; else NULL */
    const char *cause;         /* for programs, if it says more than the verdict; else NULL */
    json_t *evidence, *advice; /* arrays of sentences, the most telling first */
};

/* Undetermined, with new and empty arrays. */
static inline struct log_words log_words_new(void)
{
    return (struct log_words){
        .verdict = DIAGNOSIS_UNDETERMINED, .evidence = json_array(), .advice = json_array()};
}

/* A new object in the form of a capture's report, for an attempt that has no capture to give it
 * one. For a chain that has a capture, as if that were unreadable. */
json_t *log_report_of(const struct log_case *item);

/* Sets the "cause" of either kind of report, unless it has one. */
void log_name_cause(const struct log_case *item, json_t *report);

/* A new array of sentences: what the join assumed, and where it differs from the log. */
json_t *log_notes_of(const struct log_case *item, uint64_t since_ns);

#endif
