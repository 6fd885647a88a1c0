/* The kernels of convolve and wave jobs on a CUDA device. */
#ifndef KERNELS_EMULATOR_CUDA_H
#define KERNELS_EMULATOR_CUDA_H

#include <cuda_runtime_api.h>

#include "kernels/convolve/device_task.h"
#include "kernels/wave/device_task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each loads its kernels, so that no launch has to. */
cudaError_t convolve_cuda_load(void);
cudaError_t wave_cuda_load(void);

/* Adds the elements that it clips to a counter in device memory. */
cudaError_t convolve_cuda_launch(const struct convolve_launch *launch, unsigned *clipped,
                                 cudaStream_t stream);
cudaError_t wave_cuda_launch(const struct wave_launch *launch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
