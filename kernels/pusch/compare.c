/* The estimator makes choices, of a delay or of how far to smooth, which rounding can tip. So a
 * difference counts only if the CPU's own results hold still under a disturbance that is far larger
 * than rounding, and far smaller than any radio's noise. */
#include "kernels/pusch/compare.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/uplink_input.h"
#include "kernels/pusch/retry.h"
#include "kernels/signal/compare.h"
#include "proto/cache_line.h"

#define RELATIVE_TOLERANCE 0.01F
#define LLR_TOLERANCE 2
/* A noise power is what remains of the received power, and has the rounding errors of that. */
#define POWER_TOLERANCE 1e-5F
#define SINR_TOLERANCE_DB 0.1F
#define DELAY_TOLERANCE_SYMBOLS 1e-4F
#define CFO_TOLERANCE_SUBCARRIERS 1e-4F
#define DISTURBANCE 1e-4F

enum {
    /* Each tips a near tie with even odds. */
    DISTURBED_RUNS = 24
};

/* What a front end gives. */
struct outputs {
    const int16_t *llrs, *uci; /* the second may be NULL */
    struct phyd_pusch_result measured;
};

/* The input */

static struct phyd_job unpacked_job(struct phyd_job job)
{
    job.pusch.grid = (struct phyd_grid){
        .format = PHYD_CF32,
        .antennas = job.pusch.grid.antennas,
        .points = pusch_has_time_samples(&job.pusch) ? job.pusch.grid.points : 0};
    return job;
}

static void disturb(struct sample *samples, size_t count, uint64_t seed)
{
    const float step = DISTURBANCE / (float)INT32_MAX;
    for (size_t n = 0; n < count; n++) {
        uint64_t random = awgn_random(&seed);
        samples[n].i *= 1 + step * (float)(int32_t)random;
        samples[n].q *= 1 + step * (float)(int32_t)(random >> 32);
    }
}

/* Running */

/* Where things lie in the room. The first run's outputs outlast the disturbed runs. */
struct plan {
    size_t llr_count, uci_count;
    size_t uci_at, first_llrs_at, first_uci_at, samples_at, bytes;
};

static size_t after(size_t offset, size_t bytes)
{
    return roundup(offset + bytes, CACHE_LINE_BYTES);
}

static struct plan plan_of(const struct phyd_job *job)
{
    struct pusch_task task;
    struct phyd_sizes sizes;
    phyd_job_sizes(job, &sizes);
    struct uplink_input input = uplink_input_of(job);
    struct plan plan = {sizes.coded_bits, sizes.soft_bytes / sizeof(int16_t),
                        .uci_at = after(0, pusch_task_init(&task, job, NULL))};
    plan.first_uci_at = after(plan.uci_at, sizes.soft_bytes);
    plan.first_llrs_at = after(plan.first_uci_at, sizes.soft_bytes);
    plan.samples_at = after(plan.first_llrs_at, plan.llr_count * sizeof(int16_t));
    plan.bytes = after(plan.samples_at, uplink_input_samples(&input) * sizeof(struct sample));
    return plan;
}

size_t pusch_compare_bytes(const struct phyd_job *job)
{
    return plan_of(job).bytes;
}

struct bench {
    struct cpu_workspace cpu;
    uint8_t *room;
    struct plan plan;
    const struct capture_round *recorded;
};

static struct outputs run(struct bench *bench, struct phyd_job job, const void *input)
{
    struct pusch_task task;
    job.input.offset = 0;
    job.pusch.uci.bytes = 0;
    pusch_task_init(&task, &job, (uint8_t *)input);
    pusch_task_place(&task, bench->room);
    if (pusch_combines(&job.pusch))
        task.weights = captured_weights(bench->recorded);
    task.uci = (int16_t *)(bench->room + bench->plan.uci_at);
    if (pusch_has_time_samples(&job.pusch))
        pusch_cpu_demodulate(bench->cpu.pusch, &task, (struct row_range){0, job.pusch.symbols});
    pusch_cpu_estimate(bench->cpu.pusch, &task, (struct pusch_guess){0});
    pusch_make_llrs(&task, &bench->cpu);

    struct phyd_completion completion = {.status = bench->recorded->completion.status};
    pusch_report(&task, &completion);
    return (struct outputs){task.llrs, task.uci, completion.pusch};
}

static struct outputs run_first(struct bench *bench)
{
    const struct plan *plan = &bench->plan;
    struct outputs first =
        run(bench, bench->recorded->job, bench->recorded->sections[JOB_INPUT].data);
    first.llrs =
        memcpy(bench->room + plan->first_llrs_at, first.llrs, plan->llr_count * sizeof(int16_t));
    first.uci =
        memcpy(bench->room + plan->first_uci_at, first.uci, plan->uci_count * sizeof(int16_t));
    return first;
}

