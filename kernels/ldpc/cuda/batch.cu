#include "kernels/ldpc/cuda/batch.h"

#include <algorithm>
#include <memory>
#include <new>

#include "kernels/ldpc/cuda/stages.cuh"

using namespace ldpc;

struct ldpc_cuda {
    Tables *tables = nullptr;
    int arch = 0;
    size_t device_bytes = 0;
};

namespace
{

/* The blocks that go to one decoder, in pairs of one lifting size. */
struct Pairing {
    unsigned pairs = 0;
    unsigned max_lifting = 0;
    /* By lifting size: the order, plus one, that still has its pair to itself. */
    uint32_t single[NR_MAX_LIFTING + 1] = {};
};

} // namespace

struct ldpc_cuda_batch {
    ldpc_cuda *cuda = nullptr;
    unsigned capacity = 0;
    bool deep = false;

    /* Mapped host memory. */
    EncodeOrder *encodes = nullptr;
    DecodeLaunch small = {}, large = {};
    Report *reports = nullptr;

    /* Device memory. */
    Recovered *recovered = nullptr; /* `capacity` pairs for each decoder */
    char *scratch = nullptr;
    unsigned long long *transport_sums = nullptr;
    char *spilled_work = nullptr; /* only where shared memory is small */

    unsigned size = 0, encode_count = 0;
    size_t scratch_used = 0;
    Pairing pairings[DECODERS];
};

