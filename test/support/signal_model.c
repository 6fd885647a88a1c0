#include "test/support/signal_model.h"

#include <fftw3.h>
#include <inttypes.h>
#include <math.h>

#include "test/support/check.h"

#define TOLERANCE 1e-5

/* TS 38.211 4.1. Times are in units of Tc. */
#define TC_PER_SECOND (UINT64_C(480000) * 4096)
enum {
    KAPPA = 64
};

double complex turn(double turns)
{
    return cexp(2 * M_PI * I * turns);
}

static double complex *new_samples(size_t count)
{
    return zeroed(count * sizeof(double complex));
}

/* In place, with no scaling. */
static void transform(double complex *data, int points, int count, int sign)
{
    fftw_plan plan = fftw_plan_many_dft(1, &points, count, data, NULL, 1, points, data, NULL, 1,
                                        points, sign, FFTW_ESTIMATE);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}

/* Timing: TS 38.211 5.3.1. `l` counts symbols from the start of the subframe. */

static unsigned useful_tc(const struct phyd_ofdm *ofdm) /* N_u */
{
    return 2048 * KAPPA >> ofdm->numerology;
}

static unsigned prefix_tc(const struct phyd_ofdm *ofdm, unsigned l) /* N_CP */
{
    if (ofdm->flags & PHYD_OFDM_EXTENDED_PREFIX)
        return 512 * KAPPA >> ofdm->numerology;
    return (144 * KAPPA >> ofdm->numerology) +
           (l == 0 || l == 7U << ofdm->numerology ? 16 * KAPPA : 0);
}

static unsigned start_tc(const struct phyd_ofdm *ofdm, unsigned l) /* t_start */
{
    unsigned start = 0;
    for (unsigned before = 0; before < l; before++)
        start += useful_tc(ofdm) + prefix_tc(ofdm, before);
    return start;
}

static unsigned first_l(const struct phyd_ofdm *ofdm)
{
    unsigned slot_symbols = ofdm->flags & PHYD_OFDM_EXTENDED_PREFIX ? 12 : 14;
    return ofdm->slot % (1U << ofdm->numerology) * slot_symbols + ofdm->first_symbol;
}

/* The index in the job's signal of the sample at this time. */
static size_t sample_at(const struct phyd_ofdm *ofdm, unsigned tc)
{
    uint64_t scaled = (uint64_t)(tc - start_tc(ofdm, first_l(ofdm))) * ofdm->points;
    assert_int_equal(scaled % useful_tc(ofdm), 0);
    return scaled / useful_tc(ofdm);
}

static size_t signal_samples(const struct phyd_ofdm *ofdm)
{
    return sample_at(ofdm, start_tc(ofdm, first_l(ofdm) + ofdm->symbols));
}

/* One symbol of one antenna. */
struct symbol {
    const struct phyd_ofdm *ofdm;
    bool by_formula;
    long prefix_samples;
    double complex *body; /* the sample at t_start + N_CP Tc */
    double complex *subcarriers;
    double complex compensation;
};

/* In subcarrier spacings. */
static long frequency_of(const struct phyd_ofdm *ofdm, long k)
{
    return k + ofdm->subcarrier_offset - ofdm->subcarriers / 2;
}

static size_t bin_of(const struct phyd_ofdm *ofdm, long index)
{
    return (size_t)((index + ofdm->points) % ofdm->points);
}

/* s(t) = sum over k of a_k exp(j 2 pi (k + k0 - K / 2) df (t - N_CP Tc - t_start)), by Horner. */
static double complex baseband_at(const struct symbol *symbol, long n)
{
    const struct phyd_ofdm *ofdm = symbol->ofdm;
    double seconds = (double)n * useful_tc(ofdm) / ofdm->points / TC_PER_SECOND;
    double turns = (15000 << ofdm->numerology) * seconds;
    double complex step = turn(turns);
    double complex sum = 0;
    for (long k = ofdm->subcarriers - 1; k >= 0; k--)
        sum = sum * step + symbol->subcarriers[k];
    return sum * turn((double)frequency_of(ofdm, 0) * turns);
}

static void modulate(const struct symbol *symbol)
{
    const struct phyd_ofdm *ofdm = symbol->ofdm;
    double complex *bins = new_samples(ofdm->points);
    for (long k = 0; k < ofdm->subcarriers; k++)
        bins[bin_of(ofdm, frequency_of(ofdm, k))] = symbol->subcarriers[k];
    transform(bins, ofdm->points, 1, FFTW_BACKWARD);
    for (long n = -symbol->prefix_samples; n < ofdm->points; n++)
        symbol->body[n] = symbol->compensation *
                          (symbol->by_formula ? baseband_at(symbol, n) : bins[bin_of(ofdm, n)]);
    free(bins);
}

