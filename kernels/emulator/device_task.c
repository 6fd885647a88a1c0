#include "kernels/emulator/device_task.h"

#include "kernels/emulator/progress.h"

uint64_t emulator_room_bytes(const struct phyd_job *job)
{
    return job->kind == PHYD_WAVE ? wave_room_bytes(job) : convolve_room_bytes(job);
}

void emulator_device_begin(struct emulator_device_task *task, const struct phyd_job *job,
                           const uint8_t *arena, uint8_t *room)
{
    *task = (struct emulator_device_task){.job = job};
    if (job->kind == PHYD_WAVE)
        task->fault = wave_device_begin(&task->wave, job, arena);
    else
        convolve_device_begin(&task->convolve, job, room);
}

void emulator_device_plan(struct emulator_device_task *task, struct device_pace pace)
{
    if (!task->fault)
        task->pass = task->job->kind == PHYD_WAVE ? wave_device_next(&task->wave, pace)
                                                  : convolve_device_next(&task->convolve, pace);
}

bool emulator_device_goes_on(const struct emulator_device_task *task, uint8_t *arena)
{
    if (task->fault)
        return false;
    if (task->job->kind == PHYD_WAVE) {
        emulator_publish(task->job, arena, wave_device_progress(&task->wave));
        return !wave_device_is_over(&task->wave);
    }
    emulator_publish(task->job, arena, convolve_device_progress(&task->convolve));
    return !convolve_device_is_over(&task->convolve);
}