static struct outputs run_disturbed(struct bench *bench, uint64_t seed)
{
    const struct phyd_job *job = &bench->recorded->job;
    struct sample *samples = (struct sample *)(bench->room + bench->plan.samples_at);
    struct uplink_input input = uplink_input_of(job);
    uplink_input_unpack(&input, bench->recorded->sections[JOB_INPUT].data, samples);
    disturb(samples, uplink_input_samples(&input), seed);
    return run(bench, unpacked_job(*job), samples);
}

/* Distances, in tolerances */

static float llr_distance(const int16_t *ours, const int16_t *theirs, size_t count, float relative)
{
    if (!theirs || !count)
        return 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (unsigned)abs(ours[i]);
    float least = LLR_TOLERANCE + RELATIVE_TOLERANCE * (float)sum / (float)count, most = 0;
    for (size_t i = 0; i < count; i++)
        if (ours[i] != theirs[i])
            most = fmaxf(most, (float)abs(ours[i] - theirs[i]) /
                                   (least + relative * (float)abs(ours[i])));
    return most;
}

static float value_distance(float ours, float theirs, float tolerance)
{
    if (ours == theirs || (!isfinite(ours) && !isfinite(theirs)))
        return 0;
    float distance = fabsf(ours - theirs) / tolerance;
    return isnan(distance) ? INFINITY : distance;
}

static struct pusch_distance distance(const struct bench *bench, const struct outputs *ours,
                                      const struct outputs *theirs)
{
    const struct phyd_pusch_result *a = &ours->measured, *b = &theirs->measured;
    float spacing_hz = (float)(15000 << bench->recorded->job.pusch.numerology);
    float least_power = POWER_TOLERANCE * (a->signal_power + a->noise_power);
    /* The SINR and the LLRs are no surer than the noise, but a sign must hold. */
    float doubt = a->noise_power > 0 ? least_power / a->noise_power : 0;
    float relative = RELATIVE_TOLERANCE + fminf(doubt, 0.5F);
    float sinr_tolerance_db = SINR_TOLERANCE_DB + 10 * log10f(1 + doubt);
    const struct pusch_distance each[] = {
        {llr_distance(ours->llrs, theirs->llrs, bench->plan.llr_count, relative), "LLRs"},
        {llr_distance(ours->uci, theirs->uci, bench->plan.uci_count, relative), "UCI"},
        {value_distance(a->delay_us, b->delay_us, DELAY_TOLERANCE_SYMBOLS * 1e6F / spacing_hz),
         "delay"},
        {value_distance(a->timing_advance, b->timing_advance, 1), "timing advance"},
        {value_distance(a->cfo_hz, b->cfo_hz, CFO_TOLERANCE_SUBCARRIERS * spacing_hz),
         "frequency offset"},
        {value_distance(a->sinr_db, b->sinr_db, sinr_tolerance_db), "SINR"},
        {value_distance(a->signal_power, b->signal_power,
                        least_power + RELATIVE_TOLERANCE * a->signal_power),
         "signal power"},
        {value_distance(a->noise_power, b->noise_power,
                        least_power + RELATIVE_TOLERANCE * a->noise_power),
         "noise power"},
        {(a->flags ^ b->flags) & ~PHYD_PUSCH_RETRIED ? 2 : 0, "flags"},
    };
    struct pusch_distance furthest = {0};
    for (size_t i = 0; i < sizeof each / sizeof *each; i++)
        if (each[i].tolerances > furthest.tolerances)
            furthest = each[i];
    return furthest;
}

static bool is_unstable(struct bench *bench, const struct outputs *first, float tolerances)
{
    for (unsigned seed = 0; seed < DISTURBED_RUNS; seed++) {
        struct outputs disturbed = run_disturbed(bench, seed);
        if (distance(bench, first, &disturbed).tolerances >= tolerances / 2)
            return true;
    }
    return false;
}

const int16_t *pusch_compare(const struct capture_round *recorded, struct cpu_workspace cpu,
                             uint8_t *room, struct pusch_comparison *found)
{
    struct bench bench = {cpu, .plan = plan_of(&recorded->job), recorded};
    bench.room = room;
    struct outputs first = run_first(&bench);
    struct outputs theirs = {(const int16_t *)recorded->sections[JOB_LLRS].data,
                             (const int16_t *)recorded->sections[JOB_SOFT_OUT].data,
                             recorded->completion.pusch};
    *found = (struct pusch_comparison){.measured = first.measured};
    if (!theirs.llrs)
        return first.llrs;

    found->furthest = distance(&bench, &first, &theirs);
    if (found->furthest.tolerances <= 1)
        found->outcome = PUSCH_AGREES;
    else if (theirs.measured.flags & PHYD_PUSCH_RETRIED)
        found->outcome = PUSCH_RETRIED;
    else
        found->outcome = is_unstable(&bench, &first, found->furthest.tolerances) ? PUSCH_UNSTABLE
                                                                                 : PUSCH_DIFFERS;
    return first.llrs;
}
