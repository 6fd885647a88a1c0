/* The PRACH detector in one instruction set. */
#ifndef KERNELS_PRACH_PATH_H
#define KERNELS_PRACH_PATH_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels/prach/cpu.h"

struct detector;

struct prach_path {
    size_t bytes;
    bool (*prepare)(struct detector *self); /* false if memory is short */
    struct phyd_prach_result (*detect)(struct detector *self, const struct phyd_prach *prach,
                                       const void *input, const struct prach_leads *leads,
                                       struct phyd_preamble *preambles);
};

extern const struct prach_path ISA_SYMBOLS(prach_path);

#endif
