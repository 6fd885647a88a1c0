#include "kernels/worker/queue.h"

#include <algorithm>
#include <memory>
#include <new>

#include "kernels/worker/order.cuh"

using namespace gpu;

namespace
{

/* A worker's kernel as it was built for this device. */
struct Loaded {
    const WorkerKernel *worker;
    unsigned shared_bytes, far_bytes;
};

} // namespace

struct gpu_kernels {
    Tables *tables = nullptr;
    pusch_basis *bases = nullptr;
    Loaded fast = {&FAST_WORKER, 0, 0}, deep = {&DEEP_WORKER, 0, 0};
    size_t device_bytes = 0;
};

struct gpu_queue {
    gpu_kernels *cuda = nullptr;
    const Loaded *kernel = nullptr;
    Ring ring = {};
    uint32_t orders = 0, tasks = 0, standing_crews = 0;
};

struct gpu_crew {
    gpu_queue *queue = nullptr;
    uint64_t *presence = nullptr; /* a byte a worker */
    char *far_memory = nullptr;
    unsigned workers = 0; /* of its last launch */
};

namespace
{

template <class T>
cudaError_t allocate_on_device(gpu_kernels *cuda, T **memory, size_t count)
{
    if (cudaError_t error = cudaMalloc(memory, count * sizeof(T)))
        return error;
    cuda->device_bytes += count * sizeof(T);
    cudaError_t error = cudaMemset(*memory, 0, count * sizeof(T));
    return error ? error : cudaDeviceSynchronize();
}

template <class T>
cudaError_t allocate_mapped(T **memory, size_t count)
{
    cudaError_t error = cudaHostAlloc(memory, count * sizeof(T), cudaHostAllocMapped);
    if (!error)
        std::fill_n(*memory, count, T{});
    return error;
}

template <class T>
cudaError_t upload(gpu_kernels *cuda, T **memory, const T *values, size_t count)
{
    cudaError_t error = allocate_on_device(cuda, memory, count);
    return error ? error : cudaMemcpy(*memory, values, count * sizeof(T), cudaMemcpyHostToDevice);
}

cudaError_t upload_tables(gpu_kernels *cuda)
{
    std::unique_ptr<Tables> tables(new (std::nothrow) Tables{});
    if (!tables)
        return cudaErrorMemoryAllocation;
    fill_tables(tables.get());
    cudaError_t error = upload(cuda, &cuda->tables, tables.get(), 1);
    return error ? error : upload(cuda, &cuda->bases, pusch_bases(), WINDOW_BASES);
}

cudaError_t load(Loaded *loaded)
{
    const WorkerKernel &worker = *loaded->worker;
    cudaFuncAttributes attributes;
    if (cudaError_t error = cudaFuncGetAttributes(&attributes, worker.kernel))
        return error;
    bool is_large = shared_is_large(attributes.ptxVersion);
    loaded->shared_bytes = NEAR_ADDRESS + worker.near_bytes + (is_large ? worker.far_bytes : 0);
    loaded->far_bytes = is_large ? 0 : worker.far_bytes;
    return cudaFuncSetAttribute(worker.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                int(loaded->shared_bytes));
}

/* The device used these lines last, so each must be fetched back before it can be written. */
void prefetch_ahead(const gpu_queue *queue)
{
    constexpr unsigned ORDERS = 12, TASKS = 64;
    const Ring &ring = queue->ring;
    const Order *order = ring.orders + ring.place(queue->orders + ORDERS);
    __builtin_prefetch(order, 1);
    __builtin_prefetch(reinterpret_cast<const char *>(order) + CACHE_LINE_BYTES, 1);
    __builtin_prefetch(ring.reports + ring.place(queue->tasks + TASKS), 1);
}

/* Goes by words, each stored once: a processor stalls if it loads more at a time than it has just
 * stored. */
void write_tagged(Order *to, const Order &order, uint8_t tag)
{
    using Word [[gnu::may_alias]] = uint64_t;
    constexpr unsigned TAG_BIT = 56;
    auto *words = reinterpret_cast<const volatile Word *>(&order);
    auto *placed = reinterpret_cast<Word *>(to);
    Word displaced = 0;
    for (unsigned chunk = 0; chunk < ORDER_CHUNKS; chunk++, words += 2, placed += 2) {
        Word last = chunk < ORDER_CHUNKS - 1 ? words[1] : displaced;
        displaced |= last >> TAG_BIT << 8 * chunk;
        placed[0] = words[0];
        __atomic_store_n(&placed[1], last << 8 >> 8 | Word(tag) << TAG_BIT, __ATOMIC_RELEASE);
    }
}

/* Gives `order` its tasks' numbers. */
void publish(gpu_queue *queue, Order &order)
{
    const Ring ring = queue->ring;
    prefetch_ahead(queue);
    const uint32_t number = queue->orders++;
    order.first_task = queue->tasks;
    for (unsigned i = 0; i < order.count; i++)
        ring.reports[ring.place(queue->tasks++)] = 0;
    write_tagged(ring.orders + ring.place(number), order, ring.tag(number));
    __atomic_store_n(&ring.counts->added, queue->orders, __ATOMIC_RELEASE);
}

/* move(index) makes `order` start at that task of the run. */
template <class Move>
unsigned publish_run(gpu_queue *queue, Order &order, const ldpc_run &run, unsigned together,
                     Move move)
{
    order.uncoded_step_bits = uint16_t(run.uncoded_step_bits);
    for (unsigned index = 0; index < run.count; index += together) {
        order.count = uint8_t(std::min(together, run.count - index));
        move(index);
        publish(queue, order);
    }
    return divide_up(run.count, together);
}

} // namespace

