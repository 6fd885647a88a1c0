/* The PRACH detector in one instruction set. */
#ifndef KERNELS_PRACH_PATH_H
#define KERNELS_PRACH_PATH_H

#include <stddef.h>

#include "kernels/prach/cpu.h"

struct detector;

struct prach_path {
    size_t (*bytes)(void);
    void (*prepare)(struct detector *self);
    struct phyd_prach_result (*detect)(struct detector *self, const struct phyd_prach *prach,
                                       const void *input, struct phyd_preamble *preambles);
};

extern const struct prach_path ISA_SYMBOLS(prach_path);

#endif
