/* Compares a daemon with the scalar model on a batch of jobs: every completion, and every byte of
 * the arena, guards included. */
#ifndef TEST_SUPPORT_EXACT_H
#define TEST_SUPPORT_EXACT_H

#include "test/support/rig.h"

enum {
    EXACT_HARQ_IDS = 64 /* jobs use those below, and start each id with new data in each batch */
};

/* Code blocks by what the model made of them, to show that a test reached what it is about. */
struct exact_tally {
    unsigned passed, failed, silent, recalled;
    unsigned deep_passed, deep_failed; /* of those, the blocks that had a deep pass */
    /* By base graph and Zc: 1 << each enum ldpc_outcome. */
    uint8_t outcomes[2][NR_MAX_LIFTING + 1];
    uint8_t deep_outcomes[2][NR_MAX_LIFTING + 1];
};

/* Start from {.rig = rig}. */
struct exact_batch {
    struct rig *rig;
    struct rig *twin; /* optional: a client of a second daemon, which gets the same jobs */
    unsigned count;
    struct phyd_job jobs[RIG_DEPTH];
    struct exact_tally tally; /* over all batches */
    bool skip_alone;
};

/* At a random place, but after the jobs on the same HARQ id. */
void exact_add(struct exact_batch *batch, struct phyd_job job);

/* Runs the jobs in one submit, then each alone. Prints what differs and fails the test, or empties
 * the batch and the arena. */
void exact_compare(struct exact_batch *batch);

#endif
