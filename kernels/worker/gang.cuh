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

constexpr unsigned GANG_THREADS = FAST_THREADS, GANG_WARPS = GANG_THREADS / WARP;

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
    /* Fetches the brief. */
    __device__ Gang() : counts(desk().launch.ring.gangs[desk().order.gang.place])
    {
        const gang_task &task = desk().order.gang.task;
        begin_staging(&gang_brief<char>(), task.brief, task.brief_bytes);
        await_staging();
        draw();
    }

    /* Calls work(item) for those of the next stage's items that this worker draws, and begin() once
     * before the first of them. Barriers come before and after each item. */
    template <class Begin, class Work>
    __device__ Stage share(unsigned items, bool is_awaited, Begin begin, Work work)
    {
        const unsigned first = end, number = stages++;
        end += items;
        if (ticket < end) {
            begin();
            __syncthreads();
        }
        while (ticket < end) {
            work(ticket - first);
            __syncthreads();
            if (threadIdx.x == WARP && is_awaited) {
                __threadfence();
                atomicAdd(&counts.done[number], 1);
            }
            draw();
        }
        return {number, items};
    }

    /* For a begin(). What the stage wrote can then be read. */
    __device__ void await(Stage stage) const
    {
        for (unsigned done = 0; threadIdx.x == 0 && done < stage.items;)
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                         : "=r"(done)
                         : "l"(__cvta_generic_to_global(&counts.done[stage.number]))
                         : "memory");
        __syncthreads();
    }

    /* After the last stage, and before the report. The last to leave clears the counts. */
    __device__ void leave() const
    {
        if (threadIdx.x == WARP && atomicAdd(&counts.left, 1) == desk().order.gang.workers - 1U)
            counts = {};
    }

  private:
    __device__ void draw()
    {
        /* Two places, since a thread may read one draw while the first makes the next. */
        uint32_t &drawn = desk().values[draws++ % 2];
        if (threadIdx.x == 0)
            drawn = atomicAdd(&counts.drawn, 1);
        __syncthreads();
        ticket = drawn;
    }

    GangCounts &counts;
    unsigned ticket, end = 0, stages = 0, draws = 0;
};

} // namespace gpu

#endif
