#include "proto/signal_check.h"

#include <stddef.h>

#include "proto/kinds.h"
#include "proto/signal_layout.h"
#include "proto/span.h"

static bool is_zero_from(const struct phyd_job *job, size_t offset)
{
    uint8_t any = 0;
    for (; offset < sizeof job->parameters; offset++)
        any |= job->parameters[offset];
    return any == 0;
}

static bool reserved_is_zero(const struct phyd_job *job)
{
    switch (job->kind) {
    case PHYD_FFT:
        return !job->fft.reserved_byte && is_zero_from(job, offsetof(struct phyd_fft, reserved));
    case PHYD_BEAMFORM:
        return is_zero_from(job, offsetof(struct phyd_beamform, reserved));
    case PHYD_WEIGHTS_UPLOAD:
        return !job->weights.reserved_byte &&
               is_zero_from(job, offsetof(struct phyd_weights, reserved));
    case PHYD_WEIGHTS_RELEASE:
        return is_zero_from(job, sizeof job->weights.id);
    default:
        return !job->ofdm.reserved_byte && is_zero_from(job, offsetof(struct phyd_ofdm, reserved));
    }
}

enum phyd_field signal_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes)
{
    struct signal_layout layout;
    enum phyd_field field =
        reserved_is_zero(job) ? signal_layout_of(job, &layout) : PHYD_FIELD_RESERVED;
    if (field)
        return field;
    *sizes = (struct phyd_sizes){.input_bytes = (uint64_t)layout.inputs * layout.input_samples *
                                                sample_bytes(layout.input_format),
                                 .output_bytes = (uint64_t)layout.outputs * layout.output_samples *
                                                 sample_bytes(layout.output_format)};
    return PHYD_FIELD_NONE;
}

static enum phyd_field check_upload(const struct phyd_weights *weights)
{
    if (weights->format > PHYD_CF32)
        return PHYD_FIELD_SAMPLE_FORMAT;
    if (weights->ports < 1 || weights->ports > PHYD_MAX_PORTS)
        return PHYD_FIELD_PORTS;
    if (weights->antennas < 1 || weights->antennas > PHYD_MAX_ANTENNAS)
        return PHYD_FIELD_ANTENNAS;
    bool wideband = weights->group_subcarriers == 0;
    if (weights->groups < 1 || weights->groups > (wideband ? 1 : PHYD_MAX_SUBCARRIERS) ||
        weights->skipped_subcarriers >= (wideband ? 1 : weights->group_subcarriers))
        return PHYD_FIELD_GROUPS;
    return PHYD_FIELD_NONE;
}

enum phyd_field weights_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes)
{
    if (!reserved_is_zero(job))
        return PHYD_FIELD_RESERVED;
    enum phyd_field field =
        job->kind == PHYD_WEIGHTS_UPLOAD ? check_upload(&job->weights) : PHYD_FIELD_NONE;
    if (!field)
        *sizes = (struct phyd_sizes){.input_bytes = signal_weights_bytes(&job->weights)};
    return field;
}

static bool span_suits(struct phyd_span span, uint64_t bytes, unsigned format, uint64_t arena_bytes)
{
    if (bytes == 0)
        return span_is_unset(span);
    return span_holds(span, bytes, arena_bytes) && span.offset % sample_bytes(format) == 0;
}

enum phyd_field signal_check_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                                   uint64_t arena_bytes)
{
    struct signal_layout layout = {.input_format = job->weights.format};
    if (job_family_of(job) == FAMILY_SIGNAL)
        signal_layout_of(job, &layout);
    if (!span_suits(job->input, sizes->input_bytes, layout.input_format, arena_bytes))
        return PHYD_FIELD_INPUT;
    if (!span_suits(job->output, sizes->output_bytes, layout.output_format, arena_bytes) ||
        spans_overlap(span_head(job->input, sizes->input_bytes),
                      span_head(job->output, sizes->output_bytes)))
        return PHYD_FIELD_OUTPUT;
    return PHYD_FIELD_NONE;
}
