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

/* Any text, escaped and wrapped in the report's columns. */
void replay_print_sentence(const char *label, const char *text);

/* Ends the text with the files that were exported, and the notes on them. */
void replay_print_export(const json_t *files, const json_t *notes);

#endif
