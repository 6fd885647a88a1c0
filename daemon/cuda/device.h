/* What the parts of the GPU backend share. */
#ifndef DAEMON_CUDA_DEVICE_H
#define DAEMON_CUDA_DEVICE_H

#include <cuda_runtime_api.h>

#include "daemon/backend.h"

enum {
    /* A little more than PCIe 5 x16 carries. */
    CUDA_BUS_BYTES_PER_NS = 54,
    /* An arena is registered with CUDA in chunks, so that no call holds a lock for long. */
    CUDA_ARENA_CHUNK_BYTES = 2 << 20,
};

/* Makes it this thread's device. */
bool cuda_find_device(int device, struct cudaDeviceProp *properties,
                      char error[BACKEND_ERROR_BYTES]);

/* Once a device is found: a function of the driver, which the runtime has loaded, or NULL if it is
 * too old to have it. phyd doesn't link to the driver, so as to start without one. The macro takes
 * a name from <cuda.h>. */
void *cuda_driver_function(const char *symbol);
#define CUDA_SYMBOL(expanded) #expanded
#define CUDA_DRIVER(name) ((__typeof__(name) *)cuda_driver_function(CUDA_SYMBOL(name)))

void cuda_describe_driver(struct backend *backend);

/* By the copy engine, between the device and an attached arena. */
cudaError_t cuda_copy_arena(uint8_t *device, uint8_t *arena, uint64_t offset, uint64_t bytes,
                            enum cudaMemcpyKind direction, cudaStream_t stream);

/* While the backend opens. Does nothing if `why` is empty. */
void cuda_warn(struct backend *backend, const char *what, const char *why);

/* Keeps the first fault, which is the cause; later ones follow from it. */
void cuda_fail(struct backend *backend, const char *what, const char *why);

#endif
