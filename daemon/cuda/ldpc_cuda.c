/* How LDPC jobs run on the GPU. */
#include "daemon/cuda/batch.h"
#include "daemon/cuda/gpu_kinds.h"

static bool add(struct job *job, struct cuda_batch *batch)
{
    const struct ldpc_work *work = &job->ldpc.work;
    struct phyd_sizes sizes;
    phyd_job_sizes(&job->request, &sizes);
    if (ldpc_cuda_batch_room(batch->ldpc) < job->parts ||
        !cuda_batch_admits(batch, sizes.input_bytes))
        return false;

    const uint8_t *in_arena = job->arena + job->request.input.offset;
    const uint8_t *input =
        cuda_batch_input(batch, job->arena, job->request.input.offset, sizes.input_bytes);

    job->run.first_part = ldpc_cuda_batch_size(batch->ldpc);
    for (unsigned part = 0; part < job->parts;) {
        struct ldpc_run run = ldpc_work_run_from(work, part);
        if (ldpc_work_decodes(work)) {
            struct ldpc_decode_task task = ldpc_work_decode_task(work, part);
            if (task.llrs)
                task.llrs = input + ((const uint8_t *)task.llrs - in_arena);
            ldpc_cuda_batch_add_decodes(batch->ldpc, &task, run);
        } else {
            struct ldpc_encode_task task = ldpc_work_encode_task(work, part);
            task.input = input;
            ldpc_cuda_batch_add_encodes(batch->ldpc, &task, run);
        }
        part += run.count;
    }
    return true;
}

/* A first pass has its results side by side. */
static unsigned collect(struct job *job, unsigned part, struct cuda_batch *batch)
{
    return ldpc_cuda_batch_results(batch->ldpc, job->run.first_part + part,
                                   job->second_pass ? 1 : job->parts - part,
                                   ldpc_work_result(&job->ldpc.work, part));
}

const struct gpu_kind ldpc_gpu_kind = {.add = add, .collect = collect};
