#include "client/cli/bench/loads.h"

#include <complex.h>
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

/* A client that runs one long job again and again. */
struct long_load {
    struct crew *crew;
    struct phyd_job job;
    struct session session;
    double share;                      /* that is done of the latest job */
    struct phyd_completion completion; /* with no status if the crew ended before that job */
};

static void open_load(struct long_load *load, const char *name)
{
    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, &load->job);
    exit_unless_ok(session_open_as(&load->session, name, arena_bytes, 1));
}

static bool note_share(void *context, double share)
{
    struct long_load *load = context;
    load->share = share;
    return !crew_is_over(load->crew, phyd_now_ns());
}

/* Runs the job until it ends or the crew does. */
static void run_once(struct long_load *load)
{
    struct job_watcher watcher = {note_share, load, NS_PER_MS};
    exit_unless_ok(session_run_watched(&load->session, &load->job, watcher, &load->completion));
}

/* A pulse's front moves one cell a step, and halves. */
static bool has_right_front(const double *response)
{
    for (unsigned step = 0; step < WAVE_DISTANCE; step++)
        if (response[step] != 0)
            return false;
    return response[WAVE_DISTANCE] == ldexp(1, -WAVE_DISTANCE);
}

static void run_wave(struct crew *crew, const void *task, void *result)
{
    (void)task;
    const struct phyd_job job = {.kind = PHYD_WAVE,
                                 .job_class = PHYD_CLASS_BACKGROUND,
                                 .wave = {.rows = WAVE_SIDE,
                                          .columns = WAVE_SIDE,
                                          .steps = WAVE_STEPS,
                                          .source_steps = 1,
                                          .source_cell = {WAVE_SIDE / 2, WAVE_SIDE / 2},
                                          .receivers = 1}};
    struct long_load load = {.crew = crew, .job = job};
    open_load(&load, "bench-wave");
    const struct phyd_wave *wave = &load.job.wave;
    uint8_t *arena = load.session.arena;
    memset(arena + load.job.input.offset, 1, load.job.input.bytes);
    *(double *)(arena + wave->source.offset) = 1;
    *(struct phyd_cell *)(arena + wave->receiver_cells.offset) =
        (struct phyd_cell){WAVE_SIDE / 2, WAVE_SIDE / 2 + WAVE_DISTANCE};

    crew_await_start(crew);
    while (!crew_is_over(crew, phyd_now_ns())) {
        run_once(&load);
        *(double *)result += load.share * WAVE_STEPS;
        if (load.share * WAVE_STEPS > WAVE_DISTANCE + 1 &&
            !has_right_front((double *)(arena + load.job.output.offset)))
            exit(check_failed("wave: the pulse did not reach the receiver as it must"));
        if (load.completion.status)
            memset(arena + wave->field.offset, 0, wave->field.bytes);
    }
    session_close(&load.session);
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

static void run_convolve(struct crew *crew, const void *task, void *result)
{
    (void)task;
    const struct phyd_job job = {.kind = PHYD_CONVOLVE,
                                 .job_class = PHYD_CLASS_BACKGROUND,
                                 .convolve = {.signal_shape = {1, 1, 1, CONVOLVE_SAMPLES},
                                              .filter_shape = {1, 1, 1, CONVOLVE_TAPS},
                                              .gain = 1 / sqrt(CONVOLVE_TAPS),
                                              .rank = 1,
                                              .mode = PHYD_CONVOLVE_CAUSAL,
                                              .signal_type = PHYD_ELEMENT_CF32,
                                              .filter_type = PHYD_ELEMENT_CF32,
                                              .output_type = PHYD_ELEMENT_CF32}};
    struct long_load load = {.crew = crew, .job = job};
    open_load(&load, "bench-convolve");
    uint8_t *arena = load.session.arena;
    uint64_t random = 1;
    fill_with_noise(arena, load.job.input, &random);
    fill_with_noise(arena, load.job.convolve.filter, &random);

    crew_await_start(crew);
    while (!crew_is_over(crew, phyd_now_ns())) {
        run_once(&load);
        *(double *)result += load.share * CONVOLVE_SAMPLES;
        for (size_t i = 0; load.completion.status && i < CONVOLVE_CHECKS; i++) {
            size_t index = i * (CONVOLVE_SAMPLES - 1) / (CONVOLVE_CHECKS - 1);
            if (!is_convolved_at(arena, &load.job, index))
                exit(check_failed("convolve: sample %zu is not the direct sum", index));
        }
    }
    session_close(&load.session);
}

static void run_visits(struct crew *crew, const void *task, void *result)
{
    (void)task;
    crew_await_start(crew);
    while (!crew_is_over(crew, phyd_now_ns())) {
        struct session session;
        exit_unless_ok(session_open_as(&session, "bench-visitor", VISITOR_ARENA_BYTES, 1));
        session_close(&session);
        ++*(double *)result;
        clock_sleep_until(phyd_now_ns() + PAUSE_NS);
    }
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
