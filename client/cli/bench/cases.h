/* The work that phyctl bench measures. */
#ifndef CLIENT_CLI_BENCH_CASES_H
#define CLIENT_CLI_BENCH_CASES_H

#include <phyd/job.h>
#include <stdbool.h>

enum {
    BENCH_CASES = 29,
    BENCH_POISON = 0xa5, /* fills an output other than samples before its job runs */
};

struct bench_case {
    const char *name;
    const char *summary;
    struct phyd_job job; /* for bench_case_job() to complete */
    unsigned jobs;       /* in one submit */
    unsigned in_flight;  /* submits */
    unsigned sets;       /* of inputs, used in turn; more than in_flight */
    double esn0_db;      /* of a job from IQ, the SNR */
    uint16_t rate_x2048; /* of a PUSCH; the jobs of a submit share one grid */
    double llr_scale;    /* units per natural-log LLR */
    bool noise_only;     /* nothing is sent, and every job is due a deep pass */
    uint64_t period_ns;  /* of submits; 0 for as fast as they complete */
    /* Its noise is recorded, and fills the capture folder. So a case with this load runs only when
     * it is named. */
    bool is_recorded;
    bool is_for_gpu; /* with the cpu backend it is slow, and runs only when it is named */
    /* Optional: runs meanwhile, from another thread and connection. */
    const struct bench_case *load;
};

extern const struct bench_case bench_cases[BENCH_CASES];

/* These run only when they are named, so that the default suits a daemon of any release. */
static inline bool bench_case_is_from_iq(const struct bench_case *bench_case)
{
    return bench_case->job.kind == PHYD_PUSCH || bench_case->job.kind == PHYD_PRACH;
}

/* One of the jobs in a submit, without spans. */
struct phyd_job bench_case_job(const struct bench_case *bench_case, unsigned index);

/* Completes the grant of one UE in a 100 MHz cell: from its antennas, allocation, DM-RS symbols,
 * modulation and layers. The job has no spans, and is the first round on its UE's HARQ id. */
struct phyd_job bench_pusch_job(struct phyd_pusch pusch, unsigned rate_x2048, unsigned ue);

/* Marks the case of this name, or else those that start with it and a hyphen. Ends the program if
 * there is none. */
void bench_cases_choose(const char *name, bool chosen[BENCH_CASES]);

/* NULL if there is none. */
const struct bench_case *bench_case_named(const char *name);

#endif
