/* A job on its way, and the functions that run each kind on the CPU. Its drivers, the daemon's
 * pipeline and job_run(), see only this; they know no kind by name. */
#ifndef KERNELS_JOB_KIND_H
#define KERNELS_JOB_KIND_H

#include <phyd/job.h>
#include <stdbool.h>

#include "kernels/emulator/device_task.h"
#include "kernels/emulator/task.h"
#include "kernels/job/gang.h"
#include "kernels/job/harq_store.h"
#include "kernels/job/load.h"
#include "kernels/job/weight_store.h"
#include "kernels/job/workspace.h"
#include "kernels/ldpc/work.h"
#include "kernels/prach/cpu.h"
#include "kernels/prach/search.h"
#include "kernels/pusch/job.h"
#include "kernels/signal/cpu.h"
#include "proto/capture/capture.h"
#include "proto/job_piece.h"
#include "proto/kinds.h"

struct rerun_round;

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

struct prach_job {
    struct phyd_prach_result result;
    bool was_handed_over; /* by a gang, to the CPU */
    bool has_leads;
    struct prach_leads leads;
};

struct job {
    /* Set before begin(). */
    struct phyd_job request; /* the driver's own copy, validated */
    struct phyd_completion completion;
    const struct job_kind *kind;
    enum phyd_class served_class; /* the scheduler's choice, which may be below the request's */
    enum processor processor;     /* its route's; later passes stay there, but for prefers_cpu() */
    uint8_t *arena;               /* attached to the backend */
    uint64_t client;              /* never used for another connection */
    struct job_place place;
    bool has_injected_fault; /* it is to run wrongly, if its kind can */
    void *watch;             /* for whoever records the job */
    int16_t *llrs;           /* theirs, if not NULL: where a kind that makes LLRs is to keep them */

    /* The kind's. Parts are independent, and may run at once. */
    unsigned parts;
    /* False before begin(); set by next_pass(). Such a pass is slow and seldom
     * needed: a backend keeps it out of the way of first passes. */
    bool second_pass;
    /* If it has a brief, the pass is a gang's on a GPU, and the backend sets `parts`. */
    struct gang_task gang;
    union {
        struct {
            struct ldpc_job ldpc;
            struct pusch_job *pusch;              /* in its room; it ends in a decode */
            struct weight_version *pusch_weights; /* as in struct signal_job */
        };
        struct signal_job signal;
        struct channel_job channel;
        struct prach_job prach;
    };

    /* If the job needs one, begin() takes it, or for a long job the backend at the first start().
     * The kind releases it. A gang has one on the device too. */
    struct room room, device_room;

    /* The backend's, from start() until reap() returns the job. */
    struct {
        struct job *next;
        unsigned parts_started, parts_done;
        unsigned first_part, orders, input_bytes; /* in a GPU queue */
    } run;
};

/* For what jobs keep between their passes. */
struct job_rooms {
    struct workspace cpu;
    /* Of gangs, and empty without a GPU: mapped memory, and the device's own. */
    struct workspace briefs, device;
    ptrdiff_t to_device_weights; /* from any of the store's values to the device's copy */
};

/* What kinds keep between jobs. Only the thread that drives them touches it. */
struct job_services {
    struct harq_store *harq;
    struct weight_store *weights;
    struct job_rooms *rooms;
    /* A rerun has no stores. It knows what its job had, and lends that. */
    struct ldpc_kept_block *lent_blocks;
    struct weight_version *lent_weights;
    unsigned default_iterations;
    /* Deep passes that are waiting or running, by ldpc_work_deep_bits(). Each class has the limit
     * to itself, and one pass alone in its class may exceed it, unless it is 0. */
    uint32_t deep_bits[PHYD_CLASS_BACKGROUND + 1];
    uint32_t deep_limit_bits;
};

/* One thread's working memory. A family's member may be NULL if none of its jobs will run. */
struct cpu_workspace {
    struct ldpc_cpu *ldpc;
    struct signal_cpu *signal;
    struct emulator_cpu *emulator;
    struct pusch_cpu *pusch;
    struct prach_cpu *prach;
};

enum {
    DIFFERENCE_TEXT_BYTES = 128
};

/* What a kind's jobs read and write is in proto/kinds.h, since captures need it too. */
struct job_kind {
    unsigned arithmetic_version; /* for its captures */
    bool varies_by_version;      /* another version's results may rightly differ */
    bool never_fails;            /* once it has a result */
    /* It stands alone and takes many short passes, between which it may be abandoned. */
    bool is_long;

    /* Optional: without it, a job stands alone. */
    struct job_place (*place)(const struct phyd_job *request);

    /* Optional: the soft bits that it may keep or borrow. */
    struct harq_subject (*harq_subject)(const struct phyd_job *request);

    /* Optional, for a kind that may be routed to the processor that ends it sooner. */
    struct job_load (*load)(const struct phyd_job *request, unsigned default_iterations);

    /* Optional, before each pass: true if the CPU does more for the job than a GPU would. */
    bool (*prefers_cpu)(const struct job *job);

    /* Optional, for a kind that reads only some of its input: about how many bytes. */
    uint64_t (*read_bytes)(const struct phyd_job *request);

    /* Optional, in the order of arrival: takes what that order decides, and may change `place`. */
    void (*bind)(struct job *job, struct job_services *services);

    /* Optional, until end() or abandon(): the weights that it runs with, or NULL if it has none
     * that it can use. */
    struct weight_version *(*weights)(const struct job *job);

