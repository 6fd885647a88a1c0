/* The LDPC and HARQ rows of the table of kinds. struct job_kind has each function's contract. */
#ifndef DAEMON_JOBS_LDPC_JOB_H
#define DAEMON_JOBS_LDPC_JOB_H

#include "daemon/jobs/job.h"

struct job_place ldpc_job_place(const struct phyd_job *request);
void ldpc_job_begin(struct job *job, struct job_services *services);
void ldpc_job_run_part(struct job *job, unsigned part, struct cpu_workspace *workspace);
bool ldpc_job_end(struct job *job, struct job_services *services);
void ldpc_job_skip_deep(struct job *job, struct job_services *services);
void ldpc_job_abandon(struct job *job, struct job_services *services);
enum capture_shadow ldpc_job_shadow_check(const struct capture *capture,
                                          struct shadow_workspace *workspace,
                                          char difference[SHADOW_TEXT_BYTES]);
bool ldpc_job_pick_piece(const struct job *job, uint32_t random, struct job_piece *piece);
void ldpc_job_complete_piece(const struct job *job, uint32_t number,
                             struct phyd_completion *completion);
bool ldpc_job_isolate_piece(struct capture_round *round, uint32_t number,
                            struct shadow_workspace *workspace);

void harq_release_begin(struct job *job, struct job_services *services);

#endif
