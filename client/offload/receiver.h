/* A slot's PUSCHs as one submit on one grid, and its PRACH occasions as another. */
#ifndef CLIENT_OFFLOAD_RECEIVER_H
#define CLIENT_OFFLOAD_RECEIVER_H

#include "client/offload/cell.h"
#include "client/offload/exchange.h"
#include "proto/nr/prach.h"

struct reception {
    /* With its grant, labels and HARQ fields. cell_describe_grid() and the spans are added. */
    struct phyd_job job;
    uint8_t *payload; /* written only if the block passes */

    enum outcome outcome;
    bool passed;
    struct phyd_pusch_result result; /* if it was done */
};

/* Up to MAX_REQUESTS. */
void receiver_run_pusch(struct offload *offload, const struct cell *cell,
                        const struct cell_grid *grid, struct reception *receptions, unsigned count);

/* Of a gNB that sums the repetitions before it correlates. */
struct occasion {
    struct phyd_prach prach;                                   /* valid, with a dense int16 grid */
    int16_t sums[PHYD_MAX_UPLINK_ANTENNAS * NR_PRACH_LONG][2]; /* [antenna][subcarrier] */
};

size_t occasion_sum_bytes(const struct occasion *occasion); /* of one antenna */
size_t occasion_input_bytes(const struct occasion *occasion);

/* As PHYD_EVIDENCE_SUMMED says. The detector's own sum, and its noise, are then the true ones. */
void occasion_write_input(const struct occasion *occasion, uint8_t *input);

struct detection {
    struct phyd_prach_result result;
    struct phyd_preamble strongest; /* if the result has any */
};

enum {
    MAX_OCCASIONS = 8 /* in a slot */
};

enum outcome receiver_run_prach(struct offload *offload, const struct occasion *occasions,
                                unsigned count, unsigned frame, unsigned slot,
                                struct detection *detections);

#endif
