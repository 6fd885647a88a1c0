/* The CUDA columns of the LDPC kinds; see struct job_kind. */
#ifndef DAEMON_LDPC_CUDA_H
#define DAEMON_LDPC_CUDA_H

#include "daemon/job.h"

bool ldpc_job_cuda_add(struct job *job, struct cuda_batch *batch);
bool ldpc_job_cuda_collect(struct job *job, unsigned part, struct cuda_batch *batch);

#endif
