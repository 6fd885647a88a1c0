/* Jobs of any kind, for work that a gNB can also do itself. There is no fallback here: the caller
 * learns that the daemon did not do the work, and leaves it to the gNB. */
#ifndef CLIENT_OFFLOAD_EXCHANGE_H
#define CLIENT_OFFLOAD_EXCHANGE_H

#include "client/offload/offload.h"

/* The first HARQ id of each of the connection's users. Those of the chains start at 0. */
#define RECEIVER_HARQ_IDS (UINT64_C(1) << 32)
#define CAPTURE_HARQ_IDS (UINT64_C(2) << 32)

/* Who does a piece of work, and if not the daemon, why. */
enum outcome {
    OUTCOME_DONE,
    OUTCOME_UNSUPPORTED,
    OUTCOME_AWAY, /* the daemon is absent, too slow or out of memory */
    OUTCOMES
};

/* A port to fill as port_clear() says, and then give back; NULL if no daemon serves. The timeout
 * starts here. */
struct port *exchange_begin(struct offload *offload, uint64_t input_bytes);

/* Submits the port's jobs, and waits for them within the timeout. */
void exchange_run(struct offload *offload, struct port *port, struct phyd_completion *completions);

/* The same on the ports' reserve, with no timeout. It waits for as long as the daemon serves. */
struct port *exchange_begin_patiently(struct offload *offload);
void exchange_run_patiently(struct offload *offload, struct port *port,
                            struct phyd_completion *completions);

static inline void exchange_end(struct offload *offload, const struct port *port)
{
    ports_give_back(&offload->ports, port);
}

#endif
