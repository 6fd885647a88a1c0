/* An attempt of a gNB's log, for people and for programs. docs/gnb-log.md lists the keys. */
#ifndef CLIENT_CLI_REPLAY_LOG_REPORT_H
#define CLIENT_CLI_REPLAY_LOG_REPORT_H

#include <jansson.h>

#include "client/cli/replay/log_case.h"

/* A new object, with a null "verdict". */
json_t *log_attempt_json(const struct log_case *item, json_t *notes);

/* A log of a failing cell has hundreds of like attempts, so a sentence is left out of these two if
 * it is a key of `said`, to which it is added. */

/* What the log and the join show. */
void log_print_attempt(const struct log_case *item, const json_t *notes, json_t *said);

/* The verdict, evidence and advice for an attempt that has no capture. */
void log_print_report(const json_t *report, json_t *said);

/* One line. */
void log_print_briefly(const struct log_case *item, const json_t *report);

/* `cell` may be empty. */
void log_print_conclusion(const json_t *conclusion, const char *cell);

#endif
