/* Uploaded weights, as both backends read them. */
#ifndef KERNELS_BEAMFORM_WEIGHTS_H
#define KERNELS_BEAMFORM_WEIGHTS_H

#include "kernels/signal/sample.h"

struct weights {
    const void *values; /* [antenna][port][group] */
    uint16_t groups, group_subcarriers, skipped_subcarriers;
    uint8_t format;
};

static inline struct weights weights_of(const struct phyd_weights *upload, const void *values)
{
    struct weights weights = {values, upload->groups, upload->group_subcarriers,
                              upload->skipped_subcarriers, upload->format};
    return weights;
}

HOST_DEVICE_INLINE unsigned weights_group(const struct weights *weights, unsigned subcarrier)
{
    if (weights->group_subcarriers == 0)
        return 0;
    return (subcarrier + weights->skipped_subcarriers) / weights->group_subcarriers;
}

/* Where in `values` the weight from one input stream to one output stream is. */
HOST_DEVICE_INLINE unsigned weights_index(const struct weights *weights,
                                          const struct signal_layout *layout, unsigned input,
                                          unsigned output, unsigned group)
{
    unsigned pair =
        layout->combines ? input * layout->outputs + output : output * layout->inputs + input;
    return pair * weights->groups + group;
}

HOST_DEVICE_INLINE float weights_scale(const struct weights *weights)
{
    const float q15 = 1.0F / 32768;
    return weights->format == PHYD_CS16 ? q15 : 1;
}

/* What the job multiplies one input stream by, for one output stream. */
HOST_DEVICE_INLINE struct sample weight_between(const struct weights *weights,
                                                const struct signal_layout *layout, unsigned input,
                                                unsigned output, unsigned group)
{
    struct sample weight = sample_load(weights->values, weights->format,
                                       weights_index(weights, layout, input, output, group));
    weight = sample_scaled(weight, weights_scale(weights));
    return layout->conjugates ? sample_conjugate(weight) : weight;
}

#endif
