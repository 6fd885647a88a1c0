/* The CPU kernels in this process: a transmitter for demo and bench, a stand-by for replay. */
#ifndef CLIENT_CLI_LOCAL_H
#define CLIENT_CLI_LOCAL_H

#include <phyd/job.h>

#include "kernels/channel/channel.h"

struct phyd_completion local_run(const struct phyd_job *job, uint8_t *arena, uint64_t arena_bytes);

/* The coded bits of a valid transport-block job of either direction, for the caller to free. */
uint8_t *local_encode(const struct phyd_ldpc *ldpc, const uint8_t *payload);

/* Fills the decode job's input with `payload` as it arrives through the channel. */
void local_transmit(const struct phyd_job *job, const uint8_t *payload, struct channel *channel,
                    uint8_t *arena);

#endif
