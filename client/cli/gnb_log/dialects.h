/* The wordings of each program that writes to a gNB's log. */
#ifndef CLIENT_CLI_GNB_LOG_DIALECTS_H
#define CLIENT_CLI_GNB_LOG_DIALECTS_H

#include "client/cli/gnb_log/event.h"

/* Ends with {0}. */
extern const struct gnb_dialect gnb_dialects[];

/* For lines that have no tag. */
extern const struct gnb_dialect gnb_untagged;

#endif
