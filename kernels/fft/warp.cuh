/* An inverse transform of 32 n points by one warp, with no barrier, where n has no factors but 2
 * and 3 and is at most 32. Each lane transforms a column in its registers, and then a row. */
#ifndef KERNELS_FFT_WARP_CUH
#define KERNELS_FFT_WARP_CUH

#include "kernels/fft/any_size.cuh"

namespace gpu
{

/* exp(2 pi i n / POINTS) for each n, by its series, since the compiler has no sine. */
template <unsigned POINTS>
struct UnitRoots {
    float i[POINTS] = {}, q[POINTS] = {};

    __host__ __device__ constexpr UnitRoots()
    {
        for (unsigned n = 0; n < POINTS; n++) {
            double parts[4] = {}, term = 1;
            for (unsigned power = 0; power < 40; term *= 2 * M_PI * n / POINTS / ++power)
                parts[power % 4] += term;
            i[n] = float(parts[0] - parts[2]), q[n] = float(parts[1] - parts[3]);
        }
    }
};

/* In one thread's registers, of every STRIDE-th point. */
template <unsigned POINTS, unsigned STRIDE = 1>
__device__ __forceinline__ void inverse_in_thread(const sample *from, sample *to)
{
    constexpr UnitRoots<POINTS> ROOTS;
    if constexpr (POINTS % 2) {
#pragma unroll
        for (unsigned n = 0; n < POINTS; n++) {
            to[n] = from[0];
#pragma unroll
            for (unsigned k = 1; k < POINTS; k++)
                to[n] = sample_accumulate(to[n], from[k * STRIDE],
                                          {ROOTS.i[n * k % POINTS], ROOTS.q[n * k % POINTS]});
        }
    } else {
        constexpr unsigned HALF = POINTS / 2;
        inverse_in_thread<HALF, 2 * STRIDE>(from, to);
        inverse_in_thread<HALF, 2 * STRIDE>(from + STRIDE, to + HALF);
#pragma unroll
        for (unsigned n = 0; n < HALF; n++) {
            const sample even = to[n], odd = to[HALF + n];
            const sample turned = n == 0          ? odd
                                  : 2 * n == HALF ? sample{-odd.q, odd.i}
                                                  : sample_product(odd, {ROOTS.i[n], ROOTS.q[n]});
            to[n] = sample_sum(even, turned);
            to[HALF + n] = sample_difference(even, turned);
        }
    }
}

/* Between the columns and the rows, a row takes one more place, which spreads it over the banks. */
__host__ __device__ constexpr unsigned warp_transform_room(unsigned points)
{
    return points / WARP * (WARP + 1);
}

/* In place and with no scaling. Point n must have been written by lane n % 32. */
template <unsigned POINTS>
__device__ inline void inverse_by_warp(sample *points)
{
    constexpr unsigned ROWS = POINTS / WARP;
    const unsigned lane = threadIdx.x % WARP;
    sample from[WARP], to[WARP];
#pragma unroll
    for (unsigned row = 0; row < ROWS; row++)
        from[row] = points[row * WARP + lane];
    inverse_in_thread<ROWS>(from, to);
    __syncwarp();
    const sample step = phasor(float(lane) / POINTS);
    sample turn = {1, 0};
#pragma unroll
    for (unsigned row = 0; row < ROWS; row++) {
        points[row * (WARP + 1) + lane] = sample_product(to[row], turn);
        /* Afresh now and then, since errors add up. */
        turn = row % 8 == 7 ? phasor(float(lane * (row + 1)) / POINTS) : sample_product(turn, step);
    }
    __syncwarp();
#pragma unroll
    for (unsigned column = 0; column < WARP; column++)
        from[column] = points[lane % ROWS * (WARP + 1) + column];
    inverse_in_thread<WARP>(from, to);
    __syncwarp();
#pragma unroll
    for (unsigned column = 0; column < WARP; column++)
        if (lane < ROWS)
            points[column * ROWS + lane] = to[column];
    __syncwarp();
}

} // namespace gpu

#endif
