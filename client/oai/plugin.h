/* What the plugins share: OAI's interface has no handle, so each has one instance of the offload.
 */
#ifndef CLIENT_OAI_PLUGIN_H
#define CLIENT_OAI_PLUGIN_H

#include "client/offload/offload.h"

extern struct offload plugin_offload;
extern const struct options_override options_overrides[];

/* From /etc/phyd/oai.conf and PHYD_OAI_*. Logs the result, or why there is none. */
bool options_read(struct options *options);

/* Starts are counted, and the last stop ends the instance. A failure is logged. */
bool plugin_start(void);
void plugin_stop(void);

/* If set, it replaces the Msg3 rule: true if the gNB's PUSCH context holds a Msg3. */
typedef bool plugin_identifier(unsigned context, uint16_t *rnti);
extern plugin_identifier *_Atomic plugin_identify;

/* For a call that can't be understood, and so can't be made to fail. Ends the process. */
__attribute__((format(printf, 1, 2))) _Noreturn void plugin_refuse(const char *format, ...);

/* OAI's limit as a job's. */
static inline uint8_t plugin_iterations(unsigned limit)
{
    return (uint8_t)min_unsigned(max_unsigned(limit, 1), PHYD_MAX_ITERATIONS);
}

#endif
