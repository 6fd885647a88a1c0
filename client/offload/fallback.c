#include "client/offload/fallback.h"

#include "client/offload/chains.h"
#include "client/offload/realtime.h"
#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/work.h"

/* Segments are decoded one after another, each from all its rounds, so one soft buffer will do. */
struct fallback {
    struct ldpc_soft soft;
    struct ldpc_cpu *cpu;
    struct ldpc_work earlier[MAX_KEPT_ROUNDS];
    struct ldpc_work present;
};

struct fallback *fallback_create(void)
{
    struct fallback *fallback = realtime_alloc(sizeof *fallback);
    if (fallback && (fallback->cpu = ldpc_cpu_create(ISA_FASTEST)))
        return fallback;
    free(fallback);
    return NULL;
}

void fallback_destroy(struct fallback *fallback)
{
    if (fallback)
        ldpc_cpu_destroy(fallback->cpu);
    free(fallback);
}

static void encode(struct fallback *fallback, struct request *request)
{
    struct ldpc_work *work = &fallback->present;
    for (unsigned segment = 0; segment < request->layout.blocks; segment++) {
        struct ldpc_encode_task task = ldpc_work_encode_task(work, segment);
        task.input = request->segments[segment];
        task.input_first_bit = 0;
        *ldpc_work_result(work, segment) = ldpc_cpu_encode(fallback->cpu, &task);
    }
    /* This writes the bytes that two segments share. */
    ldpc_work_finish(work, &(struct phyd_completion){0});
    request->passed = true;
}

/* One round of a segment, on top of the `soft_count` values that the soft buffer holds. */
static struct ldpc_decode_task round_task(struct fallback *fallback, const struct ldpc_work *work,
                                          unsigned segment, uint16_t soft_count)
{
    struct ldpc_decode_task task = ldpc_work_decode_task(work, segment);
    task.soft = &fallback->soft;
    task.soft_in = task.soft->bits;
    task.soft_in_count = soft_count;
    task.soft_count = (uint16_t)max_unsigned(soft_count, task.soft_count);
    return task;
}

static struct phyd_block_result decode_segment(struct fallback *fallback, unsigned earlier_rounds,
                                               unsigned segment, uint8_t *output)
{
    uint16_t soft_count = 0;
    for (unsigned round = 0; round < earlier_rounds; round++) {
        struct ldpc_decode_task task =
            round_task(fallback, &fallback->earlier[round], segment, soft_count);
        ldpc_cpu_combine(fallback->cpu, &task);
        soft_count = task.soft_count;
    }
    struct ldpc_decode_task task = round_task(fallback, &fallback->present, segment, soft_count);
    task.output = output;
    task.output_first_bit = 0;
    struct ldpc_result result = ldpc_cpu_decode(fallback->cpu, &task);
    if (task.output_bits % 8)
        output[task.output_bits / 8] = result.edges[1];
    return (struct phyd_block_result){.status =
                                          result.outcome == LDPC_PASSED ? PHYD_OK : PHYD_CRC_FAILED,
                                      .iterations = result.iterations};
}

/* The gNB checks the transport block's CRC itself. */
static void decode(struct fallback *fallback, struct request *request)
{
    unsigned earlier_rounds = request->chain ? request->chain->round_count : 0;
    for (unsigned i = 0; i < earlier_rounds; i++) {
        const struct round *round = &request->chain->rounds[i];
        ldpc_work_init(&fallback->earlier[i], &round->job, round->llrs, LDPC_DEFAULT_ITERATIONS);
    }
    request->passed = true;
    for (unsigned segment = 0; segment < request->layout.blocks; segment++) {
        request->results[segment] =
            decode_segment(fallback, earlier_rounds, segment, request->segments[segment]);
        request->passed &= request->results[segment].status == PHYD_OK;
    }
}

void fallback_run(struct fallback *fallback, struct request *request)
{
    /* The job's spans are all at offset 0, so its coded side serves as the arena. */
    ldpc_work_init(&fallback->present, &request->job, request->coded, LDPC_DEFAULT_ITERATIONS);
    if (ldpc_is_decode(&request->job))
        decode(fallback, request);
    else
        encode(fallback, request);
    request->done = true;
}
