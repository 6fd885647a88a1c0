/* The PUSCH kind's entries in its row of proto/kinds.c. */
#ifndef PROTO_PUSCH_CHECK_H
#define PROTO_PUSCH_CHECK_H

#include "proto/job_spans.h"

enum phyd_field pusch_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes);
enum phyd_field pusch_check_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                                  uint64_t arena_bytes);
void pusch_get_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                     struct job_spans *spans);
void pusch_set_spans(struct phyd_job *job, const struct job_spans *spans);

#endif
