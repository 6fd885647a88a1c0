#include "kernels/pusch/basis.h"

#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    SPAN = WINDOW_LEAD + WINDOW_SUBCARRIERS
};

/* In turns across the window, and late is positive. They were fitted for the least loss of SNR over
 * exponential, flat and two-sided delay profiles up to a cyclic prefix long. */
static const double trial_delays[] = {0.0, 0.2, 0.8,  1.5, 2.3,  -0.9, 3.1, 4.2,  -2.2, 5.6,
                                      6.3, 5.1, -2.3, 4.9, 10.0, -6.4, 8.7, -7.4, -5.2, 1.4};

static struct pusch_basis bases[WINDOW_BASES];
static atomic_bool is_made[WINDOW_BASES];
static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;

/* A function on the pilots, and the response of each port that gives it. Under `making`. */
static struct function {
    double complex pilots[WINDOW_PILOTS], responses[2][SPAN];
} functions[WINDOW_TERMS];

static void start_from_path(struct function *function, const struct pusch_basis *basis,
                            double turns, unsigned port)
{
    *function = (struct function){0};
    double complex step = cexp(-2 * M_PI * I * turns);
    double complex *response = function->responses[port];
    response[0] = cexp(2 * M_PI * I * turns * WINDOW_LEAD);
    for (unsigned k = 1; k < SPAN; k++)
        response[k] = response[k - 1] * step;
    for (unsigned n = 0; n < basis->pilots; n++)
        function->pilots[n] = response[WINDOW_LEAD + basis->places[n]] * (port && n % 2 ? -1 : 1);
}

static double complex overlap(const struct function *a, const struct function *b)
{
    double complex sum = 0;
    for (unsigned n = 0; n < WINDOW_PILOTS; n++)
        sum += a->pilots[n] * conj(b->pilots[n]);
    return sum;
}

static void add_times(struct function *sum, const struct function *other, double complex factor)
{
    for (unsigned n = 0; n < WINDOW_PILOTS; n++)
        sum->pilots[n] += factor * other->pilots[n];
    for (unsigned port = 0; port < 2; port++)
        for (unsigned k = 0; k < SPAN; k++)
            sum->responses[port][k] += factor * other->responses[port][k];
}

static void store(struct pusch_basis *basis, unsigned term, unsigned ports)
{
    const struct function *function = &functions[term];
    for (unsigned n = 0; n < basis->pilots; n++) {
        basis->analysis[n].i[term] = (float)creal(function->pilots[n]);
        basis->analysis[n].q[term] = (float)-cimag(function->pilots[n]);
    }
    for (unsigned port = 0; port < ports; port++) {
        for (unsigned k = 0; k < SPAN; k++) {
            basis->synthesis[port][term].i[k] = (float)creal(function->responses[port][k]);
            basis->synthesis[port][term].q[k] = (float)cimag(function->responses[port][k]);
        }
    }
}

/* The terms leave a third of the pilots' freedom or more, in which the noise is measured. */
static void make(struct pusch_basis *basis, unsigned prbs, unsigned dmrs_type, unsigned ports)
{
    basis->pilots = prbs * (dmrs_type == 1 ? 6 : 4);
    basis->terms =
        ports == 2 ? basis->pilots / 3 * 2 : min_unsigned(basis->pilots / 2, 2 * prbs + 4);
    for (unsigned n = 0; n < basis->pilots; n++)
        basis->places[n] = (uint8_t)dmrs_place(dmrs_type, n);

    for (unsigned term = 0; term < basis->terms; term++) {
        struct function *function = &functions[term];
        start_from_path(function, basis, trial_delays[term / ports] / (prbs * NR_PRB_SUBCARRIERS),
                        term % ports);
        for (unsigned earlier = 0; earlier < term; earlier++)
            add_times(function, &functions[earlier], -overlap(function, &functions[earlier]));
        add_times(function, function, 1 / sqrt(creal(overlap(function, function))) - 1);
        store(basis, term, ports);
    }
}

const struct pusch_basis *pusch_basis_of(unsigned prbs, unsigned dmrs_type, bool is_shared)
{
    unsigned index = pusch_basis_index(prbs, dmrs_type, is_shared);
    struct pusch_basis *basis = &bases[index];
    atomic_bool *made = &is_made[index];
    if (!*made) {
        pthread_mutex_lock(&making);
        if (!*made)
            make(basis, prbs, dmrs_type, 1U + is_shared);
        *made = true;
        pthread_mutex_unlock(&making);
    }
    return basis;
}

static struct delay_row delay_table[WINDOW_SUBCARRIERS];

static void make_delay_table(void)
{
    for (int k = 0; k < WINDOW_SUBCARRIERS; k++) {
        for (int step = 0; step < DELAY_STEPS; step++) {
            int turn = k * (step - DELAY_STEPS / 2) % DELAY_STEPS_IN_SYMBOL;
            float angle = (float)(2 * M_PI * turn / DELAY_STEPS_IN_SYMBOL);
            delay_table[k].i[step] = cosf(angle);
            delay_table[k].q[step] = sinf(angle);
        }
    }
}

const struct delay_row *pusch_delay_table(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_delay_table);
    return delay_table;
}

void pusch_basis_prepare(void)
{
    pusch_delay_table();
    for (unsigned prbs = 1; prbs <= WINDOW_PRBS; prbs++)
        for (unsigned sort = 0; sort < 4; sort++)
            pusch_basis_of(prbs, 1 + sort / 2, sort % 2);
}

const struct pusch_basis *pusch_bases(void)
{
    pusch_basis_prepare();
    return bases;
}
