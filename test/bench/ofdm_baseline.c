#include "test/bench/ofdm_baseline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bench/histogram.h"
#include "client/cli/bench/signal.h"
#include "client/cli/report.h"
#include "proto/clock.h"

enum {
    SETS = 3,
    MAX_SECONDS = 3600,
    PAGE_BYTES = 4096,
};

static const struct ofdm_case {
    const char *name;
    enum phyd_kind kind;
    unsigned ports, antennas;
} cases[] = {
    {"ofdm-4x4", PHYD_OFDM_MODULATE, 4, 4},
    {"ofdm-4x4-up", PHYD_OFDM_DEMODULATE, 4, 4},
    {"ofdm-8x64", PHYD_OFDM_MODULATE, 8, 64},
    {"ofdm-64x8", PHYD_OFDM_DEMODULATE, 8, 64},
};

struct work {
    struct phyd_job upload;
    struct phyd_job jobs[SETS];
    uint8_t *expected[SETS];
    uint8_t *arena;
    struct sample *weights;
    struct ofdm_shape shape;
};

static void place(struct phyd_job *job, uint64_t *used)
{
    struct phyd_sizes sizes = {0};
    phyd_job_sizes(job, &sizes);
    job->input = (struct phyd_span){*used, sizes.input_bytes};
    *used += (sizes.input_bytes / PAGE_BYTES + 1) * PAGE_BYTES;
    job->output = (struct phyd_span){sizes.output_bytes ? *used : 0, sizes.output_bytes};
    *used += (sizes.output_bytes / PAGE_BYTES + 1) * PAGE_BYTES;
}

static void make_samples(struct work *work, const struct ofdm_baseline *baseline,
                         const struct phyd_job *slot)
{
    uint64_t arena_bytes = 0, random = 1;
    work->upload = bench_signal_upload(slot);
    place(&work->upload, &arena_bytes);
    for (unsigned set = 0; set < SETS; set++) {
        work->jobs[set] = *slot;
        place(&work->jobs[set], &arena_bytes);
    }
    work->arena = baseline->allocate(arena_bytes);
    bench_signal_fill(&work->upload, work->arena, &random);
    for (unsigned set = 0; set < SETS; set++) {
        bench_signal_fill(&work->jobs[set], work->arena, &random);
        work->expected[set] = bench_signal_expect(&work->jobs[set], &work->upload, work->arena);
    }
}

static void make_shape(struct work *work)
{
    const struct phyd_weights *upload = &work->upload.weights;
    const struct short_sample *q15 = (const void *)(work->arena + work->upload.input.offset);
    size_t pairs = (size_t)upload->antennas * upload->ports;
    work->weights = allocate(pairs * upload->groups, sizeof *work->weights);
    for (size_t group = 0; group < upload->groups; group++)
        for (size_t pair = 0; pair < pairs; pair++)
            work->weights[group * pairs + pair] =
                sample_scaled(sample_widen(q15[pair * upload->groups + group]), -1.0F / INT16_MIN);

    struct signal_task task;
    signal_task_init(&task, &work->jobs[0], work->arena);
    work->shape = (struct ofdm_shape){.layout = task.layout,
                                      .ports = upload->ports,
                                      .antennas = upload->antennas,
                                      .groups = upload->groups,
                                      .group_subcarriers = upload->group_subcarriers,
                                      .weights = work->weights};
    memcpy(work->shape.factors, task.factors, sizeof task.factors);
}

/* The first use of each set warms up. Returns whether every output was right. */
static bool measure(const struct work *work, const struct ofdm_baseline *baseline,
                    uint64_t duration_ns, struct histogram *latency_ns)
{
    uint64_t end_ns = 0;
    for (uint64_t turn = 0; turn <= SETS || clock_now_ns() < end_ns; turn++) {
        const struct phyd_job *job = &work->jobs[turn % SETS];
        struct output_use use = {work->arena + job->output.offset, work->expected[turn % SETS],
                                 job->output.bytes, turn / SETS};
        bench_signal_poison(use);
        uint64_t start_ns = clock_now_ns();
        baseline->run((const void *)(work->arena + job->input.offset), (void *)use.output);
        if (turn >= SETS)
            histogram_add(latency_ns, clock_now_ns() - start_ns);
        if (turn == SETS)
            end_ns = start_ns + duration_ns;
        if (!bench_signal_is_right(use))
            return false;
    }
    return true;
}

static void print_row(const char *name, const struct histogram *latency_ns)
{
    printf("%-12s %9" PRIu64 " %9.1f %9.1f %9.1f %9.1f\n", name, latency_ns->count,
           microseconds(histogram_percentile(latency_ns, 500)),
           microseconds(histogram_percentile(latency_ns, 990)),
           microseconds(histogram_percentile(latency_ns, 999)), microseconds(latency_ns->max));
    fflush(stdout);
}

static bool run_case(const struct ofdm_case *which, const struct ofdm_baseline *baseline,
                     uint64_t duration_ns)
{
    struct work work = {0};
    struct histogram *latency_ns = allocate(1, sizeof *latency_ns);
    struct phyd_job slot = bench_signal_slot(which->kind, which->ports, which->antennas);
    make_samples(&work, baseline, &slot);
    make_shape(&work);

    baseline->open(&work.shape);
    bool is_right = measure(&work, baseline, duration_ns, latency_ns);
    baseline->close();
    if (is_right)
        print_row(which->name, latency_ns);
    else
        fprintf(stderr, "%s: an output is more than 1 LSB from the CPU kernels'\n", which->name);

    for (unsigned set = 0; set < SETS; set++)
        free(work.expected[set]);
    baseline->release(work.arena);
    free(work.weights);
    free(latency_ns);
    return is_right;
}

int ofdm_baseline_main(const struct ofdm_baseline *baseline, int argc, char **argv)
{
    char *rest = "";
    double seconds = argc > 1 ? strtod(argv[1], &rest) : 2;
    if (argc > 2 || *rest || !(seconds > 0 && seconds <= MAX_SECONDS)) {
        fprintf(stderr, "usage: %s [SECONDS], for each case: up to %d, and 2 by default\n", argv[0],
                MAX_SECONDS);
        return STATUS_BAD_INPUT;
    }

    printf("%s: latency, us\n", baseline->name);
    printf("%-12s %9s %9s %9s %9s %9s\n", "case", "slots", "p50", "p99", "p99.9", "max");
    bool all_right = true;
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        all_right &= run_case(&cases[i], baseline, (uint64_t)(seconds * (double)NS_PER_SECOND));
    return all_right ? STATUS_OK : STATUS_FAILED;
}
