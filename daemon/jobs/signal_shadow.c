/* The shadow check of the FFT, beamforming and OFDM kinds. */
#include <inttypes.h>
#include <stdio.h>

#include "daemon/jobs/signal_job.h"
#include "daemon/jobs/weight_store.h"
#include "kernels/signal/piece.h"
#include "kernels/signal/rerun.h"

enum capture_shadow signal_job_shadow_check(const struct capture *capture,
                                            struct shadow_workspace *workspace,
                                            char difference[SHADOW_TEXT_BYTES])
{
    const struct capture_round *round = &capture->rounds[0];
    if (!capture_round_has_output(round) ||
        signal_rerun_samples(round) > workspace->scratch_bytes / sizeof(struct sample))
        return CAPTURE_SHADOW_UNCHECKED;
    struct sample *rerun = (struct sample *)workspace->scratch;
    signal_rerun(workspace->cpu.signal, round, rerun);
    struct signal_comparison found = signal_compare(round, rerun);
    if (!signal_differs(&found))
        return found.uncompared_pieces < found.pieces ? CAPTURE_SHADOW_AGREES
                                                      : CAPTURE_SHADOW_UNCHECKED;
    if (found.differing_pieces)
        snprintf(difference, SHADOW_TEXT_BYTES, "the outputs differ by up to %.3g",
                 found.largest_difference);
    else
        snprintf(difference, SHADOW_TEXT_BYTES,
                 "%" PRIu64 " clipped samples against %" PRIu64 " to %" PRIu64,
                 round->completion.signal.clipped_samples, found.least_clipped, found.most_clipped);
    return CAPTURE_SHADOW_DIFFERS;
}

bool signal_job_pick_piece(const struct job *job, uint32_t random, struct job_piece *piece)
{
    const struct weight_version *weights = signal_job_weights(job);
    uint64_t id;
    if (!weights && signal_needs_weights(&job->request, &id))
        return false; /* it will be refused */
    signal_piece_pick(&job->request, weights ? &weights->upload : NULL, random, piece);
    return true;
}

bool signal_job_isolate_piece(struct capture_round *round, uint32_t number,
                              struct shadow_workspace *workspace)
{
    signal_piece_isolate(round, number, (struct phyd_weights *)workspace->scratch);
    workspace->scratch += sizeof(struct phyd_weights);
    workspace->scratch_bytes -= sizeof(struct phyd_weights);
    return true;
}
