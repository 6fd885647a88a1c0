/* The CUDA decoder alone: code blocks that are resident on the device, exactly 10 iterations, rate
 * recovery and CRC included, timed by events. Every block's output is checked after every run.
 *
 * Usage: phyctl-kernel-bench [--json] ZC,...|all */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bench/liftings.h"
#include "client/cli/report.h"
#include "kernels/awgn/awgn.h"
#include "kernels/ldpc/cpu.h"
#include "kernels/worker/queue.h"
#include "proto/clock.h"

enum {
    BLOCKS = 4224,
    QUEUE_BLOCKS = 8192,
    ITERATIONS = 10,
    CODEWORDS = 61, /* different ones, repeated at addresses of their own */
    RUNS = 15,
    LINGER_NS = 5000, /* for the first worker to learn of the orders; it is timed too */
    DATA_BYTES = NR_MAX_BLOCK_BITS / 8,
};

struct bench_case {
    unsigned base_graph, rows;
    double esn0_db; /* enough for every block to pass */
};

static const struct bench_case cases[] = {{1, 4, 9.5}, {1, 13, 6.0}, {1, 46, 2.0}, {2, 42, 0.0}};

struct bench {
    bool json;
    struct cudaDeviceProp device;
    struct ldpc_cpu *cpu;
    struct gpu_queue *queue;
    struct gpu_crew *crew;
    cudaStream_t stream;
    cudaEvent_t start, end;
    int8_t *llrs; /* what is copied to device_llrs */
    int8_t *device_llrs;
    uint8_t *device_output;
    uint8_t sent[CODEWORDS][DATA_BYTES];
    uint8_t received[BLOCKS][DATA_BYTES];
};

static void check(cudaError_t error)
{
    if (error)
        exit(check_failed("CUDA: %s", cudaGetErrorString(error)));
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
    size_t block_bytes = block->coded_bits;
    struct awgn awgn = {.random = 1, .esn0_db = esn0_db, .scale = 4, .qm = block->qm};

    for (size_t word = 0; word < CODEWORDS; word++) {
        awgn_random_bytes(&awgn.random, bench->sent[word], DATA_BYTES);
        struct ldpc_encode_task task = {
            .block = *block,
            .input = bench->sent[word],
            .output = coded,
            .input_bits = (uint16_t)(nr_data_bits(&block->code) - nr_crc_bits(block->code.crc))};
        struct ldpc_result result = ldpc_cpu_encode(bench->cpu, &task);
        if (block->coded_bits % 8)
            coded[block->coded_bits / 8] = result.edges[1];
        awgn_send_i8(&awgn, coded, block->coded_bits, bench->llrs + word * block_bytes);
    }
    for (size_t i = CODEWORDS; i < BLOCKS; i++)
        memcpy(bench->llrs + i * block_bytes, bench->llrs + i % CODEWORDS * block_bytes,
               block_bytes);
    check(
        cudaMemcpy(bench->device_llrs, bench->llrs, BLOCKS * block_bytes, cudaMemcpyHostToDevice));
}

static void verify(struct bench *bench, const struct ldpc_block *block, uint32_t first_task)
{
    check(cudaMemcpy(bench->received, bench->device_output, sizeof bench->received,
                     cudaMemcpyDeviceToHost));
    for (unsigned i = 0; i < BLOCKS; i++) {
        struct ldpc_result result = {0};
        if (!gpu_queue_results(bench->queue, first_task + i, 1, &result) ||
            result.outcome != LDPC_PASSED || result.iterations != ITERATIONS ||
            memcmp(bench->received[i], bench->sent[i % CODEWORDS], payload_bits(block) / 8) != 0)
            exit(check_failed(
                "BG%u, Zc %u, %u coded bits: block %u is wrong (outcome %u, %u iterations)",
                block->code.base_graph, block->code.lifting, block->coded_bits, i, result.outcome,
                result.iterations));
    }
}

