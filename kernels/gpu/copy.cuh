#ifndef KERNELS_GPU_COPY_CUH
#define KERNELS_GPU_COPY_CUH

/* By a block of `Threads`. Each thread has `AtOnce` reads on the bus at a time. */
template <class Word, unsigned Threads, unsigned AtOnce>
__device__ void copy_words(void *to, const void *from, unsigned bytes)
{
    unsigned count = bytes / sizeof(Word);
    for (unsigned first = threadIdx.x; first < count; first += AtOnce * Threads) {
        Word words[AtOnce] = {};
#pragma unroll
        for (unsigned i = 0; i < AtOnce; i++)
            if (first + i * Threads < count)
                words[i] = static_cast<const Word *>(from)[first + i * Threads];
#pragma unroll
        for (unsigned i = 0; i < AtOnce; i++)
            if (first + i * Threads < count)
                static_cast<Word *>(to)[first + i * Threads] = words[i];
    }
}

#endif
