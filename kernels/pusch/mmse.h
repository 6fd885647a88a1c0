/* The equaliser's arithmetic on one subcarrier a lane. With the channel H, it inverts I + H* H. */
#ifndef KERNELS_PUSCH_MMSE_H
#define KERNELS_PUSCH_MMSE_H

#include "kernels/signal/lanes.h"
#include "proto/ldpc_layout.h"

/* Of a layer's gain and error. */
#define LEAST_SHARE 1e-6F
/* No symbol is this large, so the sample was not the UE's. */
#define LARGEST_SYMBOL 1e3F

typedef struct vector_sample layer_matrix[NR_MAX_LAYERS][NR_MAX_LAYERS];

LANE_INLINE struct vector_sample entry(layer_matrix upper, unsigned row, unsigned column)
{
    return row <= column ? upper[row][column] : vector_conjugate(upper[column][row]);
}

/* Sweeping a Hermitian matrix on every pivot leaves its inverse, negated. No pivot is below 1. */
LANE_INLINE void sweep(layer_matrix upper, unsigned pivot, unsigned layers)
{
    vector_f32 inverse = 1 / vector_max_f32(upper[pivot][pivot].i, vector_of_f32(1));
    struct vector_sample column[NR_MAX_LAYERS], scaled[NR_MAX_LAYERS];
    LANE_UNROLL
    for (unsigned i = 0; i < layers; i++) {
        column[i] = entry(upper, i, pivot);
        scaled[i] = vector_pair(column[i].i * inverse, column[i].q * inverse);
    }
    LANE_UNROLL
    for (unsigned i = 0; i < layers; i++) {
        LANE_UNROLL
        for (unsigned j = i; j < layers; j++) {
            if (i != pivot && j != pivot)
                vector_accumulate(&upper[i][j], scaled[i], vector_pair(-column[j].i, column[j].q));
            else
                upper[i][j] = j == pivot ? scaled[i] : vector_conjugate(scaled[j]);
        }
        upper[i][i].q = vector_of_f32(0);
    }
    upper[pivot][pivot].i = -inverse;
}

LANE_INLINE void gram_begin(layer_matrix upper, unsigned layers)
{
    LANE_UNROLL
    for (unsigned i = 0; i < layers; i++) {
        LANE_UNROLL
        for (unsigned j = i; j < layers; j++)
            upper[i][j] = vector_sample_of(sample_of(i == j, 0));
    }
}

/* Adds one antenna, with its channel from each layer. */
LANE_INLINE void gram_add(layer_matrix upper, const struct vector_sample *channel, unsigned layers)
{
    LANE_UNROLL
    for (unsigned i = 0; i < layers; i++) {
        LANE_UNROLL
        for (unsigned j = i; j < layers; j++)
            vector_accumulate(&upper[i][j], vector_conjugate(channel[i]), channel[j]);
    }
}

/* Leaves the inverse negated. */
LANE_INLINE void gram_invert(layer_matrix upper, unsigned layers)
{
    LANE_UNROLL
    for (unsigned pivot = 0; pivot < layers; pivot++)
        sweep(upper, pivot, layers);
}

struct layer_quality {
    vector_f32 error, sinr;
    vector_f32 unbias; /* for the layer's row of that matrix */
};

/* With transform precoding the bias stays, as it is the whole symbol's. */
LANE_INLINE struct layer_quality quality_of(layer_matrix upper, unsigned layer, bool is_precoded)
{
    vector_f32 error = vector_max_f32(-upper[layer][layer].i, vector_of_f32(LEAST_SHARE));
    vector_f32 gain = vector_max_f32(1 - error, vector_of_f32(LEAST_SHARE));
    struct layer_quality quality = {error, gain / error,
                                    is_precoded ? vector_of_f32(-1) : -1 / gain};
    return quality;
}

/* TS 38.211 6.3.1.4, backwards, spreads the subcarriers' errors evenly over the symbols. */
HOST_DEVICE_INLINE float precoded_gain(float mean_error)
{
    return fmaxf(1 - mean_error, LEAST_SHARE);
}

#endif
