#ifndef KERNELS_GPU_LOAD_CUH
#define KERNELS_GPU_LOAD_CUH

#include <cuda_runtime.h>

/* CUDA loads a kernel when it is first named, which no job should wait for. */
template <class... Kernels>
cudaError_t load_kernels(Kernels... kernels)
{
    cudaFuncAttributes attributes;
    cudaError_t error = cudaSuccess;
    ((error = error ? error : cudaFuncGetAttributes(&attributes, kernels)), ...);
    return error;
}

#endif
