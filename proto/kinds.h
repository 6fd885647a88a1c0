/* One row for each kind of job: what it is called, how it is validated and which spans it has.
 * How it runs is in kernels/job/kind.h, which libphyd does not link. */
#ifndef PROTO_KINDS_H
#define PROTO_KINDS_H

#include <stddef.h>

#include "proto/job_spans.h"

enum {
    KIND_LIMIT = 32 /* above every enum phyd_kind, for arrays by kind */
};

/* Kinds of one family share their code, and their member of the parameters and of the result. */
enum job_family {
    FAMILY_NONE, /* the kind shares nothing */
    FAMILY_LDPC,
    FAMILY_SIGNAL, /* FFT, beamforming and OFDM */
    FAMILY_WEIGHTS,
    FAMILY_CHANNEL, /* convolve and wave */
    FAMILY_PUSCH,
    FAMILY_PRACH,
};

struct kind_row {
    const char *name;
    enum job_family family;
    /* It may be a round of a capture. The others only prepare for jobs, or are too long to copy. */
    bool is_recorded;
    bool has_chains; /* a capture may hold several rounds of it */

    enum phyd_field (*check_parameters)(const struct phyd_job *job, struct phyd_sizes *sizes);
    enum phyd_field (*check_spans)(const struct phyd_job *job, const struct phyd_sizes *sizes,
                                   uint64_t arena_bytes);
    /* Optional: its spans beside the input and the output, by role. */
    void (*get_spans)(const struct phyd_job *job, const struct phyd_sizes *sizes,
                      struct job_spans *spans);
    void (*set_spans)(struct phyd_job *job, const struct job_spans *spans);
};

extern const struct kind_row kind_rows[KIND_LIMIT];

/* NULL if the number is no enum phyd_kind. */
static inline const struct kind_row *kind_row_of(unsigned kind)
{
    return kind < KIND_LIMIT && kind_rows[kind].name ? &kind_rows[kind] : NULL;
}

/* For a job whose kind is valid. */
static inline enum job_family job_family_of(const struct phyd_job *job)
{
    return kind_rows[job->kind].family;
}

/* 0 for the most pressing class. Their own numbers put the default first. */
static inline unsigned class_rank(enum phyd_class job_class)
{
    return job_class == PHYD_CLASS_URGENT ? 0 : job_class == PHYD_CLASS_SLOT ? 1 : 2;
}

#endif
