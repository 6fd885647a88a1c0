#include "proto/prach_check.h"

#include <string.h>

#include "proto/span.h"

enum {
    MAX_NUMEROLOGY = 3,
    BASE_SCS_HZ = 15000,
};

#define LEAST_FALSE_ALARMS 1e-9F
#define MOST_FALSE_ALARMS 0.1F

static bool has_spacing(const struct nr_prach_format *format, uint32_t scs_hz)
{
    if (format->scs_hz)
        return scs_hz == format->scs_hz;
    for (unsigned numerology = 0; numerology <= MAX_NUMEROLOGY; numerology++)
        if (scs_hz == (uint32_t)BASE_SCS_HZ << numerology)
            return true;
    return false;
}

enum phyd_field prach_layout_of(const struct phyd_prach *prach, struct grid_layout *input)
{
    static const uint8_t zeros[sizeof prach->reserved];
    if (memcmp(prach->reserved, zeros, sizeof zeros) != 0)
        return PHYD_FIELD_RESERVED;
    if (prach->format >= NR_PRACH_FORMATS)
        return PHYD_FIELD_PRACH_FORMAT;
    const struct nr_prach_format *format = &nr_prach_formats[prach->format];
    if (!has_spacing(format, prach->scs_hz))
        return PHYD_FIELD_PRACH_SCS;
    if (prach->root_sequence_index >= format->length - 1)
        return PHYD_FIELD_ROOT_SEQUENCE_INDEX;
    if (nr_prach_shift_step(prach->scs_hz, prach->restricted_set, 0) < 0)
        return PHYD_FIELD_RESTRICTED_SET;
    if (nr_prach_shift_step(prach->scs_hz, prach->restricted_set, prach->zero_correlation_zone) < 0)
        return PHYD_FIELD_ZERO_CORRELATION_ZONE;
    if (prach->numerology > MAX_NUMEROLOGY)
        return PHYD_FIELD_NUMEROLOGY;
    if (prach->false_alarms != 0 &&
        !(prach->false_alarms >= LEAST_FALSE_ALARMS && prach->false_alarms <= MOST_FALSE_ALARMS))
        return PHYD_FIELD_FALSE_ALARMS;
    if (prach->grid.antennas < 1 || prach->grid.antennas > PHYD_MAX_UPLINK_ANTENNAS)
        return PHYD_FIELD_GRID_ANTENNAS;
    if (prach->grid.points)
        return PHYD_FIELD_GRID_POINTS;
    return grid_layout_of(&prach->grid, format->symbols, prach->first_subcarrier + format->length,
                          input);
}

enum phyd_field prach_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes)
{
    struct grid_layout input;
    enum phyd_field field = prach_layout_of(&job->prach, &input);
    if (field)
        return field;
    *sizes =
        (struct phyd_sizes){.input_bytes = input.bytes,
                            .output_bytes = PHYD_PRACH_PREAMBLES * sizeof(struct phyd_preamble)};
    return PHYD_FIELD_NONE;
}

enum phyd_field prach_check_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                                  uint64_t arena_bytes)
{
    if (!span_holds(job->input, sizes->input_bytes, arena_bytes) ||
        job->input.offset % grid_unit_bytes(job->prach.grid.format) != 0)
        return PHYD_FIELD_INPUT;
    if (!span_holds(job->output, sizes->output_bytes, arena_bytes) ||
        spans_overlap(span_head(job->output, sizes->output_bytes),
                      span_head(job->input, sizes->input_bytes)))
        return PHYD_FIELD_OUTPUT;
    return PHYD_FIELD_NONE;
}
