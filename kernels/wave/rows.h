/* One step of some rows of a grid. rows.c is built once for each instruction set. */
#ifndef KERNELS_WAVE_ROWS_H
#define KERNELS_WAVE_ROWS_H

#include <stdint.h>

#include "kernels/cpu/isa.h"

struct wave_grid {
    const uint8_t *mask; /* the client may change it at any time, so it steers no address */
    uint32_t rows, columns;
    double loss;
};

/* For rows from `first` and before `end`: replaces the field one step before `now` with the field
 * one step after. Both are zero outside the mask. */
typedef void wave_rows_function(const struct wave_grid *grid, const double *now, double *other,
                                uint32_t first, uint32_t end);

wave_rows_function ISA_SYMBOLS(wave_rows);

#endif
