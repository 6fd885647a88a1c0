/* The options with which phyctl bler sends a whole PUSCH or a preamble through a radio channel. */
#ifndef CLIENT_CLI_BLER_RADIO_H
#define CLIENT_CLI_BLER_RADIO_H

#include "client/cli/bler/batch.h"
#include "client/cli/options.h"

/* Start from {0}. */
struct radio_options {
    const char *grant_path, *occasion_path;
    uint8_t antennas;
    double delay_us, cfo_hz, false_alarms;
};

void radio_add_options(struct radio_options *options, struct bler_link *link);

/* Refuses options that don't suit --grant, --occasion or their absence. With one of those, it makes
 * the link a PUSCH's or a PRACH's. Returns an enum exit_status. */
int radio_apply(const struct radio_options *options, struct bler_link *link);

/* As --channel takes it, for the caller to free. */
char *radio_channel_text(const struct fading *channel);

#endif
