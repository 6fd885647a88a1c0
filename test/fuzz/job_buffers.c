#include "test/fuzz/job_buffers.h"

static void add(struct buffers *buffers, struct phyd_span *span, uint64_t bytes, unsigned use)
{
    if (bytes > 0)
        buffers->of[buffers->count++] = (struct buffer){span, bytes, use};
}

static void add_optional_output(struct buffers *buffers, struct phyd_span *span, uint64_t bytes)
{
    add(buffers, span, span->bytes ? bytes : 0, BUFFER_WRITTEN);
}

static void add_decode(struct buffers *buffers, struct phyd_ldpc *ldpc,
                       const struct phyd_sizes *sizes)
{
    add_optional_output(buffers, &ldpc->block_results,
                        sizes->blocks * sizeof(struct phyd_block_result));
    add(buffers, &ldpc->soft_in, ldpc->soft_in.bytes, BUFFER_READ);
    add_optional_output(buffers, &ldpc->soft_out, sizes->soft_bytes);
}

static void add_convolve(struct buffers *buffers, struct phyd_convolve *convolve,
                         const struct phyd_sizes *sizes)
{
    add(buffers, &convolve->filter, sizes->filter_bytes, BUFFER_READ);
    add(buffers, &convolve->scratch, sizes->scratch_bytes, BUFFER_SCRATCH);
    add_optional_output(buffers, &convolve->progress, sizeof(struct phyd_progress));
}

static void add_wave(struct buffers *buffers, struct phyd_wave *wave)
{
    add(buffers, &wave->receiver_cells, sizeof(struct phyd_cell) * wave->receivers, BUFFER_READ);
    add(buffers, &wave->field, 2 * sizeof(double) * wave->rows * wave->columns,
        BUFFER_READ | BUFFER_WRITTEN);
    add(buffers, &wave->source, sizeof(double) * wave->source_steps, BUFFER_READ);
    add_optional_output(buffers, &wave->progress, sizeof(struct phyd_progress));
}

struct buffers buffers_of(struct phyd_job *job)
{
    struct buffers buffers = {0};
    struct phyd_sizes sizes;
    if (phyd_job_sizes(job, &sizes))
        return buffers;
    add(&buffers, &job->input, sizes.input_bytes, BUFFER_READ);
    add(&buffers, &job->output, sizes.output_bytes, BUFFER_WRITTEN);
    if (job->kind == PHYD_LDPC_DECODE || job->kind == PHYD_LDPC_DECODE_BLOCK)
        add_decode(&buffers, &job->ldpc, &sizes);
    else if (job->kind == PHYD_CONVOLVE)
        add_convolve(&buffers, &job->convolve, &sizes);
    else if (job->kind == PHYD_WAVE)
        add_wave(&buffers, &job->wave);
    else if (job->kind == PHYD_PUSCH)
        add_optional_output(&buffers, &job->pusch.uci, sizes.soft_bytes);
    return buffers;
}
