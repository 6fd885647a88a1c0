/* libphyd-local: run phyd's jobs on the calling thread's CPU, with no daemon.
 *
 * Jobs, validation and results are those of the daemon's cpu backend. A runner belongs to one
 * thread at a time; open one for each thread. */
#ifndef PHYD_LOCAL_H
#define PHYD_LOCAL_H

#include <phyd/job.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Holds what a connection would have in the daemon: HARQ soft bits and weights. */
struct phyd_local;

#define PHYD_LOCAL_ALIGNMENT 16

/* Start from {0}. Memory becomes resident only as it is used. */
struct phyd_local_options {
    uint32_t harq_mib;   /* for soft bits, at 52 KiB a code block; 0: 64 */
    uint32_t weight_mib; /* 0: 64 */
    uint32_t reserved[14];
};

/* `options` may be NULL. Returns 0; -EINVAL if a reserved field is set; or -ENOMEM. */
int phyd_local_open(const struct phyd_local_options *options, struct phyd_local **local);

/* NULL is allowed. */
void phyd_local_close(struct phyd_local *local);

/* Runs the job to its end, whatever its deadline, and allocates nothing. Its spans are offsets in
 * `arena`, which is any memory of the caller's and may differ from call to call. Returns 0, with
 * the job's own status in `completion`; or -EINVAL if the arena is not aligned to
 * PHYD_LOCAL_ALIGNMENT. */
int phyd_local_run(struct phyd_local *local, const struct phyd_job *job, void *arena,
                   uint64_t arena_bytes, struct phyd_completion *completion);

#ifdef __cplusplus
}
#endif

#endif
