/* Drives one job through a backend, as the dispatcher would. */
#include "daemon/backend.h"
#include "proto/ring.h"

static bool run_pass(struct backend *backend, struct job *job)
{
    struct job *done;
    while (!backend->ops->start(backend, job))
        if (backend->ops->reap(backend, &done, 1) < 0)
            return false;
    backend->ops->flush(backend);
    int count;
    while ((count = backend->ops->reap(backend, &done, 1)) == 0)
        ring_pause();
    return count > 0;
}

bool backend_run_alone(struct backend *backend, struct job *job, struct job_services *services)
{
    for (bool has_pass = job->parts; has_pass; has_pass = job_next_pass(job, services)) {
        if (job_prefers_cpu(job))
            job->processor = PROCESSOR_CPU;
        if (!run_pass(backend_of(backend, job->processor), job))
            return false;
    }
    return true;
}
