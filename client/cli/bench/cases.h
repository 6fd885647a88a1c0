/* The work that phyctl bench measures. */
#ifndef CLIENT_CLI_BENCH_CASES_H
#define CLIENT_CLI_BENCH_CASES_H

#include <phyd/job.h>
#include <stdbool.h>

enum {
    BENCH_CASES = 17,
    BENCH_POISON = 0xa5, /* fills an LDPC output before its job runs */
};

struct bench_case {
    const char *name;
    const char *summary;
    struct phyd_job job; /* for bench_case_job() to complete */
    unsigned jobs;       /* in one submit */
    unsigned in_flight;  /* submits */
    unsigned sets;       /* of inputs, used in turn; more than in_flight */
    double esn0_db;
    double llr_scale;   /* units per natural-log LLR */
    bool noise_only;    /* nothing is sent, and every job is due a deep pass */
    uint64_t period_ns; /* of submits; 0 for as fast as they complete */
    /* Its noise is recorded, and fills the capture folder. So a case with this load runs only when
     * it is named. */
    bool is_recorded;
    bool is_for_gpu; /* with the cpu backend it is slow, and runs only when it is named */
    /* Optional: runs meanwhile, from another thread and connection. */
    const struct bench_case *load;
};

extern const struct bench_case bench_cases[BENCH_CASES];

/* One of the jobs in a submit, without spans. */
struct phyd_job bench_case_job(const struct bench_case *bench_case, unsigned index);

/* Ends the program if there is none. */
const struct bench_case *bench_case_named(const char *name);

#endif
