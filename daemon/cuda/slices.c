#include "daemon/cuda/slices.h"

#include <stdlib.h>

#include "daemon/cuda/device.h"
#include "proto/clock.h"

enum {
    /* In this order. Urgent jobs may take the slot lanes too. */
    URGENT_LANES = 1,
    SLOT_LANES = 6,
    /* To load, compute and store, and no more, so that little of their data is on the bus. */
    BACKGROUND_LANES = 3,
    FIRST_BACKGROUND_LANE = URGENT_LANES + SLOT_LANES,
    LANES = FIRST_BACKGROUND_LANE + BACKGROUND_LANES,
};

struct lane {
    struct cuda_lane base;
    struct signal_lane *device;
    struct job *job; /* NULL in a free lane */
};

struct cuda_slices {
    struct cuda_watchdog *watchdog;
    struct slice_order *order;
    struct slice_resources resources;
    struct workspace workspace;
    unsigned busy_lanes;
    uint64_t read_by_ns; /* when the last slice should have its input */
    bool has_flushed;    /* on this turn */
    bool has_put_off;
    struct lane lanes[LANES];
};

/* NULL for a family with no GPU code, whose jobs the CPU workers take. */
static const struct cuda_slicing *slicing_of(const struct job *job)
{
    switch (job_family_of(&job->request)) {
    case FAMILY_SIGNAL:
        return &signal_slicing;
    case FAMILY_WEIGHTS:
        return &upload_slicing;
    case FAMILY_CHANNEL:
        return &channel_slicing;
    default:
        return NULL;
    }
}

static cudaError_t allocate_weights(struct cuda_slices *slices, size_t bytes)
{
    struct slice_resources *resources = &slices->resources;
    cudaError_t error = cudaMalloc((void **)&resources->device_weights, bytes);
    if (!error)
        error = cudaHostAlloc((void **)&resources->host_weights, bytes, cudaHostAllocMapped);
    struct backend *backend = slices->watchdog->backend;
    backend->weight_memory = resources->host_weights;
    backend->rooms.to_device_weights = resources->device_weights - resources->host_weights;
    backend->weight_bytes = bytes;
    backend->device_bytes += bytes;
    return error;
}

/* Its stream only copies, so it needs no multiprocessors and no priority. */
static cudaError_t open_staging(struct slice_staging *staging, size_t *device_bytes)
{
    *device_bytes += SLICE_STAGING_BYTES;
    cudaError_t error = cudaMalloc((void **)&staging->memory, SLICE_STAGING_BYTES);
    if (!error)
        error = cudaStreamCreateWithFlags(&staging->stream, cudaStreamNonBlocking);
    return error ? error : cudaEventCreateWithFlags(&staging->is_whole, cudaEventDisableTiming);
}

static void close_staging(struct slice_staging *staging)
{
    cudaFree(staging->memory);
    if (staging->stream)
        cudaStreamDestroy(staging->stream);
    if (staging->is_whole)
        cudaEventDestroy(staging->is_whole);
}

static cudaError_t open_lane(struct cuda_slices *slices, const struct cuda_partition *partition,
                             unsigned index)
{
    struct lane *lane = &slices->lanes[index];
    enum stream_rank rank = index < URGENT_LANES            ? STREAM_URGENT
                            : index < FIRST_BACKGROUND_LANE ? STREAM_SLOT
                                                            : STREAM_BACKGROUND;
    cudaError_t error = cuda_lane_open(&lane->base, partition, rank);
    return error ? error
                 : signal_lane_create(slices->resources.plans, lane->base.stream,
                                      &slices->watchdog->backend->device_bytes, &lane->device);
}

cudaError_t cuda_slices_open(const struct backend_options *options, struct cuda_watchdog *watchdog,
                             const struct cuda_arenas *arenas,
                             const struct cuda_partition *partition, struct slice_order *order,
                             struct cuda_slices **slices)
{
    struct cuda_slices *self = *slices = calloc(1, sizeof *self);
    if (!self)
        return cudaErrorMemoryAllocation;
    struct backend *backend = watchdog->backend;
    self->order = order;
    self->watchdog = watchdog;
    self->resources.arenas = arenas;
    char why_not[FFT_PLANS_ERROR_BYTES];
    self->resources.plans =
        fft_cuda_plans_create(options->fft_sizes, options->fft_size_count, why_not);
    cuda_warn(backend, "transforms with no plan run on the CPU", why_not);
    cudaError_t error = self->resources.plans ? allocate_weights(self, options->weight_bytes)
                                              : cudaErrorMemoryAllocation;
    if (!error)
        error = open_staging(&self->resources.staging, &backend->device_bytes);
    if (!error)
        error = cudaMalloc((void **)&self->workspace.memory, options->workspace_bytes);
    self->workspace.bytes = options->workspace_bytes;
    backend->device_bytes += options->workspace_bytes;
    for (unsigned i = 0; i < LANES && !error; i++)
        error = open_lane(self, partition, i);
    return error;
}

void cuda_slices_close(struct cuda_slices *slices)
{
    if (!slices)
        return;
    for (struct lane *lane = slices->lanes; lane < slices->lanes + LANES; lane++) {
        signal_lane_destroy(lane->device);
        cuda_lane_close(&lane->base);
    }
    cudaFree(slices->workspace.memory);
    close_staging(&slices->resources.staging);
    fft_cuda_plans_destroy(slices->resources.plans);
    cudaFree(slices->resources.device_weights);
    cudaFreeHost(slices->resources.host_weights);
    free(slices);
}

