/* Finds whether the daemon or the gNB does a part of a slot's work sooner, by giving it to each in
 * turn. That depends on the backend, the carrier and the gNB's thread pool. */
#ifndef CLIENT_OAI_GNB_RACE_H
#define CLIENT_OAI_GNB_RACE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Each side has runs of slots, since both are slower on memory that the other has touched. */
    RACE_RUN_SLOTS = 16,
    RACE_SLOTS = 16 * RACE_RUN_SLOTS,
    /* A timeout takes all of the cell's work off the daemon for a while, so few are risked. */
    RACE_MOST_FAILURES = 3,
};

/* Start from {0}. */
struct race {
    uint32_t generation; /* of the daemon */
    unsigned slots, failures;
    uint32_t times_ns[2][RACE_SLOTS / 2]; /* the gNB's, and the daemon's */
    uint32_t medians_ns[2];               /* once it is over, unless the daemon failed */
};

/* Whether the daemon is to have the next slot. A new daemon starts a new race. */
bool race_is_daemons_turn(struct race *race, uint32_t generation);

/* The time of that slot, or that the daemon failed at it. True if this ends the race. */
bool race_record(struct race *race, uint64_t ns);
bool race_record_failure(struct race *race);

#endif
