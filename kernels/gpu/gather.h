/* Many pieces of host memory to the device, in one launch. The copy engine would take a call for
 * each, and leave the bus idle between them. */
#ifndef KERNELS_GPU_GATHER_H
#define KERNELS_GPU_GATHER_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#include "kernels/gpu/line.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    GATHER_MOST_PIECES = 32
};

struct gather {
    uint8_t *destination; /* device memory */
    unsigned count;
    /* A piece is whole lines of the bus, and starts at one on both sides. */
    struct gather_piece {
        const uint8_t *from; /* what the device can address */
        uint32_t offset, bytes;
    } pieces[GATHER_MOST_PIECES];
};

/* What all of a device's gathers share, in its memory. cudaFree() releases it. */
struct turnstile;

/* Loads the kernel too. */
cudaError_t gather_open(struct turnstile **turnstile);

cudaError_t gather_launch(const struct gather *gather, struct turnstile *turnstile,
                          cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
