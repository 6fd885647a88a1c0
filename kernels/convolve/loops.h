/* The inner loops of convolution. loops.c is built once for each precision and instruction set; a
 * `real` is a float or a double accordingly. All instruction sets give the same bits. */
#ifndef KERNELS_CONVOLVE_LOOPS_H
#define KERNELS_CONVOLVE_LOOPS_H

#include <stddef.h>

#include "kernels/cpu/isa.h"
#include "proto/convolve_layout.h"

enum {
    /* The reals that correlate() sums at a time. */
    CONVOLVE_BLOCK_BYTES = 256
};

/* A filter for correlate(). */
struct tap_list {
    const void *values;      /* [tap][plane] reals */
    const uint32_t *offsets; /* in reals */
    unsigned count;
    unsigned planes; /* 1 or 2 */
};

struct convolve_loops {
    unsigned real_bytes;

    /* By enum phyd_element: convert `count` elements to reals, or reals times `gain` to elements.
     * The second returns the integer elements that saturated or were not a number. */
    void (*load[PHYD_ELEMENT_U64 + 1])(void *reals, const void *elements, size_t count);
    unsigned (*store[PHYD_ELEMENT_U64 + 1])(void *elements, const void *reals, size_t count,
                                            double gain);

    /* sums[plane][i] += values[tap][plane] * window[i + offsets[tap]], tap by tap, for each i below
     * `count`, which is whole blocks. */
    void (*correlate)(void *sums, const void *window, size_t count, const struct tap_list *taps);

    /* Gives `count` complex numbers: a + jb, where both of those have `numbers` reals for each. */
    void (*join)(void *joined, const void *a, const void *b, size_t count, unsigned numbers);

    /* sums += a b, for `count` complex numbers. */
    void (*add_products)(void *sums, const void *a, const void *b, size_t count);
};

extern const struct convolve_loops ISA_SYMBOLS(convolve_float), ISA_SYMBOLS(convolve_double);

#endif
