/* A file of weights, as an upload. Functions complain and return an enum exit_status. */
#ifndef CLIENT_CLI_SIGNAL_WEIGHTS_H
#define CLIENT_CLI_SIGNAL_WEIGHTS_H

#include "client/cli/session.h"
#include "client/cli/signal/options.h"

/* Sets all of `upload` but its groups' size. */
int signal_weights_open(const struct signal_options *options, struct samples *weights,
                        struct phyd_weights *upload);

/* Sets that size, from the options or else from the counts of groups and subcarriers. */
int signal_weights_spread(const struct signal_options *options, const struct samples *weights,
                          unsigned subcarriers, struct phyd_weights *upload);

/* Uploads them through this span of the session's arena. */
int signal_weights_upload(struct session *session, const struct samples *weights,
                          const struct phyd_weights *upload, struct phyd_span span);

#endif
