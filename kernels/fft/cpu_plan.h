/* A discrete Fourier transform of any size on the CPU. */
#ifndef KERNELS_FFT_CPU_PLAN_H
#define KERNELS_FFT_CPU_PLAN_H

#include "kernels/signal/planes.h"

enum {
    FFT_MOST_SMOOTH_POINTS = 2 * PHYD_MAX_FFT_POINTS,
    /* A transform fills at least a quarter of each vector. */
    FFT_MOST_VECTORS = 4 * PHYD_MAX_FFT_POINTS / VECTOR_SAMPLES,
};

/* One thread's. */
struct fft_memory {
    struct vector_sample vectors[FFT_MOST_VECTORS];
    float chirped[2][FFT_MOST_SMOOTH_POINTS + VECTOR_SAMPLES];
};

/* Any number of threads may use a plan at once. */
struct fft_plan;

/* With 0, enough for any size. */
size_t fft_plan_bytes(uint32_t points);

/* `plan` is that many bytes, aligned as a vector. */
void fft_plan_init(struct fft_plan *plan, uint32_t points, struct fft_memory *memory);

/* In place, with no scaling. */
void fft_transform(const struct fft_plan *plan, bool inverse, struct planes samples,
                   struct fft_memory *memory);

#endif
