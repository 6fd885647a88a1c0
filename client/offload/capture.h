/* Hands the daemon each Msg3 that the gNB lost, as a PUSCH job with evidence, which it captures.
 *
 * The gNB's threads only copy, into memory that was taken at the start, and never wait. A thread of
 * our own submits, and keeps the rounds while the daemon is away. */
#ifndef CLIENT_OFFLOAD_CAPTURE_H
#define CLIENT_OFFLOAD_CAPTURE_H

#include "client/offload/receiver.h"

struct lost_round {
    struct phyd_job job; /* with its grant and labels */
    struct phyd_evidence evidence;
    const struct occasion *occasion; /* or NULL */
    /* The samples are taken, with a symbol either side, unless the gNB has only the grid. */
    struct cell_samples samples;
    struct cell_grid grid;
};

struct capture_counts {
    uint64_t rounds; /* that the daemon has had */
    /* Attempts of which any round is missing. */
    uint64_t over_rate, not_kept;
};

struct capturer;

/* Reserves one of the offload's ports. A failure is logged, and gives NULL. */
struct capturer *capturer_start(struct offload *offload);
void capturer_stop(struct capturer *capturer);

/* From one thread, within a few slots of the round's own. */
void capturer_add(struct capturer *capturer, const struct cell *cell,
                  const struct lost_round *round);

/* From that thread: whether an attempt was lately over the rate. */
bool capturer_is_in_storm(const struct capturer *capturer);

/* From one thread, in every slot: the radio has delivered all of this one. With no `cell`, the
 * radio's buffers are gone, and the margins that were still to come are zeros. */
void capturer_advance(struct capturer *capturer, const struct cell *cell, unsigned slot);

/* For a gNB that is ending, from any thread: gives a daemon that serves up to a second to take the
 * rounds that are waiting. */
void capturer_drain(const struct capturer *capturer);

struct capture_counts capturer_counts(const struct capturer *capturer);

#endif
