/* The generator polynomials of TS 38.212 5.1. Each CRC starts from zero and is not reflected. */
#ifndef KERNELS_LDPC_CRC_H
#define KERNELS_LDPC_CRC_H

#include "proto/nr_code.h"

/* With its leading term. `crc` is an enum phyd_crc other than none. */
HOST_DEVICE_INLINE uint32_t crc_polynomial(unsigned crc)
{
    if (crc == PHYD_CRC_16)
        return 0x11021;
    return crc == PHYD_CRC_24A ? 0x1864cfb : 0x1800063;
}

#endif
