/* An attempt whose Msg3 the gNB's capture library may have handed over. The job that the gNB itself
 * waited for, the live one, may have left a capture of the same slots too. */
#ifndef CLIENT_CLI_REPLAY_LOG_LOST_H
#define CLIENT_CLI_REPLAY_LOG_LOST_H

#include "client/cli/replay/case.h"
#include "client/cli/replay/log_words.h"

/* Whether the attempt has IQ, and neither the log nor the index shows that the signal is beside the
 * point. */
bool log_iq_counts(const struct log_case *item);

/* Of two judged cases of one attempt: whether the live job's verdict is the attempt's. */
bool log_live_wins(const struct replay_case *live, const struct replay_case *lost);

/* For a failed Msg3 of which the library left nothing. */
void log_tell_no_iq(const struct log_case *item, struct log_words *words);

/* How to have the IQ of the next such Msg3 captured; NULL if the gNB does that, or can't. */
const char *log_iq_advice(const struct log_case *item);

#endif
