#include "kernels/bus/gather.h"
#include "kernels/bus/turnstile.cuh"

namespace
{

/* That makes 128 KiB in flight, which just fills PCIe 5 x16. */
constexpr unsigned BLOCKS = 8, THREADS = 512, THREAD_WORDS = 2;

__global__ void __launch_bounds__(THREADS)
    copy_pieces(const __grid_constant__ gather gather, turnstile *turnstile)
{
    turnstile->enter(BLOCKS);
    for (unsigned index = 0; index < gather.count; index++) {
        const gather::gather_piece &piece = gather.pieces[index];
        auto *from = reinterpret_cast<const uint4 *>(piece.from);
        auto *to = reinterpret_cast<uint4 *>(gather.destination + piece.offset);
        unsigned count = piece.bytes / sizeof(uint4);
        for (unsigned first = blockIdx.x * THREAD_WORDS * THREADS + threadIdx.x; first < count;
             first += BLOCKS * THREAD_WORDS * THREADS) {
            uint4 words[THREAD_WORDS] = {};
#pragma unroll
            for (unsigned i = 0; i < THREAD_WORDS; i++)
                if (first + i * THREADS < count)
                    words[i] = from[first + i * THREADS];
#pragma unroll
            for (unsigned i = 0; i < THREAD_WORDS; i++)
                if (first + i * THREADS < count)
                    to[first + i * THREADS] = words[i];
        }
    }
    turnstile->leave();
}

} // namespace

cudaError_t gather_open(turnstile **shared)
{
    cudaFuncAttributes attributes;
    cudaError_t error = cudaFuncGetAttributes(&attributes, copy_pieces);
    if (!error)
        error = cudaMalloc(shared, sizeof **shared);
    if (!error)
        error = cudaMemset(*shared, 0, sizeof **shared);
    return error ? error : cudaDeviceSynchronize();
}

cudaError_t gather_launch(const gather *gather, turnstile *turnstile, cudaStream_t stream)
{
    copy_pieces<<<BLOCKS, THREADS, 0, stream>>>(*gather, turnstile);
    return cudaGetLastError();
}
