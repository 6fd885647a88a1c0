/* The CUDA decoder alone: code blocks that are resident on the device, exactly 10 iterations, rate
 * recovery and CRC included, timed by events. Every block's output is checked after every run.
 *
 * Usage: bench_kernel [ZC...]     (default: 384) */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/channel/channel.h"
#include "kernels/ldpc/cpu.h"
#include "kernels/ldpc/cuda/batch.h"

enum {
    BLOCKS = 4224,
    ITERATIONS = 10,
    CODEWORDS = 61, /* different ones, repeated at addresses of their own */
    RUNS = 15,
    DATA_BYTES = NR_MAX_BLOCK_BITS / 8,
};

struct bench_case {
    unsigned base_graph, rows;
    double esn0_db; /* enough for every block to pass */
};

static const struct bench_case cases[] = {{1, 4, 9.5}, {1, 13, 6.0}, {1, 46, 2.0}, {2, 42, 0.0}};

struct bench {
    struct ldpc_cpu *cpu;
    struct ldpc_cuda_batch *batch;
    cudaStream_t stream;
    cudaEvent_t start, end;
    int8_t *device_llrs;
    uint8_t *device_output;
    uint8_t sent[CODEWORDS][DATA_BYTES];
    uint8_t received[BLOCKS][DATA_BYTES];
};

