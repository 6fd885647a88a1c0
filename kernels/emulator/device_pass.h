/* A pass of a long job on a device. The job's arrays are in a room of device memory: passes load
 * them from the arena, compute on them, and store the results. */
#ifndef KERNELS_EMULATOR_DEVICE_PASS_H
#define KERNELS_EMULATOR_DEVICE_PASS_H

#include <stdint.h>

struct device_copy {
    uint64_t arena_offset, room_offset, bytes;
};

/* The load, the store and the launches may all run at once. */
struct device_pass {
    struct device_copy load, store;
    unsigned launches;
};

/* How finely the work is cut. That changes no result. */
struct device_pace {
    uint32_t copy_bytes;
    uint32_t launch_ns; /* by an estimate for an H100, not by a clock */
};

/* Cuts up to `most_bytes` off the front of what is left to copy. */
static inline struct device_copy device_copy_take(struct device_copy *left, uint64_t most_bytes)
{
    struct device_copy taken = *left;
    taken.bytes = left->bytes < most_bytes ? left->bytes : most_bytes;
    left->arena_offset += taken.bytes;
    left->room_offset += taken.bytes;
    left->bytes -= taken.bytes;
    return taken;
}

#endif
