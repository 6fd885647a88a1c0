/* The thread that carries a connection and its queues over to the next daemon. */
#ifndef CLIENT_LIB_RECONNECTOR_H
#define CLIENT_LIB_RECONNECTOR_H

#include <phyd/phyd.h>

struct reconnector;

/* Sets connection->reconnector. The connection has its first link, which was made to `path`. */
int reconnector_start(struct phyd *connection, const char *path);

/* Ends the thread, without waiting for a daemon. */
void reconnector_stop(struct reconnector *reconnector);
void reconnector_free(struct reconnector *reconnector);

/* Some queue has left its old rings. Never blocks. */
void reconnector_ask_to_tidy(struct reconnector *reconnector);

/* Waits for the end of an outage, as phyd_connection_wait() does. */
int reconnector_wait(struct reconnector *reconnector, int64_t timeout_ns);

/* Why the outage lasts: returns the last try's negative errno, and sets phyd_error(). */
int reconnector_obstacle(struct reconnector *reconnector);

#endif
