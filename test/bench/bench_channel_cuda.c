/* Wave and convolve jobs alone on a GPU, from a client and back, beside their baselines. It starts
 * its own daemon, and checks every result. */
#include <complex.h>
#include <err.h>
#include <math.h>
#include <phyd/phyd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "proto/clock.h"
#include "test/bench/channel_baseline.h"
#include "test/support/daemon.h"

enum {
    ARENA_BYTES = 288 << 20,
    SIDE = 4096,
    STEPS = 1000,
    ROOM_SIDE = 512,
    SAMPLES = 16 << 20,
    TAPS = 4096,
    CONVOLVE_RUNS = 21,
    CHECKS = 200, /* of each run's outputs */
};

static struct phyd_queue *queue;
static uint8_t *arena;
static uint64_t used_bytes, random_state = 1;

static struct phyd_span take(uint64_t bytes)
{
    struct phyd_span span = {used_bytes, bytes};
    used_bytes += bytes;
    return span;
}

static float noise(void)
{
    return ldexpf((float)(int32_t)awgn_random(&random_state), -31);
}

static double milliseconds(uint64_t ns)
{
    return (double)ns / NS_PER_MS;
}

static uint64_t run(const struct phyd_job *job)
{
    struct phyd_completion done = {0};
    uint64_t began_ns = phyd_now_ns();
    int count = phyd_submit(queue, job, 1);
    while (count == 0)
        count = phyd_poll(queue, &done, 1);
    uint64_t elapsed_ns = phyd_now_ns() - began_ns;
    if (count != 1 || done.status != PHYD_OK || done.backend != PHYD_BACKEND_CUDA)
        errx(EXIT_FAILURE, "the job did not run to its end on the GPU");
    return elapsed_ns;
}

/* Rooms with a door in each wall, full of noise. */
static void draw_building(uint8_t *mask, double *field)
{
    const size_t cells = (size_t)SIDE * SIDE;
    for (size_t at = 0; at < cells; at++) {
        size_t row = at / SIDE % ROOM_SIDE, column = at % ROOM_SIDE;
        mask[at] = (row >= 4 && column >= 4) || row + column > ROOM_SIDE * 7 / 8;
        field[at] = mask[at] ? noise() : 0;
        field[cells + at] = mask[at] ? noise() : 0;
    }
}

static void bench_wave(void)
{
    struct phyd_job job = {.kind = PHYD_WAVE,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .wave = {.rows = SIDE, .columns = SIDE, .steps = STEPS, .loss = 0.1}};
    used_bytes = 0;
    job.input = take((uint64_t)SIDE * SIDE);
    job.wave.field = take(2 * sizeof(double) * SIDE * SIDE);
    double *field = (double *)(arena + job.wave.field.offset);
    double *plain = malloc(job.wave.field.bytes);
    if (!plain)
        err(EXIT_FAILURE, "can't copy the field");
    draw_building(arena + job.input.offset, field);
    memcpy(plain, field, job.wave.field.bytes);

    uint64_t phyd_ns = run(&job);
    uint64_t plain_ns = baseline_wave(&job.wave, arena + job.input.offset, plain);
    for (size_t at = 0; at < job.wave.field.bytes / sizeof *field; at++)
        if (!(fabs(field[at] - plain[at]) < 1e-9))
            errx(EXIT_FAILURE, "wave: value %zu is %g, not %g", at, field[at], plain[at]);
    free(plain);
    printf("wave, %d x %d, %d steps: %.1f ms; a kernel for each rule: %.1f ms\n", SIDE, SIDE, STEPS,
           milliseconds(phyd_ns), milliseconds(plain_ns));
}

static void check_convolution(const struct phyd_job *job)
{
    const float complex *signal = (void *)(arena + job->input.offset);
    const float complex *filter = (void *)(arena + job->convolve.filter.offset);
    const float complex *output = (void *)(arena + job->output.offset);
    for (unsigned check = 0; check < CHECKS; check++) {
        size_t at = check < 2 ? check * (SAMPLES - 1) : awgn_random(&random_state) % SAMPLES;
        double complex sum = 0;
        for (size_t tap = 0; tap < TAPS && tap <= at; tap++)
            sum += (double complex)signal[at - tap] * filter[tap];
        if (!(cabs(output[at] - sum) < 1e-5 * sqrt(TAPS)))
            errx(EXIT_FAILURE, "convolve: sample %zu is not the direct sum", at);
    }
}

static int compare_times(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void bench_convolve(void)
{
    struct phyd_job job = {.kind = PHYD_CONVOLVE,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .convolve = {.signal_shape = {1, 1, 1, SAMPLES},
                                        .filter_shape = {1, 1, 1, TAPS},
                                        .rank = 1,
                                        .mode = PHYD_CONVOLVE_CAUSAL,
                                        .signal_type = PHYD_ELEMENT_CF32,
                                        .filter_type = PHYD_ELEMENT_CF32,
                                        .output_type = PHYD_ELEMENT_CF32}};
    struct phyd_sizes sizes;
    phyd_job_sizes(&job, &sizes);
    used_bytes = 0;
    job.input = take(sizes.input_bytes);
    job.convolve.filter = take(sizes.filter_bytes);
    for (size_t i = 0; i < used_bytes / sizeof(float); i++)
        ((float *)arena)[i] = noise();
    job.output = take(sizes.output_bytes);
    job.convolve.scratch = take(sizes.scratch_bytes);

    uint64_t times_ns[CONVOLVE_RUNS];
    for (unsigned i = 0; i < CONVOLVE_RUNS; i++) {
        memset(arena + job.output.offset, 0xff, job.output.bytes);
        times_ns[i] = run(&job);
        check_convolution(&job);
    }
    qsort(times_ns, CONVOLVE_RUNS, sizeof *times_ns, compare_times);
    printf("convolve, %d complex samples, %d taps: %.2f ms; its bare copies: %.2f ms in turn, "
           "%.2f ms at once\n",
           SAMPLES, TAPS, milliseconds(times_ns[CONVOLVE_RUNS / 2]),
           milliseconds(baseline_bus(sizes.input_bytes, false)),
           milliseconds(baseline_bus(sizes.input_bytes, true)));
}

int main(void)
{
    struct test_daemon *daemon = test_daemon_start(NULL);
    struct phyd_options options = {
        .socket = daemon->socket, .arena_bytes = ARENA_BYTES, .timeout_ms = TEST_PATIENCE_MS};
    struct phyd *connection;
    if (phyd_connect(&options, &connection) || phyd_queue_open(connection, 1, &queue))
        errx(EXIT_FAILURE, "%s", phyd_error());
    arena = phyd_arena(connection);
    bench_convolve();
    bench_wave();
    phyd_close(connection);
    test_daemon_stop(daemon);
    return EXIT_SUCCESS;
}
