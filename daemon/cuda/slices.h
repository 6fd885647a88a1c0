/* The GPU backend's way with jobs that are too large to launch at once. It launches one slice on
 * each turn of the dispatcher, from the most pressing job, so that no job holds up another for
 * long. */
#ifndef DAEMON_CUDA_SLICES_H
#define DAEMON_CUDA_SLICES_H

#include "daemon/backend.h"
#include "daemon/cuda/arenas.h"
#include "daemon/cuda/lane.h"
#include "daemon/cuda/slice_order.h"
#include "kernels/signal/cuda.h"

enum {
    SLICE_STAGING_BYTES = 4 << 20
};

/* A place on the device for the whole input of one job. */
struct slice_staging {
    const struct job *owner; /* until its last slice is in; or NULL */
    uint8_t *memory;
    cudaStream_t stream;
    cudaEvent_t is_whole;
};

/* What slices use, beside their lanes. */
struct slice_resources {
    const struct cuda_arenas *arenas;
    struct fft_cuda_plans *plans;
    uint8_t *host_weights, *device_weights; /* the same bytes at the same offsets */
    struct slice_staging staging;
};

/* How a kind runs in slices. All but launch() are optional. */
struct cuda_slicing {
    /* This and the next go by the request alone, since the job may not have begun. */
    bool (*can_run)(const struct job *job, const struct slice_resources *resources);
    /* For job->room. */
    uint64_t (*room_bytes)(const struct job *job);
    /* Once for each start: the job's parts on this device, each of which is a slice here. */
    unsigned (*plan)(struct job *job, bool expects_traffic);
    /* The lane reports the samples that were clipped, which are added to the job's. */
    cudaError_t (*launch)(struct job *job, unsigned slice, struct slice_resources *resources,
                          struct signal_lane *lane);
};

extern const struct cuda_slicing signal_slicing, upload_slicing, channel_slicing;

struct cuda_slices;

/* Sets the backend's weight_memory, and adds to its device_bytes and its warnings. After a failure
 * too, `slices` must be closed. */
cudaError_t cuda_slices_open(const struct backend_options *options, struct cuda_watchdog *watchdog,
                             const struct cuda_arenas *arenas,
                             const struct cuda_partition *partition, struct slice_order *order,
                             struct cuda_slices **slices);
void cuda_slices_close(struct cuda_slices *slices);

bool cuda_slices_can_run(const struct cuda_slices *slices, const struct job *job);

/* True for a job that can't start until others leave it room in the workspace. */
bool cuda_slices_need_room(const struct job *job);

/* As struct backend_ops has them, but that a fault only sets the backend's `fault`. */
bool cuda_slices_start(struct cuda_slices *slices, struct job *job);
void cuda_slices_flush(struct cuda_slices *slices);
unsigned cuda_slices_reap(struct cuda_slices *slices, struct job **jobs, unsigned capacity);

/* True while a slice has run for longer than the watchdog allows. */
bool cuda_slices_are_overdue(const struct cuda_slices *slices);

/* Ends a turn: launches a slice, unless the flush has. `has_answers` puts that off by one turn. */
void cuda_slices_advance(struct cuda_slices *slices, bool has_answers);

#endif
