/* Convolve and wave have no GPU kernels. */
#include "daemon/channel/job.h"
#include "daemon/cuda/slices.h"

static unsigned no_slices(const struct job *job, const struct slice_resources *resources)
{
    (void)job, (void)resources;
    return 0;
}

const struct cuda_slicing channel_slicing = {.count = no_slices};
