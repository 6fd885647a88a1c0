/* A slice as its kernels see it, and each family's stages. */
#ifndef KERNELS_SIGNAL_SLICE_CUH
#define KERNELS_SIGNAL_SLICE_CUH

#include "kernels/gpu/load.cuh"
#include "kernels/gpu/turnstile.cuh"
#include "kernels/signal/cuda.h"

constexpr uint64_t REPORTED = uint64_t{1} << 63;

struct tally {
    unsigned clipped, blocks;
    /* How the blocks of a fused launch share out its work. */
    unsigned chores_drawn, fetched[NR_SLOT_SYMBOLS];
    turnstile writers;
};

struct reporter {
    tally *device;           /* zero between slices */
    volatile uint64_t *host; /* REPORTED, and the clipped samples */

    /* The last act of every thread of a slice's last kernel. */
    __device__ void finish(unsigned clipped) const
    {
        if (clipped)
            atomicAdd(&device->clipped, clipped);
        __syncthreads();
        if (threadIdx.x != 0)
            return;
        /* After the barrier, this orders the whole block's output before its count. Fences are
         * cumulative, so the last block's orders all of it before the report, for the host too. */
        __threadfence();
        if (atomicAdd(&device->blocks, 1) + 1 == gridDim.x * gridDim.y) {
            __threadfence_system();
            *host = REPORTED | atomicExch(&device->clipped, 0);
            *device = {};
        }
    }
};

struct slice {
    signal_task task;
    row_range rows;
    sample *scratch; /* [row of the slice][stream][point] */
    reporter report;
};

/* The stages before and after the transform. The second of each pair reports. */
void fft_launch_gather(const slice &slice, cudaStream_t stream);
void fft_launch_scatter(const slice &slice, cudaStream_t stream);
void ofdm_launch_map(const slice &slice, cudaStream_t stream);
void ofdm_launch_prefix(const slice &slice, cudaStream_t stream);
void ofdm_launch_window(const slice &slice, cudaStream_t stream);
void ofdm_launch_demap(const slice &slice, cudaStream_t stream);

/* All stages of a modulation at once. The first gives the most rows that it can take, or 0 if the
 * job is not one for it. */
unsigned ofdm_fused_rows(const signal_layout &layout);
void ofdm_launch_fused(const slice &slice, cudaStream_t stream);

/* These have no transform, and report. */
void beamform_launch(const slice &slice, cudaStream_t stream);
void weights_launch_copy(const void *from, void *to, void *also_to, size_t bytes, reporter report,
                         cudaStream_t stream);

/* Each loads its family's kernels. */
cudaError_t fft_load();
cudaError_t ofdm_load();
cudaError_t ofdm_fused_load();
cudaError_t beamform_load();

#endif
