/* How the FFT, beamforming, OFDM and weights jobs run on the GPU. */
#include "daemon/cuda/device.h"
#include "daemon/cuda/slices.h"

static uint8_t *weights_on_device(const struct job *job, const struct slice_resources *resources)
{
    return resources->device_weights + (job->signal.weights->values - resources->host_weights);
}

static bool has_plan(const struct job *job, const struct slice_resources *resources)
{
    struct signal_layout layout;
    signal_layout_of(&job->request, &layout);
    return !layout.points || fft_cuda_has_plan(resources->plans, layout.points);
}

static bool may_be_long(const struct job *job)
{
    return job->served_class != PHYD_CLASS_BACKGROUND;
}

static unsigned count_slices(struct job *job, bool expects_traffic)
{
    (void)expects_traffic;
    return signal_cuda_slices(&job->signal.task.layout, may_be_long(job));
}

/* Reads compete with writes for the bus, which is idle while the first slice is computed. So a job
 * that mostly writes has the other slices' input copied then. */
static cudaError_t stage_if_worthwhile(const struct job *job, struct slice_staging *staging)
{
    struct phyd_sizes sizes;
    phyd_job_sizes(&job->request, &sizes);
    if (staging->owner || job->parts == 1 || job->served_class == PHYD_CLASS_BACKGROUND ||
        sizes.input_bytes > SLICE_STAGING_BYTES || 2 * sizes.input_bytes > sizes.output_bytes)
        return cudaSuccess;
    staging->owner = job;
    cudaError_t error = cuda_copy_arena(staging->memory, job->arena, job->request.input.offset,
                                        sizes.input_bytes, cudaMemcpyHostToDevice, staging->stream);
    return error ? error : cudaEventRecord(staging->is_whole, staging->stream);
}

static cudaError_t launch_slice(struct job *job, unsigned slice, struct slice_resources *resources,
                                struct signal_lane *lane)
{
    struct slice_staging *staging = &resources->staging;
    struct signal_task task = job->signal.task;
    if (job->signal.weights)
        task.weights.values = weights_on_device(job, resources);

    cudaError_t error = cudaSuccess;
    if (slice == 0) {
        if (!cuda_arenas_are_changing(resources->arenas))
            error = stage_if_worthwhile(job, staging);
    } else if (staging->owner == job) {
        task.input = staging->memory;
        error = cudaStreamWaitEvent(signal_lane_stream(lane), staging->is_whole, 0);
    }
    return error
               ? error
               : signal_lane_launch(lane, &task, signal_cuda_rows(&task, slice, may_be_long(job)));
}

/* The host's copy is for the jobs that run on the CPU, and for captures. */
static cudaError_t launch_upload_part(struct job *job, unsigned part,
                                      struct slice_resources *resources, struct signal_lane *lane)
{
    struct phyd_span span = upload_part(job, part);
    return signal_lane_copy(lane, job->arena + job->request.input.offset + span.offset,
                            weights_on_device(job, resources) + span.offset,
                            job->signal.weights->values + span.offset, span.bytes);
}

const struct cuda_slicing signal_slicing = {
    .can_run = has_plan, .plan = count_slices, .launch = launch_slice};
const struct cuda_slicing upload_slicing = {.launch = launch_upload_part};
