/* A slot's batches keep the dispatcher busy for hundreds of microseconds. So that an urgent job
 * need not wait for that, a turn makes only one of their launches, and takes few of their results.
 */
#include "daemon/cuda/batches.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/cuda/batch.h"
#include "daemon/cuda/gpu_kinds.h"
#include "proto/clock.h"

/* A pool of lanes for each rank of stream that batches have. Jobs of different pools never share a
 * batch, so an urgent one waits for no slot's input. */
#define POOLS (STREAM_SLOT_SECOND_PASS + 1)

enum {
    /* With the slices' streams, no more than there are hardware queues. */
    LANES = 20,
    LAUNCH_LEAD_NS = 20000,
    LONGEST_GATHERING_NS = 200000,
    NEAR_DEADLINE_NS = 120000,
    OLD_LANE_NS = 250000,
    TURN_PARTS = 100,
};

static const unsigned first_lanes[POOLS + 1] = {[STREAM_URGENT] = 0,
                                                [STREAM_URGENT_SECOND_PASS] = 4,
                                                [STREAM_SLOT] = 8,
                                                [STREAM_SLOT_SECOND_PASS] = 16,
                                                [POOLS] = LANES};

enum lane_state {
    LANE_FREE,
    LANE_GATHERING,
    LANE_LAUNCHING,
    LANE_RUNNING,
};

struct lane {
    enum lane_state state;
    struct job *jobs; /* not yet reaped, oldest first */
    struct job **last_link;
    uint64_t opened_ns;
    uint64_t deadline_ns; /* the earliest of its jobs', or UINT64_MAX */
    struct stream_watch watch;
    struct cuda_batch batch;
};

struct cuda_batches {
    struct cuda_watchdog *watchdog;
    const struct cuda_arenas *arenas;
    struct turnstile *turnstile;
    /* By pool: the lane that gathers, or did last. Lanes take turns, as one whose reports are in
     * may still be leaving its kernels. */
    unsigned turns[POOLS];
    bool has_more;        /* as of the last flush */
    uint64_t bus_free_ns; /* when the staged input should all be in */
    bool has_put_off;     /* on the last turn: all but its urgent results */
    struct lane lanes[LANES];
};

static unsigned lanes_in(enum stream_rank pool)
{
    return first_lanes[pool + 1] - first_lanes[pool];
}

static struct lane *lane_of(struct cuda_batches *batches, enum stream_rank pool,
                            unsigned turns_ahead)
{
    return &batches
                ->lanes[first_lanes[pool] + (batches->turns[pool] + turns_ahead) % lanes_in(pool)];
}

static cudaError_t warm_lanes(struct cuda_batches *batches)
{
    uint8_t *input;
    cudaError_t error =
        cudaHostAlloc((void **)&input, BATCH_LEAST_STAGED_BYTES, cudaHostAllocMapped);
    if (error)
        return error;
    for (unsigned i = 0; i < LANES && !error; i++)
        error = cuda_batch_warm(&batches->lanes[i].batch, input);
    cudaFreeHost(input);
    return error;
}

cudaError_t cuda_batches_open(struct cuda_watchdog *watchdog, const struct cuda_arenas *arenas,
                              const struct cuda_partition *partition, struct ldpc_cuda *ldpc,
                              struct cuda_batches **batches)
{
    struct cuda_batches *self = *batches = calloc(1, sizeof *self);
    if (!self)
        return cudaErrorMemoryAllocation;
    self->watchdog = watchdog;
    self->arenas = arenas;
    cudaError_t error = gather_open(&self->turnstile);
    for (enum stream_rank pool = 0; pool < POOLS; pool++) {
        for (unsigned i = first_lanes[pool]; i < first_lanes[pool + 1] && !error; i++)
            error = cuda_batch_open(&self->lanes[i].batch, ldpc, self->turnstile, partition, pool,
                                    &watchdog->backend->device_bytes);
    }
    return error ? error : warm_lanes(self);
}

void cuda_batches_close(struct cuda_batches *batches)
{
    if (!batches)
        return;
    for (unsigned i = 0; i < LANES; i++)
        cuda_batch_close(&batches->lanes[i].batch);
    cudaFree(batches->turnstile);
    free(batches);
}

static void launch_next(struct cuda_batches *batches, struct lane *lane)
{
    bool is_launched;
    cudaError_t error = cuda_batch_launch_next(&lane->batch, &is_launched);
    if (error)
        cuda_fail(batches->watchdog->backend, "a kernel failed to launch",
                  cudaGetErrorString(error));
    lane->state = is_launched || error ? LANE_RUNNING : LANE_LAUNCHING;
    lane->watch = stream_watch_from(clock_now_ns());
    for (struct job *job = lane->jobs; job; job = job->run.next)
        backend_note_launch(job, lane->watch.launched_ns);
}

