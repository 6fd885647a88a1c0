/* A slot as jobs and an arena, to be run any number of times in any session. */
#ifndef CLIENT_CLI_BENCH_SLOT_IMAGE_H
#define CLIENT_CLI_BENCH_SLOT_IMAGE_H

#include "client/cli/bench/slots.h"
#include "client/cli/session.h"

struct slot_image {
    const struct slot *slot;
    struct phyd_job jobs[SLOT_MAX_JOBS];   /* by block, which is each one's cookie */
    struct phyd_job earlier[SLOT_MAX_UES]; /* the first rounds of the repeated blocks */
    unsigned earlier_count;
    uint8_t *expected[SLOT_MAX_JOBS]; /* an output, or a preamble's index */
    uint8_t *arena;                   /* with the inputs, and spoilt outputs */
    uint64_t arena_bytes;
};

uint64_t slot_arena_bytes(const struct slot *slot);

/* The slot must outlive it. */
void slot_image_make(struct slot_image *image, const struct slot *slot);
void slot_image_free(struct slot_image *image);

struct slot_outcome {
    uint64_t latency_ns;
    unsigned crc_failures, wrong_outputs, routed;
};

/* Writes the arena, runs the earlier rounds, times the slot's one submit, and checks its outputs.
 * It returns an enum exit_status, which is not about the outputs, and so does the next. */
int slot_image_run(const struct slot_image *image, struct session *session,
                   struct slot_outcome *outcome);

/* Gives back the soft bits that its failed blocks left. */
int slot_image_release(const struct slot_image *image, struct session *session);

#endif