cudaError_t gpu_kernels_create(gpu_kernels **cuda)
{
    *cuda = new (std::nothrow) gpu_kernels;
    if (!*cuda)
        return cudaErrorMemoryAllocation;
    cudaError_t error = load(&(*cuda)->fast);
    error = error ? error : load(&(*cuda)->deep);
    error = error ? error : upload_tables(*cuda);
    error = error ? error : cudaDeviceSynchronize();
    if (error) {
        gpu_kernels_destroy(*cuda);
        *cuda = nullptr;
    }
    return error;
}

void gpu_kernels_destroy(gpu_kernels *cuda)
{
    if (!cuda)
        return;
    cudaFree(cuda->tables);
    cudaFree(cuda->bases);
    delete cuda;
}

size_t gpu_kernels_device_bytes(const gpu_kernels *cuda)
{
    return cuda->device_bytes;
}

cudaError_t gpu_queue_create(gpu_kernels *cuda, unsigned capacity, bool deep, gpu_queue **queue)
{
    *queue = new (std::nothrow) gpu_queue{cuda, deep ? &cuda->deep : &cuda->fast};
    if (!*queue)
        return cudaErrorMemoryAllocation;
    Ring &ring = (*queue)->ring;
    ring.capacity_log2 = unsigned(__builtin_ctz(capacity));
    cudaError_t error = allocate_mapped(&ring.orders, capacity);
    error = error ? error : allocate_mapped(&ring.reports, capacity);
    error = error ? error : allocate_mapped(&ring.counts, 1);
    error = error ? error : allocate_on_device(cuda, &ring.board, 1);
    error = error ? error : allocate_on_device(cuda, &ring.gangs, capacity);
    return error ? error : allocate_on_device(cuda, &ring.crc_shares, capacity);
}

void gpu_queue_destroy(gpu_queue *queue)
{
    if (!queue)
        return;
    cudaFree(queue->ring.board);
    cudaFree(queue->ring.crc_shares);
    cudaFree(queue->ring.gangs);
    cudaFreeHost(queue->ring.orders);
    cudaFreeHost(queue->ring.reports);
    cudaFreeHost(queue->ring.counts);
    delete queue;
}

uint32_t gpu_queue_tasks(const gpu_queue *queue)
{
    return queue->tasks;
}

unsigned gpu_queue_encodes(gpu_queue *queue, const ldpc_encode_task *first, ldpc_run run,
                           uint32_t payload_bits, gpu_sharing sharing)
{
    Order order = {};
    order.encode = *first;
    order.is_encode = true;
    order.payload_bits = payload_bits;
    return publish_run(
        queue, order, run, std::min(sharing.together, MOST_ENCODES),
        [&](unsigned index) { ldpc_run_move_encode(&run, index, first, &order.encode); });
}

