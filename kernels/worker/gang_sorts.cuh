/* The stages of each sort of gang. */
#ifndef KERNELS_WORKER_GANG_SORTS_CUH
#define KERNELS_WORKER_GANG_SORTS_CUH

#include "kernels/prach/cuda/detector.cuh"
#include "kernels/pusch/cuda/front_end.cuh"

namespace gpu
{

/* Does this worker's share of the order on the desk. */
static __device__ __noinline__ void join_gang()
{
    Gang gang;
    if (desk().order.gang.task.sort == GANG_PRACH)
        prach::run_detector(gang);
    else
        pusch::run_front_end(gang);
    gang.leave();
}

} // namespace gpu

#endif
