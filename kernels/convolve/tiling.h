/* How a convolution is cut up. The output is cut into tiles, and the filter into pieces. A step
 * adds what one piece gives to one tile's sums, from a window on the signal. A tile's steps always
 * run in order, and the tiling depends on the layout alone, so the result does too. */
#ifndef KERNELS_CONVOLVE_TILING_H
#define KERNELS_CONVOLVE_TILING_H

#include "proto/convolve_layout.h"

enum {
    /* The most elements in a window: three transforms of this size fit in a part. */
    CONVOLVE_WINDOW_LOG2 = 12,
    CONVOLVE_WINDOW_ELEMENTS = 1 << CONVOLVE_WINDOW_LOG2,
};

struct tiling {
    const struct convolve_method *method;
    struct extent window, piece, tile;
    struct extent tiles, pieces; /* in one item */
    uint32_t sums_bytes;         /* of one tile */
    /* Estimates for one core. */
    uint32_t step_ns, finish_ns;
    bool goes_by_piece; /* each pass is to have one piece, which many tiles then share */
    bool is_single;     /* its precision */
};

/* Whether its sums are in single precision. Those of integers are not, so as to be exact. */
bool convolve_is_single(const struct convolve_layout *layout);

/* Along one axis: the whole filter if it leaves a fair tile, or all of the output; else even pieces
 * of about half the window. */
uint32_t tiling_piece_length(uint32_t window, uint32_t taps, uint32_t outputs);

/* The quickest whose tiles, or failing that whose steps, are short enough for a part. Only a job
 * with scratch has the second kind. This takes tens of microseconds. */
struct tiling tiling_choose(const struct convolve_layout *layout);

static inline uint64_t tiling_tile_ns(const struct tiling *tiling)
{
    return (uint64_t)extent_volume(tiling->pieces) * tiling->step_ns + tiling->finish_ns;
}

#endif
