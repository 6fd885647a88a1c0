/* Sorts a log's attempts by cell. A cell outlives a restart of its gNB, and a gNB may have several.
 */
#ifndef CLIENT_CLI_GNB_LOG_CELLS_H
#define CLIENT_CLI_GNB_LOG_CELLS_H

#include "client/cli/gnb_log/gnb_log.h"

/* Sets the log's cells, and each attempt's. */
void gnb_log_find_cells(struct gnb_log *log);

#endif
