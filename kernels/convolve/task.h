/* A convolve job as passes of independent parts. A pass takes a run of tiles through a run of
 * pieces. Unless that is all pieces, the tiles' sums wait in the job's scratch for the next pass.
 */
#ifndef KERNELS_CONVOLVE_TASK_H
#define KERNELS_CONVOLVE_TASK_H

#include "kernels/convolve/method.h"
#include "kernels/emulator/pass.h"

struct convolve_task {
    struct convolve_layout layout;
    uint8_t *signal, *filter, *output, *scratch;
    double gain;
    uint64_t serial; /* no other task of this process has it */

    struct tiling tiling;
    uint32_t part_tiles, part_pieces, pass_tiles;
    uint32_t first_tile, first_piece; /* of this pass; tiles are counted over all items */
};

/* One thread's. Set the loops, and zero the rest. */
struct convolve_cpu {
    const struct convolve_loops *floats, *doubles;
    struct piece_key {
        uint64_t serial;
        uint32_t filter, piece;
    } taken; /* what buffers.piece holds */
    struct convolve_buffers buffers;
};

/* `job` is valid. Returns the parts of the first pass. */
unsigned convolve_prepare(struct convolve_task *task, const struct phyd_job *job, uint8_t *arena,
                          struct pass_limits limits);

/* Returns the elements that were clipped. */
unsigned convolve_run_part(const struct convolve_task *task, unsigned part,
                           struct convolve_cpu *cpu);

/* With every part done: returns the next pass's parts, or 0 at the end. */
unsigned convolve_next_pass(struct convolve_task *task);

/* Of the passes before this one. */
struct phyd_progress convolve_progress(const struct convolve_task *task);

#endif
