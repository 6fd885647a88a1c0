/* Constants that the kernels read from device memory, computed once on the host. */
#ifndef KERNELS_LDPC_CUDA_TABLES_CUH
#define KERNELS_LDPC_CUDA_TABLES_CUH

#include <cuda_runtime.h>

#include "kernels/ldpc/base_graph.h"
#include "kernels/ldpc/cuda/small_schedule.cuh"

namespace gpu
{

/* The scrambling sequence from bit 32 w on, TS 38.211 5.2.1. */
struct alignas(8) GoldJump {
    uint32_t x1;    /* its next 32 bits, first bit lowest */
    uint32_t x2_of; /* the bits of c_init whose sum is x2's next bit */
};

constexpr unsigned CRC_POWER_WORDS = NR_MAX_BLOCK_BITS / 32 + 2;
constexpr unsigned DECODER_SHIFTS = 336;

struct Tables {
    /* x^n modulo each CRC's polynomial, by enum phyd_crc less one, n % 32 and n / 32. */
    uint32_t crc_powers[3][32][CRC_POWER_WORDS];
    /* x^(8 n) modulo the polynomial of CRC24A. */
    uint32_t transport_powers[PHYD_MAX_TBS / 8 + 16];
    GoldJump gold[PHYD_MAX_CODED_BITS / 32];
    /* By base graph less one. */
    ldpc_edge edges[2][LDPC_MAX_EDGES];
    uint16_t row_start[2][NR_MAX_ROWS + 1];
    /* V by base graph less one and lifting set, each row from Graph::Row::first_shift on. */
    ushort4 decoder_shifts[2][NR_LIFTING_SETS][DECODER_SHIFTS / 4];
    /* For small codes, by base graph less one and Zc: where their part of the next array starts. */
    uint32_t small_start[2][LARGEST_SMALL_LIFTING + 1];
    /* The posterior that each thread reads at each step, in bytes: see small_schedule.cuh. */
    uint4 small_offsets[SMALL_OFFSET_CHUNKS];
};

/* `tables` starts as zero. */
void fill_tables(Tables *tables);

/* i_LS of a valid lifting size. */
__device__ inline unsigned lifting_set(unsigned lifting)
{
    return lifting >> __ffs(lifting);
}

} // namespace gpu

#endif
