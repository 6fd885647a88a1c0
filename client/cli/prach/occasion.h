/* A PRACH occasion as a JSON file, with the keys of docs/prach.md. */
#ifndef CLIENT_CLI_PRACH_OCCASION_H
#define CLIENT_CLI_PRACH_OCCASION_H

#include <phyd/job.h>

/* Gives a valid job with no spans, for one antenna of int16. Complains, naming the key, and returns
 * an enum exit_status. */
int occasion_read(const char *path, struct phyd_job *job);

#endif
