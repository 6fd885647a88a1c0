/* Samples as the CPU computes on them: I apart from Q, so that a vector holds one or the other. */
#ifndef KERNELS_SIGNAL_PLANES_H
#define KERNELS_SIGNAL_PLANES_H

#include "kernels/signal/lanes.h"
#include "kernels/signal/names.h"
#include "proto/grid_layout.h"

enum {
    VECTOR_SAMPLES = VECTOR_BYTES / sizeof(float)
};

/* Each has room for a vector past its last sample, which may be read and overwritten. */
struct planes {
    float *i, *q;
};

static inline struct planes planes_from(struct planes planes, size_t first)
{
    return (struct planes){planes.i + first, planes.q + first};
}

static inline struct vector_sample planes_load(struct planes planes, size_t first)
{
    return (struct vector_sample){vector_load_f32(planes.i + first),
                                  vector_load_f32(planes.q + first)};
}

static inline void planes_store(struct planes planes, size_t first, struct vector_sample value)
{
    vector_store_f32(planes.i + first, value.i);
    vector_store_f32(planes.q + first, value.q);
}

static inline void planes_copy(struct planes to, struct planes from, size_t count)
{
    memcpy(to.i, from.i, count * sizeof *to.i);
    memcpy(to.q, from.q, count * sizeof *to.q);
}

static inline void planes_clear(struct planes planes, size_t count)
{
    memset(planes.i, 0, count * sizeof *planes.i);
    memset(planes.q, 0, count * sizeof *planes.q);
}

/* Zero where a sample is larger, or is not a number. */
static inline struct vector_sample vector_within(struct vector_sample a, float limit)
{
    vector_i32 is_within = vector_abs_f32(a.i) + vector_abs_f32(a.q) < limit;
    return (struct vector_sample){(vector_f32)((vector_i32)a.i & is_within),
                                  (vector_f32)((vector_i32)a.q & is_within)};
}

static inline struct sample sample_total(struct vector_sample a)
{
    return sample_of(vector_total(a.i), vector_total(a.q));
}

/* A receiver's input: so many subcarriers of one symbol, and then zeros to the end of a vector. A
 * sample that is infinite or not a number reads as zero. */
void planes_read_grid(struct planes to, const uint8_t *samples, const struct grid_layout *grid,
                      unsigned antenna, unsigned symbol, unsigned first, unsigned count);

/* These two touch exactly `count` samples of each side. `format` is the array's. */
void planes_read(struct planes to, const void *array, unsigned format, size_t first, size_t count);

/* Writes the samples times `factor`, and returns how many were clipped. */
unsigned planes_write(struct planes from, struct sample factor, void *array, unsigned format,
                      size_t first, size_t count);

#endif
