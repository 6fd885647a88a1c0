/* What a job reads and writes in its arena, for code that copies it elsewhere. Convolve and wave
 * jobs are never copied, and of their spans this knows only the input and the output. */
#ifndef PROTO_JOB_SPANS_H
#define PROTO_JOB_SPANS_H

#include <phyd/job.h>
#include <stdbool.h>

/* Captures store these numbers, so new ones go at the end. */
enum job_span_role {
    JOB_INPUT,
    JOB_OUTPUT,
    JOB_BLOCK_RESULTS,
    JOB_SOFT_IN,
    JOB_SOFT_OUT, /* also a PUSCH job's `uci` */
    /* The rest are in the daemon, not in the arena, so job_spans_of() gives them no bytes. */
    JOB_WEIGHTS_UPLOAD, /* a struct phyd_weights */
    JOB_WEIGHTS,        /* that upload's values */
    JOB_LLRS,           /* that a PUSCH job made and decoded */
    JOB_SPAN_ROLES,
};

enum {
    JOB_PACK_ALIGNMENT = 64
};

static inline bool job_span_is_written(unsigned role)
{
    return role == JOB_OUTPUT || role == JOB_BLOCK_RESULTS || role == JOB_SOFT_OUT;
}

/* True if a backend ran the job to its end, so that it has written its spans. */
static inline bool job_has_result(const struct phyd_completion *completion)
{
    unsigned status = completion->status;
    return status == PHYD_OK || status == PHYD_CRC_FAILED || status == PHYD_NO_SIGNAL;
}

/* phyd_job_check() and phyd_job_sizes() at the cost of one. */
enum phyd_field job_check_with_sizes(const struct phyd_job *job, uint64_t arena_bytes,
                                     struct phyd_sizes *sizes);

/* By role: the part of each span that the job touches. One that it lacks has no bytes. */
struct job_spans {
    struct phyd_span of[JOB_SPAN_ROLES];
};

/* `job` passed phyd_job_sizes(). Of its spans this believes only the offsets, whether an optional
 * one is set, and the length of soft_in. */
struct job_spans job_spans_of(const struct phyd_job *job);

/* Points the job at other spans of the same lengths. */
void job_set_spans(struct phyd_job *job, const struct job_spans *spans);

/* Lays the spans end to end from `offset`, each aligned as it is, and returns the aligned end. */
uint64_t job_spans_pack(struct job_spans *spans, uint64_t offset);

#endif
