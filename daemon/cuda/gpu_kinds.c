#include "daemon/cuda/gpu_kinds.h"

#include "daemon/cuda/slices.h"

static bool never(const struct job *job, const struct slice_resources *resources)
{
    (void)job, (void)resources;
    return false;
}

const struct gpu_kind *gpu_kind_of(const struct job *job)
{
    static const struct cuda_slicing no_slicing = {.can_run = never};
    static const struct gpu_kind signal = {.slicing = &signal_slicing},
                                 upload = {.slicing = &upload_slicing},
                                 channel = {.slicing = &channel_slicing},
                                 cpu_only = {.slicing = &no_slicing};
    switch (job_family_of(&job->request)) {
    case FAMILY_LDPC:
        return &ldpc_gpu_kind;
    case FAMILY_SIGNAL:
        return &signal;
    case FAMILY_WEIGHTS:
        return &upload;
    case FAMILY_CHANNEL:
        return &channel;
    default:
        return &cpu_only;
    }
}