static bool is_bus_in_use(const struct cuda_batches *batches)
{
    for (unsigned i = first_lanes[STREAM_SLOT]; i < first_lanes[STREAM_SLOT + 1]; i++)
        if (batches->lanes[i].state == LANE_RUNNING && batches->lanes[i].batch.staged_bytes)
            return true;
    return false;
}

/* The slot pool's launches are left to the coming turns. */
static void end_gathering(struct cuda_batches *batches, enum stream_rank pool)
{
    struct lane *lane = lane_of(batches, pool, 0);
    if (lane->state == LANE_GATHERING) {
        lane->state = LANE_LAUNCHING;
        uint64_t from_ns = is_bus_in_use(batches) ? batches->bus_free_ns : 0;
        batches->bus_free_ns =
            MAX(from_ns, clock_now_ns()) + lane->batch.staged_bytes / CUDA_BUS_BYTES_PER_NS;
    }
    while (pool != STREAM_SLOT && lane->state == LANE_LAUNCHING)
        launch_next(batches, lane);
}

/* Its gather would only wait for the bus. Meanwhile more jobs may come, and share its launches. */
static bool waits_for_bus(const struct cuda_batches *batches, const struct lane *lane,
                          uint64_t now_ns)
{
    return lane->batch.gather.count > 0 && batches->bus_free_ns > now_ns + LAUNCH_LEAD_NS &&
           is_bus_in_use(batches);
}

static void launch_slot_if_due(struct cuda_batches *batches, uint64_t now_ns)
{
    const struct lane *lane = lane_of(batches, STREAM_SLOT, 0);
    bool may_gather_on = batches->has_more || waits_for_bus(batches, lane, now_ns);
    if (!may_gather_on || now_ns - lane->opened_ns >= LONGEST_GATHERING_NS)
        end_gathering(batches, STREAM_SLOT);
}

void cuda_batches_flush(struct cuda_batches *batches, bool has_more)
{
    batches->has_more = has_more;
    for (enum stream_rank pool = 0; pool < POOLS; pool++)
        if (pool != STREAM_SLOT)
            end_gathering(batches, pool);
}

static bool add_to_lane(struct cuda_batches *batches, enum stream_rank pool, struct job *job)
{
    struct lane *lane = lane_of(batches, pool, 0);
    if (pool == STREAM_SLOT && cuda_arenas_are_changing(batches->arenas))
        lane->batch.copies = 0;
    if (lane->state != LANE_GATHERING || !gpu_kind_of(job)->add(job, &lane->batch))
        return false;
    if (job->request.deadline_ns)
        lane->deadline_ns = MIN(lane->deadline_ns, job->request.deadline_ns);
    job->run.next = NULL;
    job->run.parts_done = 0;
    *lane->last_link = job;
    lane->last_link = &job->run.next;
    return true;
}

static enum stream_rank pool_of(const struct job *job)
{
    if (job->served_class == PHYD_CLASS_URGENT)
        return job->second_pass ? STREAM_URGENT_SECOND_PASS : STREAM_URGENT;
    return job->second_pass ? STREAM_SLOT_SECOND_PASS : STREAM_SLOT;
}

/* The copy engine gets an idle bus going at once, and an urgent job past the others' gathers. */
static unsigned copies_for(const struct cuda_batches *batches, enum stream_rank pool)
{
    if (pool != STREAM_SLOT)
        return UINT_MAX;
    return is_bus_in_use(batches) ? 0 : 1;
}

static bool open_lane(struct cuda_batches *batches, enum stream_rank pool)
{
    for (unsigned ahead = 1; ahead <= lanes_in(pool); ahead++) {
        struct lane *lane = lane_of(batches, pool, ahead);
        if (lane->state == LANE_FREE) {
            batches->turns[pool] = (batches->turns[pool] + ahead) % lanes_in(pool);
            lane->state = LANE_GATHERING;
            lane->last_link = &lane->jobs;
            lane->opened_ns = clock_now_ns();
            lane->deadline_ns = UINT64_MAX;
            lane->batch.copies = copies_for(batches, pool);
            return true;
        }
    }
    return false;
}

bool cuda_batches_start(struct cuda_batches *batches, struct job *job)
{
    enum stream_rank pool = pool_of(job);
    if (pool != STREAM_URGENT)
        end_gathering(batches, STREAM_URGENT);
    if (add_to_lane(batches, pool, job))
        return true;
    end_gathering(batches, pool);
    return lane_of(batches, pool, 0)->state != LANE_LAUNCHING && open_lane(batches, pool) &&
           add_to_lane(batches, pool, job);
}

