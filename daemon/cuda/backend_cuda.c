/* The GPU backend. LDPC and uplink jobs go through queues, and all others run in slices. A few CPU
 * workers take those of the second sort that the device has no plan or no room for. */
#include "daemon/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/cuda/arenas.h"
#include "daemon/cuda/device.h"
#include "daemon/cuda/queues.h"
#include "daemon/cuda/slices.h"
#include "kernels/emulator/cuda.h"
#include "proto/clock.h"

enum {
    /* Less than a launch takes. */
    STARTING_NS = 4000,
    /* Gangs' rooms. In the least, a client's largest job finds one beside those that are queued. */
    BRIEF_ROOM_BYTES = 8 << 20,
    LEAST_DEVICE_ROOM_BYTES = 192 << 20,
    MOST_DEVICE_ROOM_BYTES = 512 << 20,
};

struct cuda_backend {
    struct backend base;
    int device;
    struct cuda_watchdog watchdog;
    struct cuda_partition partition;
    struct cuda_arenas arenas;
    struct slice_order order;
    struct gpu_kernels *kernels;
    struct cuda_queues *queues;
    struct cuda_slices *slices;
};

static struct cuda_backend *cuda_of(struct backend *backend)
{
    return (struct cuda_backend *)backend;
}

/* The current device is a thread's own setting. */
static void adopt(struct backend *backend)
{
    cudaError_t error = cudaSetDevice(cuda_of(backend)->device);
    if (error)
        cuda_fail(backend, "the device is gone", cudaGetErrorString(error));
}

static void detach_arena(struct backend *backend, void *base, size_t bytes)
{
    cuda_arenas_detach(&cuda_of(backend)->arenas, base, bytes);
}

static int attach_arena(struct backend *backend, void *base, size_t bytes)
{
    return cuda_arenas_attach(&cuda_of(backend)->arenas, base, bytes);
}

static void staff(struct cuda_backend *cuda)
{
    uint64_t now_ns = clock_now_ns();
    cuda_queues_staff(cuda->queues, slice_order_expects_slices(&cuda->order, now_ns), now_ns);
}

static void flush(struct backend *backend)
{
    struct cuda_backend *cuda = cuda_of(backend);
    cuda_slices_flush(cuda->slices);
    staff(cuda);
}

/* An overdue lane may have hung, or only be starved by the others. With no new work it either
 * finishes or is the last one left, and the watchdog can tell. */
static bool is_draining(const struct cuda_backend *cuda)
{
    return cuda_queues_are_overdue(cuda->queues) || cuda_slices_are_overdue(cuda->slices);
}

static bool is_queued(const struct job *job)
{
    enum job_family family = job_family_of(&job->request);
    return family == FAMILY_LDPC || family == FAMILY_PUSCH || family == FAMILY_PRACH;
}

static enum route route_of(struct backend *backend, const struct job *job)
{
    if (is_queued(job))
        return ROUTE_GPU;
    if (!cuda_slices_can_run(cuda_of(backend)->slices, job))
        return ROUTE_CPU;
    return cuda_slices_need_room(job) ? ROUTE_GPU_LONG : ROUTE_GPU_SLICED;
}

static bool start_in_queue(struct cuda_backend *cuda, struct job *job)
{
    uint64_t now_ns = clock_now_ns();
    if (job->gang.brief)
        job->parts = job->gang.most_workers; /* until its queue gives it fewer */
    if (!slice_order_lets_queue(&cuda->order, job, now_ns) ||
        !cuda_queues_start(cuda->queues, job, now_ns))
        return false;
    slice_order_queued(&cuda->order, job, now_ns);
    return true;
}

static bool start(struct backend *backend, struct job *job)
{
    struct cuda_backend *cuda = cuda_of(backend);
    bool has_started =
        !is_draining(cuda) &&
        (is_queued(job) ? start_in_queue(cuda, job) : cuda_slices_start(cuda->slices, job));
    if (has_started)
        slice_order_job_starts(&cuda->order, job);
    return has_started;
}

static int reap(struct backend *backend, struct job **jobs, unsigned capacity)
{
    struct cuda_backend *cuda = cuda_of(backend);
    if (backend->fault[0])
        return -1;

    unsigned count = cuda_queues_reap(cuda->queues, jobs, capacity);
    for (unsigned i = 0; i < count; i++)
        slice_order_dequeued(&cuda->order, jobs[i]);
    count += cuda_slices_reap(cuda->slices, jobs + count, capacity - count);
    for (unsigned i = 0; i < count; i++)
        slice_order_job_ends(&cuda->order, jobs[i], cuda->watchdog.progress_ns);
    if (!count)
        staff(cuda);
    cuda_slices_advance(cuda->slices, count > 0);
    return (int)count;
}

static bool may_sleep(struct backend *backend)
{
    (void)backend;
    return false;
}

static void close_backend(struct backend *backend)
{
    struct cuda_backend *cuda = cuda_of(backend);
    if (backend->cpu)
        backend->cpu->ops->close(backend->cpu);
    /* After a fault, freeing would wait for a kernel that may never end. */
    if (!backend->fault[0]) {
        cuda_queues_close(cuda->queues);
        cuda_slices_close(cuda->slices);
        gpu_kernels_destroy(cuda->kernels);
        cudaFree(backend->harq_memory);
        cudaFree(backend->rooms.device.memory);
        cudaFreeHost(backend->rooms.briefs.memory);
        cuda_partition_close(&cuda->partition);
        cuda_arenas_close(&cuda->arenas);
    }
    free(cuda);
}

