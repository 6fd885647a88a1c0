/* A worker's life: it takes orders from the ring, one at a time, until its lease ends.
 *
 * Board::claims holds the next order to take and the number known to have been added. A worker
 * draws a number with one atomic addition. One below the known count is its order. The one who
 * draws that count itself is the watcher: it alone reads across the bus until that order comes, and
 * then writes both counts afresh. Higher numbers are void, so those workers wait for the board to
 * change. A watcher that must leave puts its number back.
 *
 * A job's other orders thus start about 3 us after its first. More watchers would save most of
 * that, but their reads slow down every report's fence. */
#ifndef KERNELS_WORKER_WORKER_CUH
#define KERNELS_WORKER_WORKER_CUH

#include "kernels/worker/team.cuh"

namespace gpu
{

struct Claims {
    uint32_t next, known;

    __device__ static Claims of(unsigned long long word)
    {
        return {uint32_t(word >> 32), uint32_t(word)};
    }

    __device__ static Claims draw()
    {
        return of(atomicAdd(&desk().launch.ring.board->claims, 1ULL << 32));
    }

    /* By the watcher. */
    __device__ void post() const
    {
        *static_cast<volatile unsigned long long *>(&desk().launch.ring.board->claims) =
            uint64_t(next) << 32 | known;
    }

    __device__ int waiting() const
    {
        return int32_t(known - next);
    }

    __device__ bool is_void() const
    {
        return waiting() < 0;
    }
};

/* With so many orders waiting, no worker is idle, and none will be before the next is begun. */
constexpr int BACKLOG_ORDERS = 160;

__device__ inline uint64_t now_ns()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

template <class T>
__device__ inline volatile T &shared_with_others(T &value)
{
    return value;
}

/* Pairs with the tags' stores in queue.cu. It also makes this multiprocessor forget what it has
 * cached of earlier inputs and soft bits. */
__device__ inline uint4 load_acquire(const void *from)
{
    uint4 chunk;
    asm volatile("ld.acquire.sys.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(chunk.x), "=r"(chunk.y), "=r"(chunk.z), "=r"(chunk.w)
                 : "l"(__cvta_generic_to_global(from))
                 : "memory");
    return chunk;
}

/* By the whole worker, as it begins a long order. It is one more thing asked for, as in staging. */
__device__ inline void ask_for_next_order()
{
    if (threadIdx.x == 0 && desk().has_backlog && now_ns() < desk().lease_end_ns) {
        Claims claims = Claims::draw();
        if (claims.waiting() == 0)
            claims.post();
        desk().has_next = claims.waiting() > 0;
        desk().next_number = claims.next;
    }
    __syncwarp();
    const Ring &ring = desk().launch.ring;
    if (threadIdx.x < ORDER_CHUNKS && desk().has_next)
        __pipeline_memcpy_async(
            desk().next_order + threadIdx.x,
            reinterpret_cast<uint4 *>(ring.orders + ring.place(desk().next_number)) + threadIdx.x,
            sizeof(uint4));
    __pipeline_commit();
}

/* One search for an order, by the first warp. */
class Search
{
  public:
    __device__ Search() : leave_ns(min(desk().lease_end_ns, now_ns() + launch.lease.linger_ns))
    {
    }

    /* Puts it on the desk, or returns false if the worker is to leave. */
    __device__ bool find()
    {
        if (desk().has_next)
            return fetch(desk().next_number, false, true);
        Claims mine = {};
        if (threadIdx.x == 0)
            mine = draw();
        mine = {__shfl_sync(WHOLE_WARP, mine.next, 0), __shfl_sync(WHOLE_WARP, mine.known, 0)};
        if (!mine.is_void() && fetch(mine.next, mine.waiting() == 0, false))
            return true;
        if (threadIdx.x == 0)
            shared_with_others(ring.counts->drained) = mine.known;
        return false;
    }

  private:
    __device__ bool is_replaced(uint32_t newest_crew) const
    {
        return launch.lease.is_standing && int32_t(newest_crew - launch.crew) > 0;
    }

    __device__ bool must_leave(uint32_t newest_crew) const
    {
        return now_ns() > leave_ns || is_replaced(newest_crew);
    }

