/* The configuration, in the dispatcher's terms. */
#ifndef DAEMON_TUNING_H
#define DAEMON_TUNING_H

#include "daemon/config.h"
#include "daemon/dispatcher.h"

/* For the start, and for each reload. */
struct pipeline_settings tuning_pipeline_settings(const struct config *config);

/* Logs it if `auto` comes to no polling. */
uint64_t tuning_poll_ns(const struct config *config, const struct backend *backend);

/* Those that phyd may use. */
unsigned tuning_processors(void);
/* The CPU workers that the settings ask for; 0 if they leave it to the backend. */
unsigned tuning_workers(const struct config *config);
/* Whether the workers beside a GPU are to share its jobs. */
bool tuning_routes(const struct config *config, unsigned processors);

#endif
