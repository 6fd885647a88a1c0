/* What the lines of phyd's plugin show of an attempt. */
#ifndef CLIENT_CLI_REPLAY_LOG_PLUGIN_H
#define CLIENT_CLI_REPLAY_LOG_PLUGIN_H

#include "client/cli/replay/log_words.h"

/* For an attempt that met an outage: its evidence and advice. */
void log_tell_outage(const struct log_case *item, struct log_words *words);

/* For a result that came after its deadline. */
void log_advise_on_slowness(json_t *advice);

/* For a Msg3 that the plugin's rule missed: its evidence and advice. */
void log_tell_rule(const struct log_case *item, struct log_words *words);

/* The ways in which the plugin may have kept a Msg3 from the index, that the log leaves open. */
void log_advise_on_plugin(const struct log_case *item, json_t *advice);

#endif
