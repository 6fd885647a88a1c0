/* A job inside the daemon, and the table that says how each kind is run. The scheduler and the
 * transport see only this; they know no kind by name. */
#ifndef DAEMON_JOBS_JOB_H
#define DAEMON_JOBS_JOB_H

#include <phyd/job.h>
#include <stdbool.h>

#include "daemon/jobs/workspace.h"
#include "kernels/emulator/device_task.h"
#include "kernels/emulator/task.h"
#include "kernels/ldpc/work.h"
#include "kernels/signal/cpu.h"
#include "proto/capture/capture.h"
#include "proto/job_piece.h"
#include "proto/kinds.h"

struct cuda_batch;
struct cuda_slicing;
struct harq_entry;
struct harq_store;
struct job_kind;
struct note;
struct sampler;
struct unplanned_sizes;
struct weight_store;
struct weight_version;

/* What a job does to its sequence. Of one client's jobs with the same key, each ends before the
 * next begins, in the order of their arrival, whatever their queues and classes. */
enum job_step {
    JOB_STANDS_ALONE, /* it is in none */
    JOB_STARTS,
    JOB_CONTINUES, /* its result depends on the jobs before it */
    JOB_RELEASES,  /* it only ends one, and has no data */
};

struct job_place {
    enum job_step step;
    uint32_t generation; /* a job can continue only those that share it */
    uint64_t key;
    bool takes_turns; /* it stands alone, yet is ordered with the jobs of its key */
    /* Set by begin(), as in struct capture_round. */
    uint64_t history;
    uint32_t number;
};

/* The recorder's; zero at first, but for the client's sampler. */
struct job_watch {
    struct sampler *sampler;
    unsigned interest;
    struct note *note;
    struct note *piece; /* of a large job that is sampled */
};

struct ldpc_job {
    struct ldpc_work work;
    struct harq_entry *harq; /* in use by this job, or borrowed for its deep pass; or NULL */
    uint32_t deep_bits;      /* its share of job_services.deep_bits */
};

struct signal_job {
    struct signal_task task;
    struct weight_version *weights; /* held from bind() until the job is over; or NULL */
};

struct channel_job {
    bool is_on_device;
    union {
        struct emulator_task cpu;
        struct emulator_device_task device;
    };
};

struct job {
    /* Set before begin(). */
    struct phyd_job request; /* the daemon's own copy, validated */
    struct phyd_completion completion;
    const struct job_kind *kind;
    enum phyd_class served_class; /* the scheduler's choice, which may be below the request's */
    uint8_t *arena;               /* attached to the backend */
    uint64_t client;              /* never used for another connection */
    struct job_place place;
    bool has_injected_fault; /* it is to run wrongly, if its kind can */
    struct job_watch watch;

    /* The kind's. Parts are independent, and may run at once. */
    unsigned parts;
    /* False before begin(); set by an end() that returns true. Such a pass is slow and seldom
     * needed: a backend keeps it out of the way of first passes. */
    bool second_pass;
    union {
        struct ldpc_job ldpc;
        struct signal_job signal;
        struct channel_job channel;
    };

    /* The backend takes it at the first start(), if the job needs one; the kind releases it. */
    struct room room;

    /* The backend's, from start() until reap() returns the job. */
    struct {
        struct job *next;
        unsigned first_part, parts_started, parts_done;
    } run;
};

/* What kinds keep between jobs. Only the dispatcher thread touches it. */
struct job_services {
    struct harq_store *harq;
    struct weight_store *weights;
    struct unplanned_sizes *unplanned; /* or NULL */
    unsigned default_iterations;
    /* Deep passes that are waiting or running, by ldpc_work_deep_bits(). Each class has the limit
     * to itself, and one pass alone in its class may exceed it, unless it is 0. */
    uint32_t deep_bits[PHYD_CLASS_BACKGROUND + 1];
    uint32_t deep_limit_bits;
};

/* One CPU worker's memory. */
struct cpu_workspace {
    struct ldpc_cpu *ldpc;
    struct signal_cpu *signal;
    struct emulator_cpu *emulator;
};

struct shadow_workspace {
    struct cpu_workspace cpu;
    uint8_t *scratch;
    size_t scratch_bytes;
};

enum {
    SHADOW_TEXT_BYTES = 128
};

/* What a kind's jobs read and write is in proto/kinds.h, since captures need it too. */
struct job_kind {
    unsigned arithmetic_version;
    bool never_fails; /* once it has a result */

    struct job_place (*place)(const struct phyd_job *request);

    /* Optional, in the order of arrival: takes what that order decides, and may change `place`. */
    void (*bind)(struct job *job, struct job_services *services);

    /* Optional, until end() or abandon(): the weights that it runs with, or NULL if it has none
     * that it can use. */
    struct weight_version *(*weights)(const struct job *job);

    /* Takes what the job needs and sets `parts`. If that is 0 the job is over: begin() has set the
     * completion's status, and end() is not called. Reads nothing of the arena. */
    void (*begin)(struct job *job, struct job_services *services);

    /* On a CPU worker. */
    void (*run_part)(struct job *job, unsigned part, struct cpu_workspace *workspace);

    /* Adds all parts to a batch that is not yet launched, or none and returns false. */
    bool (*cuda_add)(struct job *job, struct cuda_batch *batch);
    /* Stores results that the device has reported, from this part's on, and returns how many. */
    unsigned (*cuda_collect)(struct job *job, unsigned part, struct cuda_batch *batch);
    /* Instead of those two. */
    const struct cuda_slicing *cuda_slicing;

    /* Optional, for a long job that stands alone, with every part done: sets `parts` for its next
     * slice and returns true, or returns false to have end() called. Between slices the job waits
     * in the scheduler again, where it may be abandoned. */
    bool (*next_slice)(struct job *job);

    /* With every part done: sets the completion's status and result, and returns false. Or, once,
     * sets `parts` anew and `second_pass`, and returns true: start the job on the backend again. */
    bool (*end)(struct job *job, struct job_services *services);

    /* Instead of that second start: ends the job with what its first pass gave. */
    void (*skip_second_pass)(struct job *job, struct job_services *services);

    /* Instead of end(), or of both begin() and end() with `parts` 0, for a job that will not run
     * to its end. The caller sets the status. Whatever the job would have added to is dropped. */
    void (*abandon)(struct job *job, struct job_services *services);

    /* Optional, on the recorder's thread: runs a capture's last round again. If the results differ,
     * it says how. */
    enum capture_shadow (*shadow_check)(const struct capture *capture,
                                        struct shadow_workspace *workspace,
                                        char difference[SHADOW_TEXT_BYTES]);

    /* With a shadow check, for a large job that continues no other. Before begin(): chooses a
     * piece, or returns false if the job is to be checked whole. */
    bool (*pick_piece)(const struct job *job, uint32_t random, struct job_piece *piece);
    /* Optional, once the job has a result: turns a copy of its completion into the piece's. */
    void (*complete_piece)(const struct job *job, uint32_t number,
                           struct phyd_completion *completion);
    /* On the recorder's thread: turns a round with the piece's data into a job of its own. That may
     * take the start of the scratch memory, which leaves the workspace. False if it can't. */
    bool (*isolate_piece)(struct capture_round *round, uint32_t number,
                          struct shadow_workspace *workspace);
};

static inline struct weight_version *job_weights(const struct job *job)
{
    return job->kind->weights ? job->kind->weights(job) : NULL;
}

/* The row for a kind that passed validation. */
const struct job_kind *job_kind_of(unsigned kind);

#endif
