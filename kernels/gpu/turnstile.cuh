/* Lets only so many thread blocks at a time use the bus, in the order of their arrival. More would
 * not make it faster, and whatever they have queued for it is ahead of every launch, and of every
 * other kernel's reads and writes. A block waits only for blocks that are running. */
#ifndef KERNELS_GPU_TURNSTILE_CUH
#define KERNELS_GPU_TURNSTILE_CUH

/* By a whole block: counts it, once its writes are on their way. */
__device__ inline void announce(unsigned *counter)
{
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(counter, 1);
    }
}

/* In device memory, and zero at first. A whole block enters, and leaves, with a weight. */
struct turnstile {
    unsigned arrived, left;

    __device__ void enter(unsigned most_inside, unsigned weight = 1)
    {
        if (threadIdx.x == 0) {
            unsigned ahead = atomicAdd(&arrived, weight);
            const volatile unsigned *gone = &left;
            while (static_cast<int>(ahead - *gone) >= static_cast<int>(most_inside))
                continue;
        }
        __syncthreads();
    }

    /* After writing, with a weight of 1. */
    __device__ void leave()
    {
        announce(&left);
    }

    /* After reading, and a barrier. */
    __device__ void leave_with(unsigned weight)
    {
        if (threadIdx.x == 0)
            atomicAdd(&left, weight);
    }
};

#endif
