#include "test/support/signal_rig.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "kernels/awgn/awgn.h"
#include "test/support/check.h"

#define TOLERANCE 1e-5

static struct phyd_span take_side(struct rig *rig, struct model_side side)
{
    if (side.samples == 0)
        return (struct phyd_span){0};
    return rig_take(rig, model_bytes(side),
                    (unsigned)model_bytes((struct model_side){side.format, 1}));
}

struct phyd_job signal_place(struct rig *rig, struct phyd_job job)
{
    struct model_side input = model_input(&job);
    struct phyd_sizes sizes = sizes_of(&job);
    assert_int_equal(sizes.input_bytes, model_bytes(input));
    assert_int_equal(sizes.output_bytes, model_bytes(model_output(&job)));
    job.input = take_side(rig, input);
    job.output = take_side(rig, model_output(&job));

    double amplitude = job.kind != PHYD_WEIGHTS_UPLOAD ? 4000
                       : input.format == PHYD_CS16     ? INT16_MAX
                                                       : 1;
    for (size_t i = 0; i < input.samples; i++) {
        uint64_t bits = awgn_random(&rig->random);
        model_store(rig_at(rig, job.input), input.format, i,
                    ((int32_t)bits + I * (double)(int32_t)(bits >> 32)) * (amplitude * 0x1p-31));
    }
    return job;
}

/* Lasts until the next call. */
static const char *describe(const struct phyd_job *job)
{
    static char text[400];
    const struct phyd_ofdm *ofdm = &job->ofdm;
    /* The three kinds begin alike, and beamforming and OFDM go on so up to the weights. */
    int at = snprintf(text, sizeof text,
                      "kind %u, from byte %" PRIu64 " to %" PRIu64
                      ", flags %#x, gain %g, formats %u to %u, ",
                      job->kind, job->input.offset, job->output.offset, ofdm->flags, ofdm->gain,
                      ofdm->input_format, ofdm->output_format);
    if (job->kind == PHYD_FFT)
        snprintf(text + at, sizeof text - (size_t)at, "%u transforms of %u points, scaling %u",
                 job->fft.transforms, job->fft.points, job->fft.scaling);
    else
        snprintf(text + at, sizeof text - (size_t)at,
                 "%u ports, %u antennas, %u subcarriers, %u symbols from %u, %u points, numerology "
                 "%u, slot %u, k0 %d, advance %u, %" PRIu64 " Hz",
                 ofdm->ports, ofdm->antennas, ofdm->subcarriers, ofdm->symbols, ofdm->first_symbol,
                 ofdm->points, ofdm->numerology, ofdm->slot, ofdm->subcarrier_offset,
                 ofdm->window_advance, ofdm->carrier_hz);
    return text;
}

static double power(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static double saturate(double value)
{
    return value < INT16_MIN ? INT16_MIN : value > INT16_MAX ? INT16_MAX : value;
}

static bool clips(double complex value, double margin)
{
    return fabs(creal(value) + 0.5) > 32768 + margin || fabs(cimag(value) + 0.5) > 32768 + margin;
}

static _Noreturn void fail_at(const struct phyd_job *job, size_t index, double complex got,
                              double complex expected)
{
    fail_msg("sample %zu is %g%+gj instead of %g%+gj: %s", index, creal(got), cimag(got),
             creal(expected), cimag(expected), describe(job));
    abort();
}

/* No sample's error may be above the tolerance of their root mean square. */
static void check_floats(const struct phyd_job *job, const void *output,
                         const double complex *expected, size_t count, double error)
{
    for (size_t i = 0; i < count; i++) {
        double complex got = model_load(output, PHYD_CF32, i);
        if (!(power(got - expected[i]) <= error * error))
            fail_at(job, i, got, expected[i]);
    }
}

static void check_shorts(const struct phyd_job *job, const void *output,
                         const double complex *expected, size_t count, double error,
                         uint64_t clipped)
{
    double limit = fmin(0.5 + error, 1);
    uint64_t least = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        double complex got = model_load(output, PHYD_CS16, i);
        if (fabs(creal(got) - saturate(creal(expected[i]))) > limit ||
            fabs(cimag(got) - saturate(cimag(expected[i]))) > limit)
            fail_at(job, i, got, expected[i]);
        least += clips(expected[i], error);
        most += clips(expected[i], -error);
    }
    if (clipped < least || clipped > most)
        fail_msg("%" PRIu64 " samples clipped instead of %" PRIu64 " to %" PRIu64 ": %s", clipped,
                 least, most, describe(job));
}

void signal_check(const struct model *model, const struct phyd_completion *done)
{
    const struct phyd_job *job = model->job;
    if (done->status != PHYD_OK)
        fail_msg("%s (field %s): %s", phyd_status_name(done->status), phyd_field_name(done->field),
                 describe(job));
    struct model_side side = model_output(job);
    if (side.samples == 0 || side.format == PHYD_CF32)
        assert_int_equal(done->signal.clipped_samples, 0);
    if (side.samples == 0)
        return;

    double complex *expected = model_run(model);
    double energy = 0;
    for (size_t i = 0; i < side.samples; i++)
        energy += power(expected[i]);
    double error = TOLERANCE * sqrt(energy / (double)side.samples);
    const void *output = model->arena + job->output.offset;
    if (side.format == PHYD_CF32)
        check_floats(job, output, expected, side.samples, error);
    else
        check_shorts(job, output, expected, side.samples, error, done->signal.clipped_samples);
    free(expected);
}

static const struct phyd_job *upload_for(const struct phyd_job *jobs, unsigned index)
{
    const struct phyd_job *job = &jobs[index];
    uint64_t id = job->kind == PHYD_BEAMFORM ? job->beamform.weights_id : job->ofdm.weights_id;
    while (index--)
        if (jobs[index].kind == PHYD_WEIGHTS_UPLOAD && jobs[index].weights.id == id)
            return &jobs[index];
    return NULL;
}

void signal_run(struct rig *rig, const struct phyd_job *jobs, unsigned count, bool by_formula,
                struct phyd_completion *completions)
{
    uint8_t *allowed = memcpy(zeroed(rig->used), rig->arena, rig->used);
    rig_submit(rig, jobs, count, completions);
    for (unsigned i = 0; i < count; i++)
        memcpy(allowed + jobs[i].output.offset, rig_at(rig, jobs[i].output), jobs[i].output.bytes);
    size_t at = first_difference(allowed, rig->arena, rig->used);
    free(allowed);
    if (at < rig->used)
        fail_msg("arena byte %zu was changed; the last job has %s", at, describe(&jobs[count - 1]));

    for (unsigned i = 0; i < count; i++)
        signal_check(&(struct model){&jobs[i], upload_for(jobs, i), rig->arena, by_formula},
                     &completions[i]);
}
