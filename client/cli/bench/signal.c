#include "client/cli/bench/signal.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"
#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"

enum {
    SUBCARRIERS = 273 * 12,
    GROUP_SUBCARRIERS = 16 * 12,
    POINTS = 4096,
    SHORT_PREFIX_SAMPLES = 288,
    WEIGHTS_ID = 1,
    SAMPLE_PEAK = 4096,
    WEIGHT_PEAK = 8192,
    /* A prime, so that the samples of one use fall at different places in each symbol. */
    SPREAD_SAMPLES = 1021,
    /* Rare enough that what it does to the caches stays out of the 99.9th percentile. */
    WHOLE_CHECK_USES = 2048,
};

#define CARRIER_HZ UINT64_C(3450810000)

struct phyd_job bench_signal_slot(enum phyd_kind kind, unsigned ports, unsigned antennas)
{
    return (struct phyd_job){
        .kind = (uint16_t)kind,
        .ofdm = {.ports = (uint8_t)ports,
                 .antennas = (uint8_t)antennas,
                 .subcarriers = SUBCARRIERS,
                 .symbols = NR_SLOT_SYMBOLS,
                 .weights_id = WEIGHTS_ID,
                 .carrier_hz = CARRIER_HZ,
                 .points = POINTS,
                 .numerology = 1,
                 .window_advance = kind == PHYD_OFDM_DEMODULATE ? SHORT_PREFIX_SAMPLES / 2 : 0}};
}

struct phyd_job bench_signal_upload(const struct phyd_job *slot)
{
    return (struct phyd_job){
        .kind = PHYD_WEIGHTS_UPLOAD,
        .weights = {.id = WEIGHTS_ID,
                    .ports = slot->ofdm.ports,
                    .antennas = slot->ofdm.antennas,
                    .groups = (SUBCARRIERS + GROUP_SUBCARRIERS - 1) / GROUP_SUBCARRIERS,
                    .group_subcarriers = GROUP_SUBCARRIERS}};
}

void bench_signal_fill(const struct phyd_job *job, uint8_t *arena, uint64_t *random)
{
    int divisor = -INT16_MIN / (job->kind == PHYD_WEIGHTS_UPLOAD ? WEIGHT_PEAK : SAMPLE_PEAK);
    int16_t *values = (int16_t *)(arena + job->input.offset);
    awgn_random_bytes(random, arena + job->input.offset, job->input.bytes);
    for (size_t i = 0; i < job->input.bytes / sizeof *values; i++)
        values[i] = (int16_t)(values[i] / divisor);
}

uint8_t *bench_signal_expect(const struct phyd_job *job, const struct phyd_job *upload,
                             uint8_t *arena)
{
    struct job_runner runner;
    if (!job_runner_open(&runner, 0, signal_weights_bytes(&upload->weights)))
        out_of_memory();
    job_run(&runner, upload, arena, UINT64_MAX);
    struct phyd_completion completion = job_run(&runner, job, arena, UINT64_MAX);
    job_runner_close(&runner);
    if (completion.status != PHYD_OK)
        exit(check_failed("a job to be measured is invalid: %s %s",
                          phyd_field_name(completion.field), phyd_field_rule(completion.field)));
    return memcpy(allocate(job->output.bytes, 1), arena + job->output.offset, job->output.bytes);
}

struct spread {
    size_t first, step, end;
};

static struct spread spread_of(struct output_use use)
{
    size_t step = use.count % WHOLE_CHECK_USES == 0 ? 1 : SPREAD_SAMPLES;
    return (struct spread){use.count % step, step, use.bytes / sizeof(struct short_sample)};
}

void bench_signal_poison(struct output_use use)
{
    struct short_sample *output = (struct short_sample *)use.output;
    struct spread spread = spread_of(use);
    /* No right output is at full scale. */
    for (size_t i = spread.first; i < spread.end; i += spread.step)
        output[i] = (struct short_sample){INT16_MIN, INT16_MIN};
}

bool bench_signal_is_right(struct output_use use)
{
    const struct short_sample *output = (const struct short_sample *)use.output;
    const struct short_sample *expected = (const struct short_sample *)use.expected;
    struct spread spread = spread_of(use);
    for (size_t i = spread.first; i < spread.end; i += spread.step)
        if (abs(output[i].i - expected[i].i) > 1 || abs(output[i].q - expected[i].q) > 1)
            return false;
    return true;
}
