/* Convolve and wave jobs on the CPU, as a series of passes. A pass's parts may run in any order,
 * on any threads; all must be done before the next pass. Nothing here allocates but the creation
 * of a workspace. */
#ifndef KERNELS_EMULATOR_TASK_H
#define KERNELS_EMULATOR_TASK_H

#include "kernels/convolve/task.h"
#include "kernels/wave/task.h"

/* One thread's working memory: under half a MiB, which becomes resident as it is used. */
struct emulator_cpu;

/* NULL when memory is short. The processor must have `isa`; all give the same bits. */
struct emulator_cpu *emulator_cpu_create(enum isa isa);
void emulator_cpu_destroy(struct emulator_cpu *cpu);

struct emulator_task {
    const struct phyd_job *job;
    uint8_t *arena;
    struct pass_limits limits;
    bool is_prepared;
    unsigned first_parts;
    enum phyd_field fault; /* in what the job keeps in its arena */
    uint64_t clipped;
    union {
        struct convolve_task convolve;
        struct wave_task wave;
    };
};

/* `job` passed phyd_job_check(), and outlives the task. Returns the parts of the first pass, which
 * does all that takes time or reads the arena. */
unsigned emulator_begin(struct emulator_task *task, const struct phyd_job *job, uint8_t *arena,
                        struct pass_limits limits);

void emulator_run_part(struct emulator_task *task, unsigned part, struct emulator_cpu *cpu);

/* Publishes the job's progress. Returns the next pass's parts, or 0 at the end. */
unsigned emulator_next_pass(struct emulator_task *task);

/* Sets the status and the result. */
void emulator_end(const struct emulator_task *task, struct phyd_completion *completion);

#endif
