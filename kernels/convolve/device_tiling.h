/* How a convolution is cut up for a device, where one thread block takes one tile. The terms are
 * those of tiling.h, and here too the layout alone decides. */
#ifndef KERNELS_CONVOLVE_DEVICE_TILING_H
#define KERNELS_CONVOLVE_DEVICE_TILING_H

#include "proto/convolve_layout.h"

enum device_method {
    DEVICE_DIRECT, /* in double precision */
    DEVICE_SINGLE_FFT,
    DEVICE_DOUBLE_FFT,
};

enum {
    /* A window has exactly so many elements. */
    DEVICE_FFT_WINDOW_LOG2 = 12,
    DEVICE_DIRECT_WINDOW_LOG2 = 11,
    /* The most in a direct piece, which has a thread for each. */
    DEVICE_DIRECT_TAPS = 256,
};

struct device_tiling {
    enum device_method method;
    struct extent window_log2, piece, tile;
    struct extent tiles, pieces; /* in one item */
    uint32_t sums_bytes;         /* of one tile */
    uint32_t step_ns;            /* an estimate, for one multiprocessor of an H100 */
};

/* From a tile's first element to its last, in a window's strides. */
HOST_DEVICE_INLINE uint32_t device_tile_span(const struct device_tiling *tiling)
{
    const uint32_t *tile = tiling->tile.of, *log2 = tiling->window_log2.of;
    return ((((tile[0] - 1) << log2[1]) + tile[1] - 1) << log2[2]) + tile[2];
}

/* The quickest. This takes a few microseconds. */
struct device_tiling device_tiling_choose(const struct convolve_layout *layout);

#endif
