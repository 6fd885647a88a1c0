/* Takes a batch of blocks from their payloads through the channel and HARQ to their outcomes.
 *
 * A block's payload, noise and fades follow from the seed and its number alone. So every thread and
 * backend gives it the same outcome, and all points and curves are measured on the same noise.
 * A PRACH occasion counts as a block of one round. */
#ifndef CLIENT_CLI_BLER_BATCH_H
#define CLIENT_CLI_BLER_BATCH_H

#include <pthread.h>

#include "client/cli/coding.h"
#include "client/cli/session.h"
#include "client/cli/uplink/air.h"
#include "client/cli/uplink/grant.h"
#include "kernels/awgn/awgn.h"

enum {
    BLER_MAX_SLOTS = 64
};

/* What is simulated. */
struct bler_link {
    struct phyd_job job; /* valid, and without spans or HARQ; of a PUSCH, only its header */
    struct coding coding;
    struct awgn awgn; /* its `random` is the seed */
    double magnitude;
    uint8_t effort, max_iterations;
    struct grant grants[MAX_ROUNDS]; /* of a PUSCH */
    /* A job from IQ has this, and of `awgn` only the seed, the level and the silence. */
    struct fading channel;
};

static inline bool bler_is_pusch(const struct bler_link *link)
{
    return link->job.kind == PHYD_PUSCH;
}

static inline bool bler_is_prach(const struct bler_link *link)
{
    return link->job.kind == PHYD_PRACH;
}

static inline bool bler_is_from_iq(const struct bler_link *link)
{
    return bler_is_pusch(link) || bler_is_prach(link);
}

struct bler_outcome {
    bool right;      /* the job gave the payload or the preamble that was sent */
    bool false_pass; /* it gave one that was not sent */
    uint8_t rounds, dtx_rounds;
    uint16_t iterations;
    float delay_error_us; /* of a preamble that was found */
    uint64_t latency_ns;  /* of an occasion */
};

struct bler_slot {
    struct phyd_span input, output, payload;
    unsigned rounds_sent; /* `input` holds the last of them */
    uint8_t preamble;
    float delay_us;
};

/* One thread's. */
struct bler_batch {
    struct session session; /* for the decodes */
    struct job_runner encoder;
    struct air air; /* in its place, for a job from IQ */
    uint64_t first_harq_id;
    uint32_t harq_generation;
    /* Of all threads: held to run jobs, and for writing to run them alone. */
    pthread_rwlock_t *turn;
    struct phyd_span coded;
    struct bler_slot slots[BLER_MAX_SLOTS];
};

/* The first round's, but with the largest input of any. */
struct phyd_sizes bler_sizes(const struct bler_link *link);

/* The blocks in a full batch. */
unsigned bler_batch_size(const struct bler_link *link);

/* Reserves the batch's spans, as reserve_span() does. */
void bler_batch_lay_out(struct bler_batch *batch, const struct bler_link *link, uint64_t *used);

/* Returns false if the daemon gave no usable result, with that completion in `failure`. */
bool bler_batch_run(struct bler_batch *batch, const struct bler_link *link, uint64_t first_block,
                    unsigned count, struct bler_outcome *outcomes, struct phyd_completion *failure);

#endif
