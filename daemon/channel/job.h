/* The functions of the convolve and wave rows in the table of kinds. */
#ifndef DAEMON_CHANNEL_JOB_H
#define DAEMON_CHANNEL_JOB_H

#include "daemon/jobs/job.h"

void channel_job_begin(struct job *job, struct job_services *services);
void channel_job_run_part(struct job *job, unsigned part, struct cpu_workspace *workspace);
bool channel_job_next_slice(struct job *job);
bool channel_job_end(struct job *job, struct job_services *services);
void channel_job_abandon(struct job *job, struct job_services *services);

/* In a build with CUDA. */
extern const struct cuda_slicing channel_slicing;

#endif
