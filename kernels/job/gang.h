/* A pass that several of a GPU's workers do together, in stages: kernels/worker/gang.cuh. */
#ifndef KERNELS_JOB_GANG_H
#define KERNELS_JOB_GANG_H

#include <stdint.h>

enum gang_sort {
    GANG_PUSCH,
    GANG_PRACH,
};

enum {
    GANG_THREADS = 384, /* of each worker */
    GANG_WARPS = GANG_THREADS / 32,
    /* So much of an input can be on its way to one worker. */
    GANG_STAGING_BYTES = 44 << 10,
    GANG_MOST_BRIEF_BYTES = 3 << 10,
};

struct gang_task {
    /* All that the workers need to know, in mapped memory, and aligned to a line of the bus. */
    const void *brief;
    void *brief_copy; /* room for it on the device; the backend sets this */
    uint32_t brief_bytes;
    uint32_t input_bytes;  /* that cross the bus */
    uint16_t most_workers; /* that it can keep busy; one alone can do it all */
    uint8_t sort;          /* enum gang_sort */
};

#endif
