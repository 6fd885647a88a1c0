/* Holds the front end of a recorded PUSCH job against the CPU's: docs/captures.md has the rules. */
#ifndef KERNELS_PUSCH_COMPARE_H
#define KERNELS_PUSCH_COMPARE_H

#include "kernels/job/kind.h"

enum pusch_outcome {
    PUSCH_NOT_COMPARED, /* the round has no LLRs */
    PUSCH_AGREES,
    PUSCH_DIFFERS,
    /* The rest are out of tolerance too, but prove no fault. */
    PUSCH_RETRIED,  /* the record is of a later attempt, and the CPU's of the first */
    PUSCH_UNSTABLE, /* a trace of noise on the input moves the CPU's own results about as far */
};

struct pusch_distance {
    float tolerances;
    const char *name; /* "LLRs", "delay"; NULL if nothing differs at all */
};

struct pusch_comparison {
    enum pusch_outcome outcome;
    struct pusch_distance furthest;
    struct phyd_pusch_result measured; /* by the CPU; it has nothing of a decode */
};

size_t pusch_compare_bytes(const struct phyd_job *job);

/* The round has its input, and `room` that many bytes, aligned to a cache line. Returns the LLRs of
 * the CPU's first attempt, which lie there. */
const int16_t *pusch_compare(const struct capture_round *recorded, struct cpu_workspace cpu,
                             uint8_t *room, struct pusch_comparison *found);

#endif
