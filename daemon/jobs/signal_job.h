/* The functions of the FFT, beamforming, OFDM and weights rows in the table of kinds. */
#ifndef DAEMON_JOBS_SIGNAL_JOB_H
#define DAEMON_JOBS_SIGNAL_JOB_H

#include "daemon/jobs/job.h"

struct job_place signal_job_place(const struct phyd_job *request);

void signal_job_bind(struct job *job, struct job_services *services);
void signal_job_begin(struct job *job, struct job_services *services);
void signal_job_run_part(struct job *job, unsigned part, struct cpu_workspace *workspace);
bool signal_job_end(struct job *job, struct job_services *services);
void signal_job_abandon(struct job *job, struct job_services *services);
struct weight_version *signal_job_weights(const struct job *job);
enum capture_shadow signal_job_shadow_check(const struct capture *capture,
                                            struct shadow_workspace *workspace,
                                            char difference[SHADOW_TEXT_BYTES]);
bool signal_job_pick_piece(const struct job *job, uint32_t random, struct job_piece *piece);
bool signal_job_isolate_piece(struct capture_round *round, uint32_t number,
                              struct shadow_workspace *workspace);

void upload_bind(struct job *job, struct job_services *services);
void upload_begin(struct job *job, struct job_services *services);
void upload_run_part(struct job *job, unsigned part, struct cpu_workspace *workspace);
bool upload_end(struct job *job, struct job_services *services);
void upload_abandon(struct job *job, struct job_services *services);

/* Where a part lies in an upload's values. */
struct phyd_span upload_part(const struct job *job, unsigned part);

void weights_release_bind(struct job *job, struct job_services *services);
void weights_release_begin(struct job *job, struct job_services *services);

#endif
