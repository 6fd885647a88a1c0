/* A PRACH occasion as a JSON file, with the keys of docs/prach.md. */
#ifndef CLIENT_CLI_PRACH_OCCASION_H
#define CLIENT_CLI_PRACH_OCCASION_H

#include <phyd/job.h>

#include "client/cli/options.h"

/* Gives a valid job with no spans, for one antenna of int16. `false_alarms` replaces the file's,
 * unless it is 0. Complains, naming the key, and returns an enum exit_status. */
int occasion_read(const char *path, double false_alarms, struct phyd_job *job);

/* --false-alarms */
struct option_row occasion_false_alarms_option(double *false_alarms);

#endif
