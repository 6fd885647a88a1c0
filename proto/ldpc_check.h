/* The LDPC rows of the table of kinds in kinds.c. */
#ifndef PROTO_LDPC_CHECK_H
#define PROTO_LDPC_CHECK_H

#include <phyd/job.h>

#include "proto/job_spans.h"

enum phyd_field ldpc_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes);
enum phyd_field ldpc_check_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                                 uint64_t arena_bytes);

/* Of a decode. */
void ldpc_get_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                    struct job_spans *spans);
void ldpc_set_spans(struct phyd_job *job, const struct job_spans *spans);

enum phyd_field harq_release_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes);
enum phyd_field harq_release_check_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                                         uint64_t arena_bytes);

#endif
