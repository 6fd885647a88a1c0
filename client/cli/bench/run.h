/* Runs one case of phyctl bench on a connection of its own. */
#ifndef CLIENT_CLI_BENCH_RUN_H
#define CLIENT_CLI_BENCH_RUN_H

#include <jansson.h>

#include "client/cli/bench/cases.h"
#include "client/cli/bench/histogram.h"

enum bench_stage {
    STAGE_QUEUE,      /* until the daemon took the job */
    STAGE_LAUNCH,     /* until it was on its way to the backend */
    STAGE_DEVICE,     /* until the daemon saw its result */
    STAGE_COMPLETION, /* until this client had it */
    BENCH_STAGES,
};

/* Submitting ends at the first of the two that is not 0. */
struct bench_limit {
    uint64_t duration_ns;
    uint64_t submits;
};

/* Start from {0}. Times are those of a submit, by its last job to complete. */
struct bench_result {
    const char *backend;
    struct histogram latency_ns;
    struct histogram stage_ns[BENCH_STAGES];
    uint64_t busy_ns; /* with a job in flight */
    uint64_t jobs;
    uint64_t iterations;
    uint64_t right_bits; /* of payload, or of samples in and out, where the output was right */
    uint64_t crc_failures;
    uint64_t wrong_outputs; /* reported as ok; the warm-up's too */
    uint64_t false_passes;  /* of noise alone; occasions with a second preamble */
    uint64_t deep_ran, deep_skipped;
    uint64_t unplanned, routed; /* of the jobs of a daemon with a GPU, those that the CPU ran */
    /* If the load is recorded: how far the daemon's counts rose meanwhile. The caller releases it.
     */
    json_t *recorder;
};

/* Returns an enum exit_status, which is not about the outputs: those are counted. `load_result` is
 * for the case's load, if it has one. */
int bench_run(const struct bench_case *bench_case, struct bench_limit limit,
              struct bench_result *result, struct bench_result *load_result);

#endif
