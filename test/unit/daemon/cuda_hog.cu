#include "test/unit/daemon/cuda_hog.h"

static __global__ void hog(const volatile int *is_released)
{
    while (threadIdx.x == 0 && !*is_released)
        __nanosleep(100000);
    __syncthreads();
}

cudaError_t hog_launch(unsigned blocks, const volatile int *is_released, cudaStream_t stream)
{
    hog<<<blocks, 1024, 0, stream>>>(is_released);
    return cudaGetLastError();
}
