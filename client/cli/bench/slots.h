/* The slots of phyctl bench --sweep: what one cell submits at once. */
#ifndef CLIENT_CLI_BENCH_SLOTS_H
#define CLIENT_CLI_BENCH_SLOTS_H

#include <phyd/job.h>
#include <stdbool.h>

enum {
    SLOT_MAX_UES = 32, /* in each direction */
    SLOT_MAX_JOBS = 2 * SLOT_MAX_UES,
    SLOT_SHAPES = 21,
};

enum reception {
    RECEPTION_GOOD,
    RECEPTION_WEAK,     /* too weak to decode */
    RECEPTION_REPEATED, /* as weak, and the second round */
};

struct slot_block {
    struct phyd_job job; /* with no spans; if it decodes, the first round on its own HARQ id */
    enum reception reception;
    double esn0_db; /* of a job from IQ, the SNR */
};

static inline bool slot_block_decodes(const struct slot_block *block)
{
    return block->job.kind == PHYD_LDPC_DECODE || block->job.kind == PHYD_PUSCH;
}

static inline uint32_t slot_block_bits(const struct slot_block *block)
{
    if (block->job.kind == PHYD_PRACH)
        return 0;
    return block->job.kind == PHYD_PUSCH ? block->job.pusch.tbs : block->job.ldpc.tbs;
}

struct slot {
    uint64_t seed; /* of its payloads and noise */
    char text[96];
    unsigned count;
    struct slot_block blocks[SLOT_MAX_JOBS];
};

struct slot slot_at_random(uint64_t seed);

/* Also at random: PUSCH jobs that share a grid, and perhaps then a PRACH job. */
struct slot slot_of_grid(uint64_t seed);

/* The fixed, ordinary ones. */
struct slot slot_of_shape(unsigned index);

#endif