static double complex correlate(const double complex *window, long points, long frequency)
{
    double complex step = turn(-(double)frequency / (double)points);
    double complex sum = 0;
    for (long n = points - 1; n >= 0; n--)
        sum = sum * step + window[n];
    return sum;
}

static void demodulate(const struct symbol *symbol)
{
    const struct phyd_ofdm *ofdm = symbol->ofdm;
    const double complex *window = symbol->body - ofdm->window_advance;
    double complex *bins = memcpy(new_samples(ofdm->points), window, ofdm->points * sizeof *bins);
    transform(bins, ofdm->points, 1, FFTW_FORWARD);
    for (long k = 0; k < ofdm->subcarriers; k++) {
        long frequency = frequency_of(ofdm, k);
        double complex sum = symbol->by_formula ? correlate(window, ofdm->points, frequency)
                                                : bins[bin_of(ofdm, frequency)];
        if (ofdm->window_advance)
            sum *= turn((double)(frequency * ofdm->window_advance) / ofdm->points);
        symbol->subcarriers[k] = sum * conj(symbol->compensation);
    }
    free(bins);
}

static void for_each_symbol(const struct model *model, double complex *grid, double complex *signal,
                            void (*act)(const struct symbol *symbol))
{
    const struct phyd_ofdm *ofdm = &model->job->ofdm;
    for (unsigned antenna = 0; antenna < ofdm->antennas; antenna++) {
        for (unsigned i = 0; i < ofdm->symbols; i++) {
            unsigned l = first_l(ofdm) + i;
            unsigned body_tc = start_tc(ofdm, l) + prefix_tc(ofdm, l);
            size_t body = sample_at(ofdm, body_tc);
            /* 5.4 sends s(t) exp(j 2 pi f0 (t - t_start - N_CP Tc)), and the radio supplies
             * exp(j 2 pi f0 t). */
            double turns = (double)(ofdm->carrier_hz * body_tc % TC_PER_SECOND) / TC_PER_SECOND;
            act(&(struct symbol){
                .ofdm = ofdm,
                .by_formula = model->by_formula,
                .prefix_samples = (long)(body - sample_at(ofdm, start_tc(ofdm, l))),
                .body = signal + antenna * signal_samples(ofdm) + body,
                .subcarriers = grid + ((size_t)antenna * ofdm->symbols + i) * ofdm->subcarriers,
                .compensation = turn(-turns)});
        }
    }
}

/* Takes a grid, which it frees, through the weights. */
static double complex *weigh(const struct model *model, double complex *from, bool combines,
                             unsigned flags, size_t symbols, size_t subcarriers)
{
    const struct phyd_weights *weights = &model->upload->weights;
    size_t stream = symbols * subcarriers;
    double complex *to = new_samples(stream * (combines ? weights->ports : weights->antennas));
    for (size_t pair = 0; pair < (size_t)weights->antennas * weights->ports; pair++) {
        size_t antenna = pair / weights->ports * stream;
        size_t port = pair % weights->ports * stream;
        for (size_t k = 0; k < subcarriers; k++) {
            size_t group = weights->group_subcarriers
                               ? (k + weights->skipped_subcarriers) / weights->group_subcarriers
                               : 0;
            double complex weight = model_load(model->arena + model->upload->input.offset,
                                               weights->format, pair * weights->groups + group);
            weight /= weights->format == PHYD_CS16 ? 32768 : 1;
            weight = flags & PHYD_WEIGHTS_CONJUGATE ? conj(weight) : weight;
            for (size_t at = k; at < stream; at += subcarriers)
                to[(combines ? port : antenna) + at] +=
                    weight * from[(combines ? antenna : port) + at];
        }
    }
    free(from);
    return to;
}

static double complex *run_ofdm(const struct model *model, double complex *input)
{
    const struct phyd_ofdm *ofdm = &model->job->ofdm;
    if (model->job->kind == PHYD_OFDM_MODULATE) {
        if (ofdm->ports)
            input = weigh(model, input, false, ofdm->flags, ofdm->symbols, ofdm->subcarriers);
        double complex *signal = new_samples(ofdm->antennas * signal_samples(ofdm));
        for_each_symbol(model, input, signal, modulate);
        free(input);
        return signal;
    }
    double complex *grid = new_samples((size_t)ofdm->antennas * ofdm->symbols * ofdm->subcarriers);
    for_each_symbol(model, grid, input, demodulate);
    free(input);
    return ofdm->ports ? weigh(model, grid, true, ofdm->flags, ofdm->symbols, ofdm->subcarriers)
                       : grid;
}

