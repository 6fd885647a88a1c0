/* The deep pass's check rule, on a vector of checks. arithmetic_deep.h defines it. */
#ifndef KERNELS_LDPC_CPU_BOX_PLUS_H
#define KERNELS_LDPC_CPU_BOX_PLUS_H

#include <stdbool.h>

#include "kernels/cpu/vector.h"
#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/base_graph.h"
#include "kernels/ldpc/cpu/names.h"

static inline vector_i16 log_cosh(vector_i16 x)
{
    vector_i16 magnitude = vector_abs(x);
    return (magnitude + vector_max(magnitude, vector_of(LDPC_DEEP_KNEE))) >> 2;
}

static inline vector_i16 box_plus(vector_i16 a, vector_i16 b)
{
    return log_cosh(a + b) - log_cosh(a - b);
}

static inline vector_i16 box_plus_clamp(vector_i16 input)
{
    return vector_max(vector_min(input, vector_of(LDPC_DEEP_LIMIT)), vector_of(-LDPC_DEEP_LIMIT));
}

/* Gives each of `count` (at least 3) edges the fold of the others' inputs. `count` must be a
 * constant: the loops then unroll, and what would be a fold with the identity is left out. */
static ALWAYS_INLINE void box_plus_others(const vector_i16 *inputs, vector_i16 *outputs,
                                          size_t count)
{
    vector_i16 before[LDPC_MAX_DEGREE + 1];
    vector_i16 totals[LDPC_DEEP_LANES];
#pragma GCC unroll 32
    for (size_t i = 0; i < count; i++) {
        size_t lane = i % LDPC_DEEP_LANES;
        if (i >= LDPC_DEEP_LANES)
            before[i] = totals[lane];
        totals[lane] = i >= LDPC_DEEP_LANES ? box_plus(before[i], inputs[i]) : inputs[i];
    }

    vector_i16 low = box_plus(totals[0], totals[1]);
    vector_i16 high = count > 3 ? box_plus(totals[2], totals[3]) : totals[2];
    vector_i16 others[LDPC_DEEP_LANES] = {box_plus(totals[1], high), box_plus(totals[0], high),
                                          count > 3 ? box_plus(totals[3], low) : low,
                                          box_plus(totals[2], low)};

    vector_i16 after[LDPC_DEEP_LANES];
#pragma GCC unroll 32
    for (size_t left = count; left > 0; left--) {
        size_t i = left - 1;
        size_t lane = i % LDPC_DEEP_LANES;
        bool has_before = i >= LDPC_DEEP_LANES;
        if (i + LDPC_DEEP_LANES >= count) {
            outputs[i] = has_before ? box_plus(before[i], others[lane]) : others[lane];
            after[lane] = inputs[i];
        } else {
            vector_i16 own_lane = has_before ? box_plus(before[i], after[lane]) : after[lane];
            outputs[i] = box_plus(own_lane, others[lane]);
            after[lane] = box_plus(after[lane], inputs[i]);
        }
    }
}

#endif