bool cuda_slices_can_run(const struct cuda_slices *slices, const struct job *job)
{
    const struct cuda_slicing *slicing = slicing_of(job);
    if (!slicing)
        return false;
    if (cuda_slices_need_room(job))
        return slicing->room_bytes(job) <= slices->workspace.bytes;
    return !slicing->can_run || slicing->can_run(job, &slices->resources);
}

bool cuda_slices_need_room(const struct job *job)
{
    return slicing_of(job)->room_bytes && !job->room.memory;
}

bool cuda_slices_start(struct cuda_slices *slices, struct job *job)
{
    const struct cuda_slicing *slicing = slicing_of(job);
    bool needs_room = cuda_slices_need_room(job);
    if (!slice_order_has_place(slices->order, job, needs_room))
        return false;
    if (needs_room && !workspace_take(&slices->workspace, &job->room, slicing->room_bytes(job)))
        return false;
    if (slicing->plan)
        job->parts = slicing->plan(job, slice_order_expects_traffic(slices->order, clock_now_ns()));
    slice_order_add(slices->order, job);
    return true;
}

static struct lane *free_lane(struct cuda_slices *slices, enum phyd_class served)
{
    static const unsigned firsts[] = {[PHYD_CLASS_URGENT] = 0,
                                      [PHYD_CLASS_SLOT] = URGENT_LANES,
                                      [PHYD_CLASS_BACKGROUND] = FIRST_BACKGROUND_LANE};
    unsigned end = served == PHYD_CLASS_BACKGROUND ? LANES : FIRST_BACKGROUND_LANE;
    for (struct lane *lane = slices->lanes + firsts[served]; lane < slices->lanes + end; lane++)
        if (!lane->job)
            return lane;
    return NULL;
}

/* Slices that read at once all end at once, and leave their other stages to the very end. So after
 * its first two, a job's slices start at the pace of the bus, unless the device has run dry. */
static bool is_too_early(const struct cuda_slices *slices, const struct job *job, uint64_t now_ns)
{
    return job->run.parts_started > 1 && job->run.parts_done < job->run.parts_started &&
           now_ns < slices->read_by_ns;
}

/* A job with a room reads its input from there. */
static uint64_t slice_read_ns(const struct job *job)
{
    if (job->room.memory)
        return 0;
    struct phyd_sizes sizes;
    phyd_job_sizes(&job->request, &sizes);
    return sizes.input_bytes / job->parts / CUDA_BUS_BYTES_PER_NS;
}

static void launch_next(struct cuda_slices *slices)
{
    if (!slices->order->waiting)
        return;
    uint64_t now_ns = clock_now_ns();
    struct job *job =
        slice_order_next(slices->order, free_lane(slices, PHYD_CLASS_BACKGROUND), now_ns);
    struct lane *lane = job ? free_lane(slices, job->served_class) : NULL;
    if (!lane || is_too_early(slices, job, now_ns))
        return;
    unsigned slice = slice_order_take(slices->order, job, now_ns);
    cudaError_t error = slicing_of(job)->launch(job, slice, &slices->resources, lane->device);
    if (error)
        cuda_fail(slices->watchdog->backend, "a kernel failed to launch",
                  cudaGetErrorString(error));
    slices->read_by_ns = now_ns + slice_read_ns(job);
    lane->job = job;
    cuda_lane_await(&lane->base, clock_now_ns());
    slices->busy_lanes++;
    backend_note_launch(job, lane->base.awaited_ns);
}

void cuda_slices_flush(struct cuda_slices *slices)
{
    launch_next(slices);
    slices->has_flushed = true;
}

static bool collect(struct lane *lane)
{
    unsigned clipped;
    if (!signal_lane_result(lane->device, &clipped))
        return false;
    lane->job->completion.signal.clipped_samples += clipped;
    return true;
}

/* For a lane that has not reported. True if it turns out to have done so meanwhile. */
static bool watch(const struct cuda_slices *slices, struct lane *lane)
{
    if (!cuda_lane_watch(&lane->base, slices->watchdog, clock_now_ns()))
        return false;
    if (collect(lane))
        return true;
    cuda_fail(slices->watchdog->backend, "a kernel ended early",
              "it gave no result for a part of its job");
    return false;
}

unsigned cuda_slices_reap(struct cuda_slices *slices, struct job **jobs, unsigned capacity)
{
    unsigned count = 0;
    for (struct lane *lane = slices->lanes;
         slices->busy_lanes && lane < slices->lanes + LANES && count < capacity; lane++) {
        struct job *job = lane->job;
        if (!job || !(collect(lane) || watch(slices, lane)))
            continue;
        slices->watchdog->progress_ns = clock_now_ns();
        lane->base.is_overdue = false;
        lane->job = NULL;
        slices->busy_lanes--;
        if (slice_order_finish(slices->order, job)) {
            if (slices->resources.staging.owner == job)
                slices->resources.staging.owner = NULL;
            jobs[count++] = job;
        }
    }
    return count;
}

bool cuda_slices_are_overdue(const struct cuda_slices *slices)
{
    for (const struct lane *lane = slices->lanes; lane < slices->lanes + LANES; lane++)
        if (lane->base.is_overdue)
            return true;
    return false;
}

void cuda_slices_advance(struct cuda_slices *slices, bool has_answers)
{
    slices->has_put_off = has_answers && !slices->has_put_off;
    if (!slices->has_flushed && !slices->has_put_off)
        launch_next(slices);
    slices->has_flushed = false;
}
