/* The answers come from the formulas of docs/signal.md in double precision, and use no kernel. The
 * inputs have few terms, so that those sums are quick. */
#include <complex.h>
#include <math.h>
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "kernels/selftest/families.h"

enum {
    STREAMS = 2, /* ports, and antennas */
    SUBCARRIERS = 12,
    OFDM_POINTS = 512,
    /* Precoded modulation of this size has a kernel of its own on the GPU. */
    FUSED_POINTS = 4096,
    IMPULSES = 3,
    AMPLITUDE = 7000,
    Q15_ONE = 1 << 15,
};

/* Of I and of Q. The outputs are in the hundreds or more. */
#define CS16_TOLERANCE 2.0
#define CF32_TOLERANCE 0.1

struct grid {
    double complex at[STREAMS][SUBCARRIERS];
};

struct samples {
    uint8_t *memory;
    enum phyd_sample_format format;
};

static void put(struct samples samples, size_t index, double complex value)
{
    int16_t whole[] = {(int16_t)lround(creal(value)), (int16_t)lround(cimag(value))};
    float real[] = {(float)creal(value), (float)cimag(value)};
    if (samples.format == PHYD_CS16)
        memcpy(samples.memory + index * sizeof whole, whole, sizeof whole);
    else
        memcpy(samples.memory + index * sizeof real, real, sizeof real);
}

static double complex turn(double cycles)
{
    return cexp(2 * M_PI * I * cycles);
}

/* Whole numbers up to AMPLITUDE, so that either format holds them exactly. */
static double complex value_of(uint64_t seed)
{
    double real = (double)(awgn_random(&seed) % (2UL * AMPLITUDE)) - AMPLITUDE;
    return real + I * ((double)(awgn_random(&seed) % (2UL * AMPLITUDE)) - AMPLITUDE);
}

/* In Q15. */
static double complex weight_of(unsigned antenna, unsigned port)
{
    return 2 * value_of(~(uint64_t)(antenna * STREAMS + port));
}

static struct grid random_grid(void)
{
    struct grid grid;
    for (unsigned i = 0; i < STREAMS * SUBCARRIERS; i++)
        grid.at[i / SUBCARRIERS][i % SUBCARRIERS] = value_of(i);
    return grid;
}

static struct grid weighted(const struct grid *from, bool combines)
{
    struct grid grid = {0};
    for (unsigned out = 0; out < STREAMS; out++)
        for (unsigned in = 0; in < STREAMS; in++)
            for (unsigned k = 0; k < SUBCARRIERS; k++)
                grid.at[out][k] += (combines ? weight_of(in, out) : weight_of(out, in)) / Q15_ONE *
                                   from->at[in][k];
    return grid;
}

static void put_grid(struct samples samples, struct grid grid)
{
    for (unsigned i = 0; i < STREAMS * SUBCARRIERS; i++)
        put(samples, i, grid.at[i / SUBCARRIERS][i % SUBCARRIERS]);
}

/* One symbol with the normal prefix: TS 38.211 5.3.1. */
static void put_symbol(struct samples samples, struct grid grid, unsigned points)
{
    unsigned prefix = 9 * points / 128, length = prefix + points;
    for (unsigned n = 0; n < length; n++) {
        double cycles = ((double)n - prefix) / points;
        double complex step = turn(cycles);
        double complex lowest = turn(-cycles * SUBCARRIERS / 2) / sqrt(points);
        for (unsigned antenna = 0; antenna < STREAMS; antenna++) {
            double complex sum = 0;
            for (unsigned k = SUBCARRIERS; k-- > 0;)
                sum = sum * step + grid.at[antenna][k];
            put(samples, antenna * length + n, sum * lowest);
        }
    }
}

