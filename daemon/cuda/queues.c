#include "daemon/cuda/queues.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/cuda/crews.h"
#include "daemon/cuda/device.h"
#include "proto/ldpc_layout.h"

/* One for each rank of stream up to this, so that an urgent job waits behind no other. */
#define QUEUES (STREAM_SLOT_SECOND_PASS + 1)

enum {
    /* Parts of the device. The urgent crew may stand on reserved multiprocessors, and leaves most
     * of those to deep passes and slices. No other kernel can run where a worker is, so even with
     * none in sight the slot crew leaves room for the first. */
    URGENT_ONE_IN = 64,
    LEFT_ONE_IN = 4,
    /* Beside other kernels: what stands, and what even a burst leaves. */
    SHARING_ONE_IN = 4,
    SPARED_ONE_IN = 8,
    /* A turn takes about so many results, so that an urgent job need not wait for a whole slot's.
     */
    TURN_PARTS = 100,
    /* With no worker free, a gang gets this part of those that it could use. They then wait less
     * for each other. */
    BUSY_GANG_ONE_IN = 6,
    /* The part of the device's rooms that one queue's jobs may hold. Each counts as at least
     * LEAST_ROOM_BYTES, which limits their number to what the rooms for briefs can take. */
    QUEUE_ROOMS_ONE_IN = 4,
    LEAST_ROOM_BYTES = 512 << 10,
};
_Static_assert((int)QUEUE_BLOCKS >= (int)NR_MAX_BLOCKS, "an empty queue takes any job");

struct queue {
    struct gpu_queue *ring;
    struct cuda_crews crews;
    struct job *jobs, **last_link; /* not yet reaped, oldest first */
    unsigned orders;               /* of those jobs */
    uint64_t input_bytes, room_bytes;
};

struct cuda_queues {
    struct cuda_watchdog *watchdog;
    bool keeps_crews;
    struct queue queues[QUEUES];
};

cudaError_t cuda_queues_open(struct cuda_watchdog *watchdog, const struct cuda_partition *partition,
                             unsigned multiprocessors, bool keeps_crews,
                             struct gpu_kernels *kernels, struct cuda_queues **queues)
{
    struct cuda_queues *self = *queues = calloc(1, sizeof *self);
    if (!self)
        return cudaErrorMemoryAllocation;
    self->watchdog = watchdog;
    self->keeps_crews = keeps_crews;
    cudaError_t error = cudaSuccess;
    for (enum stream_rank rank = 0; rank < QUEUES && !error; rank++) {
        struct queue *queue = &self->queues[rank];
        bool is_deep = rank == STREAM_URGENT_SECOND_PASS || rank == STREAM_SLOT_SECOND_PASS;
        queue->last_link = &queue->jobs;
        queue->crews.most = multiprocessors - (rank < STREAM_SLOT ? 0 : partition->reserved);
        error = gpu_queue_create(kernels, QUEUE_BLOCKS, is_deep, &queue->ring);
        if (!error)
            error = cuda_crews_open(&queue->crews, queue->ring, partition, rank);
    }
    return error;
}

void cuda_queues_close(struct cuda_queues *queues)
{
    if (!queues)
        return;
    for (struct queue *queue = queues->queues; queue < queues->queues + QUEUES; queue++) {
        cuda_crews_close(&queue->crews);
        gpu_queue_destroy(queue->ring);
    }
    free(queues);
}

static struct queue *queue_of(struct cuda_queues *queues, const struct job *job)
{
    if (job->served_class == PHYD_CLASS_URGENT)
        return &queues->queues[job->second_pass ? STREAM_URGENT_SECOND_PASS : STREAM_URGENT];
    return &queues->queues[job->second_pass ? STREAM_SLOT_SECOND_PASS : STREAM_SLOT];
}