unsigned gpu_queue_decodes(gpu_queue *queue, const ldpc_decode_task *first, ldpc_run run,
                           gpu_sharing sharing)
{
    const ldpc_block &block = first->block;
    bool can_pair = !(block.flags & LDPC_DEEP) && block.code.lifting == NR_MAX_LIFTING &&
                    MOST_DECODES * llr_bytes(block) <= MOST_STAGED_BYTES;
    Order order = {};
    order.decode = *first;
    order.is_paced = sharing.is_paced;
    return publish_run(queue, order, run, can_pair ? std::min(sharing.together, MOST_DECODES) : 1,
                       [&](unsigned index) {
                           ldpc_run_move_decode(run.uncoded_step_bits, index,
                                                ldpc_run_page(&run, index), first, &order.decode);
                           if (order.count > 1)
                               order.second_page = ldpc_run_page(&run, index + 1);
                       });
}

unsigned gpu_queue_gang(gpu_queue *queue, const gang_task *task, unsigned workers, bool is_paced)
{
    Order order = {};
    order.gang = {*task, queue->ring.place(queue->tasks), uint16_t(workers)};
    order.count = 1;
    order.is_gang = true;
    order.is_paced = is_paced;
    for (unsigned i = 0; i < workers; i++)
        publish(queue, order);
    return workers;
}

unsigned gpu_queue_results(const gpu_queue *queue, uint32_t first, unsigned count,
                           ldpc_result *results)
{
    const Ring &ring = queue->ring;
    /* Each look takes a cache line from under the device's writes, so only one line is watched. */
    if (!__atomic_load_n(&ring.reports[ring.place(first + count - 1)], __ATOMIC_RELAXED))
        return 0;
    for (unsigned i = 0; i < count; i++) {
        /* Pairs with fence_output(): the task's output is whole before we see its report. */
        Report report = __atomic_load_n(&ring.reports[ring.place(first + i)], __ATOMIC_ACQUIRE);
        if (!report)
            return i;
        if (results)
            memcpy(&results[i], &report, sizeof report);
    }
    return count;
}

bool gpu_queue_is_drained(const gpu_queue *queue)
{
    return __atomic_load_n(&queue->ring.counts->drained, __ATOMIC_RELAXED) == queue->orders;
}

cudaError_t gpu_crew_create(gpu_queue *queue, unsigned most_workers, gpu_crew **crew)
{
    *crew = new (std::nothrow) gpu_crew{queue};
    if (!*crew)
        return cudaErrorMemoryAllocation;
    size_t far_bytes = size_t(most_workers) * queue->kernel->far_bytes;
    cudaError_t error =
        allocate_mapped(&(*crew)->presence, divide_up(most_workers, sizeof(uint64_t)));
    if (error || !far_bytes)
        return error;
    return allocate_on_device(queue->cuda, &(*crew)->far_memory, far_bytes);
}

void gpu_crew_destroy(gpu_crew *crew)
{
    if (!crew)
        return;
    cudaFree(crew->far_memory);
    cudaFreeHost(crew->presence);
    delete crew;
}

cudaError_t gpu_crew_launch(gpu_crew *crew, gpu_lease lease, cudaStream_t stream)
{
    gpu_queue *queue = crew->queue;
    auto *presence = reinterpret_cast<uint8_t *>(crew->presence);
    std::fill_n(presence, lease.workers, 1);
    crew->workers = lease.workers;
    queue->standing_crews += lease.is_standing;
    const WorkerKernel &worker = *queue->kernel->worker;
    worker.kernel<<<lease.workers, worker.threads, queue->kernel->shared_bytes, stream>>>(
        {queue->ring, queue->cuda->tables, queue->cuda->bases, lease, queue->standing_crews,
         presence, crew->far_memory});
    return cudaGetLastError();
}

unsigned gpu_crew_present(const gpu_crew *crew)
{
    unsigned present = 0;
    for (unsigned i = 0; i < divide_up(crew->workers, sizeof(uint64_t)); i++) {
        /* The product's top byte is the sum of the eight. */
        uint64_t eight = __atomic_load_n(&crew->presence[i], __ATOMIC_RELAXED);
        present += unsigned(eight * 0x0101010101010101 >> 56);
    }
    return present;
}
