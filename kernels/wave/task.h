/* A wave job as passes of independent parts.
 *
 * The grid is cut into bands of rows, and time into rounds of several steps, so that a part works
 * in its core's cache and parts seldom wait for each other. First each band goes through the round
 * on its own, with a row fewer at either edge on each step, as those would need its neighbours'
 * results. Then each seam between two bands makes up those rows:
 *
 *     step 2    . . # # . . | . . # # . .        # a band's
 *     step 1    . # # # # . | . # # # # .        . the seams'
 *     step 0    # # # # # # | # # # # # #
 *
 * Each cell has the same inputs as if the whole grid went step by step. */
#ifndef KERNELS_WAVE_TASK_H
#define KERNELS_WAVE_TASK_H

#include <phyd/job.h>

#include "kernels/emulator/pass.h"
#include "kernels/wave/rows.h"

enum wave_phase {
    WAVE_CLEARING, /* once, of what is outside the mask */
    WAVE_BANDS,
    WAVE_SEAMS,
};

struct wave_task {
    struct wave_grid grid;
    double *field, *traces;
    const double *source;
    uint32_t steps, source_steps, receivers;
    struct phyd_cell source_cell, receiver_cells[PHYD_MAX_WAVE_RECEIVERS];

    uint32_t clearing_rows, band_rows, round_steps, pass_parts;
    enum wave_phase phase;
    uint32_t first_step; /* of this round */
    uint32_t first_part; /* of this pass, in its phase */
};

/* `job` passed phyd_job_check(). Copies its receivers' cells, and checks those and the source's
 * against the mask. Returns the field at fault, if any. */
enum phyd_field wave_read_receivers(const struct phyd_job *job, const uint8_t *arena,
                                    struct phyd_cell cells[PHYD_MAX_WAVE_RECEIVERS]);

/* Does the same. If no field is at fault, it sets the parts of the first pass. */
enum phyd_field wave_prepare(struct wave_task *task, const struct phyd_job *job, uint8_t *arena,
                             struct pass_limits limits, unsigned *parts);

void wave_run_part(const struct wave_task *task, unsigned part, wave_rows_function *update_rows);

/* With every part done: returns the next pass's parts, or 0 at the end. */
unsigned wave_next_pass(struct wave_task *task);

/* Of the passes before this one. */
struct phyd_progress wave_progress(const struct wave_task *task);

#endif
