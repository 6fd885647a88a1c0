/* The IQ of a PUSCH or PRACH job, whatever its format and strides, as plain floats. */
#ifndef KERNELS_JOB_UPLINK_INPUT_H
#define KERNELS_JOB_UPLINK_INPUT_H

#include "kernels/signal/sample.h"
#include "proto/grid_layout.h"

/* Time samples are one symbol that is a slot and its margins long. */
struct uplink_input {
    struct grid_layout layout;
    unsigned symbols;      /* of an antenna */
    unsigned first, count; /* the samples of a symbol that matter */
};

/* `job` passed phyd_job_sizes(). */
struct uplink_input uplink_input_of(const struct phyd_job *job);

static inline size_t uplink_input_samples(const struct uplink_input *input)
{
    return (size_t)input->layout.antennas * input->symbols * input->count;
}

/* Gives [antenna][symbol][sample]. One that is not finite becomes 0, as the receivers read it. */
void uplink_input_unpack(const struct uplink_input *input, const uint8_t *bytes,
                         struct sample *samples);

#endif
