/* Transforms of any size by one worker of a gang: Stockham passes between two arrays. Factors of 4
 * have butterflies, and each other prime is summed directly. */
#ifndef KERNELS_FFT_ANY_SIZE_CUH
#define KERNELS_FFT_ANY_SIZE_CUH

#include "kernels/signal/sample.h"
#include "kernels/worker/gang.cuh"

namespace gpu
{

/* exp(2 pi i turns), to within 1e-6. */
__device__ inline sample phasor(float turns)
{
    sample value;
    __sincosf(2 * float(M_PI) * (turns - rintf(turns)), &value.q, &value.i);
    return value;
}

/* Each joins transforms of `length` points. `sign` is that of the exponent. */

__device__ inline void join_four(const sample *from, sample *to, unsigned points, unsigned count,
                                 unsigned length, float sign)
{
    const Divisor quarter = points / 4;
    const float step = sign / float(4 * length);
    for_each(count * quarter.value, [&](unsigned n) {
        const unsigned j = n % quarter, k = j & (length - 1), start = 4 * (n - j);
        const sample *in = from + start + j;
        const sample once = phasor(step * float(k)), twice = sample_product(once, once);
        const sample a = in[0], b = sample_product(in[quarter.value], once),
                     c = sample_product(in[2 * quarter.value], twice),
                     d = sample_product(in[3 * quarter.value], sample_product(once, twice));
        const sample turned = {sign * (d.q - b.q), sign * (b.i - d.i)};
        sample *out = to + start + 4 * (j - k) + k;
        out[0] = sample_sum(sample_sum(a, c), sample_sum(b, d));
        out[length] = sample_sum(sample_difference(a, c), turned);
        out[2 * length] = sample_difference(sample_sum(a, c), sample_sum(b, d));
        out[3 * length] = sample_difference(sample_difference(a, c), turned);
    });
}

__device__ inline void join_any(const sample *from, sample *to, unsigned points, unsigned count,
                                unsigned length, unsigned radix, float sign)
{
    const Divisor whole = points, part = length, joined = length * radix;
    const unsigned stride = points / radix;
    const float step = sign / float(joined.value);
    for_each(count * points, [&](unsigned n) {
        const unsigned at = n % whole, bin = at % joined;
        const sample *in = from + (n - at) + at / joined * length + bin % part;
        sample sum = in[0];
#pragma unroll 1
        for (unsigned t = 1; t < radix; t++)
            sum = sample_accumulate(sum, in[t * stride], phasor(step * float(t * bin % joined)));
        to[n] = sum;
    });
}

/* Of `count` rows side by side, with no scaling. It starts and ends with a barrier, and spoils both
 * arrays. Returns the one that has the result. */
static __device__ __noinline__ sample *transform_rows(sample *rows, sample *spare, unsigned points,
                                                      unsigned count, bool inverse)
{
    const float sign = inverse ? 1 : -1;
    __syncthreads();
    for (unsigned length = 1, radix = 4; length < points; length *= radix) {
        while (points / length % radix)
            radix = radix == 4 ? 2 : radix + 1 + radix % 2;
        if (radix == 4)
            join_four(rows, spare, points, count, length, sign);
        else
            join_any(rows, spare, points, count, length, radix, sign);
        __syncthreads();
        sample *joined = spare;
        spare = rows;
        rows = joined;
    }
    return rows;
}

} // namespace gpu

#endif
