/* What is particular to a captured FFT, beamforming or OFDM job. */
#ifndef PROTO_CAPTURE_SIGNAL_H
#define PROTO_CAPTURE_SIGNAL_H

#include <string.h>

#include "proto/capture/capture.h"
#include "proto/kinds.h"
#include "proto/signal_layout.h"

static inline enum job_family capture_family(const struct capture *capture)
{
    return job_family_of(&capture->rounds[0].job);
}

/* Such a capture has one round. */
static inline bool capture_is_signal(const struct capture *capture)
{
    return capture_family(capture) == FAMILY_SIGNAL;
}

static inline bool capture_round_has_weights(const struct capture_round *round)
{
    return round->sections[JOB_WEIGHTS].data != NULL;
}

/* Of a round that has weights. */
static inline struct phyd_weights capture_round_upload(const struct capture_round *round)
{
    struct phyd_weights upload;
    memcpy(&upload, round->sections[JOB_WEIGHTS_UPLOAD].data, sizeof upload);
    return upload;
}

/* A job that expired may have named weights that were not there. */
static inline bool capture_round_can_run(const struct capture_round *round)
{
    uint64_t id;
    return capture_round_has_input(round) &&
           (capture_round_has_weights(round) || !signal_needs_weights(&round->job, &id));
}

#endif
