/* A long job's progress, in its client's arena. */
#ifndef KERNELS_EMULATOR_PROGRESS_H
#define KERNELS_EMULATOR_PROGRESS_H

#include <phyd/job.h>

static inline void emulator_publish(const struct phyd_job *job, uint8_t *arena,
                                    struct phyd_progress progress)
{
    struct phyd_span span = job->kind == PHYD_WAVE ? job->wave.progress : job->convolve.progress;
    if (span.bytes == 0)
        return;
    struct phyd_progress *shared = (struct phyd_progress *)(arena + span.offset);
    __atomic_store_n(&shared->total, progress.total, __ATOMIC_RELAXED);
    /* Pairs with a client's acquire of `done`: the total that it then reads is this job's. */
    __atomic_store_n(&shared->done, progress.done, __ATOMIC_RELEASE);
}

#endif