/* A decode that follows a gang has its LLRs on the device. */
static uint64_t input_bytes_of(const struct job *job)
{
    if (job->gang.brief)
        return job->gang.input_bytes;
    if (job->second_pass || job->device_room.memory)
        return 0;
    struct phyd_sizes sizes;
    phyd_job_sizes(&job->request, &sizes);
    return sizes.input_bytes;
}

static unsigned gang_size(const struct queue *queue, const struct gang_task *gang)
{
    int idle = (int)queue->crews.most - (int)queue->orders;
    return (unsigned)clamp_int(idle, (int)divide_up(gang->most_workers, BUSY_GANG_ONE_IN),
                               gang->most_workers);
}

static uint64_t room_bytes_of(const struct job *job)
{
    return job->device_room.memory ? MAX(job->device_room.bytes, (uint64_t)LEAST_ROOM_BYTES) : 0;
}

/* Jobs behind one that is refused have no room yet, so a client may submit any number at once. */
static bool may_add_gang(const struct cuda_queues *queues, const struct queue *queue,
                         const struct job *job)
{
    uint64_t most_bytes = queues->watchdog->backend->rooms.device.bytes / QUEUE_ROOMS_ONE_IN;
    return !queue->room_bytes || queue->room_bytes + room_bytes_of(job) <= most_bytes;
}

static bool has_room(const struct queue *queue, unsigned parts, uint64_t input_bytes)
{
    if (!queue->jobs)
        return true;
    uint32_t blocks = gpu_queue_tasks(queue->ring) - queue->jobs->run.first_part;
    return blocks + parts <= QUEUE_BLOCKS && queue->input_bytes + input_bytes <= QUEUE_INPUT_BYTES;
}

/* While there are workers enough, each block has its own. An encode takes less time than a launch,
 * so only the standing crew counts for it. Returns the orders that it made. */
static unsigned add_orders(const struct queue *queue, const struct job *job)
{
    bool is_paced = job->run.input_bytes && queue->input_bytes > GPU_BUS_WINDOW;
    if (job->gang.brief)
        return gpu_queue_gang(queue->ring, &job->gang, job->parts, is_paced);
    unsigned workers = ldpc_work_decodes(&job->ldpc.work) ? queue->crews.most
                                                          : max_unsigned(queue->crews.standing, 1);
    struct gpu_sharing sharing = {divide_up(queue->orders + job->parts, workers), is_paced};
    return gpu_queue_work(queue->ring, &job->ldpc.work, job->parts, sharing);
}

bool cuda_queues_start(struct cuda_queues *queues, struct job *job, uint64_t now_ns)
{
    struct queue *queue = queue_of(queues, job);
    uint64_t input_bytes = input_bytes_of(job);
    if (job->gang.brief) {
        if (!may_add_gang(queues, queue, job))
            return false;
        job->parts = gang_size(queue, &job->gang);
        job->gang.brief_copy =
            job->device_room.memory + job->device_room.bytes - GANG_MOST_BRIEF_BYTES;
    }
    if (!has_room(queue, job->parts, input_bytes))
        return false;
    queue->input_bytes += input_bytes;
    queue->room_bytes += room_bytes_of(job);
    job->run.input_bytes = (unsigned)input_bytes;
    job->run.next = NULL;
    job->run.first_part = gpu_queue_tasks(queue->ring);
    job->run.parts_done = 0;
    job->run.orders = add_orders(queue, job);
    queue->orders += job->run.orders;
    if (!queue->jobs)
        cuda_crews_await(&queue->crews, now_ns);
    *queue->last_link = job;
    queue->last_link = &job->run.next;
    backend_note_launch(job, now_ns);
    return true;
}

static bool crowds_out_others(const struct cuda_queues *queues)
{
    unsigned orders = 0;
    for (enum stream_rank rank = 0; rank < QUEUES; rank++)
        orders += rank == STREAM_SLOT ? 0 : queues->queues[rank].orders;
    return orders > queues->queues[STREAM_SLOT].crews.most / LEFT_ONE_IN;
}

