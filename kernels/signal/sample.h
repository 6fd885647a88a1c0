/* Complex samples: the arithmetic and the conversions that both backends share. */
#ifndef KERNELS_SIGNAL_SAMPLE_H
#define KERNELS_SIGNAL_SAMPLE_H

#include <math.h>
#include <stdalign.h>
#include <stddef.h>

#include "proto/signal_layout.h"

struct sample {
    alignas(8) float i;
    float q;
};

struct short_sample {
    alignas(4) int16_t i;
    int16_t q;
};

HOST_DEVICE_INLINE struct sample sample_of(float i, float q)
{
    struct sample sample = {i, q};
    return sample;
}

HOST_DEVICE_INLINE struct sample sample_scaled(struct sample a, float scale)
{
    return sample_of(a.i * scale, a.q * scale);
}

HOST_DEVICE_INLINE struct sample sample_conjugate(struct sample a)
{
    return sample_of(a.i, -a.q);
}

HOST_DEVICE_INLINE struct sample sample_sum(struct sample a, struct sample b)
{
    return sample_of(a.i + b.i, a.q + b.q);
}

HOST_DEVICE_INLINE struct sample sample_difference(struct sample a, struct sample b)
{
    return sample_of(a.i - b.i, a.q - b.q);
}

HOST_DEVICE_INLINE float sample_power(struct sample a)
{
    return a.i * a.i + a.q * a.q;
}

/* exp(i angle) */
HOST_DEVICE_INLINE struct sample sample_turned(float angle)
{
#ifdef __CUDA_ARCH__
    /* It needs no slow path for large angles. */
    struct sample turned;
    sincospif(angle * (float)M_1_PI, &turned.q, &turned.i);
    return turned;
#else
    return sample_of(cosf(angle), sinf(angle));
#endif
}

HOST_DEVICE_INLINE struct sample sample_product(struct sample a, struct sample b)
{
    return sample_of(a.i * b.i - a.q * b.q, a.i * b.q + a.q * b.i);
}

/* sum + a b */
HOST_DEVICE_INLINE struct sample sample_accumulate(struct sample sum, struct sample a,
                                                   struct sample b)
{
    return sample_of(sum.i + a.i * b.i - a.q * b.q, sum.q + a.i * b.q + a.q * b.i);
}

HOST_DEVICE_INLINE struct sample sample_widen(struct short_sample sample)
{
    return sample_of(sample.i, sample.q);
}

/* To the nearest, ties to even. What is not a number becomes 0. */
HOST_DEVICE_INLINE int16_t component_narrow(float value, bool *clipped)
{
    *clipped |= !(value >= INT16_MIN - 0.5F && value < INT16_MAX + 0.5F);
    value = value < INT16_MIN ? INT16_MIN : value;
    value = value > INT16_MAX ? INT16_MAX : value;
    return (int16_t)(isnan(value) ? 0 : rintf(value));
}

/* Counts the sample in `clipped` if either part is out of range. */
HOST_DEVICE_INLINE struct short_sample sample_narrow(struct sample sample, unsigned *clipped)
{
    bool out_of_range = false;
    struct short_sample narrow;
    narrow.i = component_narrow(sample.i, &out_of_range);
    narrow.q = component_narrow(sample.q, &out_of_range);
    *clipped += out_of_range;
    return narrow;
}

HOST_DEVICE_INLINE struct sample sample_load(const void *array, unsigned format, size_t index)
{
    if (format == PHYD_CS16)
        return sample_widen(((const struct short_sample *)array)[index]);
    return ((const struct sample *)array)[index];
}

HOST_DEVICE_INLINE void sample_store(void *array, unsigned format, size_t index,
                                     struct sample sample, unsigned *clipped)
{
    if (format == PHYD_CS16)
        ((struct short_sample *)array)[index] = sample_narrow(sample, clipped);
    else
        ((struct sample *)array)[index] = sample;
}

#endif
