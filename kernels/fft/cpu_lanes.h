/* A forward transform in each lane of an array of vectors, in place: decimation in time, by radices
 * 4, 2, 3 and 5. All lanes share each twiddle factor, so nothing moves between lanes. */
#ifndef KERNELS_FFT_CPU_LANES_H
#define KERNELS_FFT_CPU_LANES_H

#include "kernels/signal/planes.h"

struct fft_lanes {
    /* The caller's. The length has no prime factor above 5, and each array has that many. */
    uint32_t length;
    struct sample *roots;
    uint32_t *sources; /* which input each place must hold at the start */
};

/* exp(-2 pi i numerator / denominator) */
static inline struct sample fft_root(uint64_t numerator, uint64_t denominator)
{
    double angle = 2 * M_PI * (double)(numerator % denominator) / (double)denominator;
    return sample_of((float)cos(angle), (float)-sin(angle));
}

/* Fills its arrays. */
void fft_lanes_init(const struct fft_lanes *lanes);

/* Leaves the bins in their order. */
void fft_lanes_transform(const struct fft_lanes *lanes, struct vector_sample *values);

#endif
