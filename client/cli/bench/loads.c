#include "client/cli/bench/loads.h"

#include <complex.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"
#include "client/cli/session.h"
#include "kernels/awgn/awgn.h"
#include "proto/clock.h"

enum {
    WAVE_SIDE = 4096,
    WAVE_STEPS = 1 << 18,
    WAVE_DISTANCE = 2, /* of the receiver, in cells */
    CONVOLVE_SAMPLES = 16 << 20,
    CONVOLVE_TAPS = 4096,
    CONVOLVE_CHECKS = 16,
    VISITOR_ARENA_BYTES = 256 << 20,
};

#define PAUSE_NS (50 * NS_PER_MS)
#define CONVOLVE_TOLERANCE 1e-4 /* of an output's typical size, which is near 1 */

/* Runs a long job until it ends or the crew does, and adds the share of it that was done. */
static int run_long_job(struct crew *crew, struct session *session, const struct phyd_job *job,
                        struct phyd_span progress_span, double *share, bool *is_whole)
{
    struct phyd_progress *progress = (void *)(session->arena + progress_span.offset);
    *progress = (struct phyd_progress){0};
    struct phyd_completion done;
    int count = -ETIMEDOUT;
    int status = session_submit(session, job, 1);
    while (status == STATUS_OK && count == -ETIMEDOUT && !crew_is_over(crew, phyd_now_ns()))
        count = phyd_wait(session->queue, &done, 1, NS_PER_MS);
    *is_whole = count == 1;
    uint64_t units = __atomic_load_n(&progress->done, __ATOMIC_ACQUIRE);
    *share = units ? (double)units / (double)progress->total : 0;
    if (status != STATUS_OK || count == -ETIMEDOUT)
        return status;
    return count == 1 ? require_result(&done) : no_daemon("the daemon stopped (its log says why)");
}

/* A pulse's front moves one cell a step, and halves. */
static bool has_right_front(const double *response)
{
    for (unsigned step = 0; step < WAVE_DISTANCE; step++)
        if (response[step] != 0)
            return false;
    return response[WAVE_DISTANCE] == ldexp(1, -WAVE_DISTANCE);
}

static struct phyd_job lay_out_wave(uint64_t *arena_bytes)
{
    const uint64_t cells = (uint64_t)WAVE_SIDE * WAVE_SIDE;
    struct phyd_job job = {.kind = PHYD_WAVE,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .wave = {.rows = WAVE_SIDE,
                                    .columns = WAVE_SIDE,
                                    .steps = WAVE_STEPS,
                                    .source_steps = 1,
                                    .source_cell = {WAVE_SIDE / 2, WAVE_SIDE / 2},
                                    .receivers = 1}};
    reserve_job(arena_bytes, &job);
    job.wave.progress = reserve_span(arena_bytes, sizeof(struct phyd_progress));
    job.wave.source = reserve_span(arena_bytes, sizeof(double));
    job.wave.receiver_cells = reserve_span(arena_bytes, sizeof(struct phyd_cell));
    job.wave.field = reserve_span(arena_bytes, 2 * cells * sizeof(double));
    return job;
}

static int run_wave(struct crew *crew, const void *task, void *result)
{
    (void)task;
    uint64_t arena_bytes = 0;
    struct phyd_job job = lay_out_wave(&arena_bytes);
    struct session session;
    int status = session_open_as(&session, "bench-wave", arena_bytes, 1);
    if (status != STATUS_OK)
        return status;
    uint8_t *arena = session.arena;
    memset(arena + job.input.offset, 1, job.input.bytes);
    *(double *)(arena + job.wave.source.offset) = 1;
    *(struct phyd_cell *)(arena + job.wave.receiver_cells.offset) =
        (struct phyd_cell){WAVE_SIDE / 2, WAVE_SIDE / 2 + WAVE_DISTANCE};

    crew_await_start(crew);
    for (bool is_whole = true; is_whole && status == STATUS_OK;) {
        double share;
        status = run_long_job(crew, &session, &job, job.wave.progress, &share, &is_whole);
        *(double *)result += share * WAVE_STEPS;
        if (status == STATUS_OK && share * WAVE_STEPS > WAVE_DISTANCE + 1 &&
            !has_right_front((double *)(arena + job.output.offset)))
            status = check_failed("wave: the pulse did not reach the receiver as it must");
        if (is_whole)
            memset(arena + job.wave.field.offset, 0, job.wave.field.bytes);
    }
    session_close(&session);
    return status;
}

