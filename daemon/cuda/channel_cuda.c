/* Convolve and wave on the GPU. A pass's load, store and launches are its parts. Copies go by the
 * copy engines, which hold up others' small transfers far less than kernels that fill the bus do.
 */
#include "daemon/cuda/device.h"
#include "daemon/cuda/slices.h"
#include "kernels/emulator/cuda.h"

/* With pressing jobs about, a part must fit in the gaps between them. Alone, larger ones leave the
 * device idle less often. */
static const struct device_pace shared_pace = {.copy_bytes = 1 << 20, .launch_ns = 25000};
static const struct device_pace lone_pace = {.copy_bytes = 8 << 20, .launch_ns = 200000};

static uint64_t room_bytes(const struct job *job)
{
    return emulator_room_bytes(&job->request);
}

static unsigned copies_in(const struct device_pass *pass)
{
    return (pass->load.bytes > 0) + (pass->store.bytes > 0);
}

static unsigned plan(struct job *job, bool expects_traffic)
{
    struct channel_job *channel = &job->channel;
    if (!channel->is_on_device)
        emulator_device_begin(&channel->device, &job->request, job->arena, job->room.memory);
    channel->is_on_device = true;
    emulator_device_plan(&channel->device, expects_traffic ? shared_pace : lone_pace);
    const struct device_pass *pass = &channel->device.pass;
    return max_unsigned(copies_in(pass) + pass->launches, 1);
}

static cudaError_t compute(struct job *job, unsigned launch, struct signal_lane *lane)
{
    const struct emulator_device_task *task = &job->channel.device;
    if (job->request.kind == PHYD_CONVOLVE)
        return convolve_cuda_launch(&task->convolve.launch, signal_lane_clipped(lane),
                                    signal_lane_stream(lane));
    struct wave_launch tiles =
        wave_device_launch(&task->wave, launch, job->arena, job->room.memory);
    return wave_cuda_launch(&tiles, signal_lane_stream(lane));
}

static cudaError_t copy(struct job *job, struct device_copy copy, enum cudaMemcpyKind direction,
                        struct signal_lane *lane)
{
    return cuda_copy_arena(job->room.memory + copy.room_offset, job->arena, copy.arena_offset,
                           copy.bytes, direction, signal_lane_stream(lane));
}

static cudaError_t launch_part(struct job *job, unsigned part, struct slice_resources *resources,
                               struct signal_lane *lane)
{
    (void)resources;
    const struct device_pass *pass = &job->channel.device.pass;
    cudaError_t error = cudaSuccess;
    if (part == 0 && pass->load.bytes)
        error = copy(job, pass->load, cudaMemcpyHostToDevice, lane);
    else if (part < copies_in(pass))
        error = copy(job, pass->store, cudaMemcpyDeviceToHost, lane);
    else if (pass->launches)
        error = compute(job, part - copies_in(pass), lane);
    return error ? error : signal_lane_report(lane);
}

const struct cuda_slicing channel_slicing = {
    .room_bytes = room_bytes, .plan = plan, .launch = launch_part};
