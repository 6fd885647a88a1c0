/* Whole jobs on the caller's thread, with no daemon. */
#include <stdlib.h>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/work_blocks.h"

enum {
    PAGE_ALIGNMENT = 64
};

void ldpc_work_run(struct ldpc_work *work, struct ldpc_cpu *cpu, struct phyd_completion *completion)
{
    for (unsigned part = 0; part < work->layout.blocks; part++)
        ldpc_work_run_part(work, part, cpu);
    unsigned deep_parts = ldpc_work_deep_bits(work) ? ldpc_work_begin_deep(work) : 0;
    for (unsigned part = 0; part < deep_parts; part++)
        ldpc_work_run_part(work, part, cpu);
    ldpc_work_finish(work, completion);
}

struct phyd_completion ldpc_run_job(struct ldpc_cpu *cpu, const struct phyd_job *job,
                                    uint8_t *arena, uint64_t arena_bytes)
{
    struct phyd_completion completion = {
        .cookie = job->cookie, .kind = job->kind, .field = phyd_job_check(job, arena_bytes)};
    if (completion.field || job->kind == PHYD_HARQ_RELEASE) {
        completion.status = completion.field ? PHYD_INVALID : PHYD_OK;
        return completion;
    }

    struct ldpc_work work;
    ldpc_work_init(&work, job, arena, LDPC_DEFAULT_ITERATIONS);
    struct ldpc_kept_block borrowed[NR_MAX_BLOCKS];
    size_t bytes = (size_t)work.layout.blocks * LDPC_PAGE_BYTES;
    uint8_t *pages = work.wants_deep ? aligned_alloc(PAGE_ALIGNMENT, bytes) : NULL;
    if (pages) {
        for (size_t block = 0; block < work.layout.blocks; block++)
            borrowed[block].page = pages + block * LDPC_PAGE_BYTES;
        work.borrowed = borrowed;
    }
    ldpc_work_run(&work, cpu, &completion);
    free(pages);

    completion.backend = PHYD_BACKEND_CPU;
    if (has_flag(&work, PHYD_LDPC_HARQ) && !has_flag(&work, PHYD_LDPC_NEW_DATA))
        completion.flags |= PHYD_DONE_HARQ_LOST;
    return completion;
}
