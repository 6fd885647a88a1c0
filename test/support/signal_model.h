/* What FFT, beamforming and OFDM jobs should give, in double precision. It is written from
 * TS 38.211 and <phyd/signal.h>, and shares no code with the daemon. */
#ifndef TEST_SUPPORT_SIGNAL_MODEL_H
#define TEST_SUPPORT_SIGNAL_MODEL_H

#include <complex.h>
#include <phyd/job.h>
#include <stdbool.h>
#include <stddef.h>

/* One side of a job. */
struct model_side {
    unsigned format;
    size_t samples;
};

struct model {
    const struct phyd_job *job;
    const struct phyd_job *upload; /* of the job's weights, if it has any */
    const uint8_t *arena;
    bool by_formula; /* OFDM: add up the subcarriers one by one, without FFTW */
};

/* exp(j 2 pi turns) */
double complex turn(double turns);
void assert_near(double complex found, double complex expected, double tolerance);

/* For a valid job of those kinds, an upload or a release. */
struct model_side model_input(const struct phyd_job *job);
struct model_side model_output(const struct phyd_job *job);

size_t model_bytes(struct model_side side);
double complex model_load(const void *array, unsigned format, size_t index);
/* An int16 must be in range. */
void model_store(void *array, unsigned format, size_t index, double complex value);

/* Requires success, and the model's output: within a relative 1e-5 for float; for int16 the nearest
 * value but for that error, never more than 1 off, and the clipped samples counted. */
void signal_check(const struct model *model, const struct phyd_completion *done);

/* For a failure's message. It lasts until the next call. */
const char *signal_describe(const struct phyd_job *job);

#endif
