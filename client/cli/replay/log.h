/* phyctl replay --log: lists the random-access attempts in a gNB's log, gives each Msg3 a verdict
 * from its capture, the index or the log itself, and draws a conclusion for each cell. */
#ifndef CLIENT_CLI_REPLAY_LOG_H
#define CLIENT_CLI_REPLAY_LOG_H

#include "client/cli/replay/case.h"

struct replay_log_request {
    const char *path;     /* of the log; "-" is standard input */
    char *const *inputs;  /* capture files, and capture folders with their index */
    unsigned input_count; /* with none, the attempts are only listed */
    const char *client;   /* --client; NULL for any */
    uint64_t since_ns;    /* --since, in nanoseconds since 1970; 0 for no limit */

    /* Judges an attempt's case, which has its witness, and prints nothing. */
    void (*judge)(void *context, struct replay_case *item);
    /* Is shown the one case that gives an attempt its verdict. */
    void (*take)(void *context, const struct replay_case *item);
    void *context;
};

/* Prints everything, the count by verdict included, and returns the command's enum exit_status.
 * Captures that belong to no attempt are not replayed. */
int replay_log(const struct replay_log_request *request);

#endif
