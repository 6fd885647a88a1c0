/* Jobs that outlive their index file. Each becomes a stretch of no length, which lists the job and
 * claims nothing of those that are missing around it. */
#ifndef DAEMON_RECORDER_REMNANT_H
#define DAEMON_RECORDER_REMNANT_H

#include "proto/capture/index.h"

/* Of a whole file's records: leaves out the jobs of the clients that filled it. */
void remnant_drop_floods(struct capture_index_record *records, size_t count);

/* Takes the jobs among records of the run that `begin` is from. `remnant` has room for two records
 * for each. Returns how many it holds. */
size_t remnant_make(struct capture_index_record *remnant, struct capture_index_record begin,
                    const struct capture_index_record *records, size_t count);

#endif