static const struct backend_ops cuda_ops = {
    .attach_arena = attach_arena,
    .detach_arena = detach_arena,
    .adopt = adopt,
    .start = start,
    .route = route_of,
    .flush = flush,
    .reap = reap,
    .may_sleep = may_sleep,
    .close = close_backend,
};

static size_t device_room_bytes(const struct backend_options *options)
{
    return MAX(MIN(options->room_bytes, (size_t)MOST_DEVICE_ROOM_BYTES),
               (size_t)LEAST_DEVICE_ROOM_BYTES);
}

static cudaError_t allocate_rooms(struct backend *backend, size_t bytes)
{
    struct job_rooms *rooms = &backend->rooms;
    rooms->briefs = backend_room_space(BRIEF_ROOM_BYTES);
    rooms->device = backend_room_space(bytes);
    backend->device_bytes += rooms->device.bytes;
    cudaError_t error = cudaMalloc((void **)&rooms->device.memory, rooms->device.bytes);
    return error ? error
                 : cudaHostAlloc((void **)&rooms->briefs.memory, rooms->briefs.bytes,
                                 cudaHostAllocMapped);
}

static cudaError_t allocate(struct cuda_backend *cuda, const struct backend_options *options,
                            unsigned multiprocessors)
{
    struct backend *base = &cuda->base;
    char why_not[BACKEND_ERROR_BYTES];
    cuda_partition_open(&cuda->partition, cuda->device, options->urgent_multiprocessors, why_not);
    cuda_warn(base,
              "no multiprocessors are reserved, so an urgent job can wait for others' kernels",
              why_not);
    base->urgent_multiprocessors = cuda->partition.reserved;
    cudaError_t error = cudaMalloc((void **)&base->harq_memory, base->harq_bytes);
    if (!error)
        error = allocate_rooms(base, device_room_bytes(options));
    if (!error)
        error = cuda_slices_open(options, &cuda->watchdog, &cuda->arenas, &cuda->partition,
                                 &cuda->order, &cuda->slices);
    if (!error)
        error = convolve_cuda_load();
    if (!error)
        error = wave_cuda_load();
    if (!error && !cuda_arenas_open(&cuda->arenas, cuda->device))
        cuda_warn(base, "a client that connects or leaves will delay others' jobs",
                  "there can be no second CUDA context (set the GPU's compute mode to default, or "
                  "free some of its memory)");
    /* In one context, a change of arenas could wait for every lease. */
    bool keeps_crews = options->polls && cuda->arenas.has_own_context;
    if (!error)
        error = cuda_queues_open(&cuda->watchdog, &cuda->partition, multiprocessors, keeps_crews,
                                 cuda->kernels, &cuda->queues);
    base->device_bytes += base->harq_bytes + gpu_kernels_device_bytes(cuda->kernels);
    return error;
}

static bool set_up(struct cuda_backend *cuda, const struct backend_options *options,
                   const struct cudaDeviceProp *properties, char error[BACKEND_ERROR_BYTES])
{
    cuda->base.cpu = backend_open_cpu_beside(options, error);
    if (!cuda->base.cpu)
        return false;
    cudaError_t status = gpu_kernels_create(&cuda->kernels);
    if (status) {
        snprintf(error, BACKEND_ERROR_BYTES,
                 "the kernels don't run on %.64s: %s (was phyd built with -Dgpu_archs=%d%d?)",
                 properties->name, cudaGetErrorString(status), properties->major,
                 properties->minor);
        return false;
    }
    status = allocate(cuda, options, (unsigned)properties->multiProcessorCount);
    if (status)
        snprintf(error, BACKEND_ERROR_BYTES,
                 "%.48s can't hold the work space: %.64s (lower memory_mib in [harq], [uplink], "
                 "[weights] or [channel]; they take %zu MiB)",
                 properties->name, cudaGetErrorString(status),
                 (cuda->base.harq_bytes + device_room_bytes(options) + options->weight_bytes +
                  options->workspace_bytes) >>
                     20);
    return !status;
}

struct backend *backend_open_cuda(const struct backend_options *options,
                                  char error[BACKEND_ERROR_BYTES])
{
    /* Streams that share a hardware queue wait for each other, and by default there are 8. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", false);

    struct cudaDeviceProp properties;
    if (!cuda_find_device((int)options->cuda_device, &properties, error))
        return NULL;

    struct cuda_backend *cuda = calloc(1, sizeof *cuda);
    if (!cuda) {
        snprintf(error, BACKEND_ERROR_BYTES, "out of memory");
        return NULL;
    }
    cuda->base = (struct backend){.ops = &cuda_ops,
                                  .id = PHYD_BACKEND_CUDA,
                                  .harq_bytes = options->harq_bytes,
                                  .starting_ns = STARTING_NS,
                                  .wake_fd = -1};
    snprintf(cuda->base.description, sizeof cuda->base.description, "%.128s", properties.name);
    cuda_describe_driver(&cuda->base);
    cuda->device = (int)options->cuda_device;
    cuda->watchdog =
        (struct cuda_watchdog){.backend = &cuda->base, .limit_ns = options->watchdog_ns};

    if (!set_up(cuda, options, &properties, error)) {
        close_backend(&cuda->base);
        return NULL;
    }
    return &cuda->base;
}
