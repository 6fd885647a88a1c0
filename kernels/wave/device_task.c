/* The room holds two copies of the field, and then the mask. */
#include "kernels/wave/device_task.h"

#include <string.h>

#include "kernels/wave/task.h"
#include "proto/portable.h"

enum {
    TILE_NS = 100 /* of the whole device */
};

static uint64_t cell_count(const struct phyd_wave *wave)
{
    return (uint64_t)wave->rows * wave->columns;
}

static uint64_t field_bytes(const struct phyd_wave *wave)
{
    return 2 * cell_count(wave) * sizeof(double);
}

/* Where the field is after so many steps, which end a round. */
static uint64_t field_offset(const struct phyd_wave *wave, uint32_t steps)
{
    return divide_up(steps, WAVE_ROUND_STEPS) % 2 * field_bytes(wave);
}

static uint64_t mask_offset(const struct phyd_wave *wave)
{
    return 2 * field_bytes(wave);
}

static uint32_t tile_count(const struct phyd_wave *wave)
{
    return divide_up(wave->rows, WAVE_TILE_SIDE) * divide_up(wave->columns, WAVE_TILE_SIDE);
}

uint64_t wave_room_bytes(const struct phyd_job *job)
{
    return mask_offset(&job->wave) + cell_count(&job->wave);
}

enum phyd_field wave_device_begin(struct wave_device_task *task, const struct phyd_job *job,
                                  const uint8_t *arena)
{
    const struct phyd_wave *wave = &job->wave;
    *task = (struct wave_device_task){
        .job = job,
        .mask = {job->input.offset, mask_offset(wave), cell_count(wave)},
        .given_field = {wave->field.offset, field_offset(wave, 0), field_bytes(wave)},
        .last_field = {wave->field.offset, field_offset(wave, wave->steps), field_bytes(wave)},
    };
    return wave_read_receivers(job, arena, task->receiver_cells);
}

struct device_pass wave_device_next(struct wave_device_task *task, struct device_pace pace)
{
    const struct phyd_wave *wave = &task->job->wave;
    struct device_copy *unloaded = task->mask.bytes ? &task->mask : &task->given_field;
    if (unloaded->bytes)
        return (struct device_pass){.load = device_copy_take(unloaded, pace.copy_bytes)};
    if (task->end_step == wave->steps)
        return (struct device_pass){.store = device_copy_take(&task->last_field, pace.copy_bytes)};

    task->first_step = task->end_step;
    task->end_step = min_unsigned(task->first_step + WAVE_ROUND_STEPS, wave->steps);
    task->launches = divide_up(tile_count(wave), max_unsigned(pace.launch_ns / TILE_NS, 1));
    return (struct device_pass){.launches = task->launches};
}

struct wave_launch wave_device_launch(const struct wave_device_task *task, unsigned launch,
                                      uint8_t *arena, uint8_t *room)
{
    const struct phyd_wave *wave = &task->job->wave;
    uint64_t tiles = tile_count(wave);
    struct wave_launch result = {
        .wave = *wave,
        .mask = room + mask_offset(wave),
        .field = (double *)(room + field_offset(wave, task->first_step)),
        .next_field = (double *)(room + field_offset(wave, task->end_step)),
        .source = (double *)(arena + wave->source.offset),
        .traces = (double *)(arena + task->job->output.offset),
        .first_step = task->first_step,
        .steps = task->end_step - task->first_step,
        .first_tile = (uint32_t)(tiles * launch / task->launches),
        .row_tiles = divide_up(wave->columns, WAVE_TILE_SIDE),
    };
    result.tiles = (uint32_t)(tiles * (launch + 1) / task->launches) - result.first_tile;
    memcpy(result.receiver_cells, task->receiver_cells, sizeof result.receiver_cells);
    return result;
}

bool wave_device_is_over(const struct wave_device_task *task)
{
    return task->last_field.bytes == 0;
}

struct phyd_progress wave_device_progress(const struct wave_device_task *task)
{
    return (struct phyd_progress){task->end_step, task->job->wave.steps};
}
