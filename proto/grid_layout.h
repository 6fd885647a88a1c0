/* Where a receiver's samples lie in its input. */
#ifndef PROTO_GRID_LAYOUT_H
#define PROTO_GRID_LAYOUT_H

#include "proto/signal_layout.h"

enum {
    NR_PRB_SUBCARRIERS = 12,
    BFP9_PRB_BYTES = 28,
};

struct grid_layout {
    uint64_t bytes;
    uint32_t antenna_stride, symbol_stride; /* never 0 */
    uint32_t bins;                          /* the samples of one symbol */
    uint32_t first_bin;                     /* of subcarrier 0; the others wrap round */
    uint8_t format, antennas;
};

/* What strides and the input's offset are multiples of. */
HOST_DEVICE_INLINE unsigned grid_unit_bytes(unsigned format)
{
    return format == PHYD_BFP9 ? 1
                               : sample_bytes(format == PHYD_CBF16 ? (unsigned)PHYD_CS16 : format);
}

/* For so many symbols of so many subcarriers, at one antenna or more. Returns the field that is at
 * fault, if any. */
enum phyd_field grid_layout_of(const struct phyd_grid *grid, unsigned symbols, unsigned subcarriers,
                               struct grid_layout *layout);

#endif
