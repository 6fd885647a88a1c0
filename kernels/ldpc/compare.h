/* How two results of one LDPC job differ. Every backend must give the same bits. */
#ifndef KERNELS_LDPC_COMPARE_H
#define KERNELS_LDPC_COMPARE_H

#include "proto/capture/capture.h"

enum ldpc_difference {
    LDPC_DIFFERS_STATUS = 1 << 0,
    LDPC_DIFFERS_ITERATIONS = 1 << 1, /* or whether a deep pass was due */
    LDPC_DIFFERS_BLOCKS = 1 << 2,     /* how many passed, or block_results */
    LDPC_DIFFERS_OUTPUT = 1 << 3,
    LDPC_DIFFERS_SOFT_BITS = 1 << 4, /* soft_count, or soft_out */
    LDPC_DIFFERENCE_KINDS = 5,
};

struct ldpc_differences {
    unsigned what;        /* enum ldpc_difference */
    uint32_t output_bits; /* how many differ */
    uint32_t soft_bits;
};

/* Between two results of one job. Sections that either lacks are left out. */
struct ldpc_differences ldpc_compare_rounds(const struct capture_round *a,
                                            const struct capture_round *b);

/* Of one bit: "status", "iterations", "block results", "output bits" or "soft bits". */
const char *ldpc_difference_name(enum ldpc_difference difference);

#endif