    /* Takes what the job needs on its processor, and sets `parts`. If that is 0 the job is over:
     * begin() has set the completion's status, and end() is not called. Reads nothing of the arena.
     */
    void (*begin)(struct job *job, struct job_services *services);

    /* On any thread. */
    void (*run_part)(struct job *job, unsigned part, struct cpu_workspace *workspace);

    /* Optional, with every part done: sets `parts` for another pass and returns true, or returns
     * false to have end() called. Between passes the job waits on a route again. */
    bool (*next_pass)(struct job *job, struct job_services *services);

    /* Sets the completion's status and result. To skip a second pass, set `parts` to 0 and call
     * this: the job ends with what its first pass gave. */
    void (*end)(struct job *job, struct job_services *services);

    /* Instead of end(), or of both begin() and end() with `parts` 0, for a job that will not run
     * to its end. The caller sets the status. Whatever the job would have added to is dropped. */
    void (*abandon)(struct job *job, struct job_services *services);

    /* The rest is for kinds that are recorded. */

    /* Optional: whether a result that is no failure is still captured as one is. */
    bool (*is_notable)(const struct phyd_completion *completion);
    /* Optional: changes the request for a rerun, if a finer result is better to compare with. */
    void (*refine)(struct phyd_job *request);
    /* Optional, instead of all passes and end(): only adds to the soft bits that it was lent. */
    void (*accumulate)(struct job *job, struct cpu_workspace *workspace);
    /* Both optional, for a kind that makes LLRs and decodes them. A rerun runs that decode in the
     * job's place, and this for all that comes before it. It fills in its findings, and returns the
     * CPU's LLRs, which lie in `room`. */
    const int16_t *(*rerun_front_end)(const struct capture_round *recorded,
                                      const struct cpu_workspace *workspace, uint8_t *room,
                                      struct rerun_round *rerun);
    size_t (*rerun_room_bytes)(const struct phyd_job *request);
    /* Holds a recorded result against the rerun's, and sets its comparison and its findings. */
    void (*compare)(const struct capture_round *recorded, struct rerun_round *rerun);
    /* If those differ: says how. */
    void (*describe)(const struct capture_round *recorded, const struct rerun_round *rerun,
                     char text[DIFFERENCE_TEXT_BYTES]);

    /* Optional, for the shadow check of a large job that continues no other. Before begin():
     * chooses a piece, or returns false if the job is to be checked whole. */
    bool (*pick_piece)(const struct job *job, uint32_t random, struct job_piece *piece);
    /* Optional, once the job has a result: turns a copy of its completion into the piece's. */
    void (*complete_piece)(const struct job *job, uint32_t number,
                           struct phyd_completion *completion);
    /* Turns a round with the piece's data into a job of its own. Returns how much of the start of
     * `scratch` that took, or 0 if it can't. */
    size_t (*isolate_piece)(struct capture_round *round, uint32_t number, void *scratch,
                            size_t scratch_bytes);
};

static inline uint64_t job_read_bytes(const struct job *job, uint64_t input_bytes)
{
    return job->kind->read_bytes ? job->kind->read_bytes(&job->request) : input_bytes;
}

static inline struct weight_version *job_weights(const struct job *job)
{
    return job->kind->weights ? job->kind->weights(job) : NULL;
}

static inline bool job_has_gang(const struct job *job, const struct job_services *services)
{
    return job->processor == PROCESSOR_GPU && services->rooms->briefs.bytes;
}

static inline bool job_prefers_cpu(const struct job *job)
{
    return job->kind->prefers_cpu && job->kind->prefers_cpu(job);
}

static inline void job_release_rooms(struct job *job)
{
    room_release(&job->room);
    room_release(&job->device_room);
}

/* For a kind's begin(): false if the job can't have them. Only a gang has `device_bytes`, and its
 * other room is then mapped. The device's ends in a place for gang_task.brief_copy. */
static inline bool job_take_rooms(struct job *job, struct job_services *services, uint64_t bytes,
                                  uint64_t device_bytes)
{
    struct room_tenant tenant = {job->client, job->served_class == PHYD_CLASS_URGENT};
    struct job_rooms *rooms = services->rooms;
    if (!device_bytes)
        return workspace_take_share(&rooms->cpu, &job->room, bytes, tenant);
    if (workspace_take_share(&rooms->briefs, &job->room, bytes, tenant) &&
        workspace_take_share(&rooms->device, &job->device_room,
                             device_bytes + GANG_MOST_BRIEF_BYTES, tenant))
        return true;
    job_release_rooms(job);
    return false;
}

/* With every part done: readies the job's next pass, or ends the job and returns false. */
static inline bool job_next_pass(struct job *job, struct job_services *services)
{
    if (job->kind->next_pass && job->kind->next_pass(job, services))
        return true;
    job->kind->end(job, services);
    return false;
}

extern const struct job_kind ldpc_encode_kind, ldpc_decode_kind, harq_release_kind;
extern const struct job_kind signal_kind, weights_upload_kind, weights_release_kind;
extern const struct job_kind channel_kind, pusch_kind, prach_kind;

/* For a kind that passed validation. PHYD_CANCEL has none: it is for the driver itself. */
const struct job_kind *job_kind_of(unsigned kind);

/* In the order of arrival, with the request and the client set: readies the job for begin(). */
void job_admit(struct job *job, struct job_services *services);

/* Where a part of a weights upload lies in its values. */
struct phyd_span upload_part(const struct job *job, unsigned part);

#endif
