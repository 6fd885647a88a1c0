/* One block of a gNB's call, with its data where the gNB has it. */
#ifndef CLIENT_OFFLOAD_REQUEST_H
#define CLIENT_OFFLOAD_REQUEST_H

#include <stdbool.h>

#include "proto/ldpc_layout.h"

enum {
    MAX_REQUESTS = 64 /* that go to the daemon together */
};

struct chain;

/* Both parts together name it. A gNB's number may be unique only within one of its PHY instances,
 * so the address of its own soft buffer, which is never read, tells those apart. */
struct harq_process {
    uint32_t number;
    const void *soft_buffer;
};

struct request {
    /* Of any LDPC kind, with PHYD_LDPC_WITH_CRC, and no spans, deadline or HARQ fields. Its frame
     * number is the clock by which a HARQ chain is abandoned. */
    struct phyd_job job;
    void *coded; /* a decode's LLRs, in the job's llr_format; or an encode's output */
    uint8_t *segments[NR_MAX_BLOCKS];
    bool has_harq;
    bool new_data;
    struct harq_process process;

    /* Set by request_prepare(). */
    struct ldpc_layout layout;
    struct phyd_sizes sizes;

    /* Set by the call. */
    struct chain *chain; /* or NULL */
    bool done;           /* false if nothing could do the work; no segment has then passed */
    bool passed;         /* the whole block, so that no round will follow */
    struct phyd_block_result results[NR_MAX_BLOCKS];
};

/* The field at fault in the job, if any. */
static inline enum phyd_field request_prepare(struct request *request)
{
    enum phyd_field field = phyd_job_sizes(&request->job, &request->sizes);
    return field ? field : ldpc_layout_of(&request->job, &request->layout);
}

static inline unsigned request_segment_bytes(const struct request *request)
{
    return divide_up(nr_data_bits(&request->layout.code), 8);
}

static inline bool request_segment_passed(const struct request *request, unsigned segment)
{
    return request->done && request->results[segment].status == PHYD_OK;
}

#endif