static struct phyd_job lay_out_convolve(uint64_t *arena_bytes)
{
    struct phyd_job job = {.kind = PHYD_CONVOLVE,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .convolve = {.signal_shape = {1, 1, 1, CONVOLVE_SAMPLES},
                                        .filter_shape = {1, 1, 1, CONVOLVE_TAPS},
                                        .gain = 1 / sqrt(CONVOLVE_TAPS),
                                        .rank = 1,
                                        .mode = PHYD_CONVOLVE_CAUSAL,
                                        .signal_type = PHYD_ELEMENT_CF32,
                                        .filter_type = PHYD_ELEMENT_CF32,
                                        .output_type = PHYD_ELEMENT_CF32}};
    struct phyd_sizes sizes;
    phyd_job_sizes(&job, &sizes);
    reserve_job(arena_bytes, &job);
    job.convolve.progress = reserve_span(arena_bytes, sizeof(struct phyd_progress));
    job.convolve.filter = reserve_span(arena_bytes, sizes.filter_bytes);
    if (sizes.scratch_bytes)
        job.convolve.scratch = reserve_span(arena_bytes, sizes.scratch_bytes);
    return job;
}

static void fill_with_noise(uint8_t *arena, struct phyd_span span, uint64_t *random)
{
    float *values = (float *)(arena + span.offset);
    for (size_t i = 0; i < span.bytes / sizeof *values; i++)
        values[i] = ldexpf((float)(int32_t)awgn_random(random), -31);
}

/* Against the direct sum. It then spoils the sample, which the next job must write anew. */
static bool is_convolved_at(uint8_t *arena, const struct phyd_job *job, size_t index)
{
    const float complex *signal = (void *)(arena + job->input.offset);
    const float complex *filter = (void *)(arena + job->convolve.filter.offset);
    float complex *output = (void *)(arena + job->output.offset);
    double complex sum = 0;
    for (size_t tap = 0; tap < CONVOLVE_TAPS && tap <= index; tap++)
        sum += signal[index - tap] * filter[tap];
    bool is_right = cabs(output[index] - sum * job->convolve.gain) < CONVOLVE_TOLERANCE;
    output[index] = NAN;
    return is_right;
}

static int run_convolve(struct crew *crew, const void *task, void *result)
{
    (void)task;
    uint64_t arena_bytes = 0, random = 1;
    struct phyd_job job = lay_out_convolve(&arena_bytes);
    struct session session;
    int status = session_open_as(&session, "bench-convolve", arena_bytes, 1);
    if (status != STATUS_OK)
        return status;
    fill_with_noise(session.arena, job.input, &random);
    fill_with_noise(session.arena, job.convolve.filter, &random);

    crew_await_start(crew);
    for (bool is_whole = true; is_whole && status == STATUS_OK;) {
        double share;
        status = run_long_job(crew, &session, &job, job.convolve.progress, &share, &is_whole);
        *(double *)result += share * CONVOLVE_SAMPLES;
        for (size_t i = 0; is_whole && status == STATUS_OK && i < CONVOLVE_CHECKS; i++) {
            size_t index = i * (CONVOLVE_SAMPLES - 1) / (CONVOLVE_CHECKS - 1);
            if (!is_convolved_at(session.arena, &job, index))
                status = check_failed("convolve: sample %zu is not the direct sum", index);
        }
    }
    session_close(&session);
    return status;
}

static int run_visits(struct crew *crew, const void *task, void *result)
{
    (void)task;
    crew_await_start(crew);
    while (!crew_is_over(crew, phyd_now_ns())) {
        struct session session;
        int status = session_open_as(&session, "bench-visitor", VISITOR_ARENA_BYTES, 1);
        if (status != STATUS_OK)
            return status;
        session_close(&session);
        ++*(double *)result;
        clock_sleep_until(phyd_now_ns() + PAUSE_NS);
    }
    return STATUS_OK;
}

const struct load *load_named(const char *name)
{
    static const struct load loads[] = {
        {"wave", "steps", run_wave},
        {"convolve", "samples", run_convolve},
        {"arena", "visits", run_visits},
    };
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++)
        if (strcmp(loads[i].name, name) == 0)
            return &loads[i];
    exit(bad_input("--beside is '%s', but must be wave, convolve or arena", name));
}
