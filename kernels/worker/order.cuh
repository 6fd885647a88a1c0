/* What the host and the workers share: orders, the ring that carries them, and a launch. */
#ifndef KERNELS_WORKER_ORDER_CUH
#define KERNELS_WORKER_ORDER_CUH

#include <cuda_runtime.h>

#include "kernels/gpu/line.h"
#include "kernels/gpu/turnstile.cuh"
#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cuda/tables.cuh"
#include "kernels/pusch/basis.h"
#include "kernels/worker/queue.h"

namespace gpu
{

constexpr unsigned WHOLE_WARP = 0xffffffff;

/* A struct ldpc_result as one store. Zero until the task is over. */
using Report = unsigned long long;
static_assert(sizeof(Report) == sizeof(ldpc_result));

constexpr unsigned MOST_ENCODES = 6, MOST_DECODES = 2;

/* An order is one line of the bus, which a worker may read while the host writes it. So the last
 * byte of each 16 is a tag, written after the rest, and the bytes that belong there are displaced.
 */
constexpr unsigned ORDER_CHUNK_BYTES = 16, ORDER_CHUNKS = BUS_LINE_BYTES / ORDER_CHUNK_BYTES;

/* Each worker of a gang gets the same. */
struct GangOrder {
    gang_task task;
    uint32_t place; /* of its counts */
    uint16_t workers;
};

constexpr unsigned GANG_STAGES = 13;

/* In device memory, and zero between gangs: see gang.cuh. */
struct GangCounts {
    uint32_t drawn, left;
    uint32_t has_brief;
    uint32_t done[GANG_STAGES];
};

/* A run of tasks for one worker. */
struct alignas(ORDER_CHUNK_BYTES) Order {
    union {
        ldpc_encode_task encode;
        ldpc_decode_task decode;
        GangOrder gang;
    };
    uint8_t *second_page;  /* of a pair of decodes */
    uint32_t payload_bits; /* as in gpu_queue_encodes() */
    uint32_t first_task;
    uint16_t uncoded_step_bits;
    uint8_t count;
    bool is_encode, is_gang, is_paced;
    alignas(ORDER_CHUNKS) uint8_t displaced[ORDER_CHUNKS];

    __host__ __device__ uint8_t &tag(unsigned chunk)
    {
        return reinterpret_cast<uint8_t *>(this)[(chunk + 1) * ORDER_CHUNK_BYTES - 1];
    }
};
static_assert(sizeof(Order) == BUS_LINE_BYTES &&
              offsetof(Order, displaced) == sizeof(Order) - ORDER_CHUNKS);

/* In mapped memory. Orders are numbered as they are added. */
struct Counts {
    alignas(BUS_LINE_BYTES) uint32_t added;   /* by the host */
    alignas(BUS_LINE_BYTES) uint32_t drained; /* a worker left with so many taken, and no more */
};

/* In device memory, and zero at first. */
struct Board {
    /* The next order to take, above the number known to have been added: see worker.cuh. */
    alignas(BUS_LINE_BYTES) unsigned long long claims;
    uint32_t newest_crew; /* of the standing ones */
    alignas(BUS_LINE_BYTES) turnstile bus;
};

struct Ring {
    Order *orders; /* these three are in mapped memory */
    Report *reports;
    Counts *counts;
    Board *board;
    uint32_t *crc_shares; /* by task, in device memory: see encode.cuh */
    GangCounts *gangs;    /* likewise, by its first task */
    unsigned capacity_log2;

    /* Of an order or a task. */
    __host__ __device__ unsigned place(uint32_t number) const
    {
        return number & ((1U << capacity_log2) - 1);
    }

    /* Differs from that of the order that was in its place, and at first from 0. */
    __host__ __device__ uint8_t tag(uint32_t order) const
    {
        return uint8_t((order >> capacity_log2) + 1);
    }
};

struct Launch {
    Ring ring;
    const Tables *tables;
    const pusch_basis *bases;
    gpu_lease lease;
    uint32_t crew;     /* counts the standing ones */
    uint8_t *presence; /* by worker, in mapped memory: 1 until it leaves */
    char *far_memory;  /* see desk.cuh */
};

/* Whether code compiled for `arch` (90 for sm_90) may count on 227 KiB of shared memory. */
constexpr __host__ __device__ bool shared_is_large(int arch)
{
    return arch == 90 || arch == 100 || arch == 103;
}

struct WorkerKernel {
    void (*kernel)(Launch launch);
    unsigned threads;
    unsigned near_bytes, far_bytes;
};

extern const WorkerKernel FAST_WORKER, DEEP_WORKER;

/* The shared address of a worker's near memory, which is past its desk. */
constexpr unsigned NEAR_ADDRESS = 9216;

constexpr unsigned FAST_THREADS = NR_MAX_LIFTING;

inline __host__ __device__ bool is_small(const ldpc_block &block, unsigned worker_threads)
{
    return block.code.lifting <= LARGEST_SMALL_LIFTING &&
           small_threads(block.code.lifting) <= worker_threads;
}

inline __host__ __device__ unsigned llr_bytes(const ldpc_block &block)
{
    return block.coded_bits * (block.flags & LDPC_LLR_I16 ? sizeof(int16_t) : sizeof(int8_t));
}

/* The LLRs that a worker can hold. It reads a longer round in place, and never pairs it. */
constexpr unsigned MOST_STAGED_BYTES = 52 * 1024;

/* What staging needs beyond the bytes themselves. */
constexpr unsigned STAGING_MARGIN = 2 * BUS_LINE_BYTES;

/* Together they fill the shared memory of the largest GPUs. */
constexpr unsigned FAST_NEAR_BYTES = BUS_LINE_BYTES + MOST_STAGED_BYTES + STAGING_MARGIN;
constexpr unsigned FAST_FAR_BYTES = 227 * 1024 - NEAR_ADDRESS - FAST_NEAR_BYTES;

} // namespace gpu

#endif
