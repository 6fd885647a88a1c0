/* Validation of what every job has. The rest, and its spans, come from its kind's row. */
#include "proto/kinds.h"

enum phyd_field phyd_job_sizes(const struct phyd_job *job, struct phyd_sizes *sizes)
{
    const struct kind_row *row = kind_row_of(job->kind);
    if (!row)
        return PHYD_FIELD_KIND;
    if (job->job_class > PHYD_CLASS_BACKGROUND)
        return PHYD_FIELD_JOB_CLASS;

    unsigned labels =
        (job->rnti ? PHYD_JOB_HAS_RNTI : 0) | (job->frame || job->slot ? PHYD_JOB_HAS_SLOT : 0);
    unsigned known = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT | PHYD_JOB_UNRECORDED;
    if (job->flags & ~known || (job->flags & labels) != labels)
        return PHYD_FIELD_FLAGS;
    if (job->reserved[0] | job->reserved[1] | job->reserved[2])
        return PHYD_FIELD_RESERVED;
    return row->check_parameters(job, sizes);
}

enum phyd_field job_check_with_sizes(const struct phyd_job *job, uint64_t arena_bytes,
                                     struct phyd_sizes *sizes)
{
    enum phyd_field field = phyd_job_sizes(job, sizes);
    return field ? field : kind_row_of(job->kind)->check_spans(job, sizes, arena_bytes);
}

enum phyd_field phyd_job_check(const struct phyd_job *job, uint64_t arena_bytes)
{
    struct phyd_sizes sizes;
    return job_check_with_sizes(job, arena_bytes, &sizes);
}

struct job_spans job_spans_of(const struct phyd_job *job)
{
    const struct kind_row *row = kind_row_of(job->kind);
    struct phyd_sizes sizes;
    row->check_parameters(job, &sizes);
    struct job_spans spans = {.of = {[JOB_INPUT] = {job->input.offset, sizes.input_bytes},
                                     [JOB_OUTPUT] = {job->output.offset, sizes.output_bytes}}};
    if (row->get_spans)
        row->get_spans(job, &sizes, &spans);
    return spans;
}

void job_set_spans(struct phyd_job *job, const struct job_spans *spans)
{
    const struct kind_row *row = kind_row_of(job->kind);
    job->input = spans->of[JOB_INPUT];
    job->output = spans->of[JOB_OUTPUT];
    if (row->set_spans)
        row->set_spans(job, spans);
}

uint64_t job_spans_pack(struct job_spans *spans, uint64_t offset)
{
    for (struct phyd_span *span = spans->of; span < spans->of + JOB_SPAN_ROLES; span++) {
        span->offset = span->bytes ? offset : 0;
        offset += (span->bytes + JOB_PACK_ALIGNMENT - 1) / JOB_PACK_ALIGNMENT * JOB_PACK_ALIGNMENT;
    }
    return offset;
}