static float run_ms(struct bench *bench, const struct ldpc_block *block)
{
    uint32_t first_task = gpu_queue_tasks(bench->queue);
    struct ldpc_decode_task task = {
        .block = *block,
        .llrs = bench->device_llrs,
        .output = bench->device_output,
        .output_bits = payload_bits(block),
        .soft_count = (uint16_t)nr_selection_reach(&block->selection, block->coded_bits),
        .gain = PHYD_GAIN_ONE,
        .max_iterations = ITERATIONS};
    gpu_queue_decodes(bench->queue, &task,
                      (struct ldpc_run){.count = BLOCKS, .uncoded_step_bits = 8 * DATA_BYTES},
                      (struct gpu_sharing){.together = BLOCKS});
    struct gpu_lease until_done = {.workers = (unsigned)bench->device.multiProcessorCount,
                                   .lease_ns = NS_PER_SECOND,
                                   .linger_ns = LINGER_NS};

    float elapsed_ms = 0;
    check(cudaMemsetAsync(bench->device_output, 0xa5, sizeof bench->received, bench->stream));
    check(cudaEventRecord(bench->start, bench->stream));
    check(gpu_crew_launch(bench->crew, until_done, bench->stream));
    check(cudaEventRecord(bench->end, bench->stream));
    check(cudaEventSynchronize(bench->end));
    check(cudaEventElapsedTime(&elapsed_ms, bench->start, bench->end));
    verify(bench, block, first_task);
    return elapsed_ms;
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void report(const struct bench *bench, const struct bench_case *test,
                   const struct nr_code *code, double median_us)
{
    double gbit_per_s = 1e-3 * BLOCKS * nr_block_bits(code) / median_us;
    if (bench->json)
        print_json(json_pack("{s:o, s:i, s:i, s:i, s:i, s:i, s:f, s:f}", "device",
                             json_text(bench->device.name), "bg", (int)test->base_graph, "lifting",
                             code->lifting, "rows", (int)test->rows, "blocks", BLOCKS, "iterations",
                             ITERATIONS, "median_us", median_us, "gbit_per_s", gbit_per_s));
    else
        printf("BG%u  Zc %3u  %2u rows  %7.1f us  %6.1f Gbit/s\n", test->base_graph, code->lifting,
               test->rows, median_us, gbit_per_s);
    fflush(stdout);
}

static void measure(struct bench *bench, const struct bench_case *test, unsigned lifting)
{
    struct ldpc_block block = block_of(test, lifting);
    float times_ms[RUNS];
    upload_llrs(bench, &block, test->esn0_db);
    for (unsigned run = 0; run < RUNS; run++)
        times_ms[run] = run_ms(bench, &block);
    qsort(times_ms, RUNS, sizeof *times_ms, compare_floats);
    report(bench, test, &block.code, 1e3 * times_ms[RUNS / 2]);
}

static void find_device(struct bench *bench)
{
    cudaError_t error = cudaGetDeviceProperties(&bench->device, 0);
    if (error)
        exit(bad_input("--kernel needs an NVIDIA GPU, and none can be used: %s (without --kernel, "
                       "bench measures the daemon on either backend)",
                       cudaGetErrorString(error)));
    if (!bench->json)
        printf("%s: %d resident code blocks, %d iterations, median of %d runs\n",
               bench->device.name, BLOCKS, ITERATIONS, RUNS);
}

int main(int argc, char **argv)
{
    static struct bench bench;
    bench.json = argc > 1 && strcmp(argv[1], "--json") == 0;
    if (argc != 2 + bench.json)
        return bad_input("this program is run by phyctl bench --kernel");
    struct liftings liftings = liftings_parse(argv[argc - 1]);
    find_device(&bench);

    struct gpu_kernels *cuda = NULL;
    bench.cpu = ldpc_cpu_create(ISA_FASTEST);
    check(bench.cpu ? cudaSuccess : cudaErrorMemoryAllocation);
    check(gpu_kernels_create(&cuda));
    check(gpu_queue_create(cuda, QUEUE_BLOCKS, false, &bench.queue));
    check(gpu_crew_create(bench.queue, (unsigned)bench.device.multiProcessorCount, &bench.crew));
    check(cudaStreamCreate(&bench.stream));
    check(cudaEventCreate(&bench.start));
    check(cudaEventCreate(&bench.end));
    check(cudaMalloc((void **)&bench.device_llrs, (size_t)BLOCKS * NR_MAX_BUFFER_BITS));
    check(cudaMalloc((void **)&bench.device_output, sizeof bench.received));
    bench.llrs = allocate(BLOCKS, NR_MAX_BUFFER_BITS);

    for (unsigned lifting = 0; lifting <= NR_MAX_LIFTING; lifting++)
        for (size_t i = 0; liftings.has[lifting] && i < sizeof cases / sizeof *cases; i++)
            measure(&bench, &cases[i], lifting);

    free(bench.llrs);
    gpu_crew_destroy(bench.crew);
    gpu_queue_destroy(bench.queue);
    gpu_kernels_destroy(cuda);
    ldpc_cpu_destroy(bench.cpu);
    return finish_output(STATUS_OK);
}
