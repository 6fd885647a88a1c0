#include "kernels/gpu/copy.cuh"
#include "kernels/gpu/gather.h"
#include "kernels/gpu/load.cuh"
#include "kernels/gpu/turnstile.cuh"

namespace
{

/* That makes at most 192 KiB in flight. 128 would fill PCIe 5 x16, but not in the short round that
 * ends each piece. */
constexpr unsigned BLOCKS = 8, THREADS = 512, THREAD_WORDS = 3;

__global__ void __launch_bounds__(THREADS)
    copy_pieces(const __grid_constant__ gather gather, turnstile *turnstile)
{
    turnstile->enter(BLOCKS);
    for (unsigned index = 0; index < gather.count; index++) {
        const gather::gather_piece &piece = gather.pieces[index];
        copy_words<uint4, THREADS, THREAD_WORDS, BLOCKS>(gather.destination + piece.offset,
                                                         piece.from, piece.bytes, blockIdx.x);
    }
    turnstile->leave();
}

} // namespace

cudaError_t gather_open(turnstile **shared)
{
    cudaError_t error = load_kernels(copy_pieces);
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