/* A constant, whose transform is one bin, and a few impulses, each of which is in every bin. */
static void make_fft(struct phyd_job *job, unsigned points, struct samples input,
                     struct samples answer)
{
    bool inverse = job->cookie == SELFTEST_INVERSE_FFT;
    const double complex constant = 50 - 30 * I;
    const unsigned places[IMPULSES] = {1 % points, points / 3, points - 1};
    answer.format = inverse ? PHYD_CS16 : PHYD_CF32;
    job->kind = PHYD_FFT;
    job->fft = (struct phyd_fft){.flags = inverse ? PHYD_FFT_INVERSE : 0,
                                 .output_format = answer.format,
                                 .scaling = PHYD_SCALE_UNITARY,
                                 .points = points,
                                 .transforms = 1};
    for (unsigned n = 0; n < points; n++) {
        double complex sample = constant, bin = n ? 0 : constant * points;
        for (unsigned i = 0; i < IMPULSES; i++) {
            sample += n == places[i] ? value_of(i) : 0;
            bin += value_of(i) * turn((inverse ? 1.0 : -1.0) * n * places[i] / points);
        }
        put(input, n, sample);
        put(answer, n, bin / sqrt(points));
    }
}

static void make_upload(struct phyd_job *job, struct samples input)
{
    job->kind = PHYD_WEIGHTS_UPLOAD;
    job->weights = (struct phyd_weights){.ports = STREAMS, .antennas = STREAMS, .groups = 1};
    for (unsigned i = 0; i < STREAMS * STREAMS; i++)
        put(input, i, weight_of(i / STREAMS, i % STREAMS));
}

static void make_beamform(struct phyd_job *job, struct samples input, struct samples answer)
{
    bool combines = job->cookie == SELFTEST_COMBINE;
    job->kind = PHYD_BEAMFORM;
    job->beamform = (struct phyd_beamform){.flags = combines ? PHYD_BEAMFORM_COMBINE : 0,
                                           .ports = STREAMS,
                                           .antennas = STREAMS,
                                           .subcarriers = SUBCARRIERS,
                                           .symbols = 1};
    struct grid grid = random_grid();
    put_grid(input, grid);
    put_grid(answer, weighted(&grid, combines));
}

static void make_ofdm(struct phyd_job *job, struct samples input, struct samples answer)
{
    bool precodes = job->cookie == SELFTEST_PRECODED_MODULATE;
    job->ofdm = (struct phyd_ofdm){.ports = job->cookie == SELFTEST_MODULATE ? 0 : STREAMS,
                                   .antennas = STREAMS,
                                   .subcarriers = SUBCARRIERS,
                                   .symbols = 1,
                                   .points = precodes ? FUSED_POINTS : OFDM_POINTS,
                                   .numerology = 1,
                                   .first_symbol = 1};
    struct grid grid = random_grid();
    if (job->cookie == SELFTEST_DEMODULATE) {
        job->kind = PHYD_OFDM_DEMODULATE;
        job->ofdm.input_format = input.format = PHYD_CF32;
        put_symbol(input, grid, job->ofdm.points);
        put_grid(answer, weighted(&grid, true));
    } else {
        job->kind = PHYD_OFDM_MODULATE;
        put_grid(input, grid);
        put_symbol(answer, precodes ? weighted(&grid, false) : grid, job->ofdm.points);
    }
}

void selftest_make_signal(struct phyd_job *job, unsigned fft_points, uint8_t *memory)
{
    struct samples input = {memory + SELFTEST_INPUT_AT, PHYD_CS16};
    struct samples answer = {memory + SELFTEST_ANSWER_AT, PHYD_CS16};
    if (job->cookie == SELFTEST_FFT || job->cookie == SELFTEST_INVERSE_FFT)
        make_fft(job, fft_points, input, answer);
    else if (job->cookie == SELFTEST_UPLOAD)
        make_upload(job, input);
    else if (job->cookie == SELFTEST_PRECODE || job->cookie == SELFTEST_COMBINE)
        make_beamform(job, input, answer);
    else
        make_ofdm(job, input, answer);
}

const char *selftest_check_signal(const struct phyd_job *job, const uint8_t *memory)
{
    bool is_float = job->kind == PHYD_FFT && job->fft.output_format == PHYD_CF32;
    const void *output = memory, *answer = memory + SELFTEST_ANSWER_AT;
    size_t count = job->output.bytes / (is_float ? sizeof(float) : sizeof(int16_t));
    for (size_t i = 0; i < count; i++) {
        double error = is_float ? (double)(((const float *)output)[i] - ((const float *)answer)[i])
                                : ((const int16_t *)output)[i] - ((const int16_t *)answer)[i];
        if (isnan(error) || fabs(error) > (is_float ? CF32_TOLERANCE : CS16_TOLERANCE))
            return "the samples differ";
    }
    return NULL;
}
