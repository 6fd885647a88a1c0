/* The random accesses under way: which RNTIs owe a Msg3, and the PRACH occasion of each.
 *
 * OAI's transmit thread runs the scheduler, and then starts the receive thread on a slot. Neither
 * waits for the other here. */
#ifndef CLIENT_OAI_GNB_ACCESS_H
#define CLIENT_OAI_GNB_ACCESS_H

#include "client/offload/receiver.h"

enum {
    MAX_ACCESSES = 64,
    /* The transmit thread can be four slots ahead, and a slot has up to seven occasions. */
    RECENT_OCCASIONS = 32,
    DETECTED_OCCASIONS = 64,
};

/* As the MAC has it. It fits one atomic word. */
struct access {
    uint16_t rnti;                   /* 0 for none */
    uint16_t frame : 12, symbol : 4; /* with the slot, where its occasion starts */
    uint8_t slot;
    uint8_t preamble;
    uint16_t timing_advance;
};

struct occasion_place {
    _Atomic uint32_t label; /* 0 for none */
    struct occasion occasion;
};

/* Start from zeros. */
struct accesses {
    _Atomic uint64_t expected[MAX_ACCESSES];
    _Atomic unsigned recent_count;
    unsigned detected_count;
    struct occasion_place recent[RECENT_OCCASIONS], detected[DETECTED_OCCASIONS];
};

/* For the transmit thread. The list must keep its order from call to call. */
void accesses_expect(struct accesses *accesses, const struct access *list, unsigned count);
void accesses_saw_occasion(struct accesses *accesses, unsigned frame, unsigned slot,
                           unsigned symbol, const struct occasion *occasion);

/* For the receive thread. */
void accesses_saw_preamble(struct accesses *accesses, unsigned frame, unsigned slot,
                           unsigned symbol);
bool accesses_find(const struct accesses *accesses, uint16_t rnti, struct access *access);
/* NULL if it was never seen, or is long gone. */
const struct occasion *accesses_occasion(const struct accesses *accesses,
                                         const struct access *access);

#endif
