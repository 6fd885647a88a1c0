/* A convolve job as passes on a device. Each loads more of the inputs; meanwhile it takes a run of
 * tiles, whose inputs are there already, through a run of pieces, and stores what is finished of
 * the output. So the bus works in both directions at once. */
#ifndef KERNELS_CONVOLVE_DEVICE_TASK_H
#define KERNELS_CONVOLVE_DEVICE_TASK_H

#include "kernels/convolve/device_tiling.h"
#include "kernels/emulator/device_pass.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* For the tiles whose pieces take more than one launch. */
    CONVOLVE_SUMS_BYTES = 8 << 20
};

/* What a kernel needs. Tiles are counted over all items. */
struct convolve_launch {
    struct convolve_layout layout;
    struct device_tiling tiling;
    const uint8_t *signal, *filter;
    uint8_t *output, *sums;
    double gain;
    uint32_t first_tile, end_tile, first_piece, end_piece;
};

struct convolve_device_task {
    struct convolve_launch launch;             /* the latest */
    struct device_copy filter, signal, output; /* what is left of each */
};

/* `job` passed phyd_job_check(). */
uint64_t convolve_room_bytes(const struct phyd_job *job);
void convolve_device_begin(struct convolve_device_task *task, const struct phyd_job *job,
                           uint8_t *room);

/* When the pass before it is done. */
struct device_pass convolve_device_next(struct convolve_device_task *task, struct device_pace pace);

/* Both count the latest pass as done. */
bool convolve_device_is_over(const struct convolve_device_task *task);
struct phyd_progress convolve_device_progress(const struct convolve_device_task *task);

#ifdef __cplusplus
}
#endif

#endif