namespace
{

constexpr size_t MOST_MESSAGE_BYTES = LDPC_MAX_EDGES * NR_MAX_LIFTING;
constexpr size_t MOST_PRIOR_BYTES = prior_groups(22, NR_MAX_ROWS) * NR_MAX_LIFTING * sizeof(uint2);

template <class T>
cudaError_t allocate_on_device(ldpc_cuda *cuda, T **memory, size_t count)
{
    if (cudaError_t error = cudaMalloc(memory, count * sizeof(T)))
        return error;
    cuda->device_bytes += count * sizeof(T);
    return cudaMemset(*memory, 0, count * sizeof(T));
}

template <class T>
cudaError_t allocate_mapped(T **memory, size_t count)
{
    return cudaHostAlloc(memory, count * sizeof(T), cudaHostAllocMapped);
}

cudaError_t upload_tables(ldpc_cuda *cuda)
{
    std::unique_ptr<Tables> tables(new (std::nothrow) Tables{});
    if (!tables)
        return cudaErrorMemoryAllocation;
    fill_tables(tables.get());
    if (cudaError_t error = allocate_on_device(cuda, &cuda->tables, 1))
        return error;
    return cudaMemcpy(cuda->tables, tables.get(), sizeof(Tables), cudaMemcpyHostToDevice);
}

cudaError_t load_kernels(ldpc_cuda *cuda)
{
    const DecodeLaunch nothing = {nullptr, 1, WARP, 0};
    cudaError_t error = encode_load();
    error = error ? error : encode_launch(nullptr, nullptr, 1, nullptr);
    error = error ? error : recover_load(&cuda->arch);
    error = error ? error : recover_launch(nullptr, nothing, nullptr, nullptr);
    char unused;
    error = error ? error : recover_launch(nullptr, nothing, &unused, nullptr);
    error = error ? error : small_load();
    error = error ? error : small_launch(nullptr, nothing, false, nullptr);
    error = error ? error : small_launch(nullptr, nothing, true, nullptr);
    error = error ? error : large_deep_load();
    error = error ? error : large_deep_launch(nullptr, nothing, nullptr);
    for (unsigned decoder = 0; decoder < DECODERS; decoder++) {
        error = error ? error : decoder_load(decoder);
        error =
            error ? error : decoder_launch(decoder, cuda->arch, nullptr, nullptr, 1, 2, nullptr);
    }
    return error;
}

cudaError_t allocate_batch(ldpc_cuda_batch *batch)
{
    ldpc_cuda *cuda = batch->cuda;
    size_t capacity = batch->capacity;
    cudaError_t error = allocate_mapped(&batch->encodes, 2 * capacity);
    error = error ? error : allocate_mapped(&batch->small.orders, capacity);
    error = error ? error : allocate_mapped(&batch->large.orders, capacity);
    error = error ? error : allocate_mapped(&batch->reports, capacity);
    if (batch->deep) {
        error = error ? error
                      : allocate_on_device(cuda, &batch->scratch, capacity * MOST_MESSAGE_BYTES);
    } else {
        error =
            error ? error : allocate_on_device(cuda, &batch->scratch, capacity * MOST_PRIOR_BYTES);
        error =
            error ? error : allocate_on_device(cuda, &batch->recovered, DECODERS * 2 * capacity);
        error = error ? error : allocate_on_device(cuda, &batch->transport_sums, capacity);
        if (!error && !shared_is_large(cuda->arch))
            error = allocate_on_device(cuda, &batch->spilled_work, capacity * MOST_WORK_BYTES);
    }
    return error ? error : cudaDeviceSynchronize();
}

Recovered *pairs_of(const ldpc_cuda_batch *batch, unsigned decoder)
{
    return batch->recovered + size_t(decoder) * 2 * batch->capacity;
}

/* Finds the next recovery its place before a decoder: beside a single block, or in a new pair. */
Recovered *pair_up(ldpc_cuda_batch *batch, const nr_code &code, unsigned rows)
{
    unsigned decoder = decoder_for(code, rows);
    Pairing &pairing = batch->pairings[decoder];
    uint32_t &single = pairing.single[code.lifting];
    if (single) {
        DecodeOrder &first = batch->large.orders[single - 1];
        first.has_partner = true;
        single = 0;
        return first.recovered + 1;
    }
    single = batch->large.count + 1;
    pairing.max_lifting = std::max<unsigned>(pairing.max_lifting, code.lifting);
    return pairs_of(batch, decoder) + 2 * pairing.pairs++;
}

/* The device read these lines last, so each must be fetched back before it can be written. */
void prefetch_after(const void *order)
{
    constexpr size_t LINE = 64, AHEAD = 12 * LINE;
    __builtin_prefetch(static_cast<const char *>(order) + AHEAD, 1);
    __builtin_prefetch(static_cast<const char *>(order) + AHEAD + LINE, 1);
}

void append(DecodeLaunch *launch, const DecodeOrder &order)
{
    prefetch_after(launch->orders + launch->count);
    launch->orders[launch->count++] = order;
    launch->lifting = std::max<unsigned>(launch->lifting, order.task.block.code.lifting);
}

void add_large(ldpc_cuda_batch *batch, DecodeOrder order)
{
    const ldpc_decode_task &task = order.task;
    const nr_code &code = task.block.code;
    if (!(task.block.flags & LDPC_RECALL)) {
        unsigned rows = nr_rows_reached(&code, task.soft_count);
        order.recovered = pair_up(batch, code, rows);
        order.scratch = batch->scratch + batch->scratch_used;
        batch->scratch_used +=
            prior_groups(nr_info_columns(code.base_graph), rows) * code.lifting * sizeof(uint2);
    }
    batch->large.work_bytes = std::max(batch->large.work_bytes, recover_work_bytes(task));
    append(&batch->large, order);
}

void add_large_deep(ldpc_cuda_batch *batch, DecodeOrder order)
{
    order.scratch = batch->scratch + batch->scratch_used;
    batch->scratch_used += deep_message_bytes(order.task.block.code);
    append(&batch->large, order);
}

Report *next_report(ldpc_cuda_batch *batch)
{
    Report *report = batch->reports + batch->size++;
    *report = 0;
    return report;
}

cudaError_t launch_large(const ldpc_cuda_batch *batch, cudaStream_t stream)
{
    const ldpc_cuda *cuda = batch->cuda;
    char *spilled =
        batch->large.work_bytes > SMALL_SHARED_WORK_BYTES ? batch->spilled_work : nullptr;
    cudaError_t error = recover_launch(cuda->tables, batch->large, spilled, stream);
    for (unsigned decoder = 0; decoder < DECODERS && !error; decoder++) {
        const Pairing &pairing = batch->pairings[decoder];
        if (pairing.pairs)
            error = decoder_launch(decoder, cuda->arch, cuda->tables, pairs_of(batch, decoder),
                                   pairing.pairs, pairing.max_lifting, stream);
    }
    return error;
}

} // namespace

cudaError_t ldpc_cuda_create(ldpc_cuda **cuda)
{
    *cuda = new (std::nothrow) ldpc_cuda;
    if (!*cuda)
        return cudaErrorMemoryAllocation;
    cudaError_t error = load_kernels(*cuda);
    error = error ? error : upload_tables(*cuda);
    error = error ? error : cudaDeviceSynchronize();
    if (error) {
        ldpc_cuda_destroy(*cuda);
        *cuda = nullptr;
    }
    return error;
}

