/* Convolve and wave jobs on a device, as a series of passes. This is the planning alone, in plain
 * C; cuda.h has the kernels. */
#ifndef KERNELS_EMULATOR_DEVICE_TASK_H
#define KERNELS_EMULATOR_DEVICE_TASK_H

#include "kernels/convolve/device_task.h"
#include "kernels/wave/device_task.h"

struct emulator_device_task {
    const struct phyd_job *job;
    enum phyd_field fault;   /* in what the job keeps in its arena */
    struct device_pass pass; /* the latest */
    union {
        struct convolve_device_task convolve;
        struct wave_device_task wave;
    };
};

/* `job` passed phyd_job_check(). */
uint64_t emulator_room_bytes(const struct phyd_job *job);

/* The job outlives the task. Reads a few hundred bytes of the arena at most. */
void emulator_device_begin(struct emulator_device_task *task, const struct phyd_job *job,
                           const uint8_t *arena, uint8_t *room);

/* Sets `pass`, which is empty if there is a fault. */
void emulator_device_plan(struct emulator_device_task *task, struct device_pace pace);

/* When that pass is done: publishes the job's progress, and returns whether it needs another. */
bool emulator_device_goes_on(const struct emulator_device_task *task, uint8_t *arena);

#endif
