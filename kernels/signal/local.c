#include "kernels/signal/local.h"
#include "proto/kinds.h"

struct phyd_completion signal_run_job(struct signal_cpu *cpu, const struct phyd_job *job,
                                      uint8_t *arena, uint64_t arena_bytes,
                                      const struct phyd_weights *upload, const void *values)
{
    struct phyd_completion completion = {
        .cookie = job->cookie, .kind = job->kind, .status = PHYD_INVALID};
    completion.field = kind_row_of(job->kind) && job_family_of(job) == FAMILY_SIGNAL
                           ? phyd_job_check(job, arena_bytes)
                           : PHYD_FIELD_KIND;
    if (completion.field)
        return completion;

    struct signal_task task;
    signal_task_init(&task, job, arena);
    if (task.layout.weighted) {
        if (!upload || !signal_weights_suit(upload, &task.layout)) {
            completion.field = PHYD_FIELD_WEIGHTS_ID;
            return completion;
        }
        task.weights = weights_of(upload, values);
    }
    completion.signal.clipped_samples = signal_cpu_run(cpu, &task, signal_rows(&task, 0, 1));
    completion.status = PHYD_OK;
    completion.backend = PHYD_BACKEND_CPU;
    return completion;
}
