/* How an LDPC job divides into code blocks: TS 38.212 5.2.2 and 5.4.2.1. */
#ifndef PROTO_LDPC_LAYOUT_H
#define PROTO_LDPC_LAYOUT_H

#include <phyd/job.h>

#include "proto/nr_code.h"

/* PHYD_MAX_TBS on base graph 2. */
enum {
    NR_MAX_BLOCKS = 335
};

struct ldpc_layout {
    struct nr_code code;
    struct nr_selection selection;
    uint32_t blocks;       /* C */
    uint32_t short_blocks; /* the first this many send short_bits each; the others long_bits */
    uint32_t short_bits;
    uint32_t long_bits;
};

/* For either form of job. Returns the field that makes the coding impossible, if any. */
enum phyd_field ldpc_layout_of(const struct phyd_job *job, struct ldpc_layout *layout);

#endif
