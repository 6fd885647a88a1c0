/* What stands before a message in a gNB's log: its time, and who wrote it. In both, `tag` points
 * into the line, at the bracket of a tag such as "[NR_MAC]". */
#ifndef CLIENT_CLI_GNB_LOG_PREFIX_H
#define CLIENT_CLI_GNB_LOG_PREFIX_H

#include "client/cli/gnb_log/gnb_log.h"

enum {
    GNB_WRITER_BYTES = 256
};

/* {0} if no collector has labelled the line. */
struct gnb_writer {
    char name[GNB_WRITER_BYTES];
    unsigned pid;
};

/* The gNB's own stamp is preferred to a collector's, which is no time unless it names its zone. */
struct gnb_time gnb_log_time(const char *line, const char *tag, enum gnb_stack stack);

/* By the labels of journalctl, docker compose logs, kubectl logs --prefix and grep. `tag` may be
 * NULL. */
struct gnb_writer gnb_log_writer(const char *line, const char *tag);

#endif
