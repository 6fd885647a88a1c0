/* For a kind that ends in a decode. These two take that decode in place of the job's request; the
 * other functions of ldpc_decode_kind need only job->ldpc. */
#ifndef KERNELS_LDPC_JOB_H
#define KERNELS_LDPC_JOB_H

#include "kernels/job/kind.h"

/* `request` outlives the job. */
void ldpc_job_begin(struct job *job, const struct phyd_job *request, struct job_services *services);
void ldpc_job_abandon(struct job *job, const struct phyd_job *request,
                      struct job_services *services);

#endif
