/* The room holds the sums, the filter, the signal and the output. */
#include "kernels/convolve/device_task.h"

#include <sys/param.h>

enum {
    ARRAY_ALIGNMENT = 256,
    MULTIPROCESSORS = 124,
    /* Nothing preempts a block, so a slot job may have to wait for one. */
    LONGEST_BLOCK_NS = 25000,
};

static uint64_t padded_bytes(const struct convolve_array *array)
{
    return roundup(convolve_array_bytes(array), ARRAY_ALIGNMENT);
}

uint64_t convolve_room_bytes(const struct phyd_job *job)
{
    struct convolve_layout layout;
    convolve_layout_of(&job->convolve, &layout);
    return CONVOLVE_SUMS_BYTES + padded_bytes(&layout.filter) + padded_bytes(&layout.signal) +
           padded_bytes(&layout.output);
}

static struct device_copy place(const struct convolve_array *array, struct phyd_span span,
                                uint64_t *used_bytes)
{
    struct device_copy whole = {span.offset, *used_bytes, convolve_array_bytes(array)};
    *used_bytes += padded_bytes(array);
    return whole;
}

static uint32_t piece_count(const struct convolve_launch *launch)
{
    return extent_volume(launch->tiling.pieces);
}

static uint32_t tile_count(const struct convolve_launch *launch)
{
    return extent_volume(launch->layout.output.batch) * extent_volume(launch->tiling.tiles);
}

void convolve_device_begin(struct convolve_device_task *task, const struct phyd_job *job,
                           uint8_t *room)
{
    struct convolve_launch *launch = &task->launch;
    *launch = (struct convolve_launch){.gain = job->convolve.gain == 0 ? 1 : job->convolve.gain};
    convolve_layout_of(&job->convolve, &launch->layout);
    launch->tiling = device_tiling_choose(&launch->layout);
    launch->end_piece = piece_count(launch);

    uint64_t used_bytes = CONVOLVE_SUMS_BYTES;
    task->filter = place(&launch->layout.filter, job->convolve.filter, &used_bytes);
    task->signal = place(&launch->layout.signal, job->input, &used_bytes);
    task->output = place(&launch->layout.output, job->output, &used_bytes);
    launch->sums = room;
    launch->filter = room + task->filter.room_offset;
    launch->signal = room + task->signal.room_offset;
    launch->output = room + task->output.room_offset;
}

/* Tiles go in C order, so they work through an item in layers along its first axis that is used. */
static unsigned layer_axis(const struct convolve_launch *launch)
{
    unsigned axis = 0;
    while (axis < CONVOLVE_AXES - 1 && launch->layout.output.item.of[axis] == 1)
        axis++;
    return axis;
}

struct layer {
    uint32_t item;
    uint32_t first, end; /* of the output, along the axis */
};

static struct layer layer_of(const struct convolve_launch *launch, uint32_t tile)
{
    const struct device_tiling *tiling = &launch->tiling;
    unsigned axis = layer_axis(launch);
    uint32_t item_tiles = extent_volume(tiling->tiles);
    uint32_t layer = tile % item_tiles / (item_tiles / tiling->tiles.of[axis]);
    return (struct layer){tile / item_tiles, layer * tiling->tile.of[axis],
                          (layer + 1) * tiling->tile.of[axis]};
}

/* Of whole items, and of the next up to `end` along the axis. */
static uint64_t bytes_before(const struct convolve_array *array, uint32_t items, unsigned axis,
                             uint32_t end)
{
    uint64_t volume = extent_volume(array->item), length = array->item.of[axis];
    return (items * volume + MIN(end, length) * (volume / length)) * element_bytes(array->type);
}

/* A start of the signal that is enough for all tiles up to this one. */
static uint64_t signal_bytes_for(const struct convolve_launch *launch, uint32_t tile)
{
    const struct convolve_layout *layout = &launch->layout;
    struct layer layer = layer_of(launch, tile);
    unsigned axis = layer_axis(launch);
    if (layer.item > 0 && extent_volume(layout->signal.batch) < extent_volume(layout->output.batch))
        return convolve_array_bytes(&layout->signal);
    return bytes_before(&layout->signal, layer.item, axis, layout->skipped.of[axis] + layer.end);
}

static uint32_t finished_tiles(const struct convolve_launch *launch)
{
    return launch->end_piece == piece_count(launch) ? launch->end_tile : launch->first_tile;
}

static uint64_t finished_bytes(const struct convolve_launch *launch)
{
    struct layer layer = layer_of(launch, finished_tiles(launch));
    return bytes_before(&launch->layout.output, layer.item, layer_axis(launch), layer.first);
}

static uint32_t pieces_in_launch(const struct convolve_launch *launch)
{
    return MIN(MAX(LONGEST_BLOCK_NS / launch->tiling.step_ns, 1), piece_count(launch));
}

static uint32_t most_tiles(const struct convolve_launch *launch, struct device_pace pace)
{
    uint32_t block_ns = pieces_in_launch(launch) * launch->tiling.step_ns;
    uint32_t most = MULTIPROCESSORS * MAX(pace.launch_ns / block_ns, 1);
    if (pieces_in_launch(launch) < piece_count(launch))
        most = MIN(most, CONVOLVE_SUMS_BYTES / launch->tiling.sums_bytes);
    return MIN(most, tile_count(launch) - launch->end_tile);
}

/* Of the next `most`: how many need no more of the signal than is loaded. */
static uint32_t ready_tiles(const struct convolve_device_task *task, uint32_t most)
{
    const struct convolve_launch *launch = &task->launch;
    uint64_t loaded_bytes = convolve_array_bytes(&launch->layout.signal) - task->signal.bytes;
    uint32_t ready = 0;
    while (task->filter.bytes == 0 && ready < most) {
        uint32_t middle = most - (most - ready) / 2;
        if (signal_bytes_for(launch, launch->end_tile + middle - 1) <= loaded_bytes)
            ready = middle;
        else
            most = middle - 1;
    }
    return ready;
}

static bool plan_launch(struct convolve_device_task *task, struct device_pace pace)
{
    struct convolve_launch *launch = &task->launch;
    if (launch->end_piece == piece_count(launch)) {
        uint32_t tiles = ready_tiles(task, most_tiles(launch, pace));
        if (tiles == 0)
            return false;
        launch->first_tile = launch->end_tile;
        launch->end_tile += tiles;
        launch->end_piece = 0;
    }
    launch->first_piece = launch->end_piece;
    launch->end_piece = MIN(launch->first_piece + pieces_in_launch(launch), piece_count(launch));
    return true;
}

struct device_pass convolve_device_next(struct convolve_device_task *task, struct device_pace pace)
{
    struct device_pass pass;
    uint64_t stored_bytes = convolve_array_bytes(&task->launch.layout.output) - task->output.bytes;
    pass.store = device_copy_take(
        &task->output, MIN(finished_bytes(&task->launch) - stored_bytes, pace.copy_bytes));
    pass.launches = plan_launch(task, pace);
    pass.load =
        device_copy_take(task->filter.bytes ? &task->filter : &task->signal, pace.copy_bytes);
    return pass;
}

bool convolve_device_is_over(const struct convolve_device_task *task)
{
    return task->output.bytes == 0;
}

struct phyd_progress convolve_device_progress(const struct convolve_device_task *task)
{
    const struct convolve_launch *launch = &task->launch;
    uint64_t pieces = piece_count(launch), tiles = launch->end_tile - launch->first_tile;
    return (struct phyd_progress){.done = launch->first_tile * pieces + tiles * launch->end_piece,
                                  .total = tile_count(launch) * pieces};
}
