/* The CUDA columns of the LDPC kinds; see struct job_kind. */
#ifndef DAEMON_CUDA_LDPC_CUDA_H
#define DAEMON_CUDA_LDPC_CUDA_H

#include "daemon/jobs/job.h"

bool ldpc_job_cuda_add(struct job *job, struct cuda_batch *batch);
unsigned ldpc_job_cuda_collect(struct job *job, unsigned part, struct cuda_batch *batch);

#endif
