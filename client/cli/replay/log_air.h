/* What a gNB's log shows of the radio: the preamble, the DTX threshold, and Msg3's measurements. */
#ifndef CLIENT_CLI_REPLAY_LOG_AIR_H
#define CLIENT_CLI_REPLAY_LOG_AIR_H

#include "client/cli/replay/log_case.h"
#include "client/cli/replay/log_words.h"
#include "client/cli/replay/witness.h"

/* A pusch_dtx_threshold that stops a Msg3 which would decode with ease. */
#define LOG_HIGH_DTX_DB 10.0

/* For the attempt's capture. The caller releases its arrays. */
struct replay_witness log_witness_of(const struct log_case *item);

/* Whether nothing in the log shows what OAI's pusch_dtx_threshold is, or does. */
bool log_gate_is_unknown(const struct log_case *item);

/* For a cell in which no preamble looks real. */
void log_advise_on_silence(enum gnb_stack stack, bool prach_by_phyd, json_t *advice);

/* Each adds to the words. This one their evidence alone, if the preamble was measured. */
void log_tell_preamble(const struct log_case *item, struct log_words *words);

/* For a preamble that looks false. */
void log_tell_false_prach(const struct log_case *item, struct log_words *words);

/* For a failed Msg3 that OAI kept from the decoder. */
void log_tell_skipped(const struct log_case *item, struct log_words *words);

/* For a failed Msg3 with a measured SINR. */
void log_tell_measured(const struct log_case *item, struct log_words *words);

#endif
