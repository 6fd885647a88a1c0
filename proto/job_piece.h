/* A piece of a job that is too large to copy: a code block, or one symbol or transform of one
 * output. It depends on no other piece, so it can be checked and captured as a job of its own. */
#ifndef PROTO_JOB_PIECE_H
#define PROTO_JOB_PIECE_H

#include "proto/job_spans.h"

/* Of data that is not contiguous: runs of `bytes` each, which start `stride_bytes` apart. */
struct piece_runs {
    uint32_t bytes, stride_bytes;
};

struct job_piece {
    uint32_t number;
    /* Where each role's data starts in the arena, or in the weights, and its length in all. */
    struct job_spans spans;
    struct piece_runs runs[JOB_SPAN_ROLES];
};

#endif
