/* What the dispatcher tells the recorder's thread about a job, and the way that it travels. */
#ifndef DAEMON_RECORDER_NOTE_H
#define DAEMON_RECORDER_NOTE_H

#include <assert.h>
#include <stdalign.h>
#include <sys/queue.h>

#include "daemon/mailbox.h"
#include "daemon/recorder/counters.h"
#include "daemon/recorder/pool.h"
#include "kernels/job/kind.h"
#include "proto/capture/capture.h"

/* Why a job is watched. */
enum interest {
    CAPTURE_ON_FAILURE = 1 << 0, /* or if it is late or notable */
    CAPTURE_ALWAYS = 1 << 1,
    CHECK_ON_FAILURE = 1 << 2,
    CHECK_ALWAYS = 1 << 3,
};

/* The tap's, until it posts the note. */
struct note_copy {
    struct job *job;
    uint8_t *arena;                         /* the client's */
    struct job_spans theirs, ours;          /* in that arena or the weights, and in the pool */
    struct weight_version *weights;         /* held until the job is answered; or NULL */
    struct piece_runs runs[JOB_SPAN_ROLES]; /* of theirs */
    uint32_t copied_bytes[JOB_SPAN_ROLES];
    unsigned due_roles, whole_roles; /* a bit each */
    bool can_stage, staged;          /* the job runs in the pool */
    bool ended;
    TAILQ_ENTRY(note) link; /* while any role is due */
};

/* The recorder's, in the note of a chain's first round. */
struct chain {
    LIST_ENTRY(note) in_bucket;
    TAILQ_ENTRY(note) by_age;
    struct recorded_client *client;
    struct note *last;
    uint64_t id;
    unsigned rounds;
    bool wanted; /* as a capture */
    bool has_draft;
    bool disagreed; /* with the shadow check */
};

/* At the start of a block of the pool. The job's data, if any, follows it. */
struct note {
    alignas(JOB_PACK_ALIGNMENT) struct letter letter;
    struct pool_block block;
    uint8_t interest; /* enum interest; 0 if the job is to be no round of a chain */
    uint8_t closes;   /* if it is none: 0, or the enum capture_end of its sequence's open chain */
    bool indexed;
    bool is_piece; /* the data and the completion are those of a piece of the job */
    uint32_t piece_number;
    uint64_t connection;
    uint64_t index_losses; /* the feed's, when this was posted */
    const struct job_kind *kind;
    struct job_place place;
    struct capture_round round;
    struct note *next_round;
    union {
        struct note_copy copy;
        struct chain chain;
    };
};

static_assert(sizeof(struct note) <= POOL_GRAIN_BYTES, "pool_shrink() keeps a whole note");

/* What the dispatcher and the recorder's thread share. */
struct recorder_feed {
    /* Fixed. */
    void (*handle_note)(void *recorder, void *note);
    bool has_folder;

    /* The control thread's, which may change each at any time. */
    _Atomic bool checks_urgent;
    _Atomic unsigned check_one_in;   /* 0: none */
    _Atomic size_t check_most_bytes; /* of a sampled job that is checked whole */
    _Atomic unsigned default_iterations;
    _Atomic uint64_t chain_timeout_ns;

    _Atomic unsigned mode; /* enum phyd_record_mode */
    struct pool pool;      /* attached to the backend; the dispatcher takes from it */
    struct mailbox inbox;
    _Atomic uint64_t index_losses; /* urgent jobs that found no room for a note */
    /* The recorder's thread looks into its inbox on a timer for as long as the first keeps rising,
     * so that notes cost no system call. It raises the second before it stops that. */
    _Atomic uint64_t activity;
    _Atomic bool asleep;
    struct recorder_counters counters;
};

/* Of a valid job: whether it failed, was late, or has a result that its kind finds notable. */
static inline bool note_stands_out(const struct phyd_completion *done)
{
    const struct job_kind *kind = job_kind_of(done->kind);
    return done->status != PHYD_OK || done->flags & PHYD_DONE_LATE ||
           (kind->is_notable && kind->is_notable(done));
}

static inline bool note_interest_captures(unsigned interest, const struct phyd_completion *done)
{
    return interest & CAPTURE_ALWAYS || (interest & CAPTURE_ON_FAILURE && note_stands_out(done));
}

static inline bool note_interest_checks(unsigned interest, const struct phyd_completion *done)
{
    return job_has_result(done) &&
           (interest & CHECK_ALWAYS || (interest & CHECK_ON_FAILURE && done->status != PHYD_OK));
}

#endif
