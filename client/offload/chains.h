/* HARQ chains. A chain is the rounds of one block; the failed ones are kept as the LLRs that
 * arrived.
 *
 * The daemon's soft bits die with it. From these, this process or the next daemon computes the very
 * same ones again. They lie in a ring, where new rounds overwrite the oldest.
 *
 * Retransmissions come in the order of their first rounds. If a newcomer displaced the chain that
 * has waited longest, one chain too many would cost every chain its rounds. So when room is short
 * the newcomer loses, unless the other is abandoned. In the ring it also takes the place of rounds
 * that the daemon has combined, and of any rounds while little of the ring is still needed. */
#ifndef CLIENT_OFFLOAD_CHAINS_H
#define CLIENT_OFFLOAD_CHAINS_H

#include <stddef.h>

#include "client/offload/request.h"

enum {
    MAX_CHAINS = 256,
    MAX_KEPT_ROUNDS = 7, /* for a block that is sent eight times */
    /* A gNB need not say that it has given a block up. This is a second of its own time. */
    ABANDONED_FRAMES = 100,
};

struct round {
    struct phyd_job job;
    void *llrs; /* in the job's llr_format */
    size_t bytes;
    uint64_t position; /* in the ring, counted without wrapping */
};

struct chain {
    uint32_t id; /* for the daemon */
    uint32_t generation;
    /* The generation of the daemon that has combined all rounds so far, or 0. */
    uint32_t held_by;
    uint32_t tbs;
    struct nr_code code;
    bool lacks_rounds; /* the ring had no room for some */
    unsigned round_count;
    struct round rounds[MAX_KEPT_ROUNDS];
};

/* Why a failure may be for lack of room. */
enum chain_loss {
    CHAIN_LOST_NOTHING,
    CHAIN_LOST_WHOLE, /* the request had no chain */
    CHAIN_LOST_ROUNDS,
};

struct chains;

/* NULL when memory is short. */
struct chains *chains_create(size_t ring_bytes);
void chains_destroy(struct chains *chains);

/* The request's chain, which is empty for new data or another block. It is the caller's, and its
 * rounds stay intact, until chains_release(). NULL while another caller has it, or if all
 * MAX_CHAINS are in use. */
struct chain *chains_claim(struct chains *chains, const struct request *request);

/* Follows every claim, also one that gave NULL. Ends the chain if the request passed. Otherwise
 * keeps its round if there is room. */
enum chain_loss chains_release(struct chains *chains, const struct request *request);

#endif
