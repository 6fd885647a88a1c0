/* The daemon's status, for the commands that show a part of it. */
#ifndef CLIENT_CLI_STATUS_H
#define CLIENT_CLI_STATUS_H

#include <jansson.h>

#include "client/cli/session.h"

/* These complain and return an enum exit_status. On success the caller releases *daemon. The second
 * makes a connection of its own. */
int status_fetch(struct session *session, json_t **daemon);
int status_fetch_once(json_t **daemon);

/* And the shadow check. */
void status_print_recorder(const json_t *daemon);

#endif
