/* What both backends know of a receiver's input. */
#ifndef KERNELS_SIGNAL_GRID_H
#define KERNELS_SIGNAL_GRID_H

#include "kernels/gpu/line.h"
#include "proto/grid_layout.h"

/* A larger one reads as zero. Sums of a few such samples still fit a float. */
#define LARGEST_SAMPLE 1e36F

enum {
    BFP_BITS = 9
};

/* O-RAN.WG4.CUS annex A.1: the exponent's byte, then two's complement from the top bit down. */
HOST_DEVICE_INLINE float bfp_value(const uint8_t *prb, unsigned index)
{
    const uint8_t *bytes = prb + 1 + index * BFP_BITS / 8;
    int mantissa = (int16_t)((bytes[0] << 8 | bytes[1]) << index * BFP_BITS % 8) >> (16 - BFP_BITS);
    return (float)mantissa * (float)(1 << (prb[0] & 0xf));
}

HOST_DEVICE_INLINE unsigned grid_bin(const struct grid_layout *grid, unsigned subcarrier)
{
    unsigned bin = subcarrier + grid->first_bin;
    return bin < grid->bins ? bin : bin - grid->bins;
}

/* Of a bin in its symbol, or of the block that has it. */
HOST_DEVICE_INLINE unsigned grid_offset(unsigned format, unsigned bin)
{
    return format == PHYD_BFP9 ? bin / NR_PRB_SUBCARRIERS * BFP9_PRB_BYTES
                               : bin * grid_unit_bytes(format);
}

/* The most that so many samples of one symbol take of a GPU worker's staging: two runs, since they
 * may wrap round, each in whole lines. */
HOST_DEVICE_INLINE unsigned grid_staged_bytes(unsigned format, unsigned count)
{
    return count * (format == PHYD_CF32 ? 8 : 4) + 2 * (2 * BUS_LINE_BYTES + BFP9_PRB_BYTES);
}

#endif
