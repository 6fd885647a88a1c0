/* One code block of a transport block, as a job in the code-block form. */
#ifndef KERNELS_LDPC_WORK_PIECE_H
#define KERNELS_LDPC_WORK_PIECE_H

#include "kernels/ldpc/work.h"
#include "proto/capture/capture.h"
#include "proto/job_piece.h"

/* For a job that depends on no earlier round. False if it has only one block. */
bool ldpc_piece_pick(const struct phyd_job *job, uint32_t random, struct job_piece *piece);

/* After ldpc_work_finish(): turns the job's completion into that of one block. */
void ldpc_piece_complete(const struct ldpc_work *work, unsigned block,
                         struct phyd_completion *completion);

/* The round has the whole job, and that completion and the piece's data. It becomes the job that
 * gives the same result, with sections in `scratch`, which is aligned for int16. Returns the bytes
 * that those take; 0 if they don't fit, or no such job exists. */
size_t ldpc_piece_isolate(struct capture_round *round, unsigned block, void *scratch,
                          size_t scratch_bytes);

#endif
