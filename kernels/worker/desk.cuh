/* A worker's own memory.
 *
 * Its shared memory starts with its desk. The rest is "near", and each kind of order divides it
 * anew. What does not fit the shared memory of every architecture is "far": it follows the near
 * memory where there is room, and is in device memory elsewhere. */
#ifndef KERNELS_WORKER_DESK_CUH
#define KERNELS_WORKER_DESK_CUH

#include <cuda_pipeline_primitives.h>

#include "kernels/worker/order.cuh"

namespace gpu
{

#ifdef __CUDA_ARCH__
constexpr bool SHARED_IS_LARGE = shared_is_large(__CUDA_ARCH__ / 10);
#else
constexpr bool SHARED_IS_LARGE = false;
#endif

/* The decoders leave no register free, so all that outlasts them is here. */
struct Desk {
    Order order;
    uint4 next_order[ORDER_CHUNKS];
    Launch launch;
    uint64_t lease_end_ns;
    /* In a backlog, the next order is drawn and fetched while this one is done. */
    bool has_backlog, has_next;
    uint32_t next_number;
    /* For warps to tell each other. */
    uint4 strengths[WARP];
    uint32_t values[2 * WARP];
};

/* Shared memory is used by constant addresses, which cost no instructions. A variable's address
 * takes several, each time that it is needed. */
constexpr unsigned DESK_ADDRESS = 3072;

__device__ inline Desk &desk()
{
    return *static_cast<Desk *>(__cvta_shared_to_generic(DESK_ADDRESS));
}

/* What one kind of order keeps out of the way of near memory. */
template <class T>
__device__ inline T &beside_desk()
{
    static_assert(DESK_ADDRESS + sizeof(Desk) + sizeof(T) <= NEAR_ADDRESS);
    return *static_cast<T *>(__cvta_shared_to_generic(DESK_ADDRESS + sizeof(Desk)));
}

template <class T = char>
__device__ inline T *near_memory(unsigned offset = 0)
{
    return static_cast<T *>(__cvta_shared_to_generic(NEAR_ADDRESS + offset));
}

/* Of a worker with NEAR_BYTES and FAR_BYTES. */
template <class T, unsigned NEAR_BYTES, unsigned FAR_BYTES>
__device__ inline T *far_memory(unsigned offset = 0)
{
    if (SHARED_IS_LARGE)
        return near_memory<T>(NEAR_BYTES + offset);
    return reinterpret_cast<T *>(desk().launch.far_memory + size_t(blockIdx.x) * FAR_BYTES +
                                 offset);
}

/* Of the order's task at `index`. */
__device__ inline Report *report_of(unsigned index)
{
    const Ring &ring = desk().launch.ring;
    return ring.reports + ring.place(desk().order.first_task + index);
}

/* By the whole worker: asks for an input all at once, in whole lines of the bus. It will be at the
 * returned offset from `to`, which must start a line too, or the bus gets requests for parts of
 * them. */
__device__ inline unsigned begin_staging(char *to, const void *from, unsigned bytes)
{
    const unsigned skipped = reinterpret_cast<uintptr_t>(from) % BUS_LINE_BYTES;
    const char *line = static_cast<const char *>(from) - skipped;
#pragma unroll 1
    for (unsigned at = threadIdx.x * sizeof(uint4); at < skipped + bytes;
         at += blockDim.x * sizeof(uint4))
        if (at + sizeof(uint4) > skipped)
            __pipeline_memcpy_async(to + at, line + at, sizeof(uint4));
    __pipeline_commit();
    return skipped;
}

/* Of all but the last so many things that were asked for. */
template <unsigned LATER = 0>
__device__ inline void await_staging()
{
    __pipeline_wait_prior(LATER);
    __syncthreads();
}

} // namespace gpu

#endif
