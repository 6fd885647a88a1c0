/* A judged case, for people and for programs. docs/phyctl/replay.md lists the keys. */
#ifndef CLIENT_CLI_REPLAY_REPORT_H
#define CLIENT_CLI_REPLAY_REPORT_H

#include <jansson.h>

#include "client/cli/replay/case.h"

void replay_print(const struct replay_case *item);
json_t *replay_json(const struct replay_case *item);

/* "agrees", "no-input". */
const char *replay_comparison_name(enum rerun_comparison comparison);

/* The last part of each: the verdict, its evidence, the payload and what to try next. */
void replay_print_findings(const struct replay_case *item);
json_t *replay_findings_json(const struct replay_case *item);

/* Only the file, the verdict and the payload. */
void replay_print_briefly(const struct replay_case *item);

/* Starts the format of a line in the report's columns. It takes the label. */
#define LABEL "  %-11s"

/* Any text, escaped and wrapped in those columns. The second prints an array. If
 * `said` is not NULL, it leaves out the sentences that are keys of that, and adds the others. */
void replay_print_sentence(const char *label, const char *text);
void replay_print_sentences(const char *label, const json_t *sentences, json_t *said);

/* Ends the text with the files that were exported, and the notes on them. */
void replay_print_export(const json_t *files, const json_t *notes);

#endif
