/* The CPU kernels in this process: a transmitter for demo and bench, a stand-by for replay. */
#ifndef CLIENT_CLI_LOCAL_H
#define CLIENT_CLI_LOCAL_H

#include <phyd/job.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/rerun.h"

enum {
    LOCAL_MAX_THREADS = 16
};

/* One for each processor that this process may use, up to that limit. */
unsigned local_threads(void);

/* For the caller to destroy. */
struct ldpc_cpu *local_cpu(void);

/* For an LDPC job. */
struct phyd_completion local_run(const struct phyd_job *job, uint8_t *arena, uint64_t arena_bytes);

/* As job_rerun(). Returns the memory that the results point into, for the caller to free. */
void *local_rerun(const struct capture *capture, struct rerun_round results[]);

/* For a decode or a PUSCH job that has HARQ. */
void local_set_harq(struct phyd_job *job, uint64_t id, uint32_t generation);

/* The encode, without spans, that goes with a valid transport-block job of either direction. */
struct phyd_job local_encode_job(const struct phyd_ldpc *ldpc);

/* The coded bits of such a job, for the caller to free. */
uint8_t *local_encode(const struct phyd_ldpc *ldpc, const uint8_t *payload);

/* Fill the decode job's input with its coded bits, or its payload, as sent through the noise. */
void local_send(const struct phyd_job *job, const uint8_t *bits, struct awgn *awgn, uint8_t *arena);
void local_transmit(const struct phyd_job *job, const uint8_t *payload, struct awgn *awgn,
                    uint8_t *arena);

/* Fills an encode's or a decode's input from a random payload. Returns the right output, for the
 * caller to free. */
uint8_t *local_fill_random(const struct phyd_job *job, struct awgn *awgn, uint8_t *arena);

#endif
