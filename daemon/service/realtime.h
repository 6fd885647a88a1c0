/* The [realtime] settings: where the job path's threads run, at what priority, and whether its
 * memory is locked. What the system denies is logged with the remedy, and the daemon does without.
 */
#ifndef DAEMON_SERVICE_REALTIME_H
#define DAEMON_SERVICE_REALTIME_H

#include "daemon/backend.h"
#include "daemon/config.h"

/* Once everything of the job path exists. */
void realtime_apply(const struct config *config, struct backend *backend, pthread_t dispatcher);

/* How many processors worker_cpus names; 0 for any. */
unsigned realtime_worker_cpus(const struct config *config);

/* realtime_apply() does this for the cpu backend. A GPU's workers need it before they are timed. */
void realtime_pin_workers(const struct config *config, struct backend *backend);

#endif
