/* A wave job as passes on a device.
 *
 * Time is cut into rounds of several steps, and the grid into tiles. One thread block takes a tile
 * through a round without leaving its multiprocessor. For that it also works on a margin, as wide
 * as a round is long, of which each step spoils one more cell. Margins overlap other tiles, so a
 * round reads one copy of the field and writes another. */
#ifndef KERNELS_WAVE_DEVICE_TASK_H
#define KERNELS_WAVE_DEVICE_TASK_H

#include <phyd/job.h>
#include <stdbool.h>

#include "kernels/emulator/device_pass.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WAVE_ROUND_STEPS = 8,
    WAVE_BLOCK_SIDE = 64, /* with the margins */
    WAVE_TILE_SIDE = WAVE_BLOCK_SIDE - 2 * WAVE_ROUND_STEPS,
};

struct wave_device_task {
    const struct phyd_job *job;
    struct phyd_cell receiver_cells[PHYD_MAX_WAVE_RECEIVERS];
    struct device_copy mask, given_field, last_field; /* what is left of each */
    uint32_t first_step, end_step;                    /* of the latest round */
    uint32_t launches;                                /* likewise */
};

/* What a kernel needs for some tiles of a round. */
struct wave_launch {
    struct phyd_wave wave;
    struct phyd_cell receiver_cells[PHYD_MAX_WAVE_RECEIVERS];
    const uint8_t *mask;
    const double *field; /* [2][row][column], as the job's */
    double *next_field;
    const double *source; /* these two are in the arena */
    double *traces;
    uint32_t first_step, steps;
    uint32_t first_tile, tiles, row_tiles;
};

uint64_t wave_room_bytes(const struct phyd_job *job);

/* `job` passed phyd_job_check(), and outlives the task. Returns the field at fault, as
 * wave_read_receivers() does. */
enum phyd_field wave_device_begin(struct wave_device_task *task, const struct phyd_job *job,
                                  const uint8_t *arena);

/* When the pass before it is done. */
struct device_pass wave_device_next(struct wave_device_task *task, struct device_pace pace);
struct wave_launch wave_device_launch(const struct wave_device_task *task, unsigned launch,
                                      uint8_t *arena, uint8_t *room);

/* Both count the latest pass as done. */
bool wave_device_is_over(const struct wave_device_task *task);
struct phyd_progress wave_device_progress(const struct wave_device_task *task);

#ifdef __cplusplus
}
#endif

#endif
