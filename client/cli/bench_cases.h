/* The work that phyctl bench measures. */
#ifndef CLIENT_CLI_BENCH_CASES_H
#define CLIENT_CLI_BENCH_CASES_H

#include <phyd/job.h>
#include <stdbool.h>

enum {
    BENCH_CASES = 11
};

struct bench_case {
    const char *name;
    const char *summary;
    struct phyd_job (*job)(unsigned index); /* of those in one submit; without spans */
    unsigned jobs;                          /* in one submit */
    unsigned in_flight;                     /* submits */
    unsigned sets;                          /* of inputs, used in turn; more than in_flight */
    double esn0_db;
    double llr_scale; /* units per natural-log LLR */
    bool noise_only;  /* nothing is sent, and every job is due a deep pass */
    const struct bench_case
        *load; /* optional: runs meanwhile, from another thread and connection */
};

extern const struct bench_case bench_cases[BENCH_CASES];

#endif
