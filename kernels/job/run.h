/* Runs jobs of any kind on the calling thread, with the results that the daemon would give. */
#ifndef KERNELS_JOB_RUN_H
#define KERNELS_JOB_RUN_H

#include "kernels/job/kind.h"

/* Returns 0 or an errno; close it either way. `is_spare` is as in ldpc_cpu_create_spare(), and
 * `plans` as in signal_cpu_create(). */
int cpu_workspace_open(struct cpu_workspace *workspace, enum isa isa, bool is_spare,
                       const struct signal_cpu_plans *plans);
void cpu_workspace_close(struct cpu_workspace *workspace);

/* What one client of the daemon has: its soft bits, which here never expire, and its weights. */
struct job_runner {
    struct cpu_workspace cpu;
    struct job_services services;
    struct job_rooms rooms;
    uint8_t *memory; /* of both stores, and of the rooms */
    /* Optional: called between passes, when a long job has published its progress. */
    void (*after_pass)(void *context);
    void *context;
};

/* With room for the soft bits of so many code blocks. False when memory is short; close it either
 * way. Running then allocates nothing. */
bool job_runner_open(struct job_runner *runner, size_t harq_blocks, size_t weight_bytes);
void job_runner_close(struct job_runner *runner);

/* Validates the job and runs it to its end, whatever its deadline. */
struct phyd_completion job_run(struct job_runner *runner, const struct phyd_job *request,
                               uint8_t *arena, uint64_t arena_bytes);

/* The same for a job that has no earlier ones, and so finds no soft bits or weights. It allocates,
 * and the status is PHYD_OUT_OF_RESOURCES if that fails. */
struct phyd_completion job_run_alone(const struct cpu_workspace *cpu,
                                     const struct phyd_job *request, uint8_t *arena,
                                     uint64_t arena_bytes);

/* All passes of a job that has begun, and its end. */
void job_run_begun(struct job_runner *runner, struct job *job);

#endif
