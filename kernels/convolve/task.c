#include "kernels/convolve/task.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "proto/portable.h"

static uint32_t tile_count(const struct convolve_task *task)
{
    return extent_volume(task->layout.output.batch) * extent_volume(task->tiling.tiles);
}

static uint32_t piece_count(const struct convolve_task *task)
{
    return extent_volume(task->tiling.pieces);
}

static bool uses_scratch(const struct convolve_task *task)
{
    return task->part_pieces < piece_count(task);
}

static uint32_t tiles_in_pass(const struct convolve_task *task)
{
    return MIN(task->pass_tiles, tile_count(task) - task->first_tile);
}

static unsigned parts_in_pass(const struct convolve_task *task)
{
    return divide_up(tiles_in_pass(task), task->part_tiles);
}

static void size_passes(struct convolve_task *task, struct pass_limits limits)
{
    const struct tiling *tiling = &task->tiling;
    uint32_t scratch_bytes = convolve_scratch_bytes(&task->layout);
    uint32_t steps = MAX(1, limits.part_ns / (tiling->step_ns + tiling->finish_ns));

    task->part_pieces = piece_count(task);
    task->part_tiles = (uint32_t)MAX(1, limits.part_ns / tiling_tile_ns(tiling));
    if (tiling->goes_by_piece) {
        task->part_pieces = 1;
        task->part_tiles = steps;
    } else if (scratch_bytes && tiling_tile_ns(tiling) > limits.part_ns) {
        task->part_pieces = MIN(steps, piece_count(task));
    }
    task->pass_tiles = task->part_tiles * limits.parts;
    if (uses_scratch(task))
        task->pass_tiles = MIN(task->pass_tiles, scratch_bytes / tiling->sums_bytes);
}

unsigned convolve_prepare(struct convolve_task *task, const struct phyd_job *job, uint8_t *arena,
                          struct pass_limits limits)
{
    static _Atomic uint64_t last_serial;
    const struct phyd_convolve *convolve = &job->convolve;
    *task = (struct convolve_task){.signal = arena + job->input.offset,
                                   .filter = arena + convolve->filter.offset,
                                   .output = arena + job->output.offset,
                                   .scratch = arena + convolve->scratch.offset,
                                   .gain = convolve->gain == 0 ? 1 : convolve->gain,
                                   .serial = ++last_serial};
    convolve_layout_of(convolve, &task->layout);
    task->tiling = tiling_choose(&task->layout);
    size_passes(task, limits);
    return parts_in_pass(task);
}

unsigned convolve_next_pass(struct convolve_task *task)
{
    task->first_piece += task->part_pieces;
    if (task->first_piece >= piece_count(task)) {
        task->first_piece = 0;
        task->first_tile += tiles_in_pass(task);
    }
    return parts_in_pass(task);
}

struct phyd_progress convolve_progress(const struct convolve_task *task)
{
    uint64_t pieces = piece_count(task);
    return (struct phyd_progress){.done = task->first_tile * pieces +
                                          (uint64_t)tiles_in_pass(task) * task->first_piece,
                                  .total = tile_count(task) * pieces};
}

/* The place of the element that is at `index` in C order. */
static struct extent place_of(uint32_t index, struct extent extent)
{
    uint32_t row = index / extent.of[2];
    return (struct extent){{row / extent.of[1], row % extent.of[1], index % extent.of[2]}};
}

/* The item of `array` that goes with the output's item at `place`. */
static uint32_t item_at(const struct convolve_array *array, struct extent place)
{
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
        place.of[axis] = array->batch.of[axis] == 1 ? 0 : place.of[axis];
    return (uint32_t)extent_index(array->batch, place.of[0], place.of[1], place.of[2]);
}

/* One of the boxes of `extent` that an item is cut into, at `place` among them. */
static struct box box_at(const struct convolve_array *array, uint8_t *elements, uint32_t item,
                         struct extent place, struct extent extent)
{
    size_t item_bytes = (size_t)extent_volume(array->item) * element_bytes(array->type);
    struct box box = {.array = array, .item = elements + item * item_bytes, .extent = extent};
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
        box.corner[axis] = (int32_t)(place.of[axis] * extent.of[axis]);
    return box;
}

struct tile {
    struct box output;
    uint32_t signal_item, filter_item;
    void *sums;
};

/* All of the signal that the piece carries into the tile. */
static struct box signal_between(const struct convolve_task *task, const struct tile *tile,
                                 const struct box *piece)
{
    struct box box = box_at(&task->layout.signal, task->signal, tile->signal_item,
                            (struct extent){0}, tile->output.extent);
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        uint32_t overlap = piece->extent.of[axis] - 1;
        box.corner[axis] = (int32_t)task->layout.skipped.of[axis] + tile->output.corner[axis] -
                           piece->corner[axis] - (int32_t)overlap;
        box.extent.of[axis] += overlap;
    }
    return box;
}

static void take_step(const struct convolve_task *task, const struct method_context *context,
                      const struct tile *tile, uint32_t piece_index, struct piece_key *taken)
{
    const struct tiling *tiling = &task->tiling;
    struct box piece = box_at(&task->layout.filter, task->filter, tile->filter_item,
                              place_of(piece_index, tiling->pieces), tiling->piece);
    struct box signal = signal_between(task, tile, &piece);
    if (box_misses_item(&signal))
        return;

    struct piece_key key = {task->serial, tile->filter_item, piece_index};
    if (memcmp(&key, taken, sizeof key) != 0)
        tiling->method->take_piece(context, piece);
    *taken = key;
    tiling->method->add(context, tile->sums, signal);
}

static struct tile tile_in_pass(const struct convolve_task *task, uint32_t index,
                                struct convolve_buffers *buffers)
{
    const struct convolve_layout *layout = &task->layout;
    const struct tiling *tiling = &task->tiling;
    uint32_t item = (task->first_tile + index) / extent_volume(tiling->tiles);
    uint32_t in_item = (task->first_tile + index) % extent_volume(tiling->tiles);
    struct extent batch_place = place_of(item, layout->output.batch);
    return (struct tile){.output = box_at(&layout->output, task->output, item,
                                          place_of(in_item, tiling->tiles), tiling->tile),
                         .signal_item = item_at(&layout->signal, batch_place),
                         .filter_item = item_at(&layout->filter, batch_place),
                         .sums = uses_scratch(task) ? task->scratch + index * tiling->sums_bytes
                                                    : buffers->sums};
}

unsigned convolve_run_part(const struct convolve_task *task, unsigned part,
                           struct convolve_cpu *cpu)
{
    const struct tiling *tiling = &task->tiling;
    const struct method_context context = {
        &task->layout, tiling, tiling->is_single ? cpu->floats : cpu->doubles, &cpu->buffers};
    uint32_t end_tile = MIN((part + 1) * task->part_tiles, tiles_in_pass(task));
    uint32_t end_piece = MIN(task->first_piece + task->part_pieces, piece_count(task));

    unsigned clipped = 0;
    for (uint32_t index = part * task->part_tiles; index < end_tile; index++) {
        struct tile tile = tile_in_pass(task, index, &cpu->buffers);
        if (task->first_piece == 0)
            memset(tile.sums, 0, tiling->sums_bytes);
        for (uint32_t piece = task->first_piece; piece < end_piece; piece++)
            take_step(task, &context, &tile, piece, &cpu->taken);
        if (end_piece == piece_count(task))
            clipped += tiling->method->finish(&context, tile.sums, tile.output, task->gain);
    }
    return clipped;
}
