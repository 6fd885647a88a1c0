#include "proto/pusch_check.h"

#include "proto/pusch_layout.h"
#include "proto/span.h"

enum phyd_field pusch_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes)
{
    struct pusch_layout layout;
    enum phyd_field field = pusch_layout_of(job, &layout);
    if (field)
        return field;
    unsigned bits = pusch_element_bits(&job->pusch);
    *sizes = (struct phyd_sizes){.input_bytes = layout.input.bytes,
                                 .output_bytes = job->pusch.tbs / 8,
                                 .blocks = layout.blocks,
                                 .coded_bits = layout.decode.ldpc.coded_bits,
                                 .ack_llrs = layout.uci[UCI_ACK] * bits,
                                 .csi1_llrs = layout.uci[UCI_CSI1] * bits,
                                 .csi2_llrs = layout.uci[UCI_CSI2] * bits};
    if (job_has_evidence(job))
        sizes->input_bytes = pusch_evidence_offset(&layout) + job->pusch.evidence_bytes;
    sizes->soft_bytes = (sizes->ack_llrs + sizes->csi1_llrs + sizes->csi2_llrs) * sizeof(int16_t);
    return PHYD_FIELD_NONE;
}

enum phyd_field pusch_check_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                                  uint64_t arena_bytes)
{
    struct phyd_span input = span_head(job->input, sizes->input_bytes);
    struct phyd_span output = span_head(job->output, sizes->output_bytes);
    struct phyd_span uci = span_head(job->pusch.uci, sizes->soft_bytes);
    if (!span_holds(job->input, sizes->input_bytes, arena_bytes) ||
        input.offset % grid_unit_bytes(job->pusch.grid.format) != 0)
        return PHYD_FIELD_INPUT;
    if (!span_holds(job->output, sizes->output_bytes, arena_bytes) || spans_overlap(output, input))
        return PHYD_FIELD_OUTPUT;
    if (!span_is_unset(job->pusch.uci) &&
        (!span_holds(job->pusch.uci, sizes->soft_bytes, arena_bytes) ||
         uci.offset % sizeof(int16_t) != 0 || spans_overlap(uci, input) ||
         spans_overlap(uci, output)))
        return PHYD_FIELD_UCI;
    return PHYD_FIELD_NONE;
}

void pusch_get_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                     struct job_spans *spans)
{
    if (job->pusch.uci.bytes)
        spans->of[JOB_SOFT_OUT] = (struct phyd_span){job->pusch.uci.offset, sizes->soft_bytes};
}

void pusch_set_spans(struct phyd_job *job, const struct job_spans *spans)
{
    job->pusch.uci = spans->of[JOB_SOFT_OUT];
}
