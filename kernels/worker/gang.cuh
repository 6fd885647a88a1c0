/* A gang is the workers that have taken the orders of one gang_task.
 *
 * Its work is a list of items, in stages. Each worker draws the next item until none is left, and
 * waits only for items of earlier stages. Running workers have drawn those, so a gang ends however
 * few of its workers are there at once. What one stage leaves for another is in device memory. */
#ifndef KERNELS_WORKER_GANG_CUH
#define KERNELS_WORKER_GANG_CUH

#include "kernels/worker/team.cuh"

namespace gpu
{

static_assert(GANG_THREADS == FAST_THREADS);

/* Near memory has the staging, the brief, and then what each sort keeps between its items. */
constexpr unsigned GANG_STATE_OFFSET = GANG_STAGING_BYTES + GANG_MOST_BRIEF_BYTES;

template <class Brief>
__device__ inline Brief &gang_brief()
{
    static_assert(sizeof(Brief) <= GANG_MOST_BRIEF_BYTES);
    return *near_memory<Brief>(GANG_STAGING_BYTES);
}

template <class State>
__device__ inline State &gang_state()
{
    static_assert(GANG_STATE_OFFSET + sizeof(State) <= FAST_NEAR_BYTES);
    return *near_memory<State>(GANG_STATE_OFFSET);
}

/* For the arrays of one item. */
template <class Bench>
__device__ inline Bench &gang_bench()
{
    static_assert(sizeof(Bench) <= FAST_FAR_BYTES);
    return *far_memory<Bench, FAST_NEAR_BYTES, FAST_FAR_BYTES>();
}

/* By the whole worker: each thread does its share of the numbers below `count`. */
template <class Do>
__device__ inline void for_each(unsigned count, Do each)
{
#pragma unroll 1
    for (unsigned n = threadIdx.x; n < count; n += GANG_THREADS)
        each(n);
}

/* The same, with a whole warp for each number. */
template <class Do>
__device__ inline void for_each_by_warp(unsigned count, Do each)
{
#pragma unroll 1
    for (unsigned n = threadIdx.x / WARP; n < count; n += GANG_WARPS)
        each(n, threadIdx.x % WARP);
}

/* Every lane gets the same sum. */
__device__ inline float warp_total(float value)
{
#pragma unroll
    for (unsigned distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

/* By the whole worker, with a barrier. Every thread gets the same sum. */
__device__ inline float worker_total(float value, float (&parts)[GANG_WARPS])
{
    value = warp_total(value);
    if (threadIdx.x % WARP == 0)
        parts[threadIdx.x / WARP] = value;
    __syncthreads();
    return warp_total(threadIdx.x % WARP < GANG_WARPS ? parts[threadIdx.x % WARP] : 0);
}

/* Of values that are not negative, whose bits have their order. */
__device__ inline float warp_largest(float value)
{
    return __uint_as_float(warp_max(__float_as_uint(value)));
}

/* Much quicker than a division. A number times the divisor must fit 32 bits. */
struct Divisor {
    unsigned value, inverse;

    __device__ Divisor(unsigned divisor) : value(divisor), inverse(UINT32_MAX / divisor + 1)
    {
    }

    __device__ friend unsigned operator/(unsigned number, Divisor by)
    {
        return by.inverse ? __umulhi(number, by.inverse) : number;
    }

    __device__ friend unsigned operator%(unsigned number, Divisor by)
    {
        return number - number / by * by.value;
    }
};

/* What share() returns, for await(). */
struct Stage {
    unsigned number, items;
};

/* All of its functions are for the whole worker, and every worker names the same stages. */
class Gang
{
  public:
    /* Fetches the brief. Reads of one line take turns on the bus, so only the first order's worker
     * makes them. */
    __device__ Gang() : counts(desk().launch.ring.gangs[desk().order.gang.place])
    {
        const gang_task &task = desk().order.gang.task;
        const bool is_first =
            desk().launch.ring.place(desk().order.first_task) == desk().order.gang.place;
        static_assert(GANG_MOST_BRIEF_BYTES <= GANG_THREADS * sizeof(uint4));
        const bool has_word = threadIdx.x * sizeof(uint4) < task.brief_bytes;
        uint4 *copy = static_cast<uint4 *>(task.brief_copy) + threadIdx.x, word = {};
        if (!is_first)
            await_count(counts.has_brief, 1);
        if (has_word)
            word = is_first ? static_cast<const uint4 *>(task.brief)[threadIdx.x] : *copy;
        const unsigned first_ticket = threadIdx.x == 0 ? atomicAdd(&counts.drawn, 1) : 0;
        if (has_word)
            (&gang_brief<uint4>())[threadIdx.x] = word;
        if (has_word && is_first)
            *copy = word;
        share_ticket(first_ticket);
        if (is_first)
            count(counts.has_brief);
    }

    /* Calls work(item) for those of the next stage's items that this worker draws, and begin() once
     * before the first of them. Barriers come before and after each item. */
    template <class Begin, class Work>
    __device__ Stage share(unsigned items, bool is_awaited, Begin begin, Work work)
    {
        const unsigned first = end, number = stages++;
        end += items;
        if (number >= GANG_STAGES)
            __trap();
        if (ticket < end) {
            begin();
            __syncthreads();
        }
        while (ticket < end) {
            work(ticket - first);
            __syncthreads();
            if (is_awaited)
                count(counts.done[number]);
            share_ticket(threadIdx.x == 0 ? atomicAdd(&counts.drawn, 1) : 0);
        }
        return {number, items};
    }

    /* For a begin(). What the stage wrote can then be read. */
    __device__ void await(Stage stage) const
    {
        await_count(counts.done[stage.number], stage.items);
    }

    /* After the last stage, and before the report. The last to leave clears the counts. */
    __device__ void leave() const
    {
        if (threadIdx.x != WARP)
            return;
        __threadfence(); /* so that no count of this worker's can come after that */
        if (atomicAdd(&counts.left, 1) == desk().order.gang.workers - 1U)
            counts = {};
    }

  private:
    /* After a barrier. Pairs with await_count(). */
    __device__ static void count(uint32_t &counter)
    {
        if (threadIdx.x == WARP) {
            __threadfence();
            atomicAdd(&counter, 1);
        }
    }

    __device__ static void await_count(const uint32_t &counter, unsigned least)
    {
        for (unsigned done = 0; threadIdx.x == 0 && done < least;)
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                         : "=r"(done)
                         : "l"(__cvta_generic_to_global(&counter))
                         : "memory");
        __syncthreads();
    }

    /* The first thread's. It has two places, since others may still be reading the last one. */
    __device__ void share_ticket(unsigned own)
    {
        uint32_t &drawn = desk().values[draws++ % 2];
        if (threadIdx.x == 0)
            drawn = own;
        __syncthreads();
        ticket = drawn;
    }

    GangCounts &counts;
    unsigned ticket, end = 0, stages = 0, draws = 0;
};

} // namespace gpu

#endif
