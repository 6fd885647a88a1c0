#include "daemon/cuda/batch.h"

#include <sys/param.h>

#include "proto/ldpc_layout.h"

enum {
    URGENT_BLOCKS = 512,
    SLOT_BLOCKS = 1024,
    STAGING_BYTES = 4 << 20,
    /* A slot's last batch is decoded with the bus idle, so it should be small. */
    ENOUGH_INPUT_BYTES = 1792 << 10,
    MOST_INPUT_BYTES = 3 << 20,
};
_Static_assert((int)URGENT_BLOCKS >= (int)NR_MAX_BLOCKS, "an empty batch takes any job");

cudaError_t cuda_batch_open(struct cuda_batch *batch, struct ldpc_cuda *ldpc,
                            struct turnstile *turnstile, const struct cuda_partition *partition,
                            enum stream_rank rank, size_t *device_bytes)
{
    bool second_pass = rank == STREAM_URGENT_SECOND_PASS || rank == STREAM_SLOT_SECOND_PASS;
    unsigned blocks = second_pass           ? NR_MAX_BLOCKS
                      : rank == STREAM_SLOT ? SLOT_BLOCKS
                                            : URGENT_BLOCKS;
    *batch = (struct cuda_batch){.turnstile = turnstile,
                                 .staging_bytes = second_pass ? 0 : STAGING_BYTES};
    *device_bytes += batch->staging_bytes;
    cudaError_t error = cuda_partition_stream(partition, rank, &batch->stream);
    if (!error)
        error = cudaMalloc((void **)&batch->gather.destination, batch->staging_bytes);
    return error ? error : ldpc_cuda_batch_create(ldpc, blocks, second_pass, &batch->ldpc);
}

void cuda_batch_close(struct cuda_batch *batch)
{
    ldpc_cuda_batch_destroy(batch->ldpc);
    cudaFree(batch->gather.destination);
    if (batch->stream)
        cudaStreamDestroy(batch->stream);
}

bool cuda_batch_admits(const struct cuda_batch *batch, uint64_t input_bytes)
{
    return batch->input_bytes == 0 || (batch->input_bytes < ENOUGH_INPUT_BYTES &&
                                       batch->input_bytes + input_bytes <= MOST_INPUT_BYTES);
}

/* NULL if it is full. */
static uint8_t *take_staging(struct cuda_batch *batch, size_t bytes)
{
    if (bytes > batch->staging_bytes - batch->staged_bytes)
        return NULL;
    uint8_t *staged = batch->gather.destination + batch->staged_bytes;
    batch->staged_bytes += roundup(bytes, BUS_LINE_BYTES);
    return staged;
}

/* The lines at either end are in the same pages as the bytes, so the device can read them whole. */
static const void *gather_if_room(void *context, const void *from, size_t bytes)
{
    struct cuda_batch *batch = context;
    struct gather *gather = &batch->gather;
    size_t skipped = (uintptr_t)from % BUS_LINE_BYTES;
    bytes = roundup(skipped + bytes, BUS_LINE_BYTES);
    uint8_t *staged = gather->count < GATHER_MOST_PIECES ? take_staging(batch, bytes) : NULL;
    if (!staged)
        return from;
    gather->pieces[gather->count++] = (struct gather_piece){
        (const uint8_t *)from - skipped, (uint32_t)(staged - gather->destination), (uint32_t)bytes};
    return staged + skipped;
}

const uint8_t *cuda_batch_input(struct cuda_batch *batch, uint8_t *arena, uint64_t offset,
                                uint64_t bytes)
{
    batch->input_bytes += bytes;
    if (bytes < BATCH_LEAST_STAGED_BYTES)
        return arena + offset;
    if (batch->copies == 0)
        return gather_if_room(batch, arena + offset, bytes);

    batch->copies--;
    uint8_t *staged = take_staging(batch, bytes);
    if (staged && !batch->error)
        batch->error =
            cuda_copy_arena(staged, arena, offset, bytes, cudaMemcpyHostToDevice, batch->stream);
    return staged ? staged : arena + offset;
}

cudaError_t cuda_batch_launch_next(struct cuda_batch *batch, bool *is_launched)
{
    *is_launched = batch->error;
    if (batch->error)
        return batch->error;
    if (batch->gather.count == 0)
        return ldpc_cuda_batch_launch_next(batch->ldpc, batch->stream, is_launched);

    /* On a bus this busy, a block would wait long for its order. */
    ldpc_cuda_batch_stage_orders(batch->ldpc, gather_if_room, batch);
    cudaError_t error = gather_launch(&batch->gather, batch->turnstile, batch->stream);
    batch->gather.count = 0;
    return error;
}

void cuda_batch_clear(struct cuda_batch *batch)
{
    ldpc_cuda_batch_clear(batch->ldpc);
    batch->input_bytes = batch->staged_bytes = 0;
}

cudaError_t cuda_batch_warm(struct cuda_batch *batch, uint8_t *input)
{
    if (!batch->staging_bytes)
        return cudaSuccess;
    batch->copies = 1;
    cuda_batch_input(batch, input, 0, BATCH_LEAST_STAGED_BYTES);
    cuda_batch_input(batch, input, 0, BATCH_LEAST_STAGED_BYTES);
    bool is_launched;
    cudaError_t error = cuda_batch_launch_next(batch, &is_launched);
    cuda_batch_clear(batch);
    return error ? error : cudaStreamSynchronize(batch->stream);
}
