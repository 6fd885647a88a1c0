/* The running daemon, as replay's second opinion. Whatever goes wrong with it, a diagnosis goes on,
 * so nothing here fails. */
#ifndef CLIENT_CLI_REPLAY_DAEMON_H
#define CLIENT_CLI_REPLAY_DAEMON_H

#include "client/cli/replay/case.h"
#include "client/cli/session.h"

/* Start from {0}. It connects when first used. */
struct replay_daemon {
    struct session session;
    const char *given_up; /* why it is no longer asked; or NULL */
};

/* Runs the case's rounds there, unrecorded and in the background class. */
struct daemon_check replay_daemon_check(struct replay_daemon *daemon,
                                        const struct replay_case *item);

/* The running daemon's capture folder, for the caller to free; or NULL, with the reason. */
char *replay_daemon_folder(const char **reason);

/* If that folder is among the inputs, has the daemon write its open chains and its index there. */
void replay_daemon_flush(char *const *inputs, unsigned count);

#endif
