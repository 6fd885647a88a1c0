/* A transform of 4096 points by one block of 256 threads, for kernels that do more than transform.
 *
 * Thread t holds points t, t + 256, t + 512 and so on, before and after. There are three Stockham
 * passes of radix 16, with an exchange through shared memory between each and the next. */
#ifndef KERNELS_FFT_BLOCK_CUH
#define KERNELS_FFT_BLOCK_CUH

constexpr unsigned THREAD_POINTS = 16;
constexpr unsigned BLOCK_FFT_THREADS = THREAD_POINTS * THREAD_POINTS;
constexpr unsigned BLOCK_FFT_POINTS = BLOCK_FFT_THREADS * THREAD_POINTS;

template <class Real>
struct alignas(2 * sizeof(Real)) complex_of {
    Real re, im;

    __device__ complex_of operator+(complex_of other) const
    {
        return {re + other.re, im + other.im};
    }
    __device__ complex_of operator-(complex_of other) const
    {
        return {re - other.re, im - other.im};
    }
    __device__ complex_of operator*(complex_of other) const
    {
        return {re * other.re - im * other.im, re * other.im + im * other.re};
    }
};

template <class Real>
using thread_points = complex_of<Real>[THREAD_POINTS];

/* A word holds a single-precision point, or half of a double-precision one. Every 17th is unused,
 * which spreads each pass over the banks. */
union alignas(16) fft_exchange {
    complex_of<float> points[BLOCK_FFT_POINTS + BLOCK_FFT_THREADS];
    double halves[BLOCK_FFT_POINTS + BLOCK_FFT_THREADS];
};

__device__ inline unsigned point_of_thread(unsigned index)
{
    return threadIdx.x + index * BLOCK_FFT_THREADS;
}

namespace block_fft_stages
{

/* exp(-2 pi i turns) */
__device__ inline complex_of<float> root(float turns)
{
    complex_of<float> root;
    sincospif(-2 * turns, &root.im, &root.re);
    return root;
}

__device__ inline complex_of<double> root(double turns)
{
    complex_of<double> root;
    sincospi(-2 * turns, &root.im, &root.re);
    return root;
}

template <class Real>
__device__ void transform_4(complex_of<Real> &a, complex_of<Real> &b, complex_of<Real> &c,
                            complex_of<Real> &d)
{
    complex_of<Real> even_sum = a + c, even_difference = a - c, odd_sum = b + d;
    complex_of<Real> turned = {b.im - d.im, d.re - b.re}; /* -i (b - d) */
    a = even_sum + odd_sum;
    b = even_difference + turned;
    c = even_sum - odd_sum;
    d = even_difference - turned;
}

/* As a square of 4 by 4: its columns, a rotation, and its rows. */
template <class Real>
__device__ void transform_16(thread_points<Real> &x)
{
    constexpr Real C = 0.92387953251128675613, S = 0.38268343236508977173;
    constexpr Real H = 0.70710678118654752440;
    constexpr complex_of<Real> sixteenths[] = {{1, 0},   {C, -S},  {H, -H},  {S, -C}, {0, -1},
                                               {-S, -C}, {-H, -H}, {-C, -S}, {-1, 0}, {-C, S}};
    thread_points<Real> y;
#pragma unroll
    for (unsigned column = 0; column < 4; column++) {
        transform_4(x[column], x[4 + column], x[8 + column], x[12 + column]);
#pragma unroll
        for (unsigned row = 0; row < 4; row++) {
            complex_of<Real> point = x[4 * row + column];
            y[4 * column + row] = row && column ? point * sixteenths[row * column] : point;
        }
    }
#pragma unroll
    for (unsigned row = 0; row < 4; row++)
        transform_4(y[row], y[4 + row], y[8 + row], y[12 + row]);
#pragma unroll
    for (unsigned i = 0; i < THREAD_POINTS; i++)
        x[i] = y[i];
}

/* Turns point i by i times `turns`. Each factor is a short product, which keeps it accurate. */
template <class Real>
__device__ void twiddle(thread_points<Real> &x, Real turns)
{
    complex_of<Real> one = root(turns), four = root(4 * turns);
    const complex_of<Real> ones[] = {one, one * one, one * one * one};
    const complex_of<Real> fours[] = {four, four * four, four * four * four};
#pragma unroll
    for (unsigned i = 1; i < THREAD_POINTS; i++) {
        if (i % 4)
            x[i] = x[i] * ones[i % 4 - 1];
        if (i / 4)
            x[i] = x[i] * fours[i / 4 - 1];
    }
}

/* After a pass that joined transforms of `Length` points. word(i) is this thread's i-th. */
template <unsigned Length, class Word, class Access>
__device__ void exchange_words(Word *shared, Access word)
{
    auto padded = [](unsigned at) { return at + at / THREAD_POINTS; };
    unsigned first = threadIdx.x / Length * Length * THREAD_POINTS + threadIdx.x % Length;
#pragma unroll
    for (unsigned i = 0; i < THREAD_POINTS; i++)
        shared[padded(first + i * Length)] = word(i);
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < THREAD_POINTS; i++)
        word(i) = shared[padded(point_of_thread(i))];
    __syncthreads();
}

template <unsigned Length>
__device__ void exchange(thread_points<float> &x, fft_exchange &shared)
{
    exchange_words<Length>(shared.points, [&](unsigned i) -> complex_of<float> & { return x[i]; });
}

template <unsigned Length>
__device__ void exchange(thread_points<double> &x, fft_exchange &shared)
{
    exchange_words<Length>(shared.halves, [&](unsigned i) -> double & { return x[i].re; });
    exchange_words<Length>(shared.halves, [&](unsigned i) -> double & { return x[i].im; });
}

template <class Real>
__device__ void conjugate(thread_points<Real> &x)
{
#pragma unroll
    for (complex_of<Real> &point : x)
        point.im = -point.im;
}

} // namespace block_fft_stages

/* With no scaling. No thread may be using `shared` at the call, and none is on return. */
template <class Real>
__device__ void block_fft(thread_points<Real> &x, fft_exchange &shared)
{
    using namespace block_fft_stages;
    transform_16(x);
    exchange<1>(x, shared);
    twiddle(x, static_cast<Real>(threadIdx.x % THREAD_POINTS) / BLOCK_FFT_THREADS);
    transform_16(x);
    exchange<THREAD_POINTS>(x, shared);
    twiddle(x, static_cast<Real>(threadIdx.x) / BLOCK_FFT_POINTS);
    transform_16(x);
}

template <class Real>
__device__ void block_inverse_fft(thread_points<Real> &x, fft_exchange &shared)
{
    block_fft_stages::conjugate(x);
    block_fft(x, shared);
    block_fft_stages::conjugate(x);
}

#endif