/* A cell's Msg3s are too rare to keep their own crew, so its slots do that for them. */
static cudaError_t keep_crews(struct cuda_queues *queues, bool shares_device, uint64_t now_ns)
{
    struct queue *slot = &queues->queues[STREAM_SLOT], *urgent = &queues->queues[STREAM_URGENT];
    unsigned most = slot->crews.most;
    unsigned workers = shares_device ? divide_up(most, SHARING_ONE_IN) : most - most / LEFT_ONE_IN;
    cudaError_t error = cuda_crews_shrink(&slot->crews, workers, now_ns);
    if (!error && slot->jobs)
        error = cuda_crews_renew(&slot->crews, workers, now_ns);
    if (!error && (slot->jobs || urgent->jobs))
        error = cuda_crews_renew(&urgent->crews,
                                 max_unsigned(urgent->crews.most / URGENT_ONE_IN, 1), now_ns);
    return error;
}

void cuda_queues_staff(struct cuda_queues *queues, bool expects_slices, uint64_t now_ns)
{
    bool shares_device = expects_slices || crowds_out_others(queues);
    cudaError_t error =
        queues->keeps_crews ? keep_crews(queues, shares_device, now_ns) : cudaSuccess;
    for (enum stream_rank rank = 0; rank < QUEUES && !error; rank++) {
        struct queue *queue = &queues->queues[rank];
        bool spares = rank == STREAM_SLOT ? shares_device : expects_slices;
        error = cuda_crews_hire(&queue->crews, queue->orders,
                                spares ? queue->crews.most / SPARED_ONE_IN : 0);
    }
    if (error)
        cuda_fail(queues->watchdog->backend, "a kernel failed to launch",
                  cudaGetErrorString(error));
}

/* A first pass has its results side by side. */
static bool collect(const struct queue *queue, struct job *job)
{
    unsigned *done = &job->run.parts_done;
    for (unsigned count = 1; count && *done < job->parts; *done += count)
        count = gpu_queue_results(
            queue->ring, job->run.first_part + *done, job->second_pass ? 1 : job->parts - *done,
            job->gang.brief ? NULL : ldpc_work_result(&job->ldpc.work, *done));
    return *done == job->parts;
}

/* Orders are taken in turn, so behind an unfinished job for each worker nothing has begun. */
static unsigned reap_queue(struct queue *queue, struct job **jobs, unsigned capacity)
{
    unsigned count = 0, parts = 0, unfinished = 0;
    for (struct job **link = &queue->jobs, *job; (job = *link) && count < capacity &&
                                                 parts < TURN_PARTS &&
                                                 unfinished < queue->crews.most;) {
        if (!collect(queue, job)) {
            unfinished++;
            link = &job->run.next;
            continue;
        }
        jobs[count++] = job;
        parts += job->parts;
        queue->orders -= job->run.orders;
        queue->input_bytes -= job->run.input_bytes;
        queue->room_bytes -= room_bytes_of(job);
        *link = job->run.next;
        if (!*link)
            queue->last_link = link;
    }
    return count;
}

unsigned cuda_queues_reap(struct cuda_queues *queues, struct job **jobs, unsigned capacity)
{
    unsigned count = 0;
    for (struct queue *queue = queues->queues; queue < queues->queues + QUEUES; queue++) {
        const struct job *oldest = queue->jobs;
        if (!oldest || count == capacity)
            continue;
        unsigned ended = reap_queue(queue, jobs + count, capacity - count);
        uint64_t now_ns = clock_now_ns();
        if (ended)
            queues->watchdog->progress_ns = now_ns;
        if (queue->jobs == oldest)
            cuda_crews_watch(&queue->crews, queues->watchdog, now_ns);
        else
            cuda_crews_await(&queue->crews, now_ns);
        count += ended;
    }
    return count;
}

bool cuda_queues_are_overdue(const struct cuda_queues *queues)
{
    for (const struct queue *queue = queues->queues; queue < queues->queues + QUEUES; queue++)
        if (cuda_crews_are_overdue(&queue->crews))
            return true;
    return false;
}
