/* A job's hold on uploaded weights, for any kind that signal_needs_weights() knows. */
#ifndef KERNELS_SIGNAL_JOB_H
#define KERNELS_SIGNAL_JOB_H

#include "kernels/job/kind.h"

/* For bind(): the version that the job names, or NULL. If its upload is under way, a job that
 * stands alone will wait for it, and any other gets NULL. */
struct weight_version *signal_job_hold(struct job *job, struct job_services *services);

/* These two take what that returned. The first returns it if the job can run with it, or NULL. */
struct weight_version *signal_job_usable(const struct job *job, struct weight_version *weights);
void signal_job_put(struct weight_version *weights, struct job_services *services);

#endif