static void check(cudaError_t error)
{
    if (error) {
        fprintf(stderr, "bench_kernel: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

static struct ldpc_block block_of(const struct bench_case *test, unsigned lifting)
{
    struct ldpc_block block = {.code = {.lifting = (uint16_t)lifting,
                                        .base_graph = (uint8_t)test->base_graph,
                                        .crc = PHYD_CRC_24B},
                               .qm = 2,
                               .flags = LDPC_NO_EARLY_STOP};
    block.code.buffer_bits = (uint16_t)nr_full_buffer_bits(&block.code);
    block.selection = nr_select(&block.code, 0);
    block.coded_bits =
        (nr_info_columns(test->base_graph) - NR_PUNCTURED_COLUMNS + test->rows) * lifting & ~1U;
    return block;
}

/* In whole bytes, without the CRC. */
static uint16_t payload_bits(const struct ldpc_block *block)
{
    return (uint16_t)((nr_data_bits(&block->code) - nr_crc_bits(block->code.crc)) & ~7U);
}

static void upload_llrs(struct bench *bench, const struct ldpc_block *block, double esn0_db)
{
    static uint8_t coded[NR_MAX_BUFFER_BITS / 8];
    static int8_t llrs[NR_MAX_BUFFER_BITS];
    struct channel channel = {.random = 1, .esn0_db = esn0_db, .scale = 4, .qm = block->qm};

    for (size_t word = 0; word < CODEWORDS; word++) {
        channel_random_bytes(&channel.random, bench->sent[word], DATA_BYTES);
        struct ldpc_encode_task task = {
            .block = *block,
            .input = bench->sent[word],
            .output = coded,
            .input_bits = (uint16_t)(nr_data_bits(&block->code) - nr_crc_bits(block->code.crc))};
        struct ldpc_result result = ldpc_cpu_encode(bench->cpu, &task);
        if (block->coded_bits % 8)
            coded[block->coded_bits / 8] = result.edges[1];
        channel_send_i8(&channel, coded, block->coded_bits, llrs);
        for (size_t i = word; i < BLOCKS; i += CODEWORDS)
            check(cudaMemcpy(bench->device_llrs + i * block->coded_bits, llrs, block->coded_bits,
                             cudaMemcpyHostToDevice));
    }
}

static void verify(struct bench *bench, const struct ldpc_block *block)
{
    check(cudaMemcpy(bench->received, bench->device_output, sizeof bench->received,
                     cudaMemcpyDeviceToHost));
    for (unsigned i = 0; i < BLOCKS; i++) {
        struct ldpc_result result;
        if (!ldpc_cuda_batch_result(bench->batch, i, &result) || result.outcome != LDPC_PASSED ||
            result.iterations != ITERATIONS ||
            memcmp(bench->received[i], bench->sent[i % CODEWORDS], payload_bits(block) / 8) != 0) {
            fprintf(stderr, "bench_kernel: block %u is wrong (outcome %u, %u iterations)\n", i,
                    result.outcome, result.iterations);
            exit(1);
        }
    }
}

static float run_ms(struct bench *bench, const struct ldpc_block *block)
{
    ldpc_cuda_batch_clear(bench->batch);
    for (size_t i = 0; i < BLOCKS; i++) {
        struct ldpc_decode_task task = {
            .block = *block,
            .llrs = bench->device_llrs + i * block->coded_bits,
            .output = bench->device_output + i * DATA_BYTES,
            .output_bits = payload_bits(block),
            .soft_count = (uint16_t)nr_selection_reach(&block->selection, block->coded_bits),
            .gain = PHYD_GAIN_ONE,
            .max_iterations = ITERATIONS};
        ldpc_cuda_batch_add_decode(bench->batch, &task);
    }

    float elapsed_ms = 0;
    check(cudaMemsetAsync(bench->device_output, 0xa5, sizeof bench->received, bench->stream));
    check(cudaEventRecord(bench->start, bench->stream));
    check(ldpc_cuda_batch_launch(bench->batch, bench->stream));
    check(cudaEventRecord(bench->end, bench->stream));
    check(cudaEventSynchronize(bench->end));
    check(cudaEventElapsedTime(&elapsed_ms, bench->start, bench->end));
    verify(bench, block);
    return elapsed_ms;
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void measure(struct bench *bench, const struct bench_case *test, unsigned lifting)
{
    struct ldpc_block block = block_of(test, lifting);
    float times_ms[RUNS];
    upload_llrs(bench, &block, test->esn0_db);
    for (unsigned run = 0; run < RUNS; run++)
        times_ms[run] = run_ms(bench, &block);
    qsort(times_ms, RUNS, sizeof *times_ms, compare_floats);

    double median_ms = times_ms[RUNS / 2];
    printf("BG%u  Zc %3u  %2u rows  %7.1f us  %6.1f Gbit/s\n", test->base_graph, lifting,
           test->rows, 1e3 * median_ms, 1e-6 * BLOCKS * nr_block_bits(&block.code) / median_ms);
}

static void measure_cases(struct bench *bench, const char *argument)
{
    char *end = NULL;
    unsigned long lifting = strtoul(argument, &end, 10);
    if (*end || lifting < 32 || lifting > NR_MAX_LIFTING || nr_lifting_set((unsigned)lifting) < 0) {
        fprintf(stderr, "bench_kernel: %s is not a lifting size from 32 to 384\n", argument);
        exit(2);
    }
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        measure(bench, &cases[i], (unsigned)lifting);
}

int main(int argc, char **argv)
{
    static struct bench bench;
    struct ldpc_cuda *cuda = NULL;
    bench.cpu = ldpc_cpu_create(LDPC_CPU_FASTEST);
    check(bench.cpu ? cudaSuccess : cudaErrorMemoryAllocation);
    check(ldpc_cuda_create(&cuda));
    check(ldpc_cuda_batch_create(cuda, BLOCKS, false, &bench.batch));
    check(cudaStreamCreate(&bench.stream));
    check(cudaEventCreate(&bench.start));
    check(cudaEventCreate(&bench.end));
    check(cudaMalloc((void **)&bench.device_llrs, (size_t)BLOCKS * NR_MAX_BUFFER_BITS));
    check(cudaMalloc((void **)&bench.device_output, sizeof bench.received));

    if (argc == 1)
        measure_cases(&bench, "384");
    for (int i = 1; i < argc; i++)
        measure_cases(&bench, argv[i]);

    ldpc_cuda_batch_destroy(bench.batch);
    ldpc_cuda_destroy(cuda);
    ldpc_cpu_destroy(bench.cpu);
    return 0;
}
