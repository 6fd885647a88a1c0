#include "daemon/channel/job.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/ldpc_job.h"
#include "daemon/jobs/signal_job.h"
#include "kernels/ldpc/arithmetic.h"

#ifdef PHYD_HAVE_CUDA
#include "daemon/cuda/ldpc_cuda.h"
#include "daemon/cuda/signal_cuda.h"
#define ON_CUDA(slicing) (&(slicing))
#define LDPC_ON_CUDA .cuda_add = ldpc_job_cuda_add, .cuda_collect = ldpc_job_cuda_collect
#else
#define ON_CUDA(slicing) NULL
#define LDPC_ON_CUDA
#endif

#define LDPC_KIND                                                                                  \
    {                                                                                              \
        .place = ldpc_job_place, .begin = ldpc_job_begin, .run_part = ldpc_job_run_part,           \
        .end = ldpc_job_end, .abandon = ldpc_job_abandon, .skip_second_pass = ldpc_job_skip_deep,  \
        .shadow_check = ldpc_job_shadow_check, .pick_piece = ldpc_job_pick_piece,                  \
        .complete_piece = ldpc_job_complete_piece, .isolate_piece = ldpc_job_isolate_piece,        \
        .arithmetic_version = LDPC_ARITHMETIC_VERSION, LDPC_ON_CUDA                                \
    }

#define SIGNAL_KIND                                                                                \
    {                                                                                              \
        .place = signal_job_place, .bind = signal_job_bind, .begin = signal_job_begin,             \
        .run_part = signal_job_run_part, .end = signal_job_end, .abandon = signal_job_abandon,     \
        .cuda_slicing = ON_CUDA(signal_slicing), .weights = signal_job_weights,                    \
        .shadow_check = signal_job_shadow_check, .pick_piece = signal_job_pick_piece,              \
        .isolate_piece = signal_job_isolate_piece, .never_fails = true                             \
    }

#define CHANNEL_KIND                                                                               \
    {                                                                                              \
        .place = signal_job_place, .begin = channel_job_begin, .run_part = channel_job_run_part,   \
        .next_slice = channel_job_next_slice, .end = channel_job_end,                              \
        .abandon = channel_job_abandon, .cuda_slicing = ON_CUDA(channel_slicing)                   \
    }

static const struct job_kind kinds[] = {
    [PHYD_LDPC_ENCODE] = LDPC_KIND,
    [PHYD_LDPC_DECODE] = LDPC_KIND,
    [PHYD_LDPC_ENCODE_BLOCK] = LDPC_KIND,
    [PHYD_LDPC_DECODE_BLOCK] = LDPC_KIND,
    [PHYD_HARQ_RELEASE] = {.place = ldpc_job_place,
                           .begin = harq_release_begin,
                           .abandon = ldpc_job_abandon},
    [PHYD_FFT] = SIGNAL_KIND,
    [PHYD_BEAMFORM] = SIGNAL_KIND,
    [PHYD_OFDM_MODULATE] = SIGNAL_KIND,
    [PHYD_OFDM_DEMODULATE] = SIGNAL_KIND,
    [PHYD_WEIGHTS_UPLOAD] = {.place = signal_job_place,
                             .bind = upload_bind,
                             .begin = upload_begin,
                             .run_part = upload_run_part,
                             .end = upload_end,
                             .abandon = upload_abandon,
                             .cuda_slicing = ON_CUDA(upload_slicing)},
    [PHYD_WEIGHTS_RELEASE] = {.place = signal_job_place,
                              .bind = weights_release_bind,
                              .begin = weights_release_begin,
                              .abandon = signal_job_abandon},
    [PHYD_CONVOLVE] = CHANNEL_KIND,
    [PHYD_WAVE] = CHANNEL_KIND,
};

const struct job_kind *job_kind_of(unsigned kind)
{
    return &kinds[kind];
}
