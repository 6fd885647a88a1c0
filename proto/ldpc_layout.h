/* How an LDPC job divides into code blocks: TS 38.212 5.2.2 and 5.4.2.1. */
#ifndef PROTO_LDPC_LAYOUT_H
#define PROTO_LDPC_LAYOUT_H

#include <phyd/job.h>
#include <stdbool.h>

#include "proto/nr/code.h"

enum {
    NR_MAX_BLOCKS = 413, /* PHYD_MAX_TBS on base graph 2 */
    NR_MAX_LAYERS = 4,
    NR_MAX_N_ID = 1023,      /* of the scrambling */
    NR_MAX_SMALL_TBS = 3824, /* the largest transport block with a CRC16 */
};

struct ldpc_layout {
    struct nr_code code;
    struct nr_selection selection;
    uint32_t blocks;       /* C */
    uint32_t short_blocks; /* the first this many send short_bits each; the others long_bits */
    uint32_t short_bits;
    uint32_t long_bits;
};

static inline bool ldpc_is_transport_block(const struct phyd_job *job)
{
    return job->kind == PHYD_LDPC_ENCODE || job->kind == PHYD_LDPC_DECODE;
}

static inline bool ldpc_is_decode(const struct phyd_job *job)
{
    return job->kind == PHYD_LDPC_DECODE || job->kind == PHYD_LDPC_DECODE_BLOCK;
}

static inline bool nr_is_modulation_order(unsigned qm)
{
    return qm == 1 || (qm >= 2 && qm <= 10 && qm % 2 == 0);
}

/* For either form of job. Returns the field that makes the coding impossible, if any. */
enum phyd_field ldpc_layout_of(const struct phyd_job *job, struct ldpc_layout *layout);

#endif