void ldpc_cuda_destroy(ldpc_cuda *cuda)
{
    if (cuda)
        cudaFree(cuda->tables);
    delete cuda;
}

size_t ldpc_cuda_device_bytes(const ldpc_cuda *cuda)
{
    return cuda->device_bytes;
}

cudaError_t ldpc_cuda_batch_create(ldpc_cuda *cuda, unsigned capacity, bool deep,
                                   ldpc_cuda_batch **batch)
{
    *batch = new (std::nothrow) ldpc_cuda_batch;
    if (!*batch)
        return cudaErrorMemoryAllocation;
    (*batch)->cuda = cuda;
    (*batch)->capacity = capacity;
    (*batch)->deep = deep;
    cudaError_t error = allocate_batch(*batch);
    if (error) {
        ldpc_cuda_batch_destroy(*batch);
        *batch = nullptr;
    }
    return error;
}

void ldpc_cuda_batch_destroy(ldpc_cuda_batch *batch)
{
    if (!batch)
        return;
    cudaFree(batch->recovered);
    cudaFree(batch->scratch);
    cudaFree(batch->transport_sums);
    cudaFree(batch->spilled_work);
    cudaFreeHost(batch->encodes);
    cudaFreeHost(batch->small.orders);
    cudaFreeHost(batch->large.orders);
    cudaFreeHost(batch->reports);
    delete batch;
}

unsigned ldpc_cuda_batch_size(const ldpc_cuda_batch *batch)
{
    return batch->size;
}

unsigned ldpc_cuda_batch_room(const ldpc_cuda_batch *batch)
{
    return batch->capacity - batch->size;
}

void ldpc_cuda_batch_add_encode(ldpc_cuda_batch *batch, const ldpc_encode_task *task)
{
    /* There is room for as many further shares as tasks. */
    unsigned spare = batch->capacity + batch->size - batch->encode_count;
    unsigned shares =
        std::clamp(divide_up(task->transport_bytes, TRANSPORT_SHARE_BYTES), 1U, spare + 1);
    unsigned long long *sum = batch->transport_sums + batch->size;
    Report *report = next_report(batch);
    prefetch_after(batch->encodes + batch->encode_count);
    for (unsigned share = 0; share < shares; share++)
        batch->encodes[batch->encode_count++] = {*task, report, sum, uint8_t(share),
                                                 uint8_t(shares)};
}

void ldpc_cuda_batch_add_decode(ldpc_cuda_batch *batch, const ldpc_decode_task *task)
{
    DecodeOrder order = {*task, next_report(batch), nullptr, nullptr, false};
    if (task->block.code.lifting <= LARGEST_SMALL_LIFTING && !(task->block.flags & LDPC_RECALL))
        append(&batch->small, order);
    else if (batch->deep)
        add_large_deep(batch, order);
    else
        add_large(batch, order);
}

cudaError_t ldpc_cuda_batch_launch(ldpc_cuda_batch *batch, cudaStream_t stream)
{
    cudaError_t error = cudaSuccess;
    if (batch->small.count)
        error = small_launch(batch->cuda->tables, batch->small, batch->deep, stream);
    if (!error && batch->large.count)
        error = batch->deep ? large_deep_launch(batch->cuda->tables, batch->large, stream)
                            : launch_large(batch, stream);
    if (!error && batch->encode_count)
        error = encode_launch(batch->cuda->tables, batch->encodes, batch->encode_count, stream);
    return error;
}

bool ldpc_cuda_batch_result(const ldpc_cuda_batch *batch, unsigned task, ldpc_result *result)
{
    /* Pairs with fence_output(): the task's output is whole before we see its report. */
    Report report = __atomic_load_n(&batch->reports[task], __ATOMIC_ACQUIRE);
    memcpy(result, &report, sizeof report);
    return result->outcome != LDPC_NOT_RUN;
}

void ldpc_cuda_batch_clear(ldpc_cuda_batch *batch)
{
    for (Pairing &pairing : batch->pairings)
        if (pairing.pairs)
            pairing = {};
    for (DecodeLaunch *launch : {&batch->small, &batch->large})
        *launch = {launch->orders, 0, 0, 0};
    batch->size = batch->encode_count = 0;
    batch->scratch_used = 0;
}
