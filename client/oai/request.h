/* One block of a softmodem's call, with its data where the softmodem has it. */
#ifndef CLIENT_OAI_REQUEST_H
#define CLIENT_OAI_REQUEST_H

#include <stdbool.h>

#include "proto/ldpc_layout.h"

enum {
    MAX_REQUESTS = 64 /* that go to the daemon together */
};

struct chain;

/* The number is unique only within one PHY instance, and a process can hold several. */
struct harq_process {
    uint32_t number;
    const void *soft_buffer;
};

struct request {
    /* With PHYD_LDPC_WITH_CRC, and no spans, deadline or HARQ fields. */
    struct phyd_job job;
    void *coded; /* a decode's LLRs, or an encode's output */
    uint8_t *segments[NR_MAX_BLOCKS];
    bool has_harq;
    bool new_data;
    struct harq_process process;

    /* Set by request_prepare(). */
    struct ldpc_layout layout;
    struct phyd_sizes sizes;

    /* Set by engine_run(). */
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

/* OAI's limit as a job's. */
static inline uint8_t request_iterations(unsigned limit)
{
    return (uint8_t)min_unsigned(max_unsigned(limit, 1), PHYD_MAX_ITERATIONS);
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
