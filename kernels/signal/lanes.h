/* Arithmetic on samples, lane by lane. On the CPU a vector holds the lanes. On a GPU each thread is
 * one, so what is written on these serves both. */
#ifndef KERNELS_SIGNAL_LANES_H
#define KERNELS_SIGNAL_LANES_H

#include "kernels/signal/sample.h"

#ifdef __CUDACC__
#include "kernels/gpu/lane.cuh"
#else
#include "kernels/cpu/vector.h"
#endif

struct vector_sample {
    vector_f32 i, q;
};

LANE_INLINE struct vector_sample vector_pair(vector_f32 i, vector_f32 q)
{
    struct vector_sample pair = {i, q};
    return pair;
}

LANE_INLINE struct vector_sample vector_sum(struct vector_sample a, struct vector_sample b)
{
    return vector_pair(a.i + b.i, a.q + b.q);
}

LANE_INLINE struct vector_sample vector_difference(struct vector_sample a, struct vector_sample b)
{
    return vector_pair(a.i - b.i, a.q - b.q);
}

LANE_INLINE struct vector_sample vector_add_scaled(struct vector_sample sum, struct vector_sample a,
                                                   float scale)
{
    return vector_pair(sum.i + a.i * scale, sum.q + a.q * scale);
}

LANE_INLINE struct vector_sample vector_product(struct vector_sample a, struct vector_sample b)
{
    return vector_pair(a.i * b.i - a.q * b.q, a.i * b.q + a.q * b.i);
}

LANE_INLINE struct vector_sample vector_times(struct vector_sample a, struct sample b)
{
    return vector_pair(a.i * b.i - a.q * b.q, a.i * b.q + a.q * b.i);
}

LANE_INLINE struct vector_sample vector_sample_of(struct sample value)
{
    return vector_pair(vector_of_f32(value.i), vector_of_f32(value.q));
}

LANE_INLINE struct vector_sample vector_scaled(struct vector_sample a, float scale)
{
    return vector_pair(a.i * scale, a.q * scale);
}

LANE_INLINE struct vector_sample vector_conjugate(struct vector_sample a)
{
    return vector_pair(a.i, -a.q);
}

LANE_INLINE vector_f32 vector_power(struct vector_sample a)
{
    return a.i * a.i + a.q * a.q;
}

/* Adds a b. */
LANE_INLINE void vector_accumulate(struct vector_sample *sum, struct vector_sample a,
                                   struct vector_sample b)
{
    sum->i = sum->i + a.i * b.i - a.q * b.q;
    sum->q = sum->q + a.i * b.q + a.q * b.i;
}

#endif
