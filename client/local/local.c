#include <errno.h>
#include <phyd/local.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/job/run.h"

enum {
    DEFAULT_MIB = 64
};

struct phyd_local {
    struct job_runner runner;
};

static size_t bytes_of(uint32_t mib)
{
    return (size_t)(mib ? mib : DEFAULT_MIB) << 20;
}

int phyd_local_open(const struct phyd_local_options *options, struct phyd_local **local)
{
    static const struct phyd_local_options defaults;
    options = options ? options : &defaults;
    *local = NULL;
    if (memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
        return -EINVAL;
    struct phyd_local *made = malloc(sizeof *made);
    if (!made || !job_runner_open(&made->runner, bytes_of(options->harq_mib) / LDPC_PAGE_BYTES,
                                  bytes_of(options->weight_mib))) {
        phyd_local_close(made);
        return -ENOMEM;
    }
    *local = made;
    return 0;
}

void phyd_local_close(struct phyd_local *local)
{
    if (local)
        job_runner_close(&local->runner);
    free(local);
}

int phyd_local_run(struct phyd_local *local, const struct phyd_job *job, void *arena,
                   uint64_t arena_bytes, struct phyd_completion *completion)
{
    if ((uintptr_t)arena % PHYD_LOCAL_ALIGNMENT)
        return -EINVAL;
    *completion = job_run(&local->runner, job, arena, arena_bytes);
    return 0;
}