static bool collect(struct lane *lane, struct job *job)
{
    for (unsigned count = 1; count && job->run.parts_done < job->parts;
         job->run.parts_done += count)
        count = gpu_kind_of(job)->collect(job, job->run.parts_done, &lane->batch);
    return job->run.parts_done == job->parts;
}

struct harvest {
    struct job **jobs;
    unsigned capacity, count, parts;
};

static void reap_lane(struct lane *lane, struct harvest *harvest)
{
    struct job **link = &lane->jobs;
    while (*link && harvest->count < harvest->capacity && harvest->parts < TURN_PARTS) {
        if (collect(lane, *link)) {
            harvest->jobs[harvest->count++] = *link;
            harvest->parts += (*link)->parts;
            *link = (*link)->run.next;
        } else {
            link = &(*link)->run.next;
        }
    }
    if (!lane->jobs) {
        cuda_batch_clear(&lane->batch);
        lane->state = LANE_FREE;
        lane->watch.is_overdue = false;
    }
}

static void watch_lane(const struct cuda_batches *batches, struct lane *lane, uint64_t now_ns)
{
    if (!stream_watch_finds_end(&lane->watch, batches->watchdog, lane->batch.stream, now_ns))
        return;
    for (struct job *job = lane->jobs; job; job = job->run.next)
        if (!collect(lane, job))
            stream_watch_miss_report(batches->watchdog);
}

/* The lanes with a deadline by the one time, and those opened by the other. */
struct lane_choice {
    unsigned first, end;
    uint64_t deadline_ns, opened_ns;
};

static void reap_lanes(struct cuda_batches *batches, struct lane_choice choice,
                       struct harvest *harvest)
{
    for (struct lane *lane = batches->lanes + choice.first; lane < batches->lanes + choice.end;
         lane++)
        if (lane->state == LANE_RUNNING &&
            (lane->deadline_ns <= choice.deadline_ns || lane->opened_ns <= choice.opened_ns))
            reap_lane(lane, harvest);
}

/* The bus is what a slot's last job waits for. So feeding it goes first, and results are taken
 * while it works. Only a result that is near its deadline, and due sooner, puts off a launch; an
 * old one is taken beside it. */
static void serve_others(struct cuda_batches *batches, struct harvest *harvest, uint64_t now_ns)
{
    const unsigned first = first_lanes[STREAM_SLOT];
    struct lane *latest = lane_of(batches, STREAM_SLOT, 0);
    bool is_waiting = latest->state == LANE_GATHERING || latest->state == LANE_LAUNCHING;
    uint64_t near_ns = now_ns + NEAR_DEADLINE_NS;
    uint64_t sooner_ns = is_waiting ? MIN(near_ns, latest->deadline_ns) : near_ns;
    harvest->parts = 0;
    reap_lanes(batches, (struct lane_choice){first, LANES, sooner_ns, 0}, harvest);
    if (harvest->parts)
        return;

    launch_slot_if_due(batches, now_ns);
    bool is_feeding = latest->state == LANE_LAUNCHING || batches->has_more;
    if (latest->state == LANE_LAUNCHING)
        launch_next(batches, latest);
    uint64_t opened_ns = is_feeding ? now_ns - OLD_LANE_NS : UINT64_MAX;
    reap_lanes(batches, (struct lane_choice){first, LANES, near_ns, opened_ns}, harvest);
}

unsigned cuda_batches_reap(struct cuda_batches *batches, struct job **jobs, unsigned capacity)
{
    struct harvest harvest = {.jobs = jobs, .capacity = capacity};
    reap_lanes(batches,
               (struct lane_choice){.end = first_lanes[STREAM_SLOT], .opened_ns = UINT64_MAX},
               &harvest);
    batches->has_put_off = harvest.count > 0 && !batches->has_put_off;
    if (!batches->has_put_off)
        serve_others(batches, &harvest, clock_now_ns());

    uint64_t now_ns = clock_now_ns();
    if (harvest.count)
        batches->watchdog->progress_ns = now_ns;
    for (struct lane *lane = batches->lanes; lane < batches->lanes + LANES; lane++)
        if (lane->state == LANE_RUNNING)
            watch_lane(batches, lane, now_ns);
    return harvest.count;
}

bool cuda_batches_are_overdue(const struct cuda_batches *batches)
{
    for (const struct lane *lane = batches->lanes; lane < batches->lanes + LANES; lane++)
        if (lane->watch.is_overdue)
            return true;
    return false;
}
