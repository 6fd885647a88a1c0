#include "daemon/cuda/crews.h"

#include "proto/portable.h"

enum {
    /* A burst is seen before it is whole, so it gets this many workers for each of its orders. */
    BURST_FORESIGHT = 4,
    /* A launch is not worth less than one part in this many of the workers that are present. */
    LEAST_GROWTH = 4,
};

cudaError_t cuda_crews_open(struct cuda_crews *crews, struct gpu_queue *queue,
                            const struct cuda_partition *partition, enum stream_rank rank)
{
    crews->queue = queue;
    cudaError_t error = cudaSuccess;
    for (unsigned i = 0; i < CREW_LANES && !error; i++) {
        error = cuda_lane_open(&crews->lanes[i], partition, rank);
        if (!error)
            error = gpu_crew_create(queue, crews->most, &crews->crews[i]);
        /* A stream's first launch is slow. */
        if (!error)
            error = gpu_crew_launch(crews->crews[i], (struct gpu_lease){.workers = 1},
                                    crews->lanes[i].stream);
        if (!error)
            error = cudaStreamSynchronize(crews->lanes[i].stream);
    }
    return error;
}

void cuda_crews_close(struct cuda_crews *crews)
{
    for (unsigned i = 0; i < CREW_LANES; i++) {
        cuda_lane_close(&crews->lanes[i]);
        gpu_crew_destroy(crews->crews[i]);
    }
}

struct census {
    unsigned present;
    unsigned free_lane; /* or CREW_LANES */
};

static struct census take_census(const struct cuda_crews *crews)
{
    struct census census = {.free_lane = CREW_LANES};
    for (unsigned i = 0; i < CREW_LANES; i++) {
        unsigned present = gpu_crew_present(crews->crews[i]);
        census.present += present;
        if (!present)
            census.free_lane = i;
    }
    return census;
}

static cudaError_t launch(struct cuda_crews *crews, unsigned lane, struct gpu_lease lease)
{
    return gpu_crew_launch(crews->crews[lane], lease, crews->lanes[lane].stream);
}

static cudaError_t replace_standing(struct cuda_crews *crews, unsigned workers, uint64_t now_ns)
{
    struct census census = take_census(crews);
    if (census.free_lane == CREW_LANES)
        return cudaSuccess;
    crews->standing = workers;
    crews->renewed_ns = now_ns;
    return launch(crews, census.free_lane,
                  (struct gpu_lease){workers, CREW_LEASE_NS, CREW_LEASE_NS, true});
}

/* A lease runs from a worker's start, so until the renewal is due the crew is there, or coming. */
cudaError_t cuda_crews_renew(struct cuda_crews *crews, unsigned workers, uint64_t now_ns)
{
    bool is_due = workers && now_ns - crews->renewed_ns >= CREW_RENEWAL_NS;
    return is_due ? replace_standing(crews, workers, now_ns) : cudaSuccess;
}

cudaError_t cuda_crews_shrink(struct cuda_crews *crews, unsigned workers, uint64_t now_ns)
{
    bool is_in_the_way = workers < crews->standing && now_ns - crews->renewed_ns < CREW_LEASE_NS;
    return is_in_the_way ? replace_standing(crews, workers, now_ns) : cudaSuccess;
}

cudaError_t cuda_crews_hire(struct cuda_crews *crews, unsigned orders, unsigned spared)
{
    if (orders <= crews->standing || gpu_queue_is_drained(crews->queue))
        return cudaSuccess;
    struct census census = take_census(crews);
    unsigned wanted = min_unsigned(BURST_FORESIGHT * orders, crews->most - spared);
    if (census.free_lane == CREW_LANES || census.present >= orders ||
        wanted <= census.present + census.present / LEAST_GROWTH)
        return cudaSuccess;
    return launch(
        crews, census.free_lane,
        (struct gpu_lease){wanted - census.present, BURST_LEASE_NS, BURST_LINGER_NS, false});
}

void cuda_crews_await(struct cuda_crews *crews, uint64_t now_ns)
{
    for (unsigned i = 0; i < CREW_LANES; i++)
        cuda_lane_await(&crews->lanes[i], now_ns);
}

void cuda_crews_watch(struct cuda_crews *crews, const struct cuda_watchdog *watchdog,
                      uint64_t now_ns)
{
    for (unsigned i = 0; i < CREW_LANES; i++)
        cuda_lane_watch(&crews->lanes[i], watchdog, now_ns);
}

bool cuda_crews_are_overdue(const struct cuda_crews *crews)
{
    return crews->lanes[0].is_overdue;
}
