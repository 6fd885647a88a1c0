/* Tells apart gNBs that have one client name: a connection to the daemon is one process's. */
#ifndef CLIENT_CLI_GNB_LOG_OWNERS_H
#define CLIENT_CLI_GNB_LOG_OWNERS_H

#include "client/cli/gnb_log/join.h"

struct log_owners;

/* From the firm ones among these joins, and from the process ids in the journal and the captures.
 */
struct log_owners *log_owners_new(const struct gnb_log *log, const struct log_evidence *evidence,
                                  const struct log_join *joins);
void log_owners_free(struct log_owners *owners);

/* Whether the chain is known to come from another process than this run of the log. */
bool log_owners_exclude(const struct log_owners *owners, size_t run, const struct log_chain *chain);

#endif
