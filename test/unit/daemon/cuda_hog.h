/* A kernel whose blocks each take as much of a multiprocessor as a block can, until released. */
#ifndef TEST_UNIT_DAEMON_CUDA_HOG_H
#define TEST_UNIT_DAEMON_CUDA_HOG_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `is_released` is in mapped memory. */
cudaError_t hog_launch(unsigned blocks, const volatile int *is_released, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
