/* How finely a long job is cut. That changes no result. */
#ifndef KERNELS_EMULATOR_PASS_H
#define KERNELS_EMULATOR_PASS_H

#include <stdint.h>

struct pass_limits {
    uint32_t part_ns; /* by an estimate from the job's shape, not by a clock */
    uint32_t parts;
};

/* An urgent job may have to wait for one part. */
#define USUAL_PASS_LIMITS ((struct pass_limits){.part_ns = 150000, .parts = 256})

enum {
    /* For work that can't be cut without a change in its rounding. */
    LONGEST_PART_NS = 220000
};

#endif
