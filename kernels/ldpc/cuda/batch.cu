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
    EncodeLaunch encodes = {};
    DecodeLaunch small = {}, large = {};
    Report *reports = nullptr;

    /* Device memory. */
    Recovered *recovered = nullptr; /* `capacity` pairs for each decoder */
    char *scratch = nullptr;
    unsigned long long *transport_sums = nullptr;
    char *spilled_work = nullptr; /* only where shared memory is small */

    unsigned size = 0;
    unsigned step = 0; /* the next to launch */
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
    const DecodeLaunch nothing = {nullptr, 1, WARP, 0, nullptr};
    cudaError_t error = encode_load();
    error = error ? error : encode_launch(nullptr, {{nullptr, 1, nullptr}, {}}, false, nullptr);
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
        error = error ? error
                      : decoder_launch(decoder, cuda->arch, nullptr, nullptr, 1, 2, false, nullptr);
    }
    return error;
}

cudaError_t allocate_batch(ldpc_cuda_batch *batch)
{
    ldpc_cuda *cuda = batch->cuda;
    size_t capacity = batch->capacity;
    cudaError_t error = allocate_mapped(&batch->encodes.singles.orders, 2 * capacity);
    error =
        error ? error : allocate_mapped(&batch->encodes.crews.orders, 2 * capacity / CREW_BLOCKS);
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

/* Finds the latest recovery its place before a decoder: beside a single block, or in a new pair. */
Recovered *pair_up(ldpc_cuda_batch *batch, const nr_code &code, unsigned decoder)
{
    Pairing &pairing = batch->pairings[decoder];
    uint32_t &single = pairing.single[code.lifting];
    if (single) {
        DecodeOrder &first = batch->large.orders[single - 1];
        first.has_partner = true;
        single = 0;
        return first.recovered + 1;
    }
    single = batch->large.count;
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

Report *next_reports(ldpc_cuda_batch *batch, unsigned count)
{
    Report *reports = batch->reports + batch->size;
    batch->size += count;
    std::fill_n(reports, count, 0);
    return reports;
}

/* The order is made in its place: a copy of one whose fields were just written would stall. */
DecodeOrder &append(ldpc_cuda_batch *batch, DecodeLaunch *launch, const ldpc_decode_task &first,
                    const ldpc_run &run, unsigned index)
{
    DecodeOrder &order = launch->orders[launch->count++];
    prefetch_after(&order);
    order.task = first;
    ldpc_run_move_decode(&run, index, &first, &order.task);
    order.report = next_reports(batch, 1);
    order.recovered = nullptr;
    order.scratch = nullptr;
    order.has_partner = false;
    launch->lifting = std::max<unsigned>(launch->lifting, first.block.code.lifting);
    return order;
}

void *take_scratch(ldpc_cuda_batch *batch, size_t bytes)
{
    batch->scratch_used += bytes;
    return batch->scratch + batch->scratch_used - bytes;
}

void add_large(ldpc_cuda_batch *batch, const ldpc_decode_task &first, const ldpc_run &run)
{
    const nr_code &code = first.block.code;
    unsigned rows = nr_rows_reached(&code, first.soft_count), decoder = decoder_for(code, rows);
    size_t prior_bytes =
        prior_groups(nr_info_columns(code.base_graph), rows) * code.lifting * sizeof(uint2);
    batch->large.work_bytes = std::max(batch->large.work_bytes, recover_work_bytes(first));
    for (unsigned i = 0; i < run.count; i++) {
        DecodeOrder &order = append(batch, &batch->large, first, run, i);
        if (!(first.block.flags & LDPC_RECALL)) {
            order.recovered = pair_up(batch, code, decoder);
            order.scratch = take_scratch(batch, prior_bytes);
        }
    }
}

/* Orders for so many blocks: whole crews, and singles for the rest. move(order, block) makes a copy
 * of the model start at that block. */
template <class Move>
void append(EncodeLaunch *launch, const EncodeOrder &model, unsigned blocks, Move move)
{
    for (unsigned block = 0; block < blocks;) {
        bool is_crew = blocks - block >= CREW_BLOCKS;
        EncodeOrders &list = is_crew ? launch->crews : launch->singles;
        EncodeOrder &order = list.orders[list.count++];
        prefetch_after(&order);
        order = model;
        move(order, block);
        block += is_crew ? CREW_BLOCKS : 1;
    }
}

/* There is room for as many further shares as tasks. */
void add_with_transport_crc(ldpc_cuda_batch *batch, const ldpc_encode_task &task)
{
    unsigned spare = batch->capacity + batch->size - batch->encodes.blocks();
    unsigned shares = std::min(
        {divide_up(task.transport_bytes, TRANSPORT_SHARE_BYTES), MOST_TRANSPORT_SHARES, spare + 1});
    unsigned long long *sum = batch->transport_sums + batch->size;
    append(&batch->encodes, {task, next_reports(batch, 1), sum, 0, 0, uint8_t(shares)}, shares,
           [](EncodeOrder &order, unsigned share) { order.share = uint8_t(share); });
}

/* A batch's launches, in their order. */
enum Step : unsigned {
    SMALL_BLOCKS,
    LARGE_BLOCKS,
    FIRST_DECODER,
    ENCODES = FIRST_DECODER + DECODERS,
    STEPS,
};

unsigned work_in(const ldpc_cuda_batch *batch, unsigned step)
{
    return step == SMALL_BLOCKS   ? batch->small.count
           : step == LARGE_BLOCKS ? batch->large.count
           : step == ENCODES      ? batch->encodes.blocks()
                                  : batch->pairings[step - FIRST_DECODER].pairs;
}

void skip_empty_steps(ldpc_cuda_batch *batch)
{
    while (batch->step < STEPS && work_in(batch, batch->step) == 0)
        batch->step++;
}

/* The last decoder, if encodes follow it; else 0. They start once all of its blocks have. */
unsigned step_before_encodes(const ldpc_cuda_batch *batch)
{
    for (unsigned step = ENCODES - 1; work_in(batch, ENCODES) && step >= FIRST_DECODER; step--)
        if (work_in(batch, step))
            return step;
    return 0;
}

cudaError_t launch_step(const ldpc_cuda_batch *batch, unsigned step, cudaStream_t stream)
{
    const ldpc_cuda *cuda = batch->cuda;
    if (step == SMALL_BLOCKS)
        return small_launch(cuda->tables, batch->small, batch->deep, stream);
    if (step == ENCODES)
        return encode_launch(cuda->tables, batch->encodes,
                             step_before_encodes(batch) && can_start_early(cuda->arch), stream);
    if (step == LARGE_BLOCKS && batch->deep)
        return large_deep_launch(cuda->tables, batch->large, stream);
    if (step == LARGE_BLOCKS) {
        bool spills = batch->large.work_bytes > SMALL_SHARED_WORK_BYTES;
        return recover_launch(cuda->tables, batch->large, spills ? batch->spilled_work : nullptr,
                              stream);
    }
    unsigned decoder = step - FIRST_DECODER;
    const Pairing &pairing = batch->pairings[decoder];
    return decoder_launch(decoder, cuda->arch, cuda->tables, pairs_of(batch, decoder),
                          pairing.pairs, pairing.max_lifting, step == step_before_encodes(batch),
                          stream);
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
    cudaFreeHost(batch->encodes.singles.orders);
    cudaFreeHost(batch->encodes.crews.orders);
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

void ldpc_cuda_batch_add_encodes(ldpc_cuda_batch *batch, const ldpc_encode_task *first,
                                 ldpc_run run)
{
    if (first->transport_bytes)
        return add_with_transport_crc(batch, *first);
    Report *reports = next_reports(batch, run.count);
    append(&batch->encodes, {*first, nullptr, nullptr, uint16_t(run.uncoded_step_bits), 0, 0},
           run.count, [&](EncodeOrder &order, unsigned index) {
               ldpc_run_move_encode(&run, index, first, &order.task);
               order.report = reports + index;
           });
}

void ldpc_cuda_batch_add_decodes(ldpc_cuda_batch *batch, const ldpc_decode_task *first,
                                 ldpc_run run)
{
    const ldpc_block &block = first->block;
    bool is_small = block.code.lifting <= LARGEST_SMALL_LIFTING && !(block.flags & LDPC_RECALL);
    if (!is_small && !batch->deep)
        return add_large(batch, *first, run);
    for (unsigned i = 0; i < run.count; i++) {
        DecodeOrder &order =
            append(batch, is_small ? &batch->small : &batch->large, *first, run, i);
        if (!is_small)
            order.scratch = take_scratch(batch, deep_message_bytes(block.code));
    }
}

void ldpc_cuda_batch_stage_orders(ldpc_cuda_batch *batch,
                                  const void *(*stage)(void *context, const void *orders,
                                                       size_t bytes),
                                  void *context)
{
    DecodeLaunch &large = batch->large;
    if (large.count)
        large.staged = static_cast<const DecodeOrder *>(
            stage(context, large.orders, large.count * sizeof(DecodeOrder)));
    for (EncodeOrders *list : {&batch->encodes.singles, &batch->encodes.crews})
        if (list->count)
            list->staged = static_cast<const EncodeOrder *>(
                stage(context, list->orders, list->count * sizeof(EncodeOrder)));
}

cudaError_t ldpc_cuda_batch_launch_next(ldpc_cuda_batch *batch, cudaStream_t stream,
                                        bool *is_launched)
{
    skip_empty_steps(batch);
    cudaError_t error = launch_step(batch, batch->step++, stream);
    skip_empty_steps(batch);
    *is_launched = batch->step == STEPS;
    return error;
}

cudaError_t ldpc_cuda_batch_launch(ldpc_cuda_batch *batch, cudaStream_t stream)
{
    cudaError_t error = cudaSuccess;
    batch->step = 0;
    for (bool is_launched = false; !is_launched && !error;)
        error = ldpc_cuda_batch_launch_next(batch, stream, &is_launched);
    return error;
}

unsigned ldpc_cuda_batch_results(const ldpc_cuda_batch *batch, unsigned first, unsigned count,
                                 ldpc_result *results)
{
    /* Each look takes a cache line from under the device's writes, so only one line is watched. */
    if (!__atomic_load_n(&batch->reports[first + count - 1], __ATOMIC_RELAXED))
        return 0;
    for (unsigned i = 0; i < count; i++) {
        /* Pairs with fence_output(): the task's output is whole before we see its report. */
        Report report = __atomic_load_n(&batch->reports[first + i], __ATOMIC_ACQUIRE);
        if (!report)
            return i;
        memcpy(&results[i], &report, sizeof report);
    }
    return count;
}

void ldpc_cuda_batch_clear(ldpc_cuda_batch *batch)
{
    for (Pairing &pairing : batch->pairings)
        if (pairing.pairs)
            pairing = {};
    for (DecodeLaunch *launch : {&batch->small, &batch->large})
        *launch = {launch->orders, 0, 0, 0, nullptr};
    for (EncodeOrders *list : {&batch->encodes.singles, &batch->encodes.crews})
        *list = {list->orders, 0, nullptr};
    batch->size = batch->step = 0;
    batch->scratch_used = 0;
}
