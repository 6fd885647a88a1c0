/* The generator polynomials of TS 38.212 5.1. Each CRC starts from zero and is not reflected. */
#ifndef KERNELS_LDPC_CRC_H
#define KERNELS_LDPC_CRC_H

#include "proto/nr/code.h"

/* With its leading term. `crc` is an enum phyd_crc other than none. */
HOST_DEVICE_INLINE uint32_t crc_polynomial(unsigned crc)
{
    if (crc == PHYD_CRC_16)
        return 0x11021;
    return crc == PHYD_CRC_24A ? 0x1864cfb : 0x1800063;
}

/* One step in GF(2)[x] modulo a polynomial of this degree, given with its leading term. */
HOST_DEVICE_INLINE uint32_t polynomial_times_x(uint32_t value, uint32_t polynomial, unsigned degree)
{
    value <<= 1;
    return value ^ (polynomial & -(value >> degree));
}

HOST_DEVICE_INLINE uint32_t crc_times_x(uint32_t remainder, unsigned crc)
{
    return polynomial_times_x(remainder, crc_polynomial(crc), nr_crc_bits(crc));
}

#endif
