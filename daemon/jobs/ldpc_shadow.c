/* The shadow check of the LDPC kinds. */
#include <stdio.h>

#include "daemon/jobs/ldpc_job.h"
#include "kernels/ldpc/rerun.h"
#include "kernels/ldpc/work_piece.h"

static void describe(const struct capture_round *round, const struct ldpc_rerun_round *rerun,
                     char text[SHADOW_TEXT_BYTES])
{
    /* All of the names together fit. */
    int length = snprintf(text, SHADOW_TEXT_BYTES, "%s against %s, differing in",
                          phyd_status_name(round->completion.status),
                          phyd_status_name(rerun->cpu.completion.status));
    for (unsigned left = rerun->differences.what; left; left &= left - 1)
        length += snprintf(text + length, SHADOW_TEXT_BYTES - (size_t)length, " %s%s",
                           ldpc_difference_name(left & -left), left & (left - 1) ? "," : "");
}

enum capture_shadow ldpc_job_shadow_check(const struct capture *capture,
                                          struct shadow_workspace *workspace,
                                          char difference[SHADOW_TEXT_BYTES])
{
    if (ldpc_rerun_scratch_bytes(capture) > workspace->scratch_bytes)
        return CAPTURE_SHADOW_UNCHECKED;
    struct ldpc_rerun_round rerun =
        ldpc_rerun_last(workspace->cpu.ldpc, capture, workspace->scratch);
    if (rerun.comparison != LDPC_RERUN_DIFFERS)
        return rerun.comparison == LDPC_RERUN_AGREES ? CAPTURE_SHADOW_AGREES
                                                     : CAPTURE_SHADOW_UNCHECKED;
    describe(&capture->rounds[capture->round_count - 1], &rerun, difference);
    return CAPTURE_SHADOW_DIFFERS;
}

bool ldpc_job_pick_piece(const struct job *job, uint32_t random, struct job_piece *piece)
{
    return ldpc_piece_pick(&job->request, random, piece);
}

void ldpc_job_complete_piece(const struct job *job, uint32_t number,
                             struct phyd_completion *completion)
{
    ldpc_piece_complete(&job->ldpc.work, number, completion);
}

bool ldpc_job_isolate_piece(struct capture_round *round, uint32_t number,
                            struct shadow_workspace *workspace)
{
    size_t bytes = ldpc_piece_isolate(round, number, workspace->scratch, workspace->scratch_bytes);
    workspace->scratch += bytes;
    workspace->scratch_bytes -= bytes;
    return bytes != 0;
}