static double scale_of(const struct phyd_job *job)
{
    if (job->kind == PHYD_BEAMFORM)
        return job->beamform.gain ? job->beamform.gain : 1;
    if (job->kind != PHYD_FFT)
        return (job->ofdm.gain ? job->ofdm.gain : 1) / sqrt(job->ofdm.points);
    double gain = job->fft.gain ? job->fft.gain : 1;
    if (job->fft.scaling == PHYD_SCALE_UNITARY)
        return gain / sqrt(job->fft.points);
    bool divides = job->fft.scaling == PHYD_SCALE_INVERSE && job->fft.flags & PHYD_FFT_INVERSE;
    return divides ? gain / job->fft.points : gain;
}

/* The output before it is rounded. The caller frees it. */
static double complex *model_run(const struct model *model)
{
    const struct phyd_job *job = model->job;
    struct model_side input = model_input(job);
    double complex *data = new_samples(input.samples);
    for (size_t i = 0; i < input.samples; i++)
        data[i] = model_load(model->arena + job->input.offset, input.format, i);

    if (job->kind == PHYD_FFT)
        transform(data, (int)job->fft.points, (int)job->fft.transforms,
                  job->fft.flags & PHYD_FFT_INVERSE ? FFTW_BACKWARD : FFTW_FORWARD);
    else if (job->kind == PHYD_BEAMFORM)
        data = weigh(model, data, job->beamform.flags & PHYD_BEAMFORM_COMBINE, job->beamform.flags,
                     job->beamform.symbols, job->beamform.subcarriers);
    else
        data = run_ofdm(model, data);

    double scale = scale_of(job);
    for (size_t i = model_output(job).samples; i > 0; i--)
        data[i - 1] *= scale;
    return data;
}

static struct model_side side_of(const struct phyd_job *job, bool is_input)
{
    const struct phyd_fft *fft = &job->fft;
    const struct phyd_beamform *beamform = &job->beamform;
    const struct phyd_ofdm *ofdm = &job->ofdm;
    const struct phyd_weights *weights = &job->weights;
    switch (job->kind) {
    case PHYD_FFT:
        return (struct model_side){is_input ? fft->input_format : fft->output_format,
                                   (size_t)fft->points * fft->transforms};
    case PHYD_BEAMFORM: {
        bool by_antenna = is_input == !!(beamform->flags & PHYD_BEAMFORM_COMBINE);
        return (struct model_side){is_input ? beamform->input_format : beamform->output_format,
                                   (size_t)(by_antenna ? beamform->antennas : beamform->ports) *
                                       beamform->symbols * beamform->subcarriers};
    }
    case PHYD_OFDM_MODULATE:
    case PHYD_OFDM_DEMODULATE: {
        size_t grids = ofdm->ports ? ofdm->ports : ofdm->antennas;
        return (struct model_side){is_input ? ofdm->input_format : ofdm->output_format,
                                   is_input == (job->kind == PHYD_OFDM_MODULATE)
                                       ? grids * ofdm->symbols * ofdm->subcarriers
                                       : ofdm->antennas * signal_samples(ofdm)};
    }
    default:
        return (struct model_side){weights->format, is_input ? (size_t)weights->antennas *
                                                                   weights->ports * weights->groups
                                                             : 0};
    }
}

struct model_side model_input(const struct phyd_job *job)
{
    return side_of(job, true);
}

struct model_side model_output(const struct phyd_job *job)
{
    return side_of(job, false);
}

size_t model_bytes(struct model_side side)
{
    return side.samples * 2 * (side.format == PHYD_CS16 ? sizeof(int16_t) : sizeof(float));
}

double complex model_load(const void *array, unsigned format, size_t index)
{
    const int16_t *shorts = array;
    const float *floats = array;
    return format == PHYD_CS16
               ? __builtin_complex((double)shorts[2 * index], (double)shorts[2 * index + 1])
               : __builtin_complex((double)floats[2 * index], (double)floats[2 * index + 1]);
}

void model_store(void *array, unsigned format, size_t index, double complex value)
{
    if (format == PHYD_CS16) {
        ((int16_t *)array)[2 * index] = (int16_t)lrint(creal(value));
        ((int16_t *)array)[2 * index + 1] = (int16_t)lrint(cimag(value));
    } else {
        ((float *)array)[2 * index] = (float)creal(value);
        ((float *)array)[2 * index + 1] = (float)cimag(value);
    }
}

/* Checking */

const char *signal_describe(const struct phyd_job *job)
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
             creal(expected), cimag(expected), signal_describe(job));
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
                 least, most, signal_describe(job));
}

void signal_check(const struct model *model, const struct phyd_completion *done)
{
    const struct phyd_job *job = model->job;
    if (done->status != PHYD_OK)
        fail_msg("%s (field %s): %s", phyd_status_name(done->status), phyd_field_name(done->field),
                 signal_describe(job));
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

void assert_near(double complex found, double complex expected, double tolerance)
{
    if (!(cabs(found - expected) <= tolerance))
        fail_msg("found %g%+gj, expected %g%+gj", creal(found), cimag(found), creal(expected),
                 cimag(expected));
}