    /* Void only if the worker is to leave. */
    __device__ Claims draw() const
    {
        for (;;) {
            Claims claims = Claims::draw();
            if (!claims.is_void())
                return claims;
            do {
                uint32_t newest_crew = shared_with_others(ring.board->newest_crew);
                claims = Claims::of(shared_with_others(ring.board->claims));
                if (claims.is_void() && must_leave(newest_crew))
                    return claims;
            } while (claims.is_void());
        }
    }

    /* With one load: a lane for each chunk of the order, one for the board, and a watcher's one
     * more.
     */
    __device__ bool fetch(uint32_t number, bool is_watcher, bool is_here) const
    {
        constexpr unsigned BOARD_LANE = ORDER_CHUNKS, ADDED_LANE = ORDER_CHUNKS + 1;
        static_assert(offsetof(Board, newest_crew) == offsetof(uint4, z));
        const unsigned lane = threadIdx.x;
        const void *from = reinterpret_cast<uint4 *>(ring.orders + ring.place(number)) + lane;
        if (lane >= ORDER_CHUNKS)
            from = lane == ADDED_LANE ? static_cast<void *>(&ring.counts->added) : ring.board;

        uint4 chunk = {};
        __pipeline_wait_prior(0);
        for (;; is_here = false) {
            if (is_here && lane < ORDER_CHUNKS)
                chunk = desk().next_order[lane];
            else if (lane <= (is_watcher ? ADDED_LANE : BOARD_LANE))
                chunk = load_acquire(from);
            if (__all_sync(WHOLE_WARP, lane >= ORDER_CHUNKS || chunk.w >> 24 == ring.tag(number)))
                break;
            if (__any_sync(WHOLE_WARP, is_watcher && lane == BOARD_LANE && must_leave(chunk.z))) {
                if (lane == 0)
                    Claims{number, number}.post();
                return false;
            }
        }
        __syncwarp();
        if (is_watcher && lane == ADDED_LANE)
            Claims{number + 1, int32_t(chunk.x - number) > 0 ? chunk.x : number + 1}.post();
        if (lane == BOARD_LANE)
            desk().has_backlog = Claims{chunk.y, chunk.x}.waiting() > BACKLOG_ORDERS;
        if (lane == BOARD_LANE && is_replaced(chunk.z))
            desk().lease_end_ns = 0;

        if (lane < ORDER_CHUNKS)
            reinterpret_cast<uint4 *>(&desk().order)[lane] = chunk;
        __syncwarp();
        if (lane == 0)
            desk().has_next = false;
        if (lane < ORDER_CHUNKS - 1)
            desk().order.tag(lane) = desk().order.displaced[lane];
        return true;
    }

    const Launch &launch = desk().launch;
    const Ring &ring = launch.ring;
    const uint64_t leave_ns;
};

/* By the whole worker. It is a call, or the compiler would keep its invariants in registers. */
static __device__ __noinline__ bool take_order(bool is_first)
{
    bool is_found = false;
    __syncthreads();
    if (is_in_team(WARP) &&
        __all_sync(WHOLE_WARP, is_first || desk().has_next || now_ns() < desk().lease_end_ns))
        is_found = Search().find();
    if (threadIdx.x == 0 && !is_found)
        shared_with_others(desk().launch.presence[blockIdx.x]) = 0;
    return __syncthreads_or(is_found);
}

/* `carry_out` does the order on the desk, with every thread. */
template <class CarryOut>
__device__ inline void work(const Launch &launch, CarryOut carry_out)
{
    extern __shared__ char dynamic[];
    if (__cvta_generic_to_shared(dynamic) > DESK_ADDRESS)
        __trap();
    if (threadIdx.x == 0) {
        desk().launch = launch;
        desk().has_next = false;
        desk().lease_end_ns = now_ns() + launch.lease.lease_ns;
        if (launch.lease.is_standing && blockIdx.x == 0)
            shared_with_others(launch.ring.board->newest_crew) = launch.crew;
    }
    for (bool has_order = take_order(true); has_order; has_order = take_order(false))
        carry_out();
}

} // namespace gpu

#endif
